//! `anyorder train`, as a user runs it. The arithmetic is checked in `parity`.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::*;

const WEIGHTS: &str = "adapter_model.safetensors";

fn train(words: &str, out: impl AsRef<Path>) -> Anyorder {
    anyorder("train")
        .words(words)
        .path("--model", tiny("llama"))
        .path("--data", questions())
        .path("--out", out)
}

#[test]
fn training_learns_and_its_validation_is_what_score_finds() {
    let out = scratch();
    let events = train("--lr 0.02 --epochs 40 --template paper", &out)
        .path("--validation", questions())
        .json();
    let validations: Vec<_> =
        events.iter().filter(|event| event["event"] == "validation").collect();
    assert_eq!(validations.len(), 41);
    assert!(validations[0]["accuracy"].as_f64() < Some(0.6));
    assert_eq!(validations[40]["accuracy"], 1.0);

    let score = anyorder("score")
        .path("--model", tiny("llama"))
        .path("--adapter", &out)
        .path("--data", questions());
    let text = score.succeeds().stdout;
    assert!(text.contains("(7 of 7)") && text.contains("paper template"), "{text}");
}

#[test]
#[cfg_attr(not(has_python), ignore = "needs ANYORDER_PYTHON, which scripts/test sets")]
fn peft_loads_the_adapter_to_the_same_scores() {
    for (model, recipe) in [("llama", "default"), ("gpt2", "paper")] {
        let out = scratch();
        let with_inputs =
            |words: &str| anyorder(words).path("--model", tiny(model)).path("--data", questions());
        with_inputs(&format!("train --recipe {recipe} --lr 0.02 --epochs 5"))
            .path("--out", &out)
            .succeeds();
        let ours = column(&with_inputs("score").path("--adapter", &out).json(), "scores");
        assert!(largest_gap(&ours, &expected(model)["base"]["sbp list"]) > 0.1);

        let theirs = transformers_scores(&tiny(model), out.path());
        assert_close(&ours, &theirs, 1e-4, model);
    }
}

#[test]
fn a_killed_run_resumes_to_the_same_adapter() {
    const OPTIONS: &str = "--batch 2 --epochs 150 --holdout 0.2 --json";
    let (unbroken, broken) = (scratch(), scratch());
    train(OPTIONS, &unbroken).succeeds();

    // Its output is left unread, so it blocks on a full pipe and cannot finish before it is killed.
    let mut run = train(OPTIONS, &broken).words("--checkpoint-every 0 --gradient-norms").start();
    run.text_after("\"step\":8,");
    train(OPTIONS, &broken).words("--resume").fails_with("another run is writing");
    drop(run);
    assert!(!broken.path().join(WEIGHTS).exists());

    anyorder("score q a b").path("--adapter", &broken).fails_with("its training is not finished");
    train(OPTIONS, &broken).fails_with("add `--resume`");
    train(OPTIONS, &broken).words("--resume --lr 0.1").fails_with("`lr` was 0.0005 and is now 0.1");
    let resumed = train(OPTIONS, &broken).words("--resume").succeeds();
    assert!(json_lines(&resumed.stdout)[0]["step"].as_u64() >= Some(7));
    for name in [WEIGHTS, "anyorder.json"] {
        assert!(
            fs::read(broken.path().join(name)).unwrap()
                == fs::read(unbroken.path().join(name)).unwrap(),
            "{name}"
        );
    }
    assert!(!broken.path().join("checkpoint.safetensors").exists());
}

#[test]
fn a_run_survives_kills_at_any_moment() {
    const OPTIONS: &str = "--batch 2 --epochs 20 --holdout 0.3 --lr 0.02 --keep best-loss --resume";
    let (unbroken, broken) = (scratch(), scratch());
    train(OPTIONS, &unbroken).succeeds();
    // With a checkpoint at every step, many of the kills come during a write.
    let mut kills = 0;
    while !broken.path().join("anyorder.json").exists() {
        let _run = train(OPTIONS, &broken).words("--checkpoint-every 0").start();
        kills += 1;
        std::thread::sleep(Duration::from_millis(2 * kills));
        assert!(kills < 500, "the run makes no progress");
    }
    train(OPTIONS, &broken).succeeds();
    assert!(kills > 5);
    for name in [WEIGHTS, "anyorder.json", "curves.jsonl", "README.md"] {
        let [ours, theirs] =
            [&broken, &unbroken].map(|out| fs::read(out.path().join(name)).unwrap());
        assert!(ours == theirs, "{name}");
    }
}

#[test]
fn the_best_adapter_is_kept_and_described() {
    let (out, validation) = (scratch(), &file_of(&sums(9)));
    let events = train("--lr 0.03 --epochs 10 --batch 2 --validate-every 3 --keep best-loss", &out)
        .words("--loss margin --margin 0.5")
        .path("--validation", validation.path())
        .json();
    assert_eq!(read_json_lines(&out.path().join("curves.jsonl")), events);
    let loss = |event: &&Value| event["loss"].as_f64().unwrap();
    let validations = events[1..].iter().filter(|event| event["event"] == "validation");
    let best = validations.min_by(|a, b| loss(a).total_cmp(&loss(b))).unwrap();
    assert_ne!(Some(best), events.last());

    let score = anyorder("score").path("--model", tiny("llama")).path("--adapter", &out);
    let shortfall = |row: &Value| {
        let score = |option: usize| row["scores"][option].as_f64().unwrap();
        (0.5 - (score(1) - score(0).max(score(2)).max(score(3)))).max(0.0)
    };
    let mean =
        score.path("--data", validation.path()).json().iter().map(shortfall).sum::<f64>() / 9.0;
    assert_close(&mean.into(), &best["loss"], 1e-9, "the kept adapter's loss");

    let card = fs::read_to_string(out.path().join("README.md")).unwrap();
    let hash = format!("{:x}", Sha256::digest(fs::read(questions()).unwrap()));
    for fact in [&format!("step {} of 40", best["step"]), &hash, "margin, of 0.5", "`list`"] {
        assert!(card.contains(fact), "`{fact}` is not in: {card}");
    }
    train("--keep best-loss --holdout 0", scratch().path()).fails_with("no validation question");
}

#[test]
fn a_finished_adapter_is_never_overwritten() {
    let out = scratch();
    train("", &out).succeeds();
    let weights = fs::read(out.path().join(WEIGHTS)).unwrap();
    train("--seed 1", &out).fails_with("holds an adapter already");
    train("--seed 1 --resume", &out).fails_with("the adapter of another run");
    assert!(train("--resume", &out).succeeds().stderr.contains("finished already"));
    let notices = train("--resume --replicas 2", &out).succeeds().stderr;
    assert!(notices.contains("`replicas` was 1 and is now 2"), "{notices}");
    assert!(fs::read(out.path().join(WEIGHTS)).unwrap() == weights);
}

#[test]
fn the_seed_the_layout_and_dropout_each_change_the_adapter() {
    let [plain, others @ ..] = ["", "--seed 1", "--method standard", "--dropout 0"].map(|words| {
        let out = scratch();
        train(words, &out).succeeds();
        fs::read(out.path().join(WEIGHTS)).unwrap()
    });
    assert!(others.iter().all(|other| *other != plain));
}

#[test]
fn the_recipes_are_the_documented_ones() {
    let recipes = [
        json!({"recipe": "default", "loss": "softmax", "lr": 5e-4, "batch": 32, "epochs": 2, "dropout": 0.05,
               "margin": 1.0, "validate_every": null, "keep": "last",
               "lora": {"rank": 8, "alpha": 16.0, "targets": "all"}}),
        json!({"recipe": "paper", "loss": "margin", "lr": 2e-5, "batch": 4, "epochs": 3, "dropout": 0.05,
               "margin": 1.0, "validate_every": null, "keep": "last",
               "lora": {"rank": 8, "alpha": 16.0, "targets": "attention"}}),
    ];
    for (recipe, layers) in recipes.iter().zip([7, 4]) {
        let out = scratch();
        let notices = train(&format!("--recipe {}", recipe["recipe"].as_str().unwrap()), &out)
            .succeeds()
            .stderr;
        assert_eq!(read_json(&out.path().join("anyorder.json"))["training"]["settings"], *recipe);
        assert_eq!(
            read_json(&out.path().join("adapter_config.json"))["target_modules"]
                .as_array()
                .unwrap()
                .len(),
            layers
        );
        assert_eq!(
            notices.contains("skipped 4 training questions: fewer than"),
            recipe["recipe"] == "paper"
        );
    }
}

#[test]
fn long_rows_are_skipped_and_counted_and_unanswered_ones_refused() {
    let folder = scratch();
    let data = folder.path().join("more.jsonl");
    fs::write(
        &data,
        json!({"question": "~".repeat(300), "options": ["a", "b"], "answer": 0}).to_string(),
    )
    .unwrap();
    let notices = train("", scratch().path()).path("--data", &data).succeeds().stderr;
    assert!(
        notices.contains("skipped 1 training question: longer than the model's context"),
        "{notices}"
    );

    fs::write(&data, json!({"question": "q", "options": ["a", "b"]}).to_string()).unwrap();
    train("", folder.path().join("out"))
        .path("--data", &data)
        .fails_with("more.jsonl: line 1: the row has no answer");
}

#[test]
fn a_run_that_diverges_stops_and_keeps_its_last_good_state() {
    let out = scratch();
    train("--lr 1e30 --epochs 9 --holdout 0 --checkpoint-every 0", &out)
        .fails_with("the last checkpoint's adapter is in");
    assert!(
        out.path().join("checkpoint.safetensors").exists() && !out.path().join(WEIGHTS).exists()
    );
    train("", scratch().path()).path("--adapter", out.path().join("last-good")).succeeds();
}

#[test]
fn a_last_step_that_diverges_leaves_no_adapter() {
    let out = scratch();
    train("--lr 1e30 --epochs 1 --holdout 0", &out).fails_with("try a lower `--lr`");
    train("--epochs 1 --holdout 0", &out).succeeds();
}
