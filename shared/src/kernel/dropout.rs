//! Dropout masks. A mask is a hash of a seed and each value's place, so it is never stored, and
//! every device has the same one.

#[derive(Debug, Clone, Copy)]
pub struct Dropout {
    pub seed: u32,
    /// A value is kept if its hash is at least this.
    pub threshold: u32,
    /// Kept values are multiplied by this, which is `1 / (1 - rate)`.
    pub keep_scale: f32,
}

impl Dropout {
    #[cfg(feature = "train")]
    pub fn new(rate: f32, seed: u32) -> Self {
        let threshold = (f64::from(rate) * f64::from(u32::MAX)) as u32;
        Self { seed, threshold, keep_scale: 1.0 / (1.0 - rate) }
    }

    /// Returns one row of the mask, as a function from a column to 0 or `keep_scale`.
    #[inline(always)]
    pub fn row(self, row: usize) -> impl Fn(usize) -> f32 {
        let row_seed = fmix32(self.seed ^ fmix32(row as u32));
        #[inline(always)]
        move |column| {
            let is_kept = fmix32(row_seed.wrapping_add(column as u32)) >= self.threshold;
            if is_kept { self.keep_scale } else { 0.0 }
        }
    }
}

/// The finaliser of MurmurHash3.
#[inline(always)]
fn fmix32(mut bits: u32) -> u32 {
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x85eb_ca6b);
    bits = (bits ^ (bits >> 13)).wrapping_mul(0xc2b2_ae35);
    bits ^ (bits >> 16)
}

#[cfg(all(test, feature = "train"))]
mod tests {
    use super::*;

    #[test]
    fn a_mask_drops_its_share_and_differs_by_seed() {
        let [first, second]: [Vec<f32>; 2] = [1, 2].map(|seed| {
            (0..200).flat_map(|row| (0..500).map(Dropout::new(0.2, seed).row(row))).collect()
        });
        let dropped = first.iter().filter(|&&factor| factor == 0.0).count();
        let both = first.iter().zip(second).filter(|&(a, b)| a + b == 0.0).count();
        assert!(dropped.abs_diff(20_000) < 500 && both.abs_diff(4_000) < 300, "{dropped}, {both}");
        assert!(first.iter().all(|&factor| factor == 0.0 || factor == 1.25));
    }
}
