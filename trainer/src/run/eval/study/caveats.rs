//! What a reader must know before trusting a study's table.

use anyorder_shared::text::count;

use super::groups::Group;
use super::sets::SharedSet;
use super::{Row, Run, SetSummary};

pub fn caveats(
    runs: &[Run],
    groups: &[Group],
    sets: &[SharedSet],
    summaries: &[SetSummary],
    rows: &[Row],
) -> Vec<String> {
    let mut caveats = Vec::new();
    for (index, set @ SharedSet { name, most_questions, .. }) in sets.iter().enumerate() {
        let shared = set.questions().len();
        if shared < *most_questions {
            caveats.push(format!(
                "The runs share {shared} of up to {most_questions} questions of {name}, and only \
                 those count. With one `--limit` and one `--data-seed` they take the same sample."
            ));
        }
        if summaries[index].questions == 0 {
            let lack = match shared {
                0 => {
                    "no question in the run, since `--limit` samples all sets together or all were skipped"
                }
                _ => "no answers",
            };
            caveats.push(format!("{name} has {lack}, so the mean leaves it out."));
        }
        for earlier in &sets[..index] {
            if let twice @ 1.. = set.overlap(earlier) {
                let (twice, earlier) = (count(twice, "question"), &earlier.name);
                caveats.push(format!(
                    "{name} repeats {twice} of {earlier}, so the mean counts those twice."
                ));
            }
        }
        for Row { label, seeds, sets, .. } in rows {
            let has = sets[index].as_ref().map(|figures| figures.by_seed.len());
            if let Some(has) = has.filter(|has| has < seeds) {
                caveats.push(format!("{label} has only {has} of its {seeds} seeds on {name}."));
            }
        }
    }
    if runs.iter().any(|(setup, _)| setup.orders != runs[0].0.orders) {
        caveats.push(
            "The runs differ in `--orders`, which moves the figures that are over all orders. \
             Where two have the same entry, the one with more orders counts."
                .into(),
        );
    }
    // A single run says this of each entry.
    for group @ Group { label, .. } in groups.iter().filter(|_| runs.len() > 1) {
        if let Some(seen @ 1..) = group.members().map(|member| member.entry.seen).max() {
            let seen = count(seen, "question");
            caveats.push(format!(
                "{label} was trained or validated on {seen} of a run; those are no test of it."
            ));
        }
    }
    caveats
}
