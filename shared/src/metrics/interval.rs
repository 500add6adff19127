//! Means, and their 95% intervals over questions.

#[cfg(feature = "threads")]
use rayon::prelude::*;
use serde::Serialize;

/// The normal quantile for a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;
const RESAMPLES: usize = 2000;

/// A measured value with its 95% interval.
#[derive(Clone, Copy, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub interval: [f64; 2],
}

impl Estimate {
    /// The share of `outcomes` that are true, with Wilson's interval. `None` if there are none.
    pub fn rate(outcomes: impl Iterator<Item = bool>) -> Option<Self> {
        let outcomes: Vec<_> = outcomes.map(f64::from).collect();
        let (value, count) = (mean(&outcomes)?, outcomes.len() as f64);
        let centre = value + Z * Z / (2.0 * count);
        let radius = Z * (value * (1.0 - value) / count + Z * Z / (4.0 * count * count)).sqrt();
        let end = |end: f64| (end / (1.0 + Z * Z / count)).clamp(0.0, 1.0);
        Some(Self {
            value,
            interval: [end(centre - radius).min(value), end(centre + radius).max(value)],
        })
    }

    pub fn mean(values: &[f64]) -> Option<Self> {
        Self::bootstrap(values.len(), |sample| {
            sample.iter().map(|&index| values[index]).sum::<f64>() / sample.len() as f64
        })
    }

    /// The mean by which `first` exceeds `second`, on the same questions.
    pub fn difference(first: &[f64], second: &[f64]) -> Option<Self> {
        Self::mean(&first.iter().zip(second).map(|(a, b)| a - b).collect::<Vec<_>>())
    }

    /// The percentile bootstrap of a statistic of `count` items, which it takes by index. The
    /// resamples are fixed, so that a summary follows from its records alone.
    pub fn bootstrap(count: usize, statistic: impl Fn(&[usize]) -> f64 + Sync) -> Option<Self> {
        if count == 0 {
            return None;
        }
        let mut seeds = fastrand::Rng::with_seed(0);
        let generators: Vec<_> = (0..RESAMPLES).map(|_| seeds.fork()).collect();
        let resample = |mut random: fastrand::Rng| {
            // Drawing a `u64` gives the same sample where `usize` has 32 bits, as in a browser.
            statistic(&Vec::from_iter((0..count).map(|_| random.u64(..count as u64) as usize)))
        };
        #[cfg(feature = "threads")]
        let generators = generators.into_par_iter();
        #[cfg(not(feature = "threads"))]
        let generators = generators.into_iter();
        let mut values: Vec<f64> = generators.map(resample).collect();
        values.sort_by(f64::total_cmp);
        let tail = RESAMPLES / 40;
        Some(Self {
            value: statistic(&(0..count).collect::<Vec<_>>()),
            interval: [values[tail], values[RESAMPLES - 1 - tail]],
        })
    }
}

pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wilsons_interval_has_its_textbook_ends() {
        for (right, count, expected) in [(81, 263, [0.2553, 0.3662]), (0, 20, [0.0, 0.1611])] {
            let Estimate { interval, .. } = Estimate::rate((0..count).map(|n| n < right)).unwrap();
            assert!(interval.iter().zip(expected).all(|(end, known)| (end - known).abs() < 1e-4));
        }
    }

    #[test]
    fn pairing_narrows_the_interval_of_a_difference() {
        let first: Vec<_> = (0..1000).map(|n| f64::from(n < 550)).collect();
        let mut second: Vec<_> = (0..1000).map(|n| f64::from(n < 500)).collect();
        // 1.96 standard errors: of 50 gains, and then of 500 gains and 450 losses.
        for radius in [0.0135, 0.0603] {
            let Estimate { value, interval: [low, high] } =
                Estimate::difference(&first, &second).unwrap();
            assert!((value - 0.05).abs() < 1e-12);
            assert!(((high - low) / 2.0 / radius - 1.0).abs() < 0.1, "{low} to {high}");
            second.reverse();
        }
    }
}
