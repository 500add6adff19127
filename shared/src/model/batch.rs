//! Layouts packed into the flat token list of one pass.

use crate::Layout;
use crate::kernel::{Packing, Sequence};

/// Device-independent input of one pass. Padding is token 0 at position 0.
pub(crate) struct Batch {
    pub ids: Vec<u32>,
    pub positions: Vec<usize>,
    pub sequences: Vec<Sequence>,
    /// The tokens at which a log-probability is read, and the token ids that are read there.
    pub readers: Vec<usize>,
    pub targets: Vec<u32>,
    /// How many readouts each layout has. Any beyond these are padding.
    readout_counts: Vec<usize>,
}

impl Batch {
    pub fn new(layouts: &[&Layout], packing: Packing) -> Self {
        let longest = layouts.iter().map(|layout| layout.tokens().len()).max().unwrap_or(0);
        let mut batch = Self {
            ids: Vec::new(),
            positions: Vec::new(),
            sequences: Vec::new(),
            readers: Vec::new(),
            targets: Vec::new(),
            readout_counts: layouts.iter().map(|layout| layout.readouts().count()).collect(),
        };
        for layout in layouts {
            let start = batch.ids.len();
            let width = packing.width(layout.tokens().len(), longest);
            batch.ids.extend(layout.tokens().iter().map(|token| token.id));
            batch.ids.resize(start + width, 0);
            batch.positions.extend(layout.tokens().iter().map(|token| token.position));
            batch.positions.resize(start + width, 0);
            batch.readers.extend(layout.readouts().map(|readout| start + readout.at));
            batch.targets.extend(layout.readouts().map(|readout| readout.target));

            // Padding sees itself: a row of attention with nothing to see would turn to NaN.
            let mut sights = layout.sights();
            sights.extend((sights.len()..width).map(|index| [0..0, index..index + 1]));
            batch.sequences.push(Sequence { start, sights });
        }
        let readouts = packing.width(batch.readers.len(), batch.readers.len());
        batch.readers.resize(readouts, 0);
        batch.targets.resize(readouts, 0);
        batch
    }

    /// Splits a value per readout into each layout's share.
    pub fn by_layout<'a>(&self, mut values: &'a [f32]) -> impl Iterator<Item = &'a [f32]> {
        self.readout_counts.iter().map(move |&count| {
            let (own, rest) = values.split_at(count);
            values = rest;
            own
        })
    }
}

/// Groups layouts of similar length into passes that fit the packing's budget, as indices.
pub(crate) fn passes(layouts: &[&Layout], packing: Packing) -> Vec<Vec<usize>> {
    let length = |index: usize| layouts[index].tokens().len();
    let mut longest_first: Vec<usize> = (0..layouts.len()).collect();
    longest_first.sort_by_key(|&index| std::cmp::Reverse(length(index)));

    let mut passes: Vec<Vec<usize>> = Vec::new();
    let mut used = 0;
    for index in longest_first {
        let width_in = |pass: &[usize]| packing.width(length(index), length(pass[0]));
        match passes.last_mut() {
            Some(pass) if used + width_in(pass) <= packing.tokens_per_pass => {
                used += width_in(pass);
                pass.push(index);
            }
            _ => {
                used = width_in(&[index]);
                passes.push(vec![index]);
            }
        }
    }
    passes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_length(tokens: usize) -> Layout {
        Layout::new(&[vec![vec![1; tokens]]], &[vec![2]])
    }

    #[test]
    fn passes_group_by_length_and_keep_an_oversized_layout() {
        let layouts = [3, 20, 5, 4, 5].map(of_length);
        let packing = Packing { tokens_per_pass: 10, pad_to_multiple: None };
        assert_eq!(passes(&layouts.each_ref(), packing), [vec![1], vec![2, 4], vec![3, 0]]);
    }

    #[test]
    fn padded_batches_have_equal_rows_and_hide_their_padding() {
        let layouts = [5, 2].map(of_length);
        let packing = Packing { tokens_per_pass: 64, pad_to_multiple: Some(4) };
        let batch = Batch::new(&layouts.each_ref(), packing);
        assert_eq!((batch.ids.len(), &batch.readers[..]), (16, &[4, 9, 0, 0][..]));
        assert_eq!(batch.by_layout(&[1.0, 2.0, 3.0, 4.0]).collect::<Vec<_>>(), [[1.0], [2.0]]);
    }
}
