//! What tells one model's weights from another's. Neither sharding nor a wider storage type
//! changes it. Users' files store it, so how it is computed must never change.

use half::f16;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use crate::kernel::{Element, StoredMatrix, in_parallel};

/// Blocks are hashed apart, so that threads can share a tensor.
const BLOCK_VALUES: usize = 1 << 16;

/// The hashes by which stored files name a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    /// A hash of the first values of each tensor. Files of format version 1 have no other.
    pub fingerprint: String,
    /// A hash of every value. An 8-bit export of format version 1 does not know its original's.
    pub digest: Option<String>,
}

impl Identity {
    /// Whether the two agree on every hash that both have.
    pub fn admits(&self, other: &Self) -> bool {
        let digests = self.digest.as_ref().zip(other.digest.as_ref());
        self.fingerprint == other.fingerprint
            && digests.is_none_or(|(digest, other)| digest == other)
    }
}

/// Hashes a model's tensors, in the order in which they load.
pub(super) struct Hasher {
    /// The running FNV-1a hash of each tensor's first values.
    fingerprint: u64,
    /// The XXH3 of each block of values.
    blocks: Vec<u8>,
    /// If the digest is known already, no block is hashed.
    known: Option<String>,
}

impl Hasher {
    pub fn new(known: Option<String>) -> Self {
        Self { fingerprint: 0xcbf2_9ce4_8422_2325, blocks: Vec::new(), known }
    }

    pub fn add(&mut self, stored: StoredMatrix) {
        for byte in stored.values().take(64).flat_map(f32::to_le_bytes) {
            self.fingerprint = (self.fingerprint ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
        if self.known.is_some() {
            return;
        }
        let blocks = stored.bytes.chunks(BLOCK_VALUES * stored.element.size()).collect();
        let hashes = in_parallel(
            blocks,
            #[inline(always)]
            |block| hash(stored.element, block),
        );
        self.blocks.extend(hashes.into_iter().flat_map(u128::to_le_bytes));
    }

    pub fn finish(self) -> Identity {
        Identity {
            fingerprint: format!("{:016x}", self.fingerprint),
            digest: self.known.or(Some(format!("{:032x}", XxHash3_128::oneshot(&self.blocks)))),
        }
    }
}

/// A block is hashed as the first of bf16, f16 and f32 that holds all its values. That is nearly
/// always the type that it is stored in, so it is hashed where it lies, at the speed of memory.
#[inline(always)]
fn hash(element: Element, block: &[u8]) -> u128 {
    let values = || (0..block.len() / element.size()).map(|at| element.read(block, at));
    let as_bf16 = |value: f32| {
        let [low, middle, high, top] = value.to_le_bytes();
        (low | middle == 0).then_some([high, top])
    };
    let as_f16 = |value: f32| {
        Some(f16::from_f32(value)).filter(|narrow| narrow.to_f32() == value).map(f16::to_le_bytes)
    };
    let narrowed: Option<Vec<_>> = match element {
        Element::Bf16 | Element::Int8 => None,
        Element::F16 => values().map(as_bf16).collect(),
        Element::F32 => {
            values().map(as_bf16).collect::<Option<_>>().or_else(|| values().map(as_f16).collect())
        }
    };
    XxHash3_128::oneshot(narrowed.as_ref().map_or(block, |values| values.as_flattened()))
}

#[cfg(test)]
mod tests {
    use half::bf16;

    use super::*;

    fn identity(element: Element, values: &[f32]) -> Identity {
        let encode = |&value: &f32| match element {
            Element::F32 => value.to_le_bytes().to_vec(),
            Element::F16 => f16::from_f32(value).to_le_bytes().to_vec(),
            Element::Bf16 => bf16::from_f32(value).to_le_bytes().to_vec(),
            Element::Int8 => unreachable!("an export is not hashed"),
        };
        let (bytes, mut hasher) =
            (Vec::from_iter(values.iter().flat_map(encode)), Hasher::new(None));
        hasher.add(StoredMatrix::new(element, &bytes, [1, values.len()]));
        hasher.finish()
    }

    #[test]
    fn every_value_counts_and_the_storage_type_does_not() {
        let values: Vec<f32> = (0..2 * BLOCK_VALUES + 5).map(|at| (at % 97) as f32).collect();
        let original = identity(Element::Bf16, &values);
        for element in [Element::F16, Element::F32] {
            assert!(original.admits(&identity(element, &values)));
        }
        let finer = Vec::from_iter(values.iter().map(|value| value + 0.0625));
        assert!(identity(Element::F16, &finer).admits(&identity(Element::F32, &finer)));
        for at in [64, BLOCK_VALUES, values.len() - 1] {
            let mut changed = values.clone();
            changed[at] = changed[at].next_up();
            let changed = identity(Element::F32, &changed);
            assert!(!original.admits(&changed));
            assert!(Identity { digest: None, ..original.clone() }.admits(&changed));
        }
    }
}
