//! `anyorder eval` and `anyorder report`. The metrics' arithmetic is checked beside their code.

use std::fs;
use std::path::Path;

use anyorder_shared::Method;
use serde_json::{Value, json};

use crate::support::*;

fn eval(words: &str, data: impl AsRef<Path>, out: impl AsRef<Path>) -> Anyorder {
    let command = anyorder("eval").words(words).path("--model", tiny("llama"));
    command.path("--data", data).path("--out", out)
}

fn keys(summary: &Value) -> Vec<&String> {
    summary["methods"].as_object().unwrap().keys().collect()
}

/// All of a summary but its timings.
fn repeatable(out: impl AsRef<Path>) -> Value {
    let mut summary = read_json(&out.as_ref().join("summary.json"));
    for metrics in summary["methods"].as_object_mut().unwrap().values_mut() {
        assert!(metrics["seconds"].take().as_f64() > Some(0.0));
    }
    summary
}

#[test]
fn each_record_is_what_score_gives_for_that_order() {
    let out = scratch();
    eval("--method standard,cyclic --orders 5", questions(), &out).succeeds();
    let records = read_json_lines(&out.path().join("records.jsonl"));
    for method in ["standard", "cyclic"] {
        let (mut shown, mut chosen) = (Vec::new(), Vec::new());
        for record in &records {
            let text = |index: &Value| record["options"][index.as_u64().unwrap() as usize].clone();
            for order in record["orders"].as_array().unwrap() {
                let options: Vec<_> = order.as_array().unwrap().iter().map(text).collect();
                shown.push(json!({"question": record["question"], "options": options}));
            }
            chosen
                .extend(record["results"][method]["choices"].as_array().unwrap().iter().map(text));
        }
        let score = anyorder("score --method").words(method).path("--model", tiny("llama"));
        let rows = score.path("--data", file_of(&shown).path()).json();
        let choice = |row: &Value| row["options"][row["choice"].as_u64().unwrap() as usize].clone();
        assert_eq!((chosen.len(), chosen), (32, rows.iter().map(choice).collect()), "{method}");
    }
}

#[test]
fn a_layout_that_the_model_has_not_learnt_gets_a_notice() {
    let notices = |methods: &str| {
        let (methods, out) =
            (methods.replace("ADAPTER", stored("adapter").to_str().unwrap()), scratch());
        eval("--orders 2", questions(), &out)
            .words("--method")
            .arguments([methods])
            .succeeds()
            .stderr
    };
    let mismatch = "the adapter \"adapter\" was trained for sbp with the list template";
    assert!(!notices("standard,sbp+ADAPTER").contains(mismatch));
    assert_eq!(notices("standard+ADAPTER,vote+ADAPTER").matches(mismatch).count(), 1);
    assert!(notices("set-llm").contains("set-llm needs an adapter"));
}

#[test]
fn only_methods_that_are_not_invariant_flip() {
    let names: Vec<_> = Method::ALL.iter().map(|method| method.name()).collect();
    let fitted = ["ember", "calibration", "pride", "unibias"]
        .map(|method| fit(method, &tiny("llama"), &sums(8)));
    let data = file_of(&sums(12));
    for flag in ["", "--keep-order"] {
        let out = scratch();
        let command = eval(&format!("--method {} {flag}", names.join(",")), &data, &out);
        let summary = fitted
            .iter()
            .fold(command, |command, own| command.path("--fitted", own))
            .json()
            .remove(0);
        let entries = summary["methods"].as_object().unwrap().values();
        assert!(names.iter().all(|name| entries.clone().any(|entry| entry["method"] == *name)));
        for metrics in entries {
            let method: Method = metrics["method"].as_str().unwrap().parse().unwrap();
            assert_eq!(metrics["flip_rate"] == 0.0, method.is_invariant(), "{method} {flag}");
            assert!(
                !method.is_invariant() || metrics["all_right"] == metrics["accuracy"],
                "{method}"
            );
        }
    }
}

#[test]
fn entries_keep_their_order_and_shared_tokens_count_once() {
    let names = ["cloze", "standard", "cyclic", "vote"];
    let words = format!("--method {}", names.join(","));
    let summary = eval(&words, file_of(&sums(12)).path(), scratch().path()).json().remove(0);
    assert_eq!((&summary["version"], &summary["questions"]), (&json!(1), &json!(12)));
    assert_eq!(keys(&summary), names);
    let tokens = names.map(|method| summary["methods"][method]["tokens"].as_f64().unwrap());
    assert!(tokens.is_sorted_by(|a, b| a < b) && tokens[3] < 12.0 * tokens[1]);
}

#[test]
fn a_sample_of_the_orders_shows_no_slot_bias_where_there_is_none() {
    let mut rows = sums(30);
    for (index, row) in rows.iter_mut().enumerate() {
        row["options"].as_array_mut().unwrap().push("many".into());
        row["answer"] = (index % 5).into();
    }
    let summary = eval("", file_of(&rows).path(), scratch().path()).json().remove(0);
    let rstd = |method: &str| summary["methods"][method]["rstd"].as_f64().unwrap();
    assert!(summary["methods"]["sbp"]["accuracy"].as_f64() > Some(0.0));
    assert!(rstd("sbp") < 1e-12 && rstd("standard") > 1e-3, "{summary}");
}

#[test]
fn the_same_weights_under_another_configuration_are_another_model() {
    let (model, out) = (copy_of(&tiny("llama")), scratch());
    let run = |words| anyorder(words).path("--model", &model).path("--data", questions());
    run("eval").path("--out", out.path().join("eval")).succeeds();
    run("train").path("--out", out.path().join("train")).succeeds();
    edit_json(&model.path().join("config.json"), json!({"rms_norm_eps": 0.5}));
    run("eval").path("--out", out.path().join("eval")).fails_with("`config_and_tokenizer_sha256`");
    run("train --resume").path("--out", out.path().join("train")).fails_with("another run");
}

#[test]
fn a_key_names_the_adapter_and_the_template_only_where_they_tell_entries_apart() {
    let out = scratch();
    let summary =
        eval("--method sbp,cloze+none,standard+none --template list,paper", questions(), &out)
            .path("--adapter", tiny("llama/adapter"))
            .words("--adapter none")
            .json()
            .remove(0);
    let sbp = ["sbp+adapter@list", "sbp+adapter@paper", "sbp+none@list", "sbp+none@paper"];
    assert_eq!(keys(&summary), [&sbp[..], &["cloze", "standard@list", "standard@paper"]].concat());

    let records = read_json_lines(&out.path().join("records.jsonl"));
    for (key, variant) in [("sbp+adapter@paper", "adapted"), ("sbp+none@paper", "base")] {
        let scores = records.iter().map(|record| record["results"][key]["scores"].clone());
        assert_close(&scores.collect(), &expected("llama")[variant]["sbp paper"], 1e-4, key);
    }
}

#[test]
fn a_killed_run_resumes_to_the_same_summary() {
    let (data, unbroken, broken) = (file_of(&sums(150)), scratch(), scratch());
    eval("", &data, &unbroken).succeeds();

    let records = broken.path().join("records.jsonl");
    let run = eval("", &data, &broken).start();
    wait_until(|| fs::read(&records).is_ok_and(|bytes| bytes.ends_with(b"\n")));
    drop(run);
    assert!(!broken.path().join("summary.json").exists());
    // As if the kill had come in the middle of a write.
    fs::write(&records, [fs::read(&records).unwrap(), br#"{"index":14"#.into()].concat()).unwrap();

    eval("--orders 6", &data, &broken).fails_with("`orders` was 24 and is now 6");
    assert!(eval("", &data, &broken).succeeds().stderr.contains("Resuming after"));
    assert_eq!(repeatable(&broken), repeatable(&unbroken));
}

#[test]
fn shards_merge_to_the_summary_of_one_run() {
    let [whole, together, first, second, merged] = [(); 5].map(|()| scratch());
    eval("", questions(), &whole).succeeds();
    for shard in ["1/3", "3/3", "2/3"] {
        assert!(!together.path().join("summary.json").exists());
        eval(&format!("--shard {shard}"), questions(), &together).succeeds();
    }
    assert_eq!(repeatable(&together), repeatable(&whole));

    eval("--shard 0/2", questions(), &first).succeeds();
    eval("--shard 1/2", questions(), &second).succeeds();
    anyorder("report").arguments([first.path()]).fails_with("4 of 7 questions are done");
    anyorder("report").arguments([first.path(), second.path()]).path("--out", &merged).succeeds();
    assert_eq!(repeatable(&merged), repeatable(&whole));

    let other = scratch();
    eval("--shard 1/2 --seed 1", questions(), &other).succeeds();
    anyorder("report").arguments([first.path(), other.path()]).fails_with("of different runs");
}

#[test]
fn nothing_is_overwritten_and_a_damaged_record_is_named() {
    let out = scratch();
    fs::write(out.path().join("report.html"), "mine").unwrap();
    eval("", questions(), &out).fails_with("report.html exists already");
    fs::remove_file(out.path().join("report.html")).unwrap();

    eval("", questions(), &out).succeeds();
    eval("--method cloze,sbp", questions(), &out).fails_with("holds another run");
    let path = out.path().join("records.jsonl");
    let mut records = read_json_lines(&path);
    records[2]["results"]["sbp"]["choices"][0] = 9.into();
    fs::copy(file_of(&records), &path).unwrap();
    eval("", questions(), &out).fails_with("line 3 cannot be read");
}

#[test]
fn subjects_unanswered_rows_and_long_rows_are_each_accounted_for() {
    let mut rows = sums(6);
    for (row, subject) in rows.iter_mut().zip(["a", "a", "a", "b", "b", "b"]) {
        row["subject"] = subject.into();
    }
    rows[0]["answer"] = Value::Null;
    rows[5]["question"] = "~".repeat(300).into();
    let summary = eval("", file_of(&rows).path(), scratch().path()).json().remove(0);
    assert_eq!(summary["skipped"], json!({"it is longer than the model's context": 1}));
    let counts = |metrics: &Value| json!([metrics["questions"], metrics["answered"]]);
    let sbp = &summary["methods"]["sbp"];
    assert_eq!(
        [sbp, &sbp["subjects"]["a"], &sbp["subjects"]["b"]].map(counts),
        [json!([5, 4]), json!([3, 2]), json!([2, 2])]
    );

    // A run with nothing to score leaves its folder free.
    let out = scratch();
    eval("", file_of(&rows[5..]).path(), &out).fails_with("no question is left");
    let unanswered = eval("", file_of(&rows[..1]).path(), &out).json().remove(0);
    assert_eq!(unanswered["methods"]["sbp"]["accuracy"], Value::Null);
    assert_eq!(unanswered["methods"]["sbp"]["flip_rate"], 0.0);
}

#[test]
fn the_report_stands_alone_and_keeps_text_as_text() {
    let mut rows = sums(12);
    for row in &mut rows {
        row["subject"] = "=1|<b>_%".into();
        row["question"] = format!("<script>{}", row["question"]).into();
    }
    let out = scratch();
    let table = eval("", file_of(&rows).path(), &out).succeeds().stdout;
    assert_eq!(table.lines().count(), 3, "{table}");

    let read = |name: &str| fs::read_to_string(out.path().join(name)).unwrap();
    let page = read("report.html");
    for figure in ["orders", "slots", "cost", "least-stable"] {
        assert!(page.contains(&read(&format!("figures/{figure}.svg"))), "{figure}");
    }
    assert!(page.contains("&lt;script&gt;") && page.contains("&lt;b&gt;"));
    assert!(["<script", "<b>", "src=", "href="].iter().all(|markup| !page.contains(markup)));
    assert!(read("tables/subjects.csv").contains("\n'=1|<b>_%,"));
    assert!(read("tables/subjects.md").contains(r"| =1\|\<b\>\_% |"));
    assert!(read("tables/subjects.tex").contains(r"=1\textbar{}\textless{}b\textgreater{}\_\% &"));
}
