//! `anyorder reproduce sbp`, on a tiny model.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

/// Laid out as the paper's data sets are. One training row is there twice, and five are also in a
/// test set, two of them with small changes.
fn benchmarks() -> TempDir {
    let (folder, mut rows) = (scratch(), sums(66));
    let csv_row = |row: &Value| {
        let options = row["options"].as_array().unwrap().iter().map(Value::to_string);
        format!("{},{},B\n", row["question"], options.collect::<Vec<_>>().join(","))
    };
    fs::create_dir_all(folder.path().join("mmlu/test")).unwrap();
    let training: String = rows[..45].iter().chain(&rows[..1]).map(csv_row).collect();
    fs::write(folder.path().join("mmlu/test/sums_test.csv"), training).unwrap();
    rows[40]["question"] = "WHAT IS  40 + 7?".into();
    rows[41]["options"][0] = "none".into();
    fs::copy(file_of(&rows[40..56]), folder.path().join("ARC-Challenge-Test.jsonl")).unwrap();
    fs::copy(file_of(&rows[56..]), folder.path().join("dev_rand_split.jsonl")).unwrap();
    fs::copy(questions(), folder.path().join("wiki.test.raw")).unwrap();
    folder
}

fn reproduce(data: impl AsRef<Path>, out: impl AsRef<Path>) -> Anyorder {
    let command = anyorder("reproduce sbp --lr 0.02 --epochs 2").path("--model", tiny("llama"));
    command.path("--data", data).path("--out", out)
}

#[test]
fn its_findings_follow_from_its_stages_and_a_killed_run_resumes() {
    let (data, out, broken) = (benchmarks(), scratch(), scratch());
    let summary = reproduce(&data, &out).json().remove(0);
    let read = |name: &str| read_json(&out.path().join(name));
    assert_eq!(summary, read("summary.json"));
    assert_keeps_fields(&read_json(&stored("reproduce-sbp.json")), &summary);
    // Of 40 distinct rows that no test set has, 4 are tested on and 2 validated on.
    assert_eq!(summary["run"]["training"]["rows"], 34);
    assert_eq!(summary["run"]["tests"]["held-out"]["rows"], 4);

    for (arm, layout, loss) in [
        ("treatment-margin", "sbp", "margin"),
        ("control-margin", "standard", "margin"),
        ("treatment-answer", "sbp", "answer"),
        ("control-answer", "standard", "answer"),
        ("cloze-margin", "cloze", "margin"),
    ] {
        let manifest = read(&format!("adapters/{arm}/anyorder.json"));
        let trained = json!([manifest["method"], manifest["training"]["settings"]["loss"]]);
        assert_eq!(trained, json!([layout, loss]));
        assert!(out.path().join(format!("figures/curves-{arm}.svg")).exists());
    }

    let csqa = &read("tests/csqa/summary.json")["methods"];
    let [tuned, untuned] =
        [&csqa["sbp+treatment-margin"]["accuracy"], &csqa["standard"]["best_of_2"]];
    let is_wanted = |finding: &&Value| {
        finding["claim"] == "The treatment beats the untuned best of two"
            && finding["set"] == "csqa"
    };
    let finding = summary["claims"].as_array().unwrap().iter().find(is_wanted).unwrap();
    let lead = json!(tuned.as_f64().unwrap() - untuned.as_f64().unwrap());
    assert_close(&finding["lead"]["value"], &lead, 1e-12, "lead");

    let perplexity = anyorder("perplexity").arguments([questions()]).path("--model", tiny("llama"));
    let tuned = perplexity.path("--adapter", out.path().join("adapters/treatment-margin")).json();
    assert_eq!(summary["perplexity"][0]["after"], tuned[0]["perplexity"]);

    let run = reproduce(&data, &broken).words("--checkpoint-every 0").start();
    wait_until(|| broken.path().join("adapters/control-margin/curves.jsonl").exists());
    drop(run);
    reproduce(&data, &broken).words("--seed 1").fails_with("holds another run");
    assert_eq!(reproduce(&data, &broken).json(), [summary]);
}

#[test]
fn the_medium_size_has_four_arms_and_says_first_how_long_it_will_take() {
    let (data, out) = (benchmarks(), scratch());
    let said = reproduce(&data, &out).words("--size medium").succeeds().stderr;
    let (before, _) = said.split_once("[1/8] Training treatment-margin").unwrap();
    assert!(before.contains("A whole run should take less than a minute"), "{said}");
    assert!(!out.path().join("adapters/control-answer").exists());
    let claims = &read_json(&out.path().join("summary.json"))["claims"];
    assert_eq!(claims.as_array().unwrap().iter().filter(|own| own["set"] == "all").count(), 10);

    let methods = &read_json(&out.path().join("tests/csqa/summary.json"))["methods"];
    let table = fs::read_to_string(out.path().join("tables/accuracy.md")).unwrap();
    let row = table.lines().find(|row| row.starts_with("| csqa | cloze |")).unwrap();
    let tokens = format!("{:.0}", methods["cloze"]["tokens"].as_f64().unwrap());
    assert_eq!(row.split(" | ").nth(3), Some(&*tokens), "{table}");
}

#[test]
fn missing_data_is_named_before_anything_runs() {
    let (data, out) = (benchmarks(), scratch());
    let offline = anyorder("reproduce sbp").variable("HF_HUB_OFFLINE", "1");
    (offline.variable("HF_HUB_CACHE", data.path()).path("--out", &out))
        .fails_with("cannot get the data set mmlu:test");
    reproduce(&data, &out)
        .path("--test", questions())
        .path("--test", questions())
        .fails_with("two test sets");
    fs::remove_file(data.path().join("wiki.test.raw")).unwrap();
    reproduce(&data, &out).fails_with("lacks wiki.test.raw");
    assert_eq!(fs::read_dir(&out).unwrap().count(), 0);
}
