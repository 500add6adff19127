//! The contract of every method: it is invariant exactly if it says so.

use anyorder_shared::{Method, Permutation};
use serde_json::{Value, json};

use crate::support::*;

const OPTIONS: [&str; 4] = ["the Moon", "Jupiter", "a rather large comet", "Mars"];

/// The most that any option's score or probability moves, over all orders in one file.
pub fn spread_across_orders(options: &[&str], score: Anyorder) -> f64 {
    let orders: Vec<_> = Permutation::all(options.len()).collect();
    let shown = |order: &Permutation| json!({"question": "Which is it?", "options": order.arrange(options)});
    let data = file_of(&orders.iter().map(shown).collect::<Vec<_>>());
    let rows = score.path("--data", &data).json();
    assert_eq!(rows.len(), orders.len());
    let by_option: Vec<_> =
        rows.iter().zip(&orders).map(|(row, order)| restored(row, order)).collect();
    by_option.iter().map(|values| largest_gap(values, &by_option[0])).fold(0.0, f64::max)
}

fn restored(row: &Value, order: &Permutation) -> Value {
    json!(["scores", "probabilities"].map(|field| order.restore(row[field].as_array().unwrap())))
}

#[test]
fn a_method_is_invariant_exactly_if_it_says_so() {
    for model in TINY_MODELS {
        let runs = |method: &&Method| (model, **method) != ("gpt2", Method::Pine);
        for method in Method::ALL.iter().filter(runs) {
            let fitted = method.is_fitted().then(|| fit(method.name(), &tiny(model), &sums(4)));
            let [sorted, unsorted] = ["", "--keep-order"].map(|flag| {
                let score = anyorder(&format!("score --method {method} {flag}"))
                    .path("--model", tiny(model));
                spread_across_orders(
                    &OPTIONS,
                    fitted.iter().fold(score, |score, own| score.path("--fitted", own)),
                )
            });
            assert_eq!(sorted == 0.0, method.is_invariant(), "{model}, {method}: {sorted}");
            assert_eq!(unsorted <= 1e-4, method.is_invariant(), "{model}, {method}: {unsorted}");
        }
    }
}

#[test]
fn keep_order_really_turns_the_sorting_off() {
    assert!(
        spread_across_orders(
            &OPTIONS,
            anyorder("score --keep-order").path("--model", tiny("llama"))
        ) > 0.0
    );
}

#[test]
fn twins_are_invariant_too() {
    let options = ["the same", "other", "the same", "another one"];
    assert_eq!(
        spread_across_orders(&options, anyorder("score").path("--model", tiny("llama"))),
        0.0
    );
}

#[test]
fn separate_runs_agree_to_the_bit() {
    let run = |order: &Permutation| {
        let rows = anyorder("score Which?")
            .arguments(order.arrange(&OPTIONS))
            .path("--model", tiny("llama"))
            .json();
        restored(&rows[0], order)
    };
    let first = run(&Permutation::identity(4));
    for order in Permutation::all(4) {
        assert_eq!(run(&order), first);
    }
}
