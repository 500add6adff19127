//! The sentences of the lesson that depend on the answers or on measurements.

use anyorder_shared::metrics::Answered;
use anyorder_shared::site::Measured;
use leptos::prelude::*;

use crate::part::panel::MethodResult;

/// Words about a step's results, which come in the order of its methods.
pub type Claim = fn(&[MethodResult]) -> Option<String>;

pub fn nothing(_: &[MethodResult]) -> Option<String> {
    None
}

pub fn positional(results: &[MethodResult]) -> Option<String> {
    let question = results.first()?.state.editor.question.get().ok()?;
    let warning = "But here an option refers to others by their place, so another order changes what it means.";
    question.depends_on_position().then(|| warning.into())
}

pub fn tuning(results: &[MethodResult]) -> Option<String> {
    let [before, after] = choices(results)?;
    let Some(right) = results[0].state.editor.right.get() else {
        return Some(match before == after {
            true => format!("Here the answer is “{after}” with and without it. {UNMARKED}"),
            false => format!("Here it changes the answer from “{before}” to “{after}”. {UNMARKED}"),
        });
    };
    Some(match (before == right, after == right) {
        (false, true) => format!("Here it turns a wrong answer, “{before}”, into the right one."),
        (true, true) => "Here the answer is right with and without it.".into(),
        (true, false) => format!("Here it turns the right answer into a wrong one, “{after}”."),
        (false, false) => "Here the answer is wrong with and without it.".into(),
    })
}

pub fn tuning_measured(results: &[MethodResult]) -> Option<String> {
    measured(results, ["SBP is right", "without the adapter and", "with it"])
}

pub fn selector(results: &[MethodResult]) -> Option<String> {
    let [ember, control] = choices(results)?;
    let Some(right) = results[0].state.editor.right.get() else {
        return Some(format!(
            "Here EMBER answers “{ember}”, and the control “{control}”. {UNMARKED}"
        ));
    };
    let words = match (ember == right, control == right) {
        (true, true) => "Here both are right.",
        (true, false) => "Here EMBER is right, and the control is wrong.",
        (false, true) => "Here EMBER is wrong, and the control is right.",
        (false, false) => "Here both are wrong.",
    };
    Some(words.into())
}

pub fn selector_measured(results: &[MethodResult]) -> Option<String> {
    measured(results, ["the answer is right", "under EMBER and", "under the control"])
}

pub fn cost(results: &[MethodResult]) -> Option<String> {
    let [standard, vote] = [0, 1].map(|index| Some(results.get(index)?.arrived()?.outcome.tokens));
    let ratio = vote? as f64 / standard? as f64;
    Some(format!("Here voting computes {ratio:.1} times as many tokens as asking once."))
}

const UNMARKED: &str = "Mark the right option with ✓ to judge that.";

/// The answers of the first two results.
fn choices(results: &[MethodResult]) -> Option<[String; 2]> {
    let [first, second] = [0, 1].map(|index| Some(results.get(index)?.arrived()?.choice().into()));
    Some([first?, second?])
}

/// The accuracies of the first two results, if both were measured on the same questions.
fn measured(results: &[MethodResult], [subject, first, second]: [&str; 3]) -> Option<String> {
    let [one, other] = [0, 1].map(|index| results.get(index)?.spec.get().ok());
    let (one, other, site) = (one?, other?, results[0].state.engine.site.get());
    let with_other = |own: &Measured| {
        let twin = site.measured.iter().find(|twin| twin.spec == other && twin.data == own.data)?;
        let accuracies = [own.accuracy, twin.accuracy];
        // This is the 95% margin of a difference between two independent rates.
        let variance: f64 = accuracies.iter().map(|rate| rate * (1.0 - rate)).sum();
        let margin = 1.96 * (variance / own.questions as f64).sqrt();
        let is_small = (own.accuracy - twin.accuracy).abs() <= margin;
        let [one, other] = accuracies.map(|accuracy| 100.0 * accuracy);
        Some(format!(
            "On {} questions of {}, {subject} in {one:.1}% {first} in {other:.1}% {second}.{}",
            own.questions,
            own.data,
            if is_small { " A gap this small could be chance." } else { "" }
        ))
    };
    let found = site.measured.iter().filter(|own| own.spec == one).find_map(with_other);
    let lack = "This site has no measurement on many; `anyorder eval` makes one.";
    Some(format!("One question shows little. {}", found.as_deref().unwrap_or(lack)))
}
