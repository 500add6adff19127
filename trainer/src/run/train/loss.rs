//! The losses, as functions of one question's scores.

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    /// How far the right option is from leading the best wrong one by the margin
    Margin,
    /// Cross-entropy on the right answer's tokens
    Answer,
    /// Cross-entropy of the softmax over the options' scores
    Softmax,
}

/// A question's right and wrong options. One with the same text as the right one is neither.
pub struct Target {
    pub right: usize,
    /// The wrong options, of which there is at least one.
    pub wrong: Vec<usize>,
}

impl Loss {
    /// The loss, and its gradient with respect to the scores.
    pub fn evaluate(
        self,
        scores: &[f64],
        Target { right, wrong }: &Target,
        margin: f64,
    ) -> (f64, Vec<f64>) {
        let mut gradient = vec![0.0; scores.len()];
        gradient[*right] = -1.0;
        let rival = wrong
            .iter()
            .copied()
            .fold(wrong[0], |best, next| if scores[next] > scores[best] { next } else { best });
        let value = match self {
            Self::Answer => -scores[*right],
            Self::Margin => {
                let shortfall = margin - (scores[*right] - scores[rival]);
                gradient[rival] = 1.0;
                if shortfall <= 0.0 {
                    gradient.fill(0.0);
                }
                shortfall.max(0.0)
            }
            Self::Softmax => {
                let contenders = || wrong.iter().chain([right]).copied();
                let largest = scores[rival].max(scores[*right]);
                let log_total = largest
                    + contenders().map(|option| (scores[option] - largest).exp()).sum::<f64>().ln();
                contenders()
                    .for_each(|option| gradient[option] += (scores[option] - log_total).exp());
                log_total - scores[*right]
            }
        };
        (value, gradient)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Option 3 is the right one's twin.
    fn target() -> Target {
        Target { right: 1, wrong: vec![0, 2] }
    }

    #[test]
    fn values_leave_out_the_right_options_twin() {
        let scores = [0.1, 0.2, 0.1, 0.2].map(f64::ln);
        let expected = [
            (Loss::Margin, 1.5 - 2f64.ln()),
            (Loss::Answer, 5f64.ln()),
            (Loss::Softmax, 2f64.ln()),
        ];
        for (loss, value) in expected {
            assert!((loss.evaluate(&scores, &target(), 1.5).0 - value).abs() < 1e-12, "{loss:?}");
        }
    }

    #[test]
    fn gradients_match_finite_differences() {
        for scores in [[-2.0, -2.5, -1.0, -2.5], [-9.0, -1.0, -5.0, -1.0]] {
            for loss in [Loss::Margin, Loss::Answer, Loss::Softmax] {
                let (value, gradient) = loss.evaluate(&scores, &target(), 1.5);
                for (option, grad) in gradient.iter().enumerate() {
                    let mut nudged = scores;
                    nudged[option] += 1e-6;
                    let measured = (loss.evaluate(&nudged, &target(), 1.5).0 - value) / 1e-6;
                    assert!((measured - grad).abs() < 1e-5, "{loss:?}, option {option}");
                }
            }
        }
    }
}
