//! The tables and the figure of a study.

use anyhow::Result;
use anyorder_shared::metrics::mean;

use crate::report::chart::{self, Span};
use crate::report::{Cell, FIGURES, Figure, Part, SIZE_MARK, TABLES, Table, Unit, headings};
use crate::run::eval::study::{Figures, Row, Study};

const COMPARISON: &str = "comparison";
const LEADS: &str = "leads";
const MEAN: &str = "mean";

pub fn parts(study: &Study) -> Result<Vec<Part>> {
    let figure = figure(study)?.map(Part::Figure);
    Ok([Part::Table(comparison(study))]
        .into_iter()
        .chain(figure)
        .chain([Part::Table(leads(study))])
        .collect())
}

/// The files that a study adds to a report's folder.
pub fn files() -> impl Iterator<Item = String> {
    let tables = [COMPARISON, LEADS]
        .map(|name| ["csv", "md", "tex"].map(|ending| format!("{TABLES}/{name}.{ending}")));
    tables.into_iter().flatten().chain([format!("{FIGURES}/{COMPARISON}.svg"), Study::FILE.into()])
}

/// A sentence on what the tables show.
pub fn legend(Study { metric, baseline, .. }: &Study) -> String {
    format!(
        "The comparison shows {metric} in percent, as the mean ± the standard deviation over seeds, \
         and the lead over {baseline} with its paired 95% interval."
    )
}

/// The table for a paper: a row for each kind of entry, and a column for each set.
pub fn comparison(study: &Study) -> Table {
    let has_mean = study.sets.len() > 1;
    let row = |row: &Row| {
        let spread = |own: &Option<Figures>| {
            let own = own.as_ref();
            Cell::Spread(
                own.map(|own| own.estimate.value),
                own.and_then(|own| own.sd),
                Unit::Percent,
            )
        };
        let mut cells = vec![Cell::text(&row.label), Cell::count(row.seeds)];
        cells.extend(row.sets.iter().chain(has_mean.then_some(&row.mean)).map(spread));
        cells.push(Cell::Estimate(row.mean.as_ref().and_then(|mean| mean.lead), Unit::Points));
        cells
    };
    let mut header = headings(&["method", "seeds"]);
    header
        .extend(study.sets.iter().map(|set| format!("{}{SIZE_MARK}{})", set.name, set.questions)));
    header.extend(has_mean.then_some(MEAN).into_iter().chain(["lead"]).map(Into::into));
    Table {
        name: COMPARISON,
        title: "Comparison",
        note: "Adapters that differ only by seed share a row. In the mean and the lead, each set \
               counts equally.",
        header,
        rows: study.rows.iter().map(row).collect(),
    }
}

fn leads(study: &Study) -> Table {
    let line = |set: &str, questions: usize, row: &Row, own: &Figures| {
        vec![
            Cell::text(set),
            Cell::text(&row.label),
            Cell::text(&study.baseline),
            Cell::count(questions),
            Cell::count(own.by_seed.len()),
            Cell::Estimate(Some(own.estimate), Unit::Percent),
            Cell::Number(own.sd, Unit::Percent),
            Cell::Estimate(own.lead, Unit::Points),
        ]
    };
    let mut rows = Vec::new();
    for (index, set) in study.sets.iter().enumerate() {
        let of = |row: &Row| Some(line(&set.name, set.questions, row, row.sets[index].as_ref()?));
        rows.extend(study.rows.iter().filter_map(of));
    }
    let questions = study.sets.iter().map(|set| set.questions).sum();
    let means =
        study.rows.iter().filter_map(|row| Some(line(MEAN, questions, row, row.mean.as_ref()?)));
    rows.extend(means.filter(|_| study.sets.len() > 1));
    Table {
        name: LEADS,
        title: "Leads on each set",
        note: "The 95% intervals resample the questions, each averaged over the seeds. What another \
               seed would change is in the standard deviation, sd.",
        header: headings(&[
            "set",
            "method",
            "baseline",
            "questions",
            "seeds",
            &study.metric,
            "sd",
            "lead",
        ]),
        rows,
    }
}

fn figure(study: &Study) -> Result<Option<Figure>> {
    let chances = Vec::from_iter(study.sets.iter().filter_map(|set| set.chance));
    let chance = mean(&chances).map(|chance| 100.0 * chance);
    let span = |(colour, row): (usize, &Row)| {
        let Figures { estimate, by_seed, .. } = row.mean.as_ref()?;
        let dots = Vec::from_iter(by_seed.iter().map(|value| 100.0 * value));
        let value = 100.0 * estimate.value;
        Some(Span {
            label: row.label.clone(),
            colour,
            value,
            interval: estimate.interval.map(|end| 100.0 * end),
            ends: [f64::min, f64::max].map(|end| dots.iter().copied().fold(value, end)),
            chance,
            dots,
        })
    };
    let spans = study.rows.iter().enumerate().filter_map(span);
    let caption = "A small dot for each seed, a large one for their mean with a band for its 95% \
                   interval, and a bar from the worst seed to the best, whose ends are in brackets.";
    super::figures::figure(COMPARISON, caption, spans, |spans| {
        let title =
            if study.sets.len() > 1 { "The mean over the sets" } else { &study.sets[0].name };
        chart::ranges(title, &format!("{} (%)", study.metric), spans)
    })
}
