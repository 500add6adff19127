//! A selector's matrices: their names and shapes, as tensors, and as a file.

use std::ops::Range;

use burn::tensor::Tensor;

use super::Selector;
use crate::files::encode_tensors;
use crate::kernel::{Cpu, upload};
use crate::{Error, Result, Weights};

pub(super) const BLOCKS_BEFORE: usize = 2;
pub(super) const BLOCKS_AFTER: usize = 4;

impl Selector {
    /// Each matrix's name, its shape as `[inputs, outputs]` and its place among the values, in the
    /// order that they run.
    pub(super) fn matrices(&self) -> Vec<(String, [usize; 2], Range<usize>)> {
        let width = self.settings.width;
        let blocks = ((0..BLOCKS_BEFORE).map(|block| format!("before.{block}")))
            .chain(["cross".to_owned()])
            .chain((0..BLOCKS_AFTER).map(|block| format!("after.{block}")));
        let of_block = |block: String| {
            ["query", "key", "value", "output"].map(|part| (format!("{block}.{part}"), width))
        };
        let mut end = 0;
        let place = |(name, inputs): (String, usize)| {
            end += inputs * width;
            (name, [inputs, width], end - inputs * width..end)
        };
        let input = ("input".to_owned(), self.embedding.div_ceil(2));
        [input].into_iter().chain(blocks.flat_map(of_block)).map(place).collect()
    }

    /// serde alone gives a selector its settings and no values, since those are in another file.
    fn check_loaded(&self) -> Result<()> {
        match self.values.is_empty() {
            true => Err(Error::Fitted(
                "the selector has no weights; `Fitted::parse` reads them with it".into(),
            )),
            false => Ok(()),
        }
    }

    pub(super) fn tensors(&self) -> Result<Vec<Tensor<Cpu, 2>>> {
        self.check_loaded()?;
        let tensor = |(_, shape, range): (_, _, Range<usize>)| {
            upload(self.values[range].to_vec(), shape, &Default::default())
        };
        Ok(self.matrices().into_iter().map(tensor).collect())
    }

    pub(crate) fn encode(&self) -> Result<Vec<u8>> {
        self.check_loaded()?;
        encode_tensors(&self.values, self.matrices().into_iter()).map_err(Error::Fitted)
    }

    /// Fills a selector whose settings came from a manifest.
    pub(crate) fn load(&mut self, weights: &Weights) -> Result<()> {
        if !(1..=1 << 16).contains(&self.embedding) {
            return Err(Error::Fitted(format!(
                "no model has embeddings of {} channels",
                self.embedding
            )));
        }
        let matrices = self.matrices();
        if let Some(name) =
            weights.names().find(|name| matrices.iter().all(|(expected, ..)| expected != name))
        {
            return Err(Error::Fitted(format!("the tensor `{name}` is no part of a selector")));
        }
        for (name, shape, _) in matrices {
            let values = weights.matrix(&name, &shape)?.to_vec();
            if !values.iter().all(|value| value.is_finite()) {
                return Err(Error::Fitted(format!(
                    "the tensor `{name}` has a value that is not finite"
                )));
            }
            self.values.extend(values);
        }
        Ok(())
    }
}
