//! Work that is too large is refused, with what would help.

use serde_json::json;

use crate::support::*;

fn within(gigabytes: usize, command: Anyorder) -> Anyorder {
    command.in_shell(&format!(r#"ulimit -v {}; exec "$@""#, gigabytes << 20))
}

fn with_options(count: usize, length: usize) -> [serde_json::Value; 1] {
    let options: Vec<_> =
        (0..count).map(|number| format!("{number}{}", "~".repeat(length))).collect();
    [json!({"question": "Which?", "options": options, "answer": 0})]
}

#[test]
fn pine_ranks_256_options_in_little_memory() {
    let model = scratch();
    write_llama(model.path(), [1, 512, 8, 320]);
    let score = anyorder("score --method pine").path("--model", &model);
    let rows = within(3, score.rows("--data", &with_options(256, 0))).json();
    assert_eq!(rows[0]["scores"].as_array().unwrap().len(), 256);
}

#[test]
fn what_cannot_fit_is_refused_by_an_estimate() {
    let (wide, deep, out) = (scratch(), scratch(), scratch());
    write_llama(wide.path(), [1, 4096, 8, 320]);
    let pine = anyorder("score --method pine").path("--model", &wide);
    within(2, pine.rows("--data", &with_options(200, 4))).fails_with("MB are free; `--method sbp`");

    write_llama(deep.path(), [24, 128, 4096, 320]);
    let train = |words| {
        anyorder(words)
            .path("--model", &deep)
            .path("--out", &out)
            .rows("--data", &with_options(8, 150))
    };
    within(3, train("train")).fails_with("MB are free; add `--recompute`");
    assert_eq!(files_in(out.path()), []);
    within(3, train("train --recompute --epochs 1")).succeeds();

    let fit = anyorder("fit ember --width 1024 --option-tokens 256").path("--model", tiny("llama"));
    let fit = fit.rows("--data", &with_options(6, 0)).path("--out", scratch().path());
    within(3, fit).fails_with("MB are free; lower `--width`");
}

/// The adapter alone is larger than the limit, and is made before any estimate.
#[test]
fn what_the_estimates_miss_ends_with_a_message_too() {
    let model = scratch();
    write_llama(model.path(), [1, 4096, 8, 320]);
    let train = anyorder("train --rank 4096").path("--model", &model).path("--data", questions());
    within(1, train.path("--out", scratch().path())).fails_with("`--rank`");
}

#[test]
fn our_own_cap_is_not_called_the_models_context() {
    let many = with_options(200, 60);
    let on_llama = |words| anyorder(words).path("--model", tiny("llama"));
    on_llama("score").rows("--data", &many).fails_with("anyorder takes at most 16384");
    let rows = [&many[..], &sums(1)].concat();
    let eval = on_llama("eval --method sbp").rows("--data", &rows).path("--out", scratch().path());
    let skipped = eval.json()[0]["skipped"].to_string();
    assert!(skipped.contains("16384 tokens that anyorder takes"), "{skipped}");
}

fn on_the_data(words: &str) -> Anyorder {
    anyorder(words).path("--model", tiny("llama")).path("--data", questions())
}

#[test]
fn a_rank_of_256_trains_and_one_too_large_is_refused() {
    let out = scratch();
    on_the_data("train --rank 256 --epochs 1").path("--out", &out).succeeds();
    assert_eq!(read_json(&out.path().join("adapter_config.json"))["r"], 256);
    on_the_data("train --rank 60000").path("--out", scratch().path()).fails_with("lower `--rank`");
}

#[test]
#[cfg_attr(not(has_python), ignore = "needs ANYORDER_PYTHON, which scripts/test sets")]
fn peft_reads_a_rank_of_256() {
    let out = scratch();
    on_the_data("train --rank 256 --epochs 1").path("--out", &out).succeeds();
    let theirs = transformers_scores(&tiny("llama"), out.path());
    assert_close(
        &column(&on_the_data("score").path("--adapter", &out).json(), "scores"),
        &theirs,
        1e-4,
        "rank 256",
    );
}
