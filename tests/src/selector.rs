//! EMBER's network: its arithmetic, its equivariance, and what it can learn.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyorder_shared::{Fitted, Objective, Permutation, Question};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::*;

#[tokio::test]
async fn ratings_loss_and_gradient_are_those_of_pytorch() {
    let read = |path: &Path, name: &str| fs::read(path.join(name)).unwrap();
    let folder = remedies().join("selector");
    let TinyModel { tokenizer, model, .. } = TinyModel::load("llama");

    for case in expected_remedies()["selector"].as_array().unwrap() {
        let mut manifest = read_json(&folder.join(Fitted::MANIFEST_FILE));
        match case["kind"].as_str().unwrap() {
            "direct" => manifest["method"] = "direct".into(),
            difference => manifest["selector"]["difference"] = difference.into(),
        }
        let fitted = Fitted::parse(
            manifest.to_string().as_bytes(),
            Some(&read(&folder, Fitted::WEIGHTS_FILE)),
        );
        let mut selector = fitted.unwrap().selector().unwrap().clone();
        selector
            .values_mut()
            .iter_mut()
            .for_each(|value| *value *= case["scale"].as_f64().unwrap() as f32);
        let question: Question = serde_json::from_value(case.clone()).unwrap();
        let reading = selector.read(&tokenizer, &model, &[question]).await.unwrap().remove(0);

        let what = format!("{}, {}, {}", case["question"], case["kind"], case["scale"]);
        let ratings = selector.rate(&reading).unwrap();
        assert_close(&json!(ratings), &case["ratings"], 1e-4, &what);
        let outcomes: Vec<_> = (0..ratings.len()).map(|at| 0.5 + 0.4 * (at as f32).sin()).collect();
        let mut objective = Objective::default();
        (objective.smooth, objective.divergence) =
            (case["smooth"] == true, case["gamma"].as_f64().unwrap());
        let (loss, gradient) = selector.gradient(&reading, &outcomes, objective).unwrap();
        assert_close(&json!(loss), &case["loss"], 1e-4, &what);
        let norm = gradient.iter().map(|slope| slope * slope).sum::<f32>().sqrt();
        let along: f32 =
            gradient.iter().enumerate().map(|(at, slope)| slope * (at as f32).cos()).sum();
        let expected = json!([case["gradient"]["norm"], case["gradient"]["along_cosines"]]);
        assert_close(&json!([norm, along]), &expected, 1e-3 * f64::from(norm), &what);
    }
}

/// The last two end alike, and so are one text to a selector that reads four tokens.
const WORDS: [&str; 7] =
    ["red", "a dog", "☕", "42", "the Moon", "one long ending", "two long ending"];

/// With replacement, so that some have twins.
fn random_options(count: usize, random: &mut fastrand::Rng) -> Vec<&'static str> {
    (0..count).map(|_| random.choice(WORDS).unwrap()).collect()
}

fn shown(row: &Value) -> Vec<&str> {
    let text = |option: &Value| row["options"][option.as_u64().unwrap() as usize].as_str().unwrap();
    row["order"].as_array().unwrap().iter().map(text).collect()
}

#[test]
fn unsorted_it_is_equivariant_and_shows_the_same_texts_in_every_order() {
    let mut random = fastrand::Rng::with_seed(0);
    let mut cases: Vec<_> = (0..24).map(|case| random_options(2 + case % 4, &mut random)).collect();
    cases.extend([WORDS[5..].to_vec(), WORDS[2..].to_vec(), vec!["red"; 3]]);
    let row = |options: Vec<&str>| json!({"question": "Which?", "options": options, "answer": 0});
    let trained = fit(
        "ember --template letters --lr 0.01",
        &tiny("llama"),
        &Vec::from_iter(cases.iter().cloned().map(row)),
    );
    let in_all_orders = |options: &Vec<&'static str>| {
        Vec::from_iter(Permutation::all(options.len()).map(|order| row(order.arrange(options))))
    };
    let data = file_of(&Vec::from_iter(cases.iter().flat_map(in_all_orders)));

    for selector in [&remedies().join("selector"), trained.path()] {
        let score = anyorder("score --keep-order")
            .path("--model", tiny("llama"))
            .path("--fitted", selector);
        let rows = score.path("--data", &data).json();
        let (mut rest, mut unsorted) = (&rows[..], 0);
        for options in &cases {
            let orders: Vec<_> = Permutation::all(options.len()).collect();
            let own = rest.split_off(..orders.len()).unwrap();
            for (order, row) in orders.iter().zip(own) {
                assert_eq!(shown(row), shown(&own[0]), "{options:?}");
                assert_eq!(
                    json!(order.restore(row["probabilities"].as_array().unwrap())),
                    own[0]["probabilities"]
                );
            }
            unsorted += usize::from(!shown(&own[0]).is_sorted());
        }
        assert!(unsorted > cases.len() / 3, "it may be nothing but a sort");
    }
}

#[test]
fn its_scores_are_those_of_standard_in_the_order_that_it_reports() {
    let score = || anyorder("score Which?").path("--model", tiny("llama"));
    let chosen = score()
        .arguments(&WORDS[..5])
        .path("--fitted", remedies().join("selector"))
        .json()
        .remove(0);
    let plain = score()
        .arguments(shown(&chosen))
        .words("--method standard --template letters")
        .json()
        .remove(0);
    for (slot, option) in chosen["order"].as_array().unwrap().iter().enumerate() {
        assert_eq!(chosen["scores"][option.as_u64().unwrap() as usize], plain["scores"][slot]);
    }
    score().arguments(WORDS).path("--fitted", remedies().join("selector")).fails_with("factorial");
}

/// The made-up model is right only if the first of these that a question has stands first, and the
/// last one last. Which option is right is random, so the direct control can learn nothing.
const RANKED: [&str; 8] = ["m", "b", "x", "e", "r", "a", "t", "h"];

fn is_good(shown: &[&str]) -> bool {
    let ranks: Vec<_> =
        shown.iter().map(|text| RANKED.iter().position(|own| own == text)).collect();
    ranks.first() == ranks.iter().min() && ranks.last() == ranks.iter().max()
}

/// A line of the table, for a question whose options are sorted.
fn made_up_answers(row: &Value) -> Value {
    let options: Vec<_> =
        row["options"].as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect();
    let (count, right) = (options.len(), row["answer"].as_u64().unwrap() as usize);
    let choices: Vec<_> = Permutation::all(count)
        .map(|order| (right + usize::from(!is_good(&order.arrange(&options)))) % count)
        .collect();
    let sure_of = |&choice: &usize| {
        Vec::from_iter((0..count).map(|own| 0.2 / count as f64 + 0.8 * f64::from(own == choice)))
    };
    let question = json!({"question": row["question"], "options": options}).to_string();
    let probabilities: Vec<_> = choices.iter().map(sure_of).collect();
    json!({"question": format!("{:x}", Sha256::digest(question)), "probabilities": probabilities, "choices": choices})
}

#[test]
fn training_finds_the_good_order_of_a_made_up_table() {
    let (mut random, mut seen) = (fastrand::Rng::with_seed(1), HashSet::new());
    let mut rows = Vec::new();
    while rows.len() < 120 {
        let mut options = RANKED.to_vec();
        random.shuffle(&mut options);
        options.truncate(3 + rows.len() % 2 * usize::from(rows.len() > 8));
        options.sort_unstable();
        if seen.insert(options.clone()) || seen.len() > 100 {
            rows.push(json!({"question": "Which?", "options": options, "answer": random.usize(..options.len())}));
        }
    }
    let (tested, taught) = rows.split_at(30);
    let taught: Vec<_> = taught
        .iter()
        .filter(|row| tested.iter().all(|own| own["options"] != row["options"]))
        .cloned()
        .collect();

    let cache = scratch();
    let fit = |words: &str, rows: &[Value]| {
        let out = scratch();
        let command =
            anyorder("fit ember --holdout 0 --width 16 --option-tokens 2 --lr 0.003 --batch 8")
                .words(words);
        let command = command.path("--model", tiny("llama")).path("--cache", &cache);
        command.path("--data", file_of(rows).path()).path("--out", &out).succeeds();
        out
    };
    let good_share = |selector: &Path| {
        let score = anyorder("score").path("--model", tiny("llama")).path("--fitted", selector);
        let rows = score.path("--data", file_of(tested).path()).json();
        rows.iter().filter(|row| is_good(&shown(row))).count() as f64 / rows.len() as f64
    };
    let unrelated = good_share(fit("--epochs 1", &taught[..1]).path());
    assert!(unrelated < 0.4, "{unrelated}");
    let table = fs::read_dir(&cache).unwrap().next().unwrap().unwrap().path();
    fs::copy(file_of(&Vec::from_iter(taught.iter().map(made_up_answers))), table).unwrap();
    for variant in ["", "--smooth"] {
        let share = good_share(fit(&format!("--epochs 30 {variant}"), &taught).path());
        assert!(share >= 0.8, "{variant}: {share}");
    }
}
