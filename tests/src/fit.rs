//! `anyorder fit`: the table's cache, the folder, and the conditions that `--fitted` insists on.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::*;

fn fit_ember(
    words: &str,
    data: impl AsRef<Path>,
    cache: impl AsRef<Path>,
    out: impl AsRef<Path>,
) -> Anyorder {
    let command =
        anyorder("fit ember --width 8 --epochs 2").words(words).path("--model", tiny("llama"));
    command.path("--data", data).path("--cache", cache).path("--out", out)
}

fn tables(cache: impl AsRef<Path>) -> Vec<PathBuf> {
    fs::read_dir(cache).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn weights(out: impl AsRef<Path>) -> Vec<u8> {
    fs::read(out.as_ref().join("selector.safetensors")).unwrap()
}

fn with_adapter(method: &str) -> tempfile::TempDir {
    let adapter = tiny("llama").join("adapter");
    fit(
        &format!("{method} --template letters --adapter {}", adapter.display()),
        &tiny("llama"),
        &sums(8),
    )
}

#[test]
fn a_killed_run_resumes_from_its_table_to_the_same_selector() {
    let data = file_of(&sums(200));
    let [cache, out, broken_cache, broken] = [(); 4].map(|()| scratch());
    fit_ember("", &data, &cache, &out).variable("RAYON_NUM_THREADS", "1").succeeds();

    let run = fit_ember("", &data, &broken_cache, &broken).start();
    wait_until(|| {
        tables(&broken_cache).iter().any(|table| table.metadata().unwrap().len() > 10_000)
    });
    drop(run);
    // A damaged line, and a cut one.
    let table = &tables(&broken_cache)[0];
    fs::write(table, fs::read_to_string(table).unwrap().replacen("[[0.", "[[7.", 1) + "{\"quest")
        .unwrap();
    let resumed = fit_ember("", &data, &broken_cache, &broken).succeeds().stderr;
    assert!(
        resumed.contains("of 200 questions are in the table")
            && !resumed.contains("200 of 200 questions are"),
        "{resumed}"
    );
    assert!(weights(&broken) == weights(&out));

    fs::remove_file(out.path().join("control/fitted.json")).unwrap();
    for told in ["Wrote", "finished already"] {
        assert!(fit_ember("", &data, &cache, &out).succeeds().stderr.contains(told));
    }
    fit_ember("--smooth", &data, &cache, &out).fails_with("`smooth` was false and is now true");
    assert!(weights(&broken) == weights(&out));
}

#[test]
fn settings_share_a_table_and_ways_of_asking_do_not() {
    let (data, cache) = (file_of(&sums(8)), scratch());
    let adapter = format!("--adapter {}", tiny("llama").join("adapter").display());
    let mut selectors = Vec::new();
    for (words, expected) in [
        ("", 1),
        ("--smooth", 1),
        ("--subtraction", 1),
        ("--decay 0.9", 1),
        ("--divergence 1000", 1),
        ("--template letters", 2),
        (&adapter, 3),
        ("--chat", 4),
    ] {
        let out = scratch();
        let told = fit_ember(words, &data, &cache, &out).succeeds().stderr;
        assert_eq!(
            told.contains("8 of 8 questions are in the table"),
            expected == 1 && !words.is_empty(),
            "{words}"
        );
        assert_eq!(tables(&cache).len(), expected, "{words}");
        assert!(!selectors.contains(&weights(&out)), "{words} changes nothing");
        selectors.push(weights(&out));
    }
}

#[test]
fn two_to_six_options_mix_and_more_are_skipped_with_the_reason() {
    let row = |count| json!({"question": "q", "options": &["a", "b", "c", "d", "e", "f", "g"][..count], "answer": 1});
    let (cache, out) = (scratch(), scratch());
    fit_ember("", file_of(&[row(7)]).path(), &cache, &out).fails_with("factorial");
    let unanswered = json!({"question": "q", "options": ["a", "b"]});
    fit_ember("", file_of(&[unanswered]).path(), &cache, &out).fails_with("has no answer");
    let fitted =
        fit_ember("", file_of(&Vec::from_iter((2..=7).map(row))).path(), &cache, &out).json();
    assert_eq!(fitted[0]["fitting"]["results"]["questions"], 5);
}

#[test]
fn it_stops_early_and_keeps_its_best_epoch() {
    let (data, cache, out) = (file_of(&sums(24)), scratch(), scratch());
    let command = anyorder("fit ember --width 8 --epochs 200 --patience 2 --holdout 0.5 --lr 0.01");
    let command =
        command.path("--model", tiny("llama")).path("--data", &data).path("--cache", &cache);
    let results = &command.path("--out", &out).json()[0]["fitting"]["results"];
    assert_eq!(results["steps"].as_u64().unwrap(), results["kept_step"].as_u64().unwrap() + 2);

    let shorter = scratch();
    let command = anyorder(&format!(
        "fit ember --width 8 --epochs {} --holdout 0.5 --lr 0.01",
        results["kept_step"]
    ));
    command
        .path("--model", tiny("llama"))
        .path("--data", &data)
        .path("--cache", &cache)
        .path("--out", &shorter)
        .succeeds();
    assert!(weights(&shorter) == weights(&out));
}

#[test]
fn it_supplies_its_conditions_and_others_need_a_transfer() {
    for method in ["ember", "pride"] {
        let fitted = with_adapter(method);
        let score =
            |model, words| anyorder("score q a b c d").words(words).path("--model", tiny(model));
        let supplied = score("llama", "--method standard").path("--fitted", &fitted).json();
        let named = score("llama", "--method standard --template letters")
            .path("--adapter", tiny("llama").join("adapter"));
        assert_eq!(supplied, named.json());
        for (model, words, cause) in [
            ("llama", "--adapter none", "fitted with the adapter adapter"),
            ("llama", "--chat", "other `--shots` or `--chat`"),
            ("qwen2", "--adapter none", "this model's weights are different"),
        ] {
            score(model, words).path("--fitted", &fitted).fails_with(cause);
            score(model, words).path("--transfer --fitted", &fitted).succeeds();
        }
    }
    let selector = with_adapter("ember");
    let score = || anyorder("score q a b").path("--model", tiny("llama"));
    score().path("--template list --fitted", &selector).fails_with("with the letters template");
    score().words("--method ember").fails_with("cannot use bundled for ember");
    score().words("--method ember --transfer").fails_with("embeddings of 576 channels");
}

#[test]
fn a_damaged_folder_is_refused_with_the_cause() {
    type Damage = fn(&Path);
    fn edit(folder: &Path, changes: Value) {
        edit_json(&folder.join("fitted.json"), changes);
    }
    let damages: [(Damage, &str); 7] = [
        (|folder| fs::remove_file(folder.join("fitted.json")).unwrap(), "has no fitted.json"),
        (|folder| fs::remove_file(folder.join("selector.safetensors")).unwrap(), "is missing"),
        (|folder| fs::write(folder.join("selector.safetensors"), "short").unwrap(), "truncated"),
        (|folder| edit(folder, json!({"version": 3})), "needs a newer anyorder"),
        (|folder| edit(folder, json!({"adapter_sha256": "0"})), "cannot open the adapter"),
        (|folder| edit(folder, json!({"method": "pride", "priors": [[0, 1]]})), "a prior is 0"),
        (
            |folder| {
                let [neurons, heads] =
                    [48, 0].map(|index| json!({"places": [[0, index]], "value": 0}));
                edit(
                    folder,
                    json!({"method": "unibias", "edits": {"neurons": neurons, "heads": heads}}),
                );
            },
            "no neuron 48 in layer 0",
        ),
    ];
    for (damage, cause) in damages {
        let folder = copy_of(&remedies().join("selector"));
        damage(folder.path());
        anyorder("score q a b")
            .path("--model", tiny("llama"))
            .path("--fitted", &folder)
            .fails_with(cause);
    }
}

#[test]
fn entries_that_differ_never_share_a_key() {
    let (llama, other) = (tiny("llama"), scratch());
    let twin = other.path().join("adapter");
    fs::rename(copy_of(&llama.join("adapter")).keep(), &twin).unwrap();
    edit_json(&twin.join("adapter_config.json"), json!({"lora_alpha": 1}));
    let eval = |words: [String; 2]| {
        let fitted = words.map(|words| fit(&format!("pride {words}"), &llama, &sums(2)));
        let command = anyorder("eval --json").path("--model", &llama).path("--fitted", &fitted[0]);
        let (data, out) = (file_of(&sums(2)), scratch());
        command.path("--fitted", &fitted[1]).path("--data", &data).path("--out", &out).finish()
    };
    let namesakes =
        eval([llama.join("adapter"), twin].map(|path| format!("--adapter {}", path.display())));
    assert_eq!(json_lines(&namesakes.unwrap().stdout)[0]["methods"].as_object().unwrap().len(), 4);
    assert!(eval(["", "--chat"].map(Into::into)).is_err_and(|told| told.contains("separately")));
}

#[test]
fn eval_compares_on_the_terms_of_what_was_fitted() {
    let (first, second, out) = (with_adapter("ember"), with_adapter("ember --smooth"), scratch());
    let eval = anyorder("eval").path("--model", tiny("llama")).path("--data", questions());
    let summary = eval
        .path("--fitted", &first)
        .path("--fitted", &second)
        .path("--out", &out)
        .json()
        .remove(0);
    let [first, second] =
        [first, second].map(|own| format!("ember:{}", own.path().file_name().unwrap().display()));
    let methods = summary["methods"].as_object().unwrap();
    assert_eq!(Vec::from_iter(methods.keys())[..2], ["standard", &first]);
    for key in ["standard", &first, &second] {
        assert_eq!(
            json!([methods[key]["adapter"], methods[key]["template"]]),
            json!(["adapter", "letters"])
        );
    }
    assert_eq!(methods[&first]["tokens"], methods["standard"]["tokens"]);
    assert_eq!(methods["direct"]["tokens"], 0.0);
    assert!(summary["skipped"].to_string().contains("factorial"));
}
