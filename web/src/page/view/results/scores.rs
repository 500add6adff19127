//! Recomputing a sample of an evaluation's scores with the model.

use anyorder_shared::site::{Published, PublishedRow};
use anyorder_shared::{Question, RunSpec};
use anyorder_web::browser::Result;
use anyorder_web::message::Job;
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::state::choice::conditions;
use crate::state::engine::Engine;

/// How many rows are recomputed.
const SAMPLE: usize = 5;
/// How far a recomputed mean log-probability may be off. Devices round differently, but by far
/// less.
const TOLERANCE: f64 = 0.002;

/// One row of the evaluation under one of its entries.
#[derive(Clone, PartialEq)]
struct SpotCheck {
    row: PublishedRow,
    entry: usize,
    label: String,
    spec: RunSpec,
    /// The question in another of its orders, and the slot that is said to be chosen there.
    reordered: Option<(Question, usize)>,
}

#[component]
pub fn Recompute(
    engine: Engine,
    published: RwSignal<Option<Result<Published>>>,
    wants_figures: RwSignal<bool>,
) -> impl IntoView {
    let spot_checks = RwSignal::new(Vec::<SpotCheck>::new());
    Effect::new(move || {
        engine.schedule(
            spot_checks
                .get()
                .iter()
                .filter(|_| engine.has_site_model() && !engine.is_fast())
                .map(SpotCheck::job),
        )
    });
    let gaps = Memo::new(move |_| {
        let gap = |spot_check: &SpotCheck| spot_check.gap(engine).filter(|_| !engine.is_fast());
        Vec::from_iter(spot_checks.read().iter().map_while(gap))
    });

    let draw = move |_| {
        if let Some(Ok(published)) = &*published.read_untracked() {
            spot_checks.set(sample(published));
            wants_figures.set(true);
            spawn_local(engine.edition.check());
        }
    };
    let verdict = Memo::new(move |_| {
        let (gaps, total) = (gaps.get(), spot_checks.read().len());
        let off = gaps.iter().flatten().filter(|&&gap| gap > TOLERANCE).count();
        let failed = gaps.iter().filter(|gap| gap.is_err()).count();
        let largest = gaps.iter().flatten().fold(0.0, |a, &b| f64::max(a, b));
        match total {
            _ if !engine.has_site_model() => (
                "waiting",
                "These results are of the site's own model. Go back to it under Models.".into(),
            ),
            _ if engine.is_fast() => (
                "waiting",
                "Recomputing needs exact scores: turn off “Fast arithmetic” above.".into(),
            ),
            _ if !engine.is_ready() && gaps.len() < total.max(1) => {
                ("waiting", format!("Recomputing {}", engine.wait_reason()))
            }
            0 => ("waiting", String::new()),
            _ if gaps.len() < total => {
                ("waiting", format!("Recomputed {} of {total}…", gaps.len()))
            }
            _ if off == 0 && failed > 0 => (
                "failed",
                format!("{failed} of {total} could not be recomputed here. The others agree."),
            ),
            _ if off == 0 => {
                ("agrees", format!("✓ All {total} agree. The largest difference is {largest:.1e}."))
            }
            _ => ("differs", format!("✗ {off} of {total} do not agree.")),
        }
    });
    let rows = move || {
        let row = |(spot_check, gap): (SpotCheck, Result<f64>)| {
            let sign = gap.as_ref().map_or("?", |&gap| if gap <= TOLERANCE { "✓" } else { "✗" });
            let gap = gap.map_or_else(|cause| cause, |gap| format!("{gap:.1e}"));
            view! { <tr title=spot_check.row.question.text().to_owned()><td>{spot_check.row.index}</td><td>{spot_check.label}</td><td>{sign} " " {gap}</td></tr> }
        };
        spot_checks.get().into_iter().zip(gaps.get()).map(row).collect_view()
    };
    let scope = move || match &*published.read() {
        Some(Ok(Published { is_rescored: false, .. })) => {
            "Each row is also asked in one other order, whose answer must be the recorded one."
        }
        Some(Ok(_)) => {
            "These scores are not the report's own, so they vouch for its records only roughly."
        }
        _ => "",
    };
    let can_start = move || {
        engine.is_ready()
            && !engine.is_fast()
            && engine.has_site_model()
            && matches!(*published.read(), Some(Ok(_)))
    };
    view! {
        <h3>"The scores"</h3>
        <p>{format!("Your browser draws {SAMPLE} rows at random, and scores them under every method of the report. Each score must be within {TOLERANCE} of the published one.")}</p>
        <p class="source">{scope}</p>
        <div class="actions"><button id="recompute" class="primary" disabled=move || !can_start() on:click=draw>"Recompute a sample"</button></div>
        <p id="agreement" role="status" data-state=move || verdict.get().0>{move || verdict.get().1}</p>
        <table id="recomputed" hidden=move || gaps.read().is_empty()>
            <thead><tr><th>"Row"</th><th>"Method"</th><th>"Difference"</th></tr></thead>
            <tbody>{rows}</tbody>
        </table>
    }
}

fn sample(published: &Published) -> Vec<SpotCheck> {
    let mut random = fastrand::Rng::with_seed(js_sys::Math::random().to_bits());
    let rows = random.choose_multiple(&published.rows, SAMPLE);
    // A key names its adapter and template only if another entry has the same method.
    let differ = published.entries.windows(2).any(|pair| {
        let (a, b) = (&pair[0].1, &pair[1].1);
        a.adapter != b.adapter || a.template_choice() != b.template_choice()
    });
    let spot_checks = |row: &PublishedRow| {
        let order = random.usize(1..row.orders.len().max(2));
        let spot_check = |(entry, (key, spec)): (usize, (String, RunSpec))| {
            let label = if differ { format!("{key} ({})", conditions(&spec)) } else { key };
            SpotCheck {
                row: row.clone(),
                entry,
                label,
                spec,
                reordered: row.in_order(order, entry),
            }
        };
        Vec::from_iter(published.entries.iter().cloned().enumerate().map(spot_check))
    };
    rows.into_iter().flat_map(spot_checks).collect()
}

impl SpotCheck {
    fn job(&self) -> Job {
        let reordered = self.reordered.iter().map(|(question, _)| question);
        let questions = [&self.row.question].into_iter().chain(reordered).cloned().collect();
        Job { spec: self.spec.clone(), questions }
    }

    /// How far the live scores would have to move to give what was published, once they are there.
    fn gap(&self, engine: Engine) -> Option<Result<f64>> {
        let answers = engine.live.read().get(&self.spec, &self.job().questions)?;
        Some(answers.map(|answers| {
            let live = &answers[0].outcome.scores.scores;
            let published =
                self.row.scores.get(self.entry).filter(|scores| scores.len() == live.len());
            let Some(published) = published else { return f64::INFINITY };
            let gaps = published.iter().zip(live).map(|(published, live)| (published - live).abs());
            // Two scores trade places when each moves by half of what lies between them.
            let lag = self.reordered.as_ref().map(|(_, slot)| {
                let live = &answers[1].outcome.scores;
                (live.scores[live.choice] - live.scores[*slot]) / 2.0
            });
            gaps.chain(lag).fold(0.0, f64::max)
        }))
    }
}
