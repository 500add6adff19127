//! The rows of a study: entries that differ only by seed, from any of its runs.

use anyhow::{Result, bail};
use anyorder_shared::RunSpec;
use serde_json::Value;

use crate::run::eval::labels::{Traits, distinct_names, labels};
use crate::run::eval::{EntryRecord, Setup};
use crate::store::file;

/// Entries that differ only by seed.
pub struct Group<'a> {
    pub label: String,
    /// For each seed, its entries. It has several if it was evaluated in several runs.
    pub seeds: Vec<Vec<Member<'a>>>,
}

/// An entry of one of the runs.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    /// The run's index.
    pub run: usize,
    setup: &'a Setup,
    pub entry: &'a EntryRecord,
}

impl<'a> Member<'a> {
    /// What the adapter has in common with those of other seeds.
    fn adapter_kind(self) -> Option<&'a str> {
        self.entry.adapter_recipe.as_deref().or(self.entry.adapter_sha256.as_deref())
    }

    /// The same for what was fitted.
    fn fitted_kind(self) -> Option<&'a str> {
        self.entry.fitted_recipe.as_deref().or(self.entry.fitted_sha256.as_deref())
    }

    fn has_model_of(self, other: Self) -> bool {
        let (ours, theirs) = (&self.setup.model, &other.setup.model);
        ours.identity().admits(&theirs.identity())
            && ours.config_and_tokenizer_sha256 == theirs.config_and_tokenizer_sha256
    }

    fn is_alike(self, other: Self) -> bool {
        let unseeded = |Self { entry, .. }: Self| {
            let mut spec = RunSpec { adapter: None, fitted: None, seed: 0, ..entry.spec.clone() };
            let shots = std::mem::take(&mut spec.framing.shots).len();
            (spec, shots)
        };
        self.has_model_of(other)
            && self.setup.precision == other.setup.precision
            && self.adapter_kind() == other.adapter_kind()
            && self.fitted_kind() == other.fitted_kind()
            && self.pins() == other.pins()
            && unseeded(self) == unseeded(other)
            // Under one seed, other examples come from another file.
            && (!self.has_seed_of(other) || self.entry.spec.framing == other.entry.spec.framing)
    }

    /// Whether two that are alike also learnt the same, and were evaluated under the same seeds.
    fn has_seed_of(self, other: Self) -> bool {
        let drawn = |Self { entry, setup, .. }: Self| {
            let shots_seed = setup.data.first().and_then(|file| file.data_seed);
            let shots_seed = shots_seed.filter(|_| !entry.spec.framing.shots.is_empty());
            (&entry.adapter_sha256, &entry.fitted_sha256, entry.spec.seed, shots_seed)
        };
        drawn(self) == drawn(other)
    }

    /// The options that the run's flags pin.
    fn pins(self) -> Option<[&'a Value; 2]> {
        let flags = self.setup.data.first()?.read_with.as_ref()?;
        let pins = [&flags["pin"], &flags["pin_positional"]];
        pins.iter().any(|flag| !flag.is_null()).then_some(pins)
    }

    pub fn orders(self) -> usize {
        self.setup.orders
    }
}

impl<'a> Group<'a> {
    /// Every entry of the runs, grouped, in the order of their first appearance.
    pub fn all(runs: &[&'a Setup]) -> Vec<Self> {
        let mut groups: Vec<Vec<Vec<Member>>> = Vec::new();
        for (run, &setup) in runs.iter().enumerate() {
            for member in setup.entries.iter().map(|entry| Member { run, setup, entry }) {
                let Some(seeds) = groups
                    .iter_mut()
                    .find(|seeds| seeds.iter().all(|seed| seed[0].is_alike(member)))
                else {
                    groups.push(vec![vec![member]]);
                    continue;
                };
                match seeds.iter_mut().find(|seed| seed[0].has_seed_of(member)) {
                    Some(seed) => seed.push(member),
                    None => seeds.push(vec![member]),
                }
            }
        }
        let labels = labelled(&groups);
        groups.into_iter().zip(labels).map(|(seeds, label)| Self { label, seeds }).collect()
    }

    pub fn members(&self) -> impl Iterator<Item = Member<'a>> {
        self.seeds.iter().flatten().copied()
    }

    /// The index of the one group that has `name` as its label, or else as a key or label in a run.
    pub fn named(groups: &[Self], name: &str) -> Result<usize> {
        let has_entry = |group: &Self| {
            group.members().any(|Member { setup, entry, .. }| {
                let mut labelled = setup.entries.iter().zip(setup.labels());
                entry.key == name
                    || labelled.any(|(own, label)| own.key == entry.key && label == name)
            })
        };
        let labelled = groups.iter().position(|group| group.label == name);
        let matching = Vec::from_iter((0..groups.len()).filter(|&index| has_entry(&groups[index])));
        let (fault, choices) = match (labelled, &matching[..]) {
            (Some(index), _) | (None, &[index]) => return Ok(index),
            (None, []) => ("names no entry", Vec::from_iter(0..groups.len())),
            (None, _) => ("names several entries", matching),
        };
        let choices =
            Vec::from_iter(choices.iter().map(|&index| format!("\"{}\"", groups[index].label)));
        bail!("`--baseline {name}` {fault}; give one of {}", choices.join(", "))
    }
}

fn labelled(groups: &[Vec<Vec<Member>>]) -> Vec<String> {
    let firsts = Vec::from_iter(groups.iter().map(|seeds| seeds[0][0]));
    let models = distinct_names(firsts.iter().enumerate().map(|(index, &member)| {
        // The same weights may go by another name in another run.
        let first = firsts.iter().position(|other| other.has_model_of(member)).unwrap_or(index);
        (file::last_part(&firsts[first].setup.model.origin.name).to_owned(), first)
    }));
    let traits = |(seeds, model): (&Vec<Vec<Member<'_>>>, &String)| {
        let (first, spec) = (seeds[0][0], &seeds[0][0].entry.spec);
        let names = |of: fn(&RunSpec) -> &Option<String>| {
            common_name(&Vec::from_iter(
                seeds.iter().filter_map(|seed| of(&seed[0].entry.spec).as_deref()),
            ))
        };
        let has_namesake = firsts.iter().any(|other| {
            other.entry.spec.method == spec.method && other.fitted_kind() != first.fitted_kind()
        });
        let fitted = names(|spec| &spec.fitted).filter(|_| has_namesake);
        let method =
            fitted.map_or(spec.method.to_string(), |name| format!("{}:{name}", spec.method));
        let mut ending = String::new();
        if spec.keep_order && firsts.iter().any(|other| !other.entry.spec.keep_order) {
            ending += ", unsorted";
        }
        if first.pins().is_some() && firsts.iter().any(|other| other.pins().is_none()) {
            ending += ", pinned";
        }
        if models.iter().any(|other| other != model) {
            ending += &format!(" on {model}");
        }
        if firsts.iter().any(|other| other.setup.precision != first.setup.precision) {
            ending += &format!(" in {}", first.setup.precision);
        }
        (method, names(|spec| &spec.adapter).unwrap_or("none".into()), ending)
    };
    let all = groups.iter().zip(&models).map(traits).zip(&firsts);
    labels(&Vec::from_iter(all.map(|((method, adapter, ending), first)| Traits {
        method,
        adapter: (adapter, first.adapter_kind()),
        spec: &first.entry.spec,
        ending,
    })))
}

/// What folders such as `tuned-1` and `tuned-2` are called together.
fn common_name(names: &[&str]) -> Option<String> {
    let first = *names.first()?;
    if names.iter().all(|name| *name == first) {
        return Some(first.into());
    }
    let mut starts = (0..=first.len()).rev().filter_map(|end| first.get(..end));
    let start = starts.find(|start| names.iter().all(|name| name.starts_with(start)))?;
    let stem = start.trim_end_matches(char::is_numeric).trim_end_matches(['-', '_', '.', '=', ' ']);
    Some(if stem.is_empty() { names.join("/") } else { stem.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_are_named_by_all_but_their_numbers() {
        let cases = [
            (["run-10", "run-11"], "run"),
            (["lr1e-3_1", "lr1e-3_2"], "lr1e-3"),
            (["1", "2"], "1/2"),
            (["v2", "v2"], "v2"),
        ];
        for (names, expected) in cases {
            assert_eq!(common_name(&names).unwrap(), expected);
        }
    }
}
