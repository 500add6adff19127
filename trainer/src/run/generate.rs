//! Continuing a prompt, token by token.

use anyhow::Result;
use anyorder_shared::Error;
use anyorder_shared::backend::generation::{Writer, Written, likeliest};
use anyorder_shared::progress::Progress;

use super::LoadedSpec;
use crate::backend::LocalModel;

/// The writing of one text.
pub struct Generation<'a> {
    pub model: &'a LocalModel,
    pub spec: &'a LoadedSpec,
    pub sampler: Sampler,
    /// The text ends after this many tokens, if the model has not ended it. It is at least 1.
    pub max_tokens: usize,
    pub progress: &'a Progress,
}

impl Generation<'_> {
    /// Returns the text that follows `prompt`, and hands it to `show` piece by piece as it comes.
    /// `None` tells `show` that the text has ended, before any notice or error says why.
    pub fn run(
        mut self,
        prompt: &str,
        mut show: impl FnMut(Option<&str>) -> Result<()>,
    ) -> Result<String> {
        let files = &self.model.files;
        let layout = self.spec.prompter(&files.config, &files.tokenizer)?.tagged(prompt)?;
        let end_tokens = files.end_tokens()?;
        let model = self.model.under(self.spec.adapter_files.as_deref())?;
        let (tokenizer, max_tokens) = (&files.tokenizer, self.max_tokens);
        let writer = Writer { model: &model, tokenizer, end_tokens: &end_tokens, max_tokens };

        let mut showing = Ok(());
        let show_piece = |piece: &str| {
            if showing.is_ok() {
                showing = show(Some(piece));
            }
            showing.is_ok()
        };
        let writing = writer.write(&layout, |logits| self.sampler.choose(logits), show_piece);
        let Written { text, fault } = pollster::block_on(writing)?;
        showing?;
        show(None)?;
        match fault {
            Some(Error::TooLong { limit, .. }) => {
                self.progress
                    .notice(format_args!("stopped at the model's context of {limit} tokens"));
            }
            Some(fault) => return Err(fault.into()),
            None => {}
        }
        Ok(text)
    }
}

/// Chooses each token from its logits.
pub struct Sampler {
    /// `None` always takes the likeliest token.
    pub temperature: Option<f64>,
    /// Only the likeliest tokens that together have this probability are drawn from.
    pub top_p: f64,
    pub random: fastrand::Rng,
}

impl Sampler {
    pub fn choose(&mut self, logits: &[f32]) -> u32 {
        let likelier = |a: &usize, b: &usize| logits[*b].total_cmp(&logits[*a]);
        let best = likeliest(logits) as usize;
        let Some(temperature) = self.temperature else {
            return best as u32;
        };
        let mut ranking: Vec<usize> = (0..logits.len()).collect();
        ranking.sort_by(likelier);
        let mut total = 0.0;
        let running: Vec<f64> = (ranking.iter())
            .map(|&token| {
                total += (f64::from(logits[token] - logits[best]) / temperature).exp();
                total
            })
            .collect();
        let reaching = |mass: f64| running.partition_point(|&sum| sum < mass);
        let kept = running[reaching(self.top_p * total)];
        ranking[reaching(self.random.f64() * kept)] as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_drawn_by_their_probability() {
        let logits = [0.1, 0.6, 0.3].map(f32::ln);
        let cases = [
            (None, 1.0, [0.0, 1.0, 0.0]),
            (Some(1.0), 1.0, [0.1, 0.6, 0.3]),
            (Some(0.5), 1.0, [1.0 / 46.0, 36.0 / 46.0, 9.0 / 46.0]),
            (Some(1.0), 0.7, [0.0, 2.0 / 3.0, 1.0 / 3.0]),
        ];
        for (temperature, top_p, expected) in cases {
            let mut sampler = Sampler { temperature, top_p, random: fastrand::Rng::with_seed(0) };
            let mut shares = [0.0_f64; 3];
            (0..20_000).for_each(|_| shares[sampler.choose(&logits) as usize] += 1.0 / 20_000.0);
            assert!(shares.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.01), "{shares:?}");
        }
    }
}
