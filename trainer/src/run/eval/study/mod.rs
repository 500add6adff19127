//! `comparison.json`: one figure for every kind of entry on every data set, over any number of runs
//! and seeds, with each one's lead over a baseline.

mod caveats;
mod groups;
mod sets;

use std::path::Path;

use anyhow::{Context, Result};
use anyorder_shared::metrics::{Estimate, Grades, Metrics, Record, deviation, mean};
use serde::Serialize;
use serde_json::Value;

use super::Setup;
use crate::report::SUMMARY;
use crate::store::file;
use caveats::caveats;
use groups::{Group, Member};
use sets::SharedSet;

const VERSION: u32 = 1;
const DEFAULT_METRIC: &str = "accuracy";

/// A whole run, with the records of the questions that it did not skip.
pub type Run<'a> = (&'a Setup, Vec<&'a Record>);

/// What the user has chosen for a report.
#[derive(Default)]
pub struct View {
    /// An entry's key or label. Without one, the first entry is the baseline.
    pub baseline: Option<String>,
    /// One of [`Metrics::MEANS`].
    pub metric: Option<String>,
}

/// The content of `comparison.json`.
#[derive(Serialize)]
pub struct Study {
    version: u32,
    pub metric: String,
    /// The label of the row that the others are compared with.
    pub baseline: String,
    pub sets: Vec<SetSummary>,
    pub rows: Vec<Row>,
    /// What a reader must know to compare the rows, in sentences.
    pub caveats: Vec<String>,
}

#[derive(Serialize)]
pub struct SetSummary {
    pub name: String,
    /// How many questions the figures are over.
    pub questions: usize,
    /// The accuracy that guessing would have.
    pub chance: Option<f64>,
}

/// Entries that differ only by seed.
#[derive(Serialize)]
pub struct Row {
    pub label: String,
    pub seeds: usize,
    /// A result for each set that it was evaluated on, in the order of [`Study::sets`].
    pub sets: Vec<Option<Figures>>,
    /// The mean over the sets that have questions, if it has them all. Each counts equally.
    pub mean: Option<Figures>,
}

/// The metric of one row, as a mean over its seeds.
#[derive(Serialize)]
pub struct Figures {
    /// Its interval resamples the questions, and holds the seeds fixed.
    #[serde(flatten)]
    pub estimate: Estimate,
    /// The figure of each seed that has one.
    pub by_seed: Vec<f64>,
    /// The sample standard deviation of those.
    pub sd: Option<f64>,
    /// By how much it exceeds the baseline on the same questions.
    pub lead: Option<Estimate>,
}

/// One row's values on one set: for each seed that has the set, a value for each question.
type BySeed = Vec<Option<Vec<f64>>>;

impl View {
    /// What the report in `folder` was written with.
    pub fn of_report(folder: &Path) -> Result<Self> {
        let field = |file_name: &str, name: &str| -> Result<Option<String>> {
            let path = folder.join(file_name);
            if !path.exists() {
                return Ok(None);
            }
            let content: Value = serde_json::from_slice(&file::read(&path)?)
                .with_context(|| path.display().to_string())?;
            Ok(content[name].as_str().map(Into::into))
        };
        Ok(Self { baseline: field(SUMMARY, "baseline")?, metric: field(Study::FILE, "metric")? })
    }

    /// The index of the entry that the others of a run are compared with.
    pub fn baseline_entry(&self, setup: &Setup) -> Result<usize> {
        let Some(name) = &self.baseline else { return Ok(0) };
        let groups = Group::all(&[setup]);
        let first = groups[Group::named(&groups, name)?].seeds[0][0].entry;
        let by = |key: &String| setup.entries.iter().position(|entry| entry.key == *key);
        let by_label = setup.labels().iter().position(|label| label == name);
        Ok(by_label.or(by(name)).or(by(&first.key)).unwrap_or(0))
    }
}

impl Study {
    pub const FILE: &str = "comparison.json";

    pub fn new(runs: &[Run], view: &View) -> Result<Self> {
        let metric = view.metric.as_deref().unwrap_or(DEFAULT_METRIC);
        let groups = Group::all(&Vec::from_iter(runs.iter().map(|&(setup, _)| setup)));
        let baseline = view.baseline.as_ref().map_or(Ok(0), |name| Group::named(&groups, name))?;
        let sets = SharedSet::all(runs)?;
        let of_group = |group| Vec::from_iter(sets.iter().map(|set| values(metric, group, set)));
        let values = Vec::from_iter(groups.iter().map(of_group));
        let summaries = Vec::from_iter(sets.iter().map(|set| SetSummary::new(metric, set)));
        let measured = Vec::from_iter((0..sets.len()).filter(|&set| summaries[set].questions > 0));
        let row = |(index, group): (usize, &Group)| {
            let on = |sets: &[usize]| {
                let of = |row: usize| Vec::from_iter(sets.iter().map(|&set| &values[row][set]));
                Figures::new(&of(index), (index != baseline).then(|| of(baseline)).as_deref())
            };
            Row {
                label: group.label.clone(),
                seeds: group.seeds.len(),
                sets: (0..sets.len()).map(|set| on(&[set])).collect(),
                mean: on(&measured),
            }
        };
        let rows = Vec::from_iter(groups.iter().enumerate().map(row));
        Ok(Self {
            version: VERSION,
            metric: metric.into(),
            baseline: groups[baseline].label.clone(),
            caveats: caveats(runs, &groups, &sets, &summaries, &rows),
            sets: summaries,
            rows,
        })
    }

    /// The study of one run, unless its overview shows as much.
    pub fn of_run(run: Run, view: &View) -> Result<Option<Self>> {
        let (setup, _) = run;
        let has_seeds = || Group::all(&[setup]).iter().any(|group| group.seeds.len() > 1);
        let is_wanted = view.metric.is_some() || setup.sets().len() > 1 || has_seeds();
        is_wanted.then(|| Self::new(&[run], view)).transpose()
    }
}

/// Of several runs that have a seed on the set, the one with the most orders counts.
fn values(metric: &str, group: &Group, set: &SharedSet) -> BySeed {
    let of_seed = |members: &Vec<Member>| {
        let with_set = members.iter().filter(|member| set.by_run.contains_key(&member.run));
        let Member { run, entry, .. } = with_set.max_by_key(|member| member.orders())?;
        Some(Metrics::by_question(metric, &set.by_run[run], &entry.key))
            .filter(|own| !own.is_empty())
    };
    group.seeds.iter().map(of_seed).collect()
}

/// For each set, each question's mean over the seeds. `None` if no seed has one of the sets.
fn over_seeds(sets: &[&BySeed]) -> Option<Vec<Vec<f64>>> {
    let of_set = |seeds: &&BySeed| {
        let seeds = Vec::from_iter(seeds.iter().flatten());
        let of = |question: usize| mean(&Vec::from_iter(seeds.iter().map(|seed| seed[question])));
        (0..seeds.first()?.len()).map(of).collect::<Option<Vec<_>>>()
    };
    sets.iter().map(of_set).collect()
}

impl Figures {
    /// The mean over `sets`, and its lead over the `baseline` on the same sets.
    fn new(sets: &[&BySeed], baseline: Option<&[&BySeed]>) -> Option<Self> {
        let ours = over_seeds(sets)?;
        let of_seed = |seed: usize| {
            let by_set = sets.iter().map(|set| mean(set[seed].as_ref()?));
            mean(&by_set.collect::<Option<Vec<_>>>()?)
        };
        let by_seed = Vec::from_iter((0..sets.first()?.len()).filter_map(of_seed));
        let lead = baseline.and_then(over_seeds).and_then(|theirs| {
            let less = |(ours, theirs): (&Vec<f64>, Vec<f64>)| {
                Vec::from_iter(ours.iter().zip(theirs).map(|(ours, theirs)| ours - theirs))
            };
            Estimate::mean_of_sets(&Vec::from_iter(ours.iter().zip(theirs).map(less)))
        });
        let seeds = by_seed.len() as f64;
        let sd = deviation(&by_seed).filter(|_| seeds > 1.0);
        Some(Self {
            estimate: Estimate::mean_of_sets(&ours)?,
            sd: sd.map(|sd| sd * (seeds / (seeds - 1.0)).sqrt()),
            by_seed,
            lead,
        })
    }
}

impl SetSummary {
    fn new(metric: &str, set: &SharedSet) -> Self {
        let records = set.questions();
        let key = records.first().and_then(|record| record.results.keys().next());
        let key = key.map_or("", String::as_str);
        let is_accuracy = ["accuracy", "mean_accuracy"].contains(&metric);
        Self {
            name: set.name.clone(),
            questions: Metrics::by_question(metric, records, key).len(),
            chance: mean(&Grades::new(records, key).chance()).filter(|_| is_accuracy),
        }
    }
}
