//! What the experiment's stages add up to, in seconds.

use anyhow::Result;
use anyorder_shared::Method;
use anyorder_shared::progress::Progress;

use super::plan::EMBER;
use super::sets::{OPTIONS, Set};
use super::{Experiment, ORDERS};
use crate::run::reproduce::forecast;
use crate::store::questions::Row;

/// About how often UniBias's search asks each question of its support set.
const SEARCH_PASSES: f64 = 100.0;

impl Experiment<'_> {
    /// Counts every epoch of a selector, although it may stop early.
    pub(super) fn expected_seconds(&self, sets: &[Set]) -> Result<f64> {
        let (variants, arc) = (self.amounts.variants(), &sets[sets.len() - 1]);
        let selectors = variants.iter().filter(|own| own.method == Method::Ember).count();
        let mut seconds = self.seconds_for(sets, selectors)?;
        if variants.iter().any(|own| own.method == Method::Unibias) {
            // Its edits change every pass, so it shares none with the other entries.
            seconds += self.asking(sets.iter().flat_map(|set| &set.test.rows), ORDERS)?;
            let searches = if self.amounts.shares_unibias { 1 } else { sets.len() };
            let support = arc.fitting.rows.iter().take(OPTIONS * self.amounts.support);
            seconds += self.asking(support, 1)? * SEARCH_PASSES * searches as f64;
        }
        for &count in self.amounts.option_counts {
            seconds += self.seconds_for(&[arc.with_options(count, self.data_seed)?], 1)?;
        }
        Ok(seconds)
    }

    /// Asking the sets' questions in their orders, and fitting so many selectors on each set.
    fn seconds_for(&self, sets: &[Set], selectors: usize) -> Result<f64> {
        let parts = sets.iter().flat_map(|set| [&set.fitting, &set.validation, &set.test]);
        let all_orders = (1..=sets[0].fitting.rows[0].example.question().options().len()).product();
        // `vote` asks in all orders, so a test question takes as long as the others.
        let mut seconds = self.asking(parts.flat_map(|part| &part.rows), all_orders)?;
        for set in sets {
            let one = self.with_job(set, EMBER, &Progress::default(), |job| {
                job.expected_selector_seconds()
            })?;
            seconds += one * selectors as f64;
        }
        Ok(seconds)
    }

    fn asking<'a>(&self, rows: impl Iterator<Item = &'a Row>, orders: usize) -> Result<f64> {
        forecast::scoring(self.model, self.spec, Method::Standard, &Vec::from_iter(rows), orders)
    }
}
