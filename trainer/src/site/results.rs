//! An evaluation's report, with scores that a visitor can recompute.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use anyorder_shared::metrics::Record;
use anyorder_shared::site::{Published, PublishedRow, SiteResults};
use anyorder_shared::text::count;
use anyorder_shared::{RunSpec, split_off_sample};

use super::Builder;
use crate::report;
use crate::run::eval::{EntryRecord, Output, Setup};
use crate::run::old_rule;
use crate::store::adapter::AdapterFiles;
use crate::store::file;
use crate::store::fitted::FittedFiles;

/// The most rows that are published, since a visitor downloads them all.
const MOST_ROWS: usize = 2000;
/// Fewer are published if they must be scored again, since each takes a pass for every entry.
const MOST_RESCORED_ROWS: usize = 100;

impl Builder<'_> {
    pub(super) fn add_results(&mut self, path: &Path) -> Result<()> {
        let folder = Output::existing(path)?;
        let run = &folder.setup;
        ensure!(path.join(report::SUMMARY).exists(), "the evaluation is not finished");
        ensure!(
            run.model.identity().admits(self.base.identity())
                && run.model.config_and_tokenizer_sha256
                    == self.model.config_and_tokenizer_sha256()?,
            "they are of another model; give `--model {}`",
            run.model.origin.name
        );
        let entry = |entry: &EntryRecord| Ok((entry.key.clone(), self.spec(entry, run)?));
        let entries: Vec<_> = run.entries.iter().map(entry).collect::<Result<_>>()?;
        let mut records = folder.records()?;
        records.retain(|record| record.skipped.is_none());

        let shipped = if self.site.model.is_eight_bit { "int8" } else { "f32" };
        // CUDA's tensor cores round too coarsely for the page's tolerance.
        let keeps_scores = run.precision == shipped
            && records.iter().all(|record| !record.device.starts_with("cuda"));
        let (total, most) =
            (records.len(), if keeps_scores { MOST_ROWS } else { MOST_RESCORED_ROWS });
        let answered = match records.iter().filter(|record| record.answer.is_some()).count() {
            all if all == total => String::new(),
            some => format!(", of which {some} have an answer"),
        };
        let records = split_off_sample(&mut records, most, run.seed);
        let which = match total <= most {
            true => format!("The rows are the report's {}{answered}.", count(total, "question")),
            false => {
                format!(
                    "The rows are a seeded sample of {most} of the report's {total} questions{answered}."
                )
            }
        };
        let mut published = Published {
            rows: records.iter().map(|record| as_reported(record, &entries)).collect(),
            entries,
            provenance: format!(
                "{which} Their scores are the report's own, from the weights that this site ships."
            ),
        };
        if !keeps_scores {
            let change = self.rescore(&mut published, &records)?;
            self.progress.notice(format_args!("{}: {change}", path.display()));
            published.provenance = format!("{which} {change}");
        }

        let within = format!("results/{}", self.site.results.len() + 1);
        let mut add = |name, content| self.files.add_page(&format!("{within}/{name}"), content);
        let name = file::last_part(&std::path::absolute(path)?.to_string_lossy()).into();
        self.site.results.push(SiteResults {
            name,
            report: add(report::PAGE, file::read(&path.join(report::PAGE))?),
            published: add("scores.json", serde_json::to_vec(&published)?),
        });
        Ok(())
    }

    /// An entry's spec, with the names that the site has. What is bundled joins the site by itself.
    fn spec(&mut self, entry: &EntryRecord, run: &Setup) -> Result<RunSpec> {
        let bundled = AdapterFiles::bundled()?;
        if entry.adapter_sha256 == Some(bundled.sha256()) {
            self.add_adapter(&bundled)?;
        }
        for bundled in FittedFiles::bundled()? {
            if entry.fitted_sha256.as_ref() == Some(&bundled.sha256) {
                self.add_fitted(&bundled)?;
            }
        }
        let lack = |flag: &str, name: &Option<String>| {
            let name = name.as_deref().unwrap_or_default();
            format!(
                "{} was run with {name}, which the site lacks; add it with `--{flag}`",
                entry.key
            )
        };
        let adapter = (entry.adapter_sha256.as_ref()).map(|sha256| {
            self.adapter_name(sha256).with_context(|| lack("adapter", &entry.spec.adapter))
        });
        let fitted = (entry.fitted_sha256.as_ref()).map(|sha256| {
            self.fitted_name(sha256).with_context(|| lack("fitted", &entry.spec.fitted))
        });
        let (fitted, adapter) = (fitted.transpose()?, adapter.transpose()?);
        let mut spec = RunSpec { fitted, adapter, ..entry.spec.clone() };
        spec.prompting()?;
        spec.framing.migrate(run.version);
        old_rule::settle(&mut spec, self.model, self.progress);
        Ok(spec)
    }

    /// Scores the rows again with the shipped weights, and says what that changed.
    fn rescore(&self, published: &mut Published, records: &[Record]) -> Result<String> {
        let mut task = self.progress.items("Scoring with the shipped weights", records.len());
        let (mut largest, mut same) = (0.0, 0);
        for (row, record) in published.rows.iter_mut().zip(records) {
            for ((key, spec), scores) in published.entries.iter().zip(&mut row.scores) {
                let asked = self.scorer.answer(spec, std::slice::from_ref(&row.question));
                let new = pollster::block_on(asked)?.0.remove(0).scores;
                largest = scores
                    .iter()
                    .zip(&new.scores)
                    .map(|(a, b)| (a - b).abs())
                    .fold(largest, f64::max);
                same += usize::from(
                    record.text(new.choice) == record.text(record.results[key].choices[0]),
                );
                *scores = new.scores;
            }
            task.advance(1);
        }
        Ok(format!(
            "The report was computed with other rounding, so these rows were scored again with the weights that this site ships. That moved a score by up to {largest:.3}, and left {same} of {} as they were.",
            count(records.len() * published.entries.len(), "answer")
        ))
    }
}

fn as_reported(record: &Record, entries: &[(String, RunSpec)]) -> PublishedRow {
    let scores = entries.iter().map(|(key, _)| record.results[key].scores.clone()).collect();
    PublishedRow { index: record.index, question: record.question.clone(), scores }
}
