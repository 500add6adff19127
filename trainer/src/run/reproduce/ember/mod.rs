//! The experiments of the EMBER paper: fit every method on each set, then test them all.

mod claims;
mod domains;
mod duration;
mod plan;
mod report;
mod sets;

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use anyorder_shared::progress::Progress;
use anyorder_shared::{Framing, Method, Prompter, Prompting, Template};
use serde_json::{Value, json};

use super::{Stages, begin, described, forecast};
use crate::backend::LocalModel;
use crate::run::LoadedSpec;
use crate::run::eval::{Entry, Evaluation, Finished, View};
use crate::run::fit::{Job, Settings};
use crate::store::adapter::AdapterFiles;
use crate::store::fitted::FittedFiles;
pub use claims::Summary;
pub use plan::{Amounts, settings};
use plan::{EMBER, NO_DIVERGENCE, Variant};
pub use sets::Inputs;
use sets::{Set, Splitter};

const ORDERS: usize = 24;

/// One run of the EMBER paper's experiments.
pub struct Experiment<'a> {
    pub model: &'a LocalModel,
    /// Supplies the adapter, the template, the framing and the seed of every method.
    pub spec: &'a LoadedSpec,
    /// Fixes which rows serve which purpose.
    pub data_seed: u64,
    pub settings: Settings,
    pub amounts: Amounts,
    pub cache: &'a Path,
    pub out: &'a Path,
    pub progress: &'a Progress,
}

/// What the stages measured.
struct Results {
    /// Each set's name and its evaluation.
    tests: Vec<(String, Finished)>,
    /// The evaluations of ARC with each number of options other than four.
    option_counts: Vec<(usize, Finished)>,
}

impl Results {
    /// Whether this size has run the entry.
    fn has(&self, key: &str) -> bool {
        self.tests.iter().all(|(_, test)| test.summary.metrics(key).is_some())
    }
}

impl Experiment<'_> {
    pub fn run(&self, inputs: &Inputs) -> Result<Summary> {
        let Self { model, amounts, progress, .. } = *self;
        let (files, seed) = (&model.files, self.data_seed);
        let prompting = Prompting::new(Method::Standard, Template::Letters)?;
        // Examples and a chat have no say in which questions are used. The tokenising rule does.
        let mut unframed = Framing::default();
        unframed.tokenising = self.spec.framing.tokenising;
        let prompter = Prompter::new(&files.config, &files.tokenizer, prompting).framed(&unframed);
        let sets = Splitter { prompter, amounts, seed, progress }.split(inputs)?;
        // An adapter that does not fit should leave no mark on the folder.
        model.under(self.spec.adapter_files.as_deref())?;
        let setup = begin(self.out, model, self.setup(&sets))?;
        forecast::announce(self.expected_seconds(&sets)?, progress);

        let mut stages =
            Stages { done: 0, all: 2 * sets.len() + amounts.option_counts.len(), progress };
        let variants = amounts.variants();
        let (mut fitted, arc) = (Vec::new(), &sets[sets.len() - 1]);
        for set in &sets {
            stages.announce(format_args!("Fitting on {}", set.name));
            let mut of_set = Vec::new();
            for variant in &variants {
                let is_shared = amounts.shares_unibias && variant.method == Method::Unibias;
                of_set.extend(self.fit(if is_shared { arc } else { set }, *variant)?);
            }
            fitted.push(of_set);
        }
        let mut results = Results { tests: Vec::new(), option_counts: Vec::new() };
        for (set, of_set) in sets.iter().zip(&fitted) {
            stages.announce(format_args!("Testing on {}", set.name));
            let others = sets.iter().zip(&fitted).filter(|(other, _)| other.name != set.name);
            let borrowed = others.flat_map(|(other, theirs)| {
                let selector = theirs.iter().filter(|(key, _)| key == EMBER.key);
                selector.map(|(_, files)| (plan::transferred(&other.name), files.clone()))
            });
            let tested = of_set.iter().cloned().chain(borrowed).collect();
            results.tests.push((set.name.clone(), self.test(set, tested)?));
        }
        for &count in amounts.option_counts {
            stages.announce(format_args!("Fitting and testing with {count} options"));
            let set = arc.with_options(count, seed)?;
            results.option_counts.push((count, self.test(&set, self.fit(&set, EMBER)?)?));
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
            "adapter_sha256": self.spec.adapter_files.as_deref().map(AdapterFiles::sha256),
            "framing": self.spec.framing,
            "settings": self.settings,
            "amounts": self.amounts,
            "seed": self.spec.seed,
            "data_seed": Some(self.data_seed).filter(|&seed| seed != self.spec.seed),
            "sets": serde_json::Map::from_iter(sets.iter().map(parts)),
        })
    }

    fn with_job<T>(
        &self,
        set: &Set,
        Variant { method, change, .. }: Variant,
        progress: &Progress,
        work: impl FnOnce(&Job) -> Result<T>,
    ) -> Result<T> {
        let mut settings =
            Settings { support: self.amounts.support, holdout: 0.0, ..self.settings };
        change(&mut settings);
        work(&Job {
            model: self.model,
            spec: &self.spec.with(method, self.spec.adapter_files.clone(), None)?,
            data: &set.fitting,
            validation: &set.validation,
            settings,
            cache: self.cache,
            progress,
        })
    }

    /// Fits one variant, and returns its files with their key. EMBER is followed by its control.
    fn fit(&self, set: &Set, variant: Variant) -> Result<Vec<(String, Rc<FittedFiles>)>> {
        let key = variant.key;
        let folder = self.out.join("fitted").join(&set.name).join(key.replace(':', "-"));
        self.with_job(set, variant, &self.progress.quiet(), |job| job.run(&folder))?;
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
            let mut spec = self.spec.with(method, self.spec.adapter_files.clone(), fitted)?;
            spec.keep_order = keep_order;
            Ok(Entry { key, spec })
        };
        let unfitted = [Method::Standard, Method::Sorted, Method::Vote];
        let entries = (unfitted.into_iter().map(|method| entry(method.to_string(), method, None)))
            .chain(
                fitted
                    .into_iter()
                    .map(|(key, files)| entry(key, files.fitted.method(), Some(files))),
            );
        let evaluation = Evaluation {
            model: self.model,
            questions: &set.test,
            entries: &entries.collect::<Result<Vec<_>>>()?,
            orders: ORDERS,
            seed: self.spec.seed,
            view: &View::default(),
            progress: self.progress,
        };
        super::test(&evaluation, self.out, &set.name)
    }
}
