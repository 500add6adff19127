//! Changes to single neurons and heads, which hold at every token of a pass.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

/// The neurons and attention heads that a method overrides.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Edits {
    /// Each of these activations of an MLP is set to the value.
    pub neurons: Edit,
    /// The output of each of these attention heads is multiplied by the value.
    pub heads: Edit,
}

/// One value, and the places in the model that it applies to.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Edit {
    /// Each place is a layer, and the index of a neuron or head within it.
    pub places: Vec<[usize; 2]>,
    pub value: f32,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.neurons.places.is_empty() && self.heads.places.is_empty()
    }
}

impl Edit {
    fn identity(&self) -> (&[[usize; 2]], u32) {
        (&self.places, self.value.to_bits())
    }
}

impl PartialEq for Edit {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Edit {}

impl Hash for Edit {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
