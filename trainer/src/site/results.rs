//! An evaluation's report, with scores that a visitor can recompute.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use anyorder_shared::Prompting;
use anyorder_shared::site::{Published, PublishedRow, Setting, SiteResults};

use super::Builder;
use crate::eval::{Described, Folder, Record, Setup};
use crate::store::adapter::AdapterFiles;
use crate::store::file;
use crate::store::fitted::FittedFiles;
use crate::store::questions::split_off_sample;
use crate::terminal::{self, Progress, count};
use crate::{old_rule, report};

/// A visitor downloads them all.
const MOST_ROWS: usize = 2000;
/// Each takes a pass for every entry.
const MOST_RESCORED_ROWS: usize = 100;

impl Builder<'_> {
    pub(super) fn add_results(&mut self, path: &Path) -> Result<()> {
        let folder = Folder::existing(path)?;
        let run = &folder.setup;
        ensure!(path.join(report::SUMMARY).exists(), "the evaluation is not finished");
        ensure!(
            run.is_of(&self.base)
                && run.config_and_tokenizer_sha256 == self.model.config_and_tokenizer_sha256()?,
            "they are of another model; give `--model {}`",
            run.model.name
        );
        let entry = |entry: &Described| Ok((entry.key.clone(), self.setting(entry, run)?));
        let entries: Vec<_> = run.entries.iter().map(entry).collect::<Result<_>>()?;
        let mut records = folder.records()?;
        records.retain(|record| record.skipped.is_none());

        let shipped = if self.site.model.is_eight_bit { "int8" } else { "f32" };
        // CUDA's tensor cores round too coarsely for the page's tolerance.
        let stands =
            run.precision == shipped && records.iter().all(|own| !own.device.starts_with("cuda"));
        let (total, most) = (records.len(), if stands { MOST_ROWS } else { MOST_RESCORED_ROWS });
        let records = split_off_sample(&mut records, most, run.seed);
        let which = match total <= most {
            true => format!("The rows are the report's {}.", count(total, "question")),
            false => {
                format!("The rows are a seeded sample of {most} of the report's {total} questions.")
            }
        };
        let mut published = Published {
            rows: records.iter().map(|record| as_reported(record, &entries)).collect(),
            entries,
            provenance: format!(
                "{which} Their scores are the report's own, from the weights that this site ships."
            ),
        };
        if !stands {
            let change = self.rescore(&mut published, &records)?;
            terminal::notice(format_args!("{}: {change}", path.display()));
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

    /// What is bundled joins the site by itself.
    fn setting(&mut self, entry: &Described, run: &Setup) -> Result<Setting> {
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
            self.adapter_name(sha256).with_context(|| lack("adapter", &entry.adapter))
        });
        let fitted = (entry.fitted_sha256.as_ref())
            .map(|sha256| self.fitted_name(sha256).with_context(|| lack("fitted", &entry.fitted)));
        let mut framing = entry.framing.clone();
        framing.migrate(run.version);
        old_rule::settle(self.model, Prompting::new(entry.method, entry.template)?, &mut framing);
        Ok(Setting {
            method: entry.method,
            fitted: fitted.transpose()?,
            adapter: adapter.transpose()?,
            template: entry.template,
            framing,
            keep_order: entry.keep_order,
            seed: run.seed,
        })
    }

    /// Returns what that changed.
    fn rescore(&self, published: &mut Published, records: &[Record]) -> Result<String> {
        let mut progress = Progress::new("Scoring with the shipped weights", records.len());
        let (mut largest, mut same) = (0.0, 0);
        for (row, record) in published.rows.iter_mut().zip(records) {
            for ((key, setting), scores) in published.entries.iter().zip(&mut row.scores) {
                let asked = self.answerer.answer(setting, std::slice::from_ref(&row.question));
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
            progress.advance(1);
        }
        Ok(format!(
            "The report was computed with other rounding, so these rows were scored again with the weights that this site ships. That moved a score by up to {largest:.3}, and left {same} of {} as they were.",
            count(records.len() * published.entries.len(), "answer")
        ))
    }
}

fn as_reported(record: &Record, entries: &[(String, Setting)]) -> PublishedRow {
    let scores = entries.iter().map(|(key, _)| record.results[key].scores.clone()).collect();
    PublishedRow { index: record.index, question: record.question.clone(), scores }
}
