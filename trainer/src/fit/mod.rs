//! Fitting a method to a frozen model, from the questions to the folder.

mod describe;
mod folder;
mod selection;
mod table;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use anyorder_shared::{
    Fitted, Framing, Method, Model, Objective, Prompter, Prompting, Selector, SelectorSettings,
    Template,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::device::Device;
use crate::store::adapter::AdapterFiles;
use crate::store::model::ModelFiles;
use crate::store::questions::{Questions, Row, is_among, split_off_sample};
use crate::terminal::{self, Progress};
use crate::train::{Events, Recipe, Sieve};
pub use describe::describe;
use folder::Folder;

pub struct Job<'a> {
    pub files: &'a ModelFiles,
    pub device: &'a Device,
    /// Under `adapter`.
    pub model: &'a Model,
    pub adapter: Option<&'a AdapterFiles>,
    pub method: Method,
    pub template: Template,
    pub framing: &'a Framing,
    pub data: &'a Questions,
    pub validation: &'a Questions,
    pub settings: Settings,
    pub seed: u64,
    /// The folder of the tables.
    pub cache: &'a Path,
    pub events: Events,
}

#[derive(Clone, Copy, Serialize)]
pub struct Settings {
    /// The share of the data that is validated on, if nothing else is.
    pub holdout: f64,
    pub lr: f64,
    pub batch: usize,
    pub epochs: usize,
    pub patience: usize,
    pub network: SelectorSettings,
    pub objective: Objective,
    /// UniBias's questions per right letter.
    #[serde(skip)]
    pub support: usize,
}

impl Default for Settings {
    fn default() -> Self {
        let (network, objective) = Default::default();
        Self {
            holdout: 0.15,
            lr: 3e-4,
            batch: 32,
            epochs: 12,
            patience: 4,
            network,
            objective,
            support: 20,
        }
    }
}

impl Job<'_> {
    /// Does nothing if `out` holds this same run's result already.
    pub fn run(&self, out: &Path) -> Result<Fitted> {
        let folder = Folder::claim(out, self)?;
        if let Some(fitted) = folder.finished()? {
            return Ok(fitted);
        }
        let prompter = self.prompter(self.method)?;
        let fitted = match self.method {
            Method::Calibration => {
                let mut progress = Progress::new("Asking", 100);
                pollster::block_on(Fitted::calibration(&prompter, self.model, |share| {
                    progress.reach(share)
                }))?
            }
            Method::Pride => self.pride(&prompter)?,
            Method::Unibias => self.unibias(&prompter)?,
            _ => return selection::fit(self, &folder),
        };
        folder.write(fitted, None)
    }

    fn pride(&self, prompter: &Prompter) -> Result<Fitted> {
        let rows = self.usable(self.data, "fitting")?;
        let questions: Vec<_> = rows.iter().map(|row| row.example.question().clone()).collect();
        let mut progress = Progress::new("Rotating", questions.len());
        let fitting =
            Fitted::pride(prompter, self.model, &questions, |share| progress.reach(share));
        let mut fitted = pollster::block_on(fitting)?;
        fitted.fitting["results"]["questions"] = questions.len().into();
        Ok(fitted)
    }

    /// The support set is a seeded sample of the questions with the commonest number of options.
    fn unibias(&self, prompter: &Prompter) -> Result<Fitted> {
        let mut by_count = BTreeMap::<_, Vec<_>>::new();
        for Row { example, .. } in self.usable(self.data, "fitting")? {
            by_count.entry(example.question().options().len()).or_default().push(example);
        }
        let commonest = by_count.into_iter().max_by_key(|(_, examples)| examples.len());
        let (letters, mut examples) = commonest.unwrap_or_default();
        let support = split_off_sample(&mut examples, letters * self.settings.support, self.seed);
        if support.len() < letters * self.settings.support {
            terminal::notice(format_args!(
                "the data has {} with {letters} options, short of {} for each letter",
                terminal::count(support.len(), "question"),
                self.settings.support
            ));
        }
        let bar = terminal::progress_bar("Searching", 0, "{pos} sets of edits tried");
        let fitting = Fitted::unibias(prompter, self.model, &support, || bar.inc(1));
        let mut fitted = pollster::block_on(fitting)?;
        fitted.fitting["results"]["questions"] = support.len().into();
        Ok(fitted)
    }

    fn prompter(&self, method: Method) -> Result<Prompter<'_>> {
        let prompting = Prompting::new(method, self.template)?;
        Ok(Prompter::new(&self.files.config, &self.files.tokenizer, prompting).framed(self.framing))
    }

    /// The rows that the method can learn from. There is at least one, if `questions` has any.
    fn usable(&self, questions: &Questions, purpose: &str) -> Result<Vec<Row>> {
        let prompter = self.prompter(if self.method == Method::Ember {
            Method::Vote
        } else {
            Method::Cyclic
        })?;
        let sieve =
            Sieve { prompter, shots: &self.framing.shots, recipe: Recipe::Default, purpose };
        let rows = sieve.keep(&questions.rows, |row| {
            let question = row.example.question();
            let objection = match self.method {
                Method::Ember if question.options().len() > Selector::MAX_OPTIONS => {
                    Some("more than six options; ember rates every order, and their number is the factorial")
                }
                Method::Direct => {
                    let lack = || format!("{}: the row has no answer, and {purpose} needs one", row.origin);
                    row.example.answer().with_context(lack).map(|_| None)?
                }
                _ if question.options().len() > ('A'..='Z').count() => Some("more options than letters"),
                // It needs no answer, which the sieve would insist on.
                Method::Pride => match prompter.prompt(question) {
                    Err(error) if let Some(objection) = Sieve::objection_to(&error) => Some(objection),
                    _ if is_among(question, sieve.shots) => Some("one of the worked examples"),
                    prompt => prompt.map(|_| None).context(row.origin.clone())?,
                },
                _ => sieve.item(row)?.err(),
            };
            Ok(objection.map_or_else(|| Ok(row.clone()), Err))
        })?;
        ensure!(
            !rows.is_empty() || questions.rows.is_empty(),
            "no {purpose} question is left, for the reasons above"
        );
        Ok(rows)
    }

    /// What decides the result, beside the conditions that a [`Fitted`] has fields for.
    fn setup(&self) -> Result<Value> {
        Ok(json!({
            "data": self.data.sources,
            "validation": self.validation.sources,
            "rows": self.data.rows.len(),
            "seed": self.seed,
            "config_and_tokenizer_sha256": self.files.config_and_tokenizer_sha256()?,
            "precision": self.device.precision(),
            "settings": match self.method {
                Method::Ember | Method::Direct => json!(self.settings),
                Method::Unibias => json!({"support": self.settings.support}),
                _ => json!({}),
            },
        }))
    }
}
