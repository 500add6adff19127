//! The experiments of the EMBER paper: fit every method on each set, then test them all.

mod claims;
mod domains;
mod plan;
mod report;
mod sets;

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use anyorder_shared::{Framing, Method, Model, Prompter, Prompting, Template};
use serde_json::{Value, json};

use super::{Stages, claim_folder, described};
use crate::device::Device;
use crate::eval::{Entry, Evaluation, Finished};
use crate::fit::{Job, Settings};
use crate::store::adapter::AdapterFiles;
use crate::store::fitted::FittedFiles;
use crate::store::model::ModelFiles;
use crate::train::Events;
pub use claims::Summary;
use plan::{ABLATIONS, BASELINES, EMBER, NO_DIVERGENCE, Variant};
pub use plan::{Amounts, settings};
pub use sets::Inputs;
use sets::{Set, Splitter};

const ORDERS: usize = 24;

pub struct Experiment<'a> {
    pub files: &'a ModelFiles,
    pub device: &'a Device,
    /// Without an adapter.
    pub base: &'a Model,
    pub adapter: Option<Rc<AdapterFiles>>,
    pub framing: Framing,
    pub settings: Settings,
    pub amounts: Amounts,
    pub seed: u64,
    pub cache: &'a Path,
    pub out: &'a Path,
}

/// What the stages measured.
struct Results {
    /// By the set's name.
    tests: Vec<(String, Finished)>,
    /// ARC, by its number of options other than four.
    option_counts: Vec<(usize, Finished)>,
}

impl Experiment<'_> {
    pub fn run(&self, inputs: &Inputs) -> Result<Summary> {
        let Self { files, amounts, seed, .. } = *self;
        let prompting = Prompting::new(Method::Standard, Template::Letters)?;
        // Examples and a chat have no say in which questions are used. The tokenising rule does.
        let mut unframed = Framing::default();
        unframed.tokenising = self.framing.tokenising;
        let prompter = Prompter::new(&files.config, &files.tokenizer, prompting).framed(&unframed);
        let sets = Splitter { prompter, amounts, seed }.split(inputs)?;
        let model = AdapterFiles::over(self.adapter.as_deref(), files, self.base)?;
        let setup = claim_folder(self.out, files, self.base, self.setup(&sets))?;

        let mut stages = Stages { done: 0, all: 2 * sets.len() + amounts.option_counts.len() };
        let variants = [&BASELINES[..], &[EMBER], &ABLATIONS].concat();
        let (mut fitted, arc) = (Vec::new(), &sets[sets.len() - 1]);
        for set in &sets {
            stages.announce(format_args!("Fitting on {}", set.name));
            let mut own = Vec::new();
            for variant in &variants {
                let is_shared = amounts.shares_unibias && variant.method == Method::Unibias;
                own.extend(self.fit(&model, if is_shared { arc } else { set }, *variant)?);
            }
            fitted.push(own);
        }
        let mut results = Results { tests: Vec::new(), option_counts: Vec::new() };
        for (set, own) in sets.iter().zip(&fitted) {
            stages.announce(format_args!("Testing on {}", set.name));
            let others = sets.iter().zip(&fitted).filter(|(other, _)| other.name != set.name);
            let borrowed = others.flat_map(|(other, theirs)| {
                let selector = theirs.iter().filter(|(key, _)| key == EMBER.key);
                selector.map(|(_, files)| (plan::transferred(&other.name), files.clone()))
            });
            let contestants = own.iter().cloned().chain(borrowed).collect();
            results.tests.push((set.name.clone(), self.test(set, contestants)?));
        }
        for &count in amounts.option_counts {
            stages.announce(format_args!("Fitting and testing with {count} options"));
            let set = arc.with_options(count, seed)?;
            results.option_counts.push((count, self.test(&set, self.fit(&model, &set, EMBER)?)?));
        }

        let summary = Summary::new(&results, setup);
        report::write(self, &sets, &results, &summary)?;
        Ok(summary)
    }

    fn setup(&self, sets: &[Set]) -> Value {
        let parts = |Set { name, fitting, validation, test }: &Set| {
            let [fitting, validation, test] = [fitting, validation, test].map(described);
            (name.clone(), json!({"fitting": fitting, "validation": validation, "test": test}))
        };
        json!({
            "experiment": "ember",
            "adapter_sha256": self.adapter.as_deref().map(AdapterFiles::sha256),
            "framing": self.framing,
            "settings": self.settings,
            "amounts": self.amounts,
            "seed": self.seed,
            "sets": serde_json::Map::from_iter(sets.iter().map(parts)),
        })
    }

    /// By key. EMBER is followed by its control.
    fn fit(
        &self,
        model: &Model,
        set: &Set,
        variant: Variant,
    ) -> Result<Vec<(String, Rc<FittedFiles>)>> {
        let Variant { key, method, change } = variant;
        let mut settings =
            Settings { support: self.amounts.support, holdout: 0.0, ..self.settings };
        change(&mut settings);
        let job = Job {
            files: self.files,
            device: self.device,
            model,
            adapter: self.adapter.as_deref(),
            method,
            template: Template::Letters,
            framing: &self.framing,
            data: &set.fitting,
            validation: &set.validation,
            settings,
            seed: self.seed,
            cache: self.cache,
            events: Events::Silent,
        };
        let folder = self.out.join("fitted").join(&set.name).join(key.replace(':', "-"));
        job.run(&folder)?;
        let keys = [key].into_iter().chain((key == EMBER.key).then_some(Method::Direct.name()));
        Ok(keys
            .map(str::to_owned)
            .zip(FittedFiles::named(&folder)?.into_iter().map(Rc::new))
            .collect())
    }

    fn test(&self, set: &Set, fitted: Vec<(String, Rc<FittedFiles>)>) -> Result<Finished> {
        let entry = |key: String, method, fitted| {
            // Where the paper asks whether the order matters, sorting must not give the answer.
            let keep_order = [EMBER.key, NO_DIVERGENCE.key].contains(&key.as_str());
            let prompting = Prompting::new(method, Template::Letters)?.keep_order(keep_order);
            Ok(Entry {
                key,
                prompting,
                framing: self.framing.clone(),
                adapter: self.adapter.clone(),
                fitted,
            })
        };
        let unfitted = [Method::Standard, Method::Sorted, Method::Vote];
        let entries = (unfitted.into_iter().map(|method| entry(method.to_string(), method, None)))
            .chain(
                fitted
                    .into_iter()
                    .map(|(key, files)| entry(key, files.fitted.method(), Some(files))),
            );
        let evaluation = Evaluation {
            files: self.files,
            device: self.device,
            base: self.base,
            questions: &set.test,
            entries: &entries.collect::<Result<Vec<_>>>()?,
            orders: ORDERS,
            seed: self.seed,
        };
        super::test(&evaluation, self.out, &set.name)
    }
}
