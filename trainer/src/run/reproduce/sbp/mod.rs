//! The experiments of *Order Independence With Finetuning*: train each arm, then test them all.

mod claims;
mod inputs;
mod plan;
mod report;
mod split;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use anyorder_shared::Method;
use anyorder_shared::progress::Progress;
use serde_json::{Value, json};

use super::{Stages, begin, described, forecast};
use crate::backend::LocalModel;
use crate::run::LoadedSpec;
use crate::run::eval::{Entry, Evaluation, Finished, View};
use crate::run::perplexity::{Losses, Text};
use crate::run::train::{Job, Resources, Settings};
use crate::store::adapter::AdapterFiles;
use crate::store::file;
use crate::store::questions::Questions;
pub use claims::Summary;
pub use inputs::Inputs;
pub use plan::{Amounts, settings};
use plan::{Arm, TREATMENT, TestedMethod};
use split::{Split, Splitter};

/// One run of the SBP paper's experiments.
pub struct Experiment<'a> {
    pub model: &'a LocalModel,
    /// Supplies the template, the framing and the seed of every arm.
    pub spec: &'a LoadedSpec,
    /// Fixes which rows serve which purpose.
    pub data_seed: u64,
    /// The settings of every arm, except for the loss, which is the arm's own.
    pub settings: Settings,
    pub amounts: Amounts,
    pub resources: &'a Resources,
    pub out: &'a Path,
    pub progress: &'a Progress,
}

/// What the stages measured.
struct Results {
    /// Each test set's name and its evaluation.
    tests: Vec<(String, Finished)>,
    untuned: Losses,
    tuned: Vec<(Arm, Losses)>,
}

impl Experiment<'_> {
    pub fn run(&self, inputs: &Inputs) -> Result<Summary> {
        let Self { model, spec, amounts, progress, .. } = *self;
        let (files, seed) = (&model.files, self.data_seed);
        let text = Text::read(&inputs.text, amounts.lines, seed, progress)?;
        let standard = spec.with(Method::Standard, None, None)?;
        let prompter = standard.prompter(&files.config, &files.tokenizer)?;
        let splitter = Splitter { prompter, recipe: self.settings.recipe, amounts, seed, progress };
        let split = splitter.split(inputs)?;
        // This comes first, so that a fault in the text or the weights is not found after the training.
        let untuned = text.losses(files, &model.under(None)?, progress)?;
        let setup = begin(self.out, model, self.setup(&split, &text))?;
        let testing = self.testing_seconds(&split)?;
        // Training loads the weights for itself.
        model.unload();
        let arms = amounts.arms();
        let training =
            self.with_job(TREATMENT, &split, &Progress::default(), |job| job.expected_seconds())?;
        forecast::announce(testing + training * arms.len() as f64, progress);

        let mut stages = Stages { done: 0, all: arms.len() + split.tests.len() + 1, progress };
        let mut adapters = Vec::new();
        for arm in arms {
            stages.announce(format_args!("Training {}", arm.name));
            adapters.push((arm, Rc::new(self.train(arm, &split)?)));
        }
        let mut tests = Vec::new();
        for (name, questions) in &split.tests {
            stages.announce(format_args!("Testing on {name}"));
            tests.push((name.clone(), self.test(name, questions, &adapters)?));
        }
        stages.announce("Measuring perplexity");
        let mut tuned = Vec::new();
        for (arm, adapter) in &adapters {
            tuned.push((*arm, text.losses(files, &model.under(Some(adapter))?, progress)?));
        }

        let results = Results { tests, untuned, tuned };
        let summary = Summary::new(&results, setup);
        report::write(self, &split, &results, &summary)?;
        Ok(summary)
    }

    fn setup(&self, split: &Split, text: &Text) -> Value {
        let tests: serde_json::Map<_, _> =
            split.tests.iter().map(|(name, set)| (name.clone(), described(set))).collect();
        json!({
            "experiment": "sbp",
            "template": self.spec.template,
            "framing": self.spec.framing,
            "settings": self.settings,
            "amounts": self.amounts,
            "seed": self.spec.seed,
            "data_seed": Some(self.data_seed).filter(|&seed| seed != self.spec.seed),
            "training": described(&split.training),
            "tests": tests,
            "text_sha256": file::sha256(text.lines.join("\n").as_bytes()),
        })
    }

    fn adapter_folder(&self, arm: Arm) -> PathBuf {
        self.out.join("adapters").join(arm.name)
    }

    fn testing_seconds(&self, split: &Split) -> Result<f64> {
        let rows = Vec::from_iter(split.tests.iter().flat_map(|(_, set)| &set.rows));
        let (tested, mut seconds) = (self.amounts.tested_methods(), 0.0);
        for method in [Method::Standard, Method::Sbp, Method::Cloze] {
            let once =
                forecast::scoring(self.model, self.spec, method, &rows, self.amounts.orders)?;
            seconds += once * tested.iter().filter(|own| own.0 == method).count() as f64;
        }
        Ok(seconds)
    }

    fn train(&self, arm: Arm, split: &Split) -> Result<AdapterFiles> {
        let folder = self.adapter_folder(arm);
        self.with_job(arm, split, self.progress, |job| job.run(&folder, folder.exists()))?;
        AdapterFiles::read(&folder)
    }

    fn with_job<T>(
        &self,
        arm: Arm,
        split: &Split,
        progress: &Progress,
        work: impl FnOnce(&Job) -> Result<T>,
    ) -> Result<T> {
        work(&Job {
            model: self.model,
            spec: &self.spec.with(arm.layout, None, None)?,
            data: &split.training,
            validation: &split.validation,
            holdout: 0.0,
            settings: Settings { loss: arm.loss, ..self.settings },
            resources: self.resources,
            progress,
        })
    }

    fn test(
        &self,
        name: &str,
        questions: &Questions,
        adapters: &[(Arm, Rc<AdapterFiles>)],
    ) -> Result<Finished> {
        let entry = |tested @ TestedMethod(method, arm): TestedMethod| {
            let adapter = adapters.iter().find(|(trained, _)| Some(*trained) == arm);
            let spec = self.spec.with(method, adapter.map(|(_, files)| files.clone()), None)?;
            Ok(Entry { key: tested.key(), spec })
        };
        let evaluation = Evaluation {
            model: self.model,
            questions,
            entries: &self
                .amounts
                .tested_methods()
                .into_iter()
                .map(entry)
                .collect::<Result<Vec<_>>>()?,
            orders: self.amounts.orders,
            seed: self.spec.seed,
            view: &View::default(),
            progress: self.progress,
        };
        super::test(&evaluation, self.out, name)
    }
}
