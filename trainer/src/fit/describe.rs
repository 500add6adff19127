//! What was fitted, in a few lines for people.

use anyorder_shared::{Fitted, Method};
use serde_json::{Value, json};

use crate::terminal::count;

/// Longer lists of priors are left to the manifest.
const SHOWN_OPTIONS: usize = 6;

pub fn describe(fitted: &Fitted) -> String {
    let results = &fitted.fitting["results"];
    let lines = match fitted.method() {
        Method::Calibration | Method::Pride => priors(&json!(fitted)["priors"]),
        Method::Unibias => edits(results),
        method => selector(method, results),
    };
    lines.join("\n")
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(f64::NAN)
}

fn percent(share: &Value) -> String {
    format!("{:.1}%", 100.0 * number(share))
}

fn priors(priors: &Value) -> Vec<String> {
    let all = priors.as_array().into_iter().flatten().filter_map(Value::as_array);
    let line = |prior: &Vec<Value>| {
        let letters =
            ('A'..).zip(prior).map(|(letter, share)| format!("{letter} {:>5}", percent(share)));
        format!("{} options: {}", prior.len(), Vec::from_iter(letters).join("  "))
    };
    let shown =
        all.enumerate().filter(|(index, prior)| *index == 0 || prior.len() <= SHOWN_OPTIONS);
    shown.map(|(_, prior)| line(prior)).collect()
}

fn edits(results: &Value) -> Vec<String> {
    let counted = |field: &str, noun| count(number(&results[field]) as usize, noun);
    let stages = [
        ("Unedited".to_owned(), "unedited"),
        (format!("With {} edited", counted("neurons", "neuron")), "after_neurons"),
        (format!("And {}", counted("heads", "head")), "after_heads"),
    ];
    let line = |(label, field): (String, &str)| {
        let (imbalance, mass) =
            (number(&results[field]["imbalance"]), percent(&results[field]["letter_mass"]));
        format!("{label}: imbalance {imbalance:.3}, with {mass} of the probability on the letters")
    };
    let mut lines = Vec::from(stages.map(line));
    if results["neurons"] == 0 && results["heads"] == 0 {
        lines.push("Nothing was selected, so unibias answers as standard does.".into());
    }
    lines
}

fn selector(method: Method, results: &Value) -> Vec<String> {
    let mut lines = vec![format!("Kept step {} of {}.", results["kept_step"], results["steps"])];
    let Some(questions) = results["validations"][0]["questions"].as_u64() else { return lines };
    lines.push(format!(
        "Accuracy on the {} that chose the step, and so no test:",
        count(questions as usize, "question")
    ));
    let figures = [
        (method.name(), "accuracy"),
        ("direct", "control_accuracy"),
        ("mean over orders", "mean_accuracy"),
    ];
    let known = figures.into_iter().filter(|(_, field)| !results[field].is_null());
    lines.extend(
        known.map(|(label, field)| format!("  {label:<17}{:>6}", percent(&results[field]))),
    );
    lines
}
