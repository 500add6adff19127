//! Several data sets, seeds and runs in one table, and labels that say what differs.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

/// A folder with the sets `small.jsonl` and `large.jsonl`, and `train.jsonl`.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let (desk, mut rows) = (Self(scratch()), sums(60));
        rows.iter_mut().zip(0..).for_each(|(row, index)| row["answer"] = (index % 4).into());
        for (name, rows) in
            [("small", &rows[..10]), ("large", &rows[10..40]), ("train", &rows[40..])]
        {
            fs::copy(file_of(rows), desk.at(&format!("{name}.jsonl"))).unwrap();
        }
        desk
    }

    fn at(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, words: &str) -> Anyorder {
        Anyorder::at(&binary(), self.0.path()).words(words)
    }

    fn on(&self, model: &str, words: &str) -> Anyorder {
        self.run(words).path("--model", tiny(model))
    }

    /// For each record of a run, 1 if `key` is right in the given order.
    fn grades(&self, run: &str, key: &str) -> Vec<f64> {
        let records = read_json_lines(&self.at(run).join("records.jsonl"));
        let grade = |record: &Value| {
            let text = |index: &Value| &record["options"][index.as_u64().unwrap() as usize];
            f64::from(text(&record["results"][key]["choices"][0]) == text(&record["answer"]))
        };
        records.iter().map(grade).collect()
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The mean of the two sets' means.
fn of_sets(grades: &[f64]) -> f64 {
    (mean(&grades[..10]) + mean(&grades[10..])) / 2.0
}

fn labels(study: &Value) -> Vec<&str> {
    study["rows"].as_array().unwrap().iter().map(|row| row["label"].as_str().unwrap()).collect()
}

#[test]
fn each_set_is_reported_and_counts_equally_in_the_mean() {
    let desk = Desk::new();
    let summary =
        desk.on("llama", "eval --data small.jsonl large.jsonl --out run").json().remove(0);
    let (sbp, grades) = (&summary["methods"]["sbp"], desk.grades("run", "sbp"));
    let ours = [
        &sbp["sets"]["small"]["accuracy"],
        &sbp["sets"]["large"]["accuracy"],
        &sbp["mean_of_sets"]["accuracy"]["value"],
        &sbp["accuracy"],
    ];
    let expected = [mean(&grades[..10]), mean(&grades[10..]), of_sets(&grades), mean(&grades)];
    assert_close(&json!(ours), &json!(expected), 1e-12, "sets");
    assert_ne!(expected[2], expected[3]);

    // A sample keeps each row with its set.
    let sample = desk
        .on("llama", "eval --data small.jsonl large.jsonl --limit 20 --out part")
        .json()
        .remove(0);
    let records = read_json_lines(&desk.at("part/records.jsonl"));
    let is_small =
        |record: &&Value| sums(10).iter().any(|row| row["question"] == record["question"]);
    assert_eq!(
        sample["methods"]["sbp"]["sets"]["small"]["questions"],
        records.iter().filter(is_small).count()
    );
}

#[test]
fn adapters_share_a_row_only_if_they_differ_by_seed_alone() {
    let desk = Desk::new();
    for (name, words) in [
        ("s-1", "--seed 1"),
        ("s-2", "--seed 2"),
        ("s-3", "--seed 0"),
        ("slow", "--seed 1 --batch 5"),
    ] {
        desk.on(
            "llama",
            &format!("train --data train.jsonl --lr 0.03 --data-seed 0 {words} --out {name}"),
        )
        .succeeds();
        let methods = format!("standard+none,sbp+{name}");
        desk.on(
            "llama",
            &format!(
                "eval --data small.jsonl large.jsonl --orders 2 --method {methods} --out run-{name}"
            ),
        )
        .succeeds();
    }
    let study = desk.run("report run-s-1 run-s-2 run-s-3 run-slow --out paper").json().remove(0);
    assert_eq!(labels(&study), ["standard+none", "sbp+s", "sbp+slow"]);
    assert_eq!([0, 1, 2].map(|row| &study["rows"][row]["seeds"]), [1, 3, 1]);

    let by_seed = ["run-s-1", "run-s-2", "run-s-3"].map(|run| of_sets(&desk.grades(run, "sbp")));
    let sd =
        (by_seed.iter().map(|value| (value - mean(&by_seed)).powi(2)).sum::<f64>() / 2.0).sqrt();
    let lead = mean(&by_seed) - of_sets(&desk.grades("run-s-1", "standard"));
    let ours = &study["rows"][1]["mean"];
    assert_close(
        &json!([ours["value"], ours["sd"], ours["lead"]["value"]]),
        &json!([mean(&by_seed), sd, lead]),
        1e-12,
        "seeds",
    );
    assert!(sd > 0.0);

    let read =
        |ending| fs::read_to_string(desk.at(&format!("paper/tables/comparison.{ending}"))).unwrap();
    let [mean, sd] = [mean(&by_seed), sd].map(|value| format!("{:.1}", 100.0 * value));
    assert!(
        read("tex").contains(&format!("& {mean} $\\pm$ {sd} &"))
            && read("tex").contains("\\toprule")
    );
    assert!(
        read("md").contains(&format!("| {mean} ± {sd} |")) && read("md").contains("small (n=10)")
    );
    assert!(read("csv").starts_with(
        "method,seeds,small,small_sd,large,large_sd,mean,mean_sd,lead,lead_low,lead_high\n"
    ));
    desk.run("report run-s-1 run-s-2 --out run-slow").fails_with("exists already");
    desk.run("report run-s-1 run-s-2 --out paper").succeeds();
}

#[test]
fn models_are_compared_on_the_questions_that_they_share() {
    let desk = Desk::new();
    desk.on("llama", "eval --data large.jsonl --orders 2 --out a").succeeds();
    desk.on("qwen2", "eval --data large.jsonl --orders 2 --limit 12 --out b").succeeds();
    desk.run("report a b --baseline sbp")
        .fails_with("several entries; give one of \"sbp on llama\", \"sbp on qwen2\"");
    let study =
        desk.run("report a b").words("--baseline").arguments(["sbp on qwen2"]).json().remove(0);
    assert_eq!(
        labels(&study),
        ["standard on llama", "sbp on llama", "standard on qwen2", "sbp on qwen2"]
    );
    assert!(study["caveats"][0].as_str().unwrap().starts_with("The runs share 12 of up to 30"));

    let texts = |run: &str| {
        Vec::from_iter(
            read_json_lines(&desk.at(run).join("records.jsonl"))
                .into_iter()
                .map(|mut own| own["question"].take()),
        )
    };
    let shared = texts("a")
        .into_iter()
        .zip(desk.grades("a", "sbp"))
        .filter(|(text, _)| texts("b").contains(text));
    let ours = mean(&Vec::from_iter(shared.map(|(_, grade)| grade)));
    let figures = &study["rows"][1]["sets"][0];
    assert_close(
        &json!([figures["value"], figures["lead"]["value"]]),
        &json!([ours, ours - mean(&desk.grades("b", "sbp"))]),
        1e-12,
        "shared",
    );
    assert_eq!(study["rows"][3]["mean"]["lead"], Value::Null);
}

#[test]
fn a_paired_interval_is_empty_where_two_entries_always_agree() {
    let desk = Desk::new();
    desk.on("llama", "eval --data large.jsonl --method sbp --orders 2 --out a").succeeds();
    desk.on("llama", "eval --data large.jsonl --method sbp --orders 2 --keep-order --out b")
        .succeeds();
    let figures = desk.run("report a b").json()[0]["rows"][1]["mean"].take();
    assert_eq!(figures["lead"]["interval"], json!([0.0, 0.0]));
    assert!(figures["interval"][0].as_f64() < figures["interval"][1].as_f64());
}

#[test]
fn a_data_seed_fixes_the_rows_under_any_seed() {
    let desk = Desk::new();
    let rows = |words: &str| desk.run(&format!("data large.jsonl --limit 5 {words}")).json();
    assert_eq!(rows("--seed 1 --data-seed 7"), rows("--seed 7"));
    assert_ne!(rows("--seed 1"), rows("--seed 7"));

    // Held-out rows are as long as their number, so the tokens that are left show which they are.
    let long =
        |n: usize| json!({"question": "x ".repeat(1 << n), "options": ["a", "b"], "answer": n % 2});
    let trained = |words: &str| {
        let train = desk
            .on("llama", "train --epochs 1 --holdout 0.5")
            .words(words)
            .path("--out", scratch().path());
        let said = train.rows("--data", &Vec::from_iter((0..6).map(long))).succeeds().stderr;
        said.lines().find(|line| line.contains("tokens an epoch")).unwrap().to_owned()
    };
    assert_eq!(trained("--seed 1 --data-seed 7"), trained("--seed 2 --data-seed 7"));
    assert_ne!(trained("--seed 1"), trained("--seed 2"));
}

#[test]
fn labels_show_what_differs_and_differences_are_against_the_baseline() {
    let desk = Desk::new();
    let mut rows = sums(12);
    rows[..4].iter_mut().for_each(|row| row["answer"] = Value::Null);
    let eval = |baseline: &str| {
        let eval =
            desk.on("llama", "eval --orders 4 --method standard+none,sbp,vote+none --out run");
        eval.words("--baseline")
            .words(baseline)
            .path("--adapter", tiny("llama/adapter"))
            .rows("--data", &rows)
    };
    eval("cloze").fails_with("names no entry; give one of \"standard+none\", \"sbp+adapter\"");
    assert!(!desk.at("run").exists());
    let said = eval("sbp+adapter").succeeds();
    assert!(said.stdout.contains("\nstandard+none ") && said.stdout.contains("\nsbp+adapter "));
    assert!(said.stderr.contains("12 questions, 8 with an answer"), "{}", said.stderr);

    let summary = read_json(&desk.at("run/summary.json"));
    assert_eq!(
        Vec::from_iter(summary["methods"].as_object().unwrap().keys()),
        ["standard", "sbp", "vote"]
    );
    let table = fs::read_to_string(desk.at("run/tables/differences.csv")).unwrap();
    let lines = Vec::from_iter(table.lines().skip(1).map(|line| Vec::from_iter(line.split(','))));
    assert_eq!(
        Vec::from_iter(lines.iter().map(|line| [line[0], line[1]])),
        [["standard+none", "sbp+adapter"], ["vote+none", "sbp+adapter"]]
    );
    let of = |key: &str| summary["methods"][key]["mean_accuracy"].as_f64().unwrap();
    assert!((lines[0][5].parse::<f64>().unwrap() - (of("standard") - of("sbp"))).abs() < 1e-12);
}

#[test]
fn the_report_lists_the_scores_of_an_unstable_question_in_each_order() {
    let desk = Desk::new();
    desk.on("llama", "eval --data small.jsonl --method standard --orders 2 --out run").succeeds();
    let records = read_json_lines(&desk.at("run/records.jsonl"));
    let flips = |record: &&Value| {
        record["results"]["standard"]["choices"][0] != record["results"]["standard"]["choices"][1]
    };
    let record = records.iter().find(flips).unwrap();
    let reversed = record["options"].as_array().unwrap().iter().rev();
    let score = desk.on("llama", "score --method standard").arguments(
        [&record["question"]].into_iter().chain(reversed).map(|text| text.as_str().unwrap()),
    );
    let scores = score.json()[0]["scores"].take();
    let cells = (0..4)
        .rev()
        .map(|slot| format!("<td class=\"number\">{:.3}</td>", scores[slot].as_f64().unwrap()));
    assert!(
        fs::read_to_string(desk.at("run/report.html")).unwrap().contains(&String::from_iter(cells))
    );
}

#[test]
fn no_run_is_dropped_and_no_set_counts_twice_unsaid() {
    let desk = Desk::new();
    let eval = |words: &str| {
        desk.on("llama", &format!("eval --method standard --orders 3 {words}")).succeeds()
    };
    eval("--data large.jsonl --seed 1 --out a");
    eval("--data large.jsonl --seed 2 --out b");
    let report =
        |words: &str| desk.run(&format!("report {words} --metric mean_accuracy")).json().remove(0);
    let own = |run: &str| {
        read_json(&desk.at(run).join("summary.json"))["methods"]["standard"]["mean_accuracy"].take()
    };
    assert_close(
        &report("b a")["rows"][0]["mean"]["by_seed"],
        &json!([own("b"), own("a")]),
        1e-12,
        "seeds",
    );

    eval("--data large.jsonl --seed 1 --pin 20 --out pinned");
    let pinned = report("a pinned");
    assert_eq!(
        (labels(&pinned), pinned["sets"].as_array().unwrap().len()),
        (vec!["standard", "standard, pinned"], 1)
    );

    fs::write(desk.at("copy.jsonl"), desk.run("data large.jsonl --json").succeeds().stdout + "\n")
        .unwrap();
    assert!(
        eval("--data large.jsonl copy.jsonl --out twice")
            .stderr
            .contains("copy repeats 30 questions of large")
    );
    assert!(
        eval("--data small.jsonl large.jsonl --limit 1 --out few")
            .stderr
            .contains("so the mean leaves it out")
    );
    assert!(read_json(&desk.at("few/comparison.json"))["rows"][0]["mean"]["value"].is_f64());
}

#[test]
fn a_table_of_an_earlier_metric_does_not_outlive_its_report() {
    let desk = Desk::new();
    desk.on("llama", "eval --data small.jsonl --orders 2 --metric flip_rate --out run").succeeds();
    assert!(desk.at("run/tables/comparison.tex").exists());
    desk.run("report run").succeeds();
    assert!(
        !desk.at("run/tables/comparison.tex").exists() && !desk.at("run/comparison.json").exists()
    );
}
