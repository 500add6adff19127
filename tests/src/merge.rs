//! `anyorder merge`.

use std::fs;
use std::path::Path;

use crate::support::*;

fn merge(model: &str, out: impl AsRef<Path>) -> Anyorder {
    let command = anyorder("merge").path("--model", tiny(model));
    command.path("--adapter", tiny(model).join("adapter")).path("--out", out)
}

#[test]
fn merged_equals_unmerged() {
    for model in TINY_MODELS {
        let out = scratch();
        merge(model, &out).succeeds();
        let access = |entry: fs::DirEntry| entry.metadata().unwrap().permissions();
        let access: Vec<_> = fs::read_dir(&out).unwrap().flatten().map(access).collect();
        assert!(access.iter().all(|own| *own == access[0]));
        let rows = anyorder("score").path("--model", &out).path("--data", questions()).json();
        assert_close(
            &column(&rows, "scores"),
            &expected(model)["adapted"]["sbp list"],
            1e-4,
            model,
        );
    }
}

/// One model has shards, one its matrices transposed, and one its text model nested.
#[test]
#[cfg_attr(not(has_python), ignore = "needs ANYORDER_PYTHON, which scripts/test sets")]
fn transformers_loads_it_to_the_same_scores() {
    for model in ["llama-unusual", "gpt2", "gemma3-vision"] {
        let out = scratch();
        merge(model, &out).succeeds();
        let scores = transformers_scores(out.path(), Path::new("none"));
        assert_close(&scores, &expected(model)["adapted"]["sbp list"], 1e-4, model);
    }
}

#[test]
fn nothing_is_overwritten_and_a_failure_leaves_nothing() {
    let out = scratch();
    let misfit = anyorder("merge").path("--model", tiny("gpt2"));
    (misfit.path("--adapter", tiny("llama/adapter")).path("--out", out.path().join("model")))
        .fails_with("does not fit this model");
    assert_eq!(fs::read_dir(&out).unwrap().count(), 0);
    fs::write(out.path().join("notes.txt"), "mine").unwrap();
    merge("llama", &out).fails_with("is not empty");
}

#[test]
fn what_a_killed_run_left_is_removed_and_a_living_runs_is_not() {
    let folder = scratch();
    let [killed, living, other] =
        ["model.partial-4242", "model.partial-4243", "model.partial-notes"]
            .map(|name| folder.path().join(name));
    [&killed, &living, &other].iter().for_each(|path| fs::create_dir(path).unwrap());
    fs::write(killed.join("model.safetensors"), "half").unwrap();
    let held = fs::File::open(&living).unwrap();
    held.lock().unwrap();
    merge("llama", folder.path().join("model")).succeeds();
    assert_eq!([killed, living, other].map(|path| path.exists()), [false, true, true]);
}
