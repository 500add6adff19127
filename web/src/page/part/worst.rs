//! Finding the order in which the right answer does worst.

use anyorder_shared::metrics::Survey;
use leptos::prelude::*;

use super::panel::MethodResult;
use super::remark;
use crate::state::answers::Answer;
use crate::state::search::Search;

/// How the worst order can be found.
#[derive(Clone, PartialEq)]
enum Way {
    /// The grid has every order.
    InGrid,
    Search(Search),
    /// Only the grid's sample can be looked at, for this reason.
    InSample(&'static str),
}

#[component]
pub fn WorstOrder(result: MethodResult) -> impl IntoView {
    let (state, editor) = (result.state, result.state.editor);
    let survey = move || result.survey.get().ok().flatten();
    let way = Memo::new(move |_| {
        let (question, shown) = (editor.question.get().ok()?, survey()?.0.len());
        Some(match Search::new(result.spec.get().ok()?, &question) {
            _ if question.all_orders().nth(shown).is_none() => Way::InGrid,
            None => Way::InSample("There are too many orders to try them all."),
            Some(_) if !state.engine.is_ready() => {
                Way::InSample("Trying all orders needs the model.")
            }
            Some(search) => Way::Search(search),
        })
    });
    // The answers that a running search has so far, and how many it needs.
    let progress = Memo::new(move |_| {
        let search =
            state.search.get().filter(|search| way.get() == Some(Way::Search(search.clone())))?;
        let (jobs, live) = (search.jobs(), state.engine.live.read());
        let answered = jobs.iter().map_while(|job| live.get(&job.spec, &job.questions));
        let answers = answered.collect::<Result<Vec<_>, _>>().map(|all| all.concat());
        Some((answers, jobs.iter().map(|job| job.questions.len()).sum::<usize>()))
    });
    // What is said of the last search, and all that must stay the same for it to hold.
    let said = RwSignal::new(None);
    let situation = move || (editor.draft.get(), result.spec.get());
    let say = move |words: String| said.set(Some((untrack(situation), words)));
    let show_worst = move |answers: Vec<Answer>| {
        if let Some(worst) = Survey(answers).worst(editor.right.get_untracked().as_deref()) {
            editor.change(|draft| draft.arrange_as(&worst.question));
        }
    };
    Effect::new(move || {
        match progress.get() {
            Some((Ok(answers), total)) if answers.len() == total => {
                show_worst(answers);
                say(format!("This is the worst of all {total} orders."));
            }
            Some((Err(refusal), _)) => say(format!("Cannot score every order: {refusal}")),
            _ => return,
        }
        state.search.set(None);
    });

    let act = move |_| match way.get_untracked() {
        Some(Way::Search(search)) => {
            state.search.set(progress.read_untracked().is_none().then_some(search))
        }
        _ => untrack(survey).into_iter().for_each(|survey| show_worst(survey.0)),
    };
    let label = move || match way.get() {
        _ if progress.read().is_some() => "Stop",
        Some(Way::InSample(_)) => "Worst of the sample",
        _ => "Worst order",
    };
    let words = move || match (progress.get(), way.get()) {
        (Some((Ok(answers), total)), _) => {
            Some(format!("Tried {} of {total} orders…", answers.len()))
        }
        (_, Some(Way::InSample(reason))) => Some(reason.into()),
        _ => said.get().filter(|(then, _)| *then == situation()).map(|(_, words)| words),
    };
    let is_steady = move || survey().is_none_or(|survey| survey.largest_difference() == 0.0);
    view! {
        <div class="search" hidden=move || way.read().is_none()>
            <button class="worst small" disabled=is_steady on:click=act>{label}</button>
            {remark("source", move || words().filter(|_| !is_steady()))}
        </div>
    }
}
