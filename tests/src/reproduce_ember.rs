//! `anyorder reproduce ember`, on a tiny model.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

fn write_subject(folder: &Path, subject: &str, rows: &[Value]) {
    let line = |row: &Value| {
        let options = row["options"].as_array().unwrap().iter().map(Value::to_string);
        format!("{},{},B\n", row["question"], Vec::from_iter(options).join(","))
    };
    fs::write(folder.join(format!("{subject}_test.csv")), String::from_iter(rows.iter().map(line)))
        .unwrap();
}

fn write_arc(folder: &Path, parts: [&[Value]; 3]) {
    for (part, rows) in ["Train", "Dev", "Test"].into_iter().zip(parts) {
        fs::copy(file_of(rows), folder.join(format!("ARC-Challenge-{part}.jsonl"))).unwrap();
    }
}

/// Ten questions in each domain. ARC's training file repeats two of its test file's.
fn benchmarks() -> TempDir {
    let (folder, rows) = (scratch(), sums(54));
    for (subject, own) in
        ["astronomy", "sociology", "philosophy", "anatomy"].into_iter().zip(rows.chunks(10))
    {
        write_subject(folder.path(), subject, own);
    }
    write_arc(folder.path(), [&rows[42..52], &rows[52..], &rows[40..44]]);
    folder
}

fn reproduce(data: impl AsRef<Path>, out: impl AsRef<Path>) -> Anyorder {
    let command = anyorder("reproduce ember --width 8 --epochs 1").path("--model", tiny("llama"));
    command.path("--data", data).path("--cache", out.as_ref().join("cache")).path("--out", out)
}

#[test]
fn its_findings_follow_from_its_stages_and_a_killed_run_resumes() {
    let (data, out, broken) = (benchmarks(), scratch(), scratch());
    let summary = reproduce(&data, &out).json().remove(0);
    assert_keeps_fields(&read_json(&stored("reproduce-ember.json")), &summary);
    let sizes = |set: &str| {
        json!(
            ["fitting", "validation", "test"]
                .map(|part| &summary["run"]["sets"][set][part]["rows"])
        )
    };
    assert_eq!(json!([sizes("stem"), sizes("arc-challenge")]), json!([[6, 1, 3], [8, 2, 4]]));

    let test = |set: &str, name: &str| out.path().join("tests").join(set).join(name);
    let methods = &read_json(&test("stem", "summary.json"))["methods"];
    let is_wanted = |own: &&Value| own["claim"] == "EMBER beats PriDe" && own["set"] == "stem";
    let finding = summary["claims"].as_array().unwrap().iter().find(is_wanted).unwrap();
    let [ember, pride] =
        ["ember", "pride"].map(|key| methods[key]["mean_accuracy"].as_f64().unwrap());
    assert_close(&finding["lead"]["value"], &json!(ember - pride), 1e-12, "lead");
    assert_eq!(methods["ember:from-other"]["flip_rate"], 0.0);

    let mut shift = [0.0, -1.0, 0.0, 0.0];
    for record in read_json_lines(&test("stem", "records.jsonl")) {
        let order = record["results"]["ember"]["order"].as_array().unwrap();
        shift[order.iter().position(|option| option == 1).unwrap()] += 1.0 / 3.0;
    }
    assert_close(&summary["letters"][0]["shift"], &json!(shift), 1e-12, "shift");

    for record in read_json_lines(&test("arc-challenge-3-options", "records.jsonl")) {
        let number: usize = record["question"].as_str().unwrap()[8..10].parse().unwrap();
        assert_eq!(record["options"].as_array().unwrap().len(), 3);
        assert_eq!(
            record["options"][record["answer"].as_u64().unwrap() as usize],
            (number + 7).to_string()
        );
    }
    let settings = |variant| {
        read_json(&out.path().join("fitted/stem").join(variant).join("fitted.json"))["fitting"]["setup"]["settings"].to_string()
    };
    let variants =
        ["ember", "ember-subtraction", "ember-no-divergence", "ember-decay-0.1", "ember-smooth"];
    assert_eq!(HashSet::from(variants.map(settings)).len(), variants.len());
    for table in ["accuracy", "all-right", "any-right", "ablations", "option-counts", "transfer"] {
        let text = fs::read_to_string(out.path().join(format!("tables/{table}.md"))).unwrap();
        assert!(!text.contains("| - |"), "{text}");
    }

    let run = reproduce(&data, &broken).start();
    wait_until(|| broken.path().join("fitted/humanities/ember").exists());
    drop(run);
    reproduce(&data, &broken).words("--seed 1").fails_with("holds another run");
    assert_eq!(reproduce(&data, &broken).json(), [summary]);
}

#[test]
fn the_medium_size_needs_only_arc_and_says_first_how_long_it_will_take() {
    let (data, out, rows) = (scratch(), scratch(), sums(14));
    write_arc(data.path(), [&rows[..8], &rows[8..10], &rows[10..]]);
    let said = reproduce(&data, &out).words("--size medium").succeeds().stderr;
    let (before, _) = said.split_once("[1/2] Fitting on arc-challenge").unwrap();
    assert!(before.contains("A whole run should take less than a minute"), "{said}");

    let methods = &read_json(&out.path().join("tests/arc-challenge/summary.json"))["methods"];
    let table = fs::read_to_string(out.path().join("tables/accuracy.md")).unwrap();
    for key in ["standard", "pride", "sorted", "vote", "ember", "direct"] {
        let [accuracy, tokens] =
            ["accuracy", "tokens"].map(|name| methods[key][name].as_f64().unwrap());
        let row = format!("| {key} | {:.1} | {tokens:.0} |", 100.0 * accuracy);
        assert!(table.contains(&row), "{row} in {table}");
    }
    let claims = read_json(&out.path().join("summary.json"))["claims"].to_string();
    assert!(claims.contains("EMBER beats PriDe") && !claims.contains("UniBias"), "{claims}");
}

#[test]
fn missing_data_is_named_before_anything_runs() {
    let (data, out) = (benchmarks(), scratch());
    fs::remove_file(data.path().join("ARC-Challenge-Dev.jsonl")).unwrap();
    reproduce(&data, &out).fails_with("lacks ARC-Challenge-Dev.jsonl");
    fs::remove_file(data.path().join("anatomy_test.csv")).unwrap();
    reproduce(&data, &out).fails_with("no MMLU subject of the domain other");
    assert_eq!(fs::read_dir(&out).unwrap().count(), 0);
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn the_domains_are_those_of_the_reference() {
    let material = reference_material();
    let categories = fs::read_to_string(material.join("data/mmlu/categories.csv")).unwrap();
    let subjects: Vec<_> =
        categories.lines().skip(1).map(|line| line.split_once(',').unwrap()).collect();
    let (data, out, rows) = (scratch(), scratch(), sums(60));
    for ((subject, _), row) in subjects.iter().zip(rows.chunks(1)) {
        write_subject(data.path(), subject, row);
    }
    write_arc(data.path(), [57, 58, 59].map(|row| &rows[row..=row]));
    let _run = reproduce(&data, &out).start();
    wait_until(|| out.path().join("run.json").exists());
    let sets = &read_json(&out.path().join("run.json"))["sets"];
    for (subject, domain) in subjects {
        let files = &sets[domain.to_lowercase().replace(' ', "-")]["test"]["data"];
        assert!(files.to_string().contains(&format!("\"{subject}_test.csv\"")), "{subject}");
    }
}
