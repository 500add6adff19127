//! The experiments of *Order Independence With Finetuning*: train each arm, then test them all.

mod claims;
mod inputs;
mod plan;
mod report;
mod split;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use anyorder_shared::{Framing, Method, Model, Prompter, Prompting, Template};
use serde_json::{Value, json};

use super::{Stages, claim_folder, described};
use crate::device::Device;
use crate::eval::{Entry, Evaluation, Finished};
use crate::perplexity::{Losses, Text};
use crate::store::adapter::AdapterFiles;
use crate::store::file;
use crate::store::model::ModelFiles;
use crate::store::questions::Questions;
use crate::train::{Events, Job, Resources, Settings};
pub use claims::Summary;
pub use inputs::Inputs;
use plan::{ARMS, Arm, CONTESTANTS, Contestant};
pub use plan::{Amounts, settings};
use split::{Split, Splitter};

pub struct Experiment<'a> {
    pub files: &'a ModelFiles,
    pub device: &'a Device,
    pub template: Template,
    pub framing: Framing,
    /// Each arm has a loss of its own.
    pub settings: Settings,
    pub amounts: Amounts,
    pub seed: u64,
    pub resources: &'a Resources,
    pub out: &'a Path,
}

/// What the stages measured.
struct Results {
    /// By the test set's name.
    tests: Vec<(String, Finished)>,
    untuned: Losses,
    tuned: Vec<(Arm, Losses)>,
}

impl Experiment<'_> {
    pub fn run(&self, inputs: &Inputs) -> Result<Summary> {
        let Self { files, amounts, seed, .. } = *self;
        let text = Text::read(&inputs.text, amounts.lines, seed)?;
        let prompting = Prompting::new(Method::Standard, self.template)?;
        let prompter =
            Prompter::new(&files.config, &files.tokenizer, prompting).framed(&self.framing);
        let splitter = Splitter { prompter, recipe: self.settings.recipe, amounts, seed };
        let split = splitter.split(inputs)?;
        // First, so that a fault in the text or the weights is not found after the training.
        let base = files.load_model(self.device, None)?;
        let untuned = text.losses(files, &base)?;
        let setup = claim_folder(self.out, files, &base, self.setup(&split, &text))?;
        // Training loads the weights for itself.
        drop(base);

        let mut stages = Stages { done: 0, all: ARMS.len() + split.tests.len() + 1 };
        let mut adapters = Vec::new();
        for arm in ARMS {
            stages.announce(format_args!("Training {}", arm.name));
            adapters.push((arm, Rc::new(self.train(arm, &split)?)));
        }
        let base = files.load_model(self.device, None)?;
        let mut tests = Vec::new();
        for (name, questions) in &split.tests {
            stages.announce(format_args!("Testing on {name}"));
            tests.push((name.clone(), self.test(name, questions, &base, &adapters)?));
        }
        stages.announce("Measuring perplexity");
        let mut tuned = Vec::new();
        for (arm, adapter) in &adapters {
            tuned.push((
                *arm,
                text.losses(files, &AdapterFiles::over(Some(adapter), files, &base)?)?,
            ));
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
            "template": self.template,
            "framing": self.framing,
            "settings": self.settings,
            "amounts": self.amounts,
            "seed": self.seed,
            "training": described(&split.training),
            "tests": tests,
            "text_sha256": file::sha256(text.lines.join("\n").as_bytes()),
        })
    }

    fn adapter_folder(&self, arm: Arm) -> PathBuf {
        self.out.join("adapters").join(arm.name)
    }

    fn train(&self, arm: Arm, split: &Split) -> Result<AdapterFiles> {
        let job = Job {
            files: self.files,
            device: self.device,
            start: None,
            prompting: Prompting::new(arm.layout, self.template)?,
            framing: self.framing.clone(),
            data: &split.training,
            validation: &split.validation,
            holdout: 0.0,
            settings: Settings { loss: arm.loss, ..self.settings },
            seed: self.seed,
            resources: self.resources,
        };
        let folder = self.adapter_folder(arm);
        job.run(&folder, folder.exists(), Events::None)?;
        AdapterFiles::read(&folder)
    }

    fn test(
        &self,
        name: &str,
        questions: &Questions,
        base: &Model,
        adapters: &[(Arm, Rc<AdapterFiles>)],
    ) -> Result<Finished> {
        let entry = |contestant @ Contestant(method, arm): Contestant| {
            let adapter = adapters.iter().find(|(trained, _)| Some(*trained) == arm);
            Ok(Entry {
                key: contestant.key(),
                prompting: Prompting::new(method, self.template)?,
                framing: self.framing.clone(),
                adapter: adapter.map(|(_, adapter)| adapter.clone()),
                fitted: None,
            })
        };
        let evaluation = Evaluation {
            files: self.files,
            device: self.device,
            base,
            questions,
            entries: &CONTESTANTS.into_iter().map(entry).collect::<Result<Vec<_>>>()?,
            orders: self.amounts.orders,
            seed: self.seed,
        };
        super::test(&evaluation, self.out, name)
    }
}
