//! `anyorder score`: its output and its refusals.

use std::fs;

use serde_json::json;

use crate::support::*;

fn score(words: &str) -> Anyorder {
    anyorder("score").words(words).path("--model", tiny("llama"))
}

#[test]
fn json_has_the_question_and_consistent_lists_in_the_callers_order() {
    let rows = score("Which? pear -3 apple").json();
    let [row] = &rows[..] else { panic!("{rows:?}") };
    assert_eq!(
        json!([row["question"], row["options"], row["answer"]]),
        json!(["Which?", ["pear", "-3", "apple"], null])
    );

    let [scores, sums, counts, probabilities] = ["scores", "sums", "token_counts", "probabilities"]
        .map(|field| serde_json::from_value::<[f64; 3]>(row[field].clone()).unwrap());
    let total: f64 = scores.iter().map(|score| score.exp()).sum();
    for option in 0..3 {
        assert!((scores[option] * counts[option] - sums[option]).abs() < 1e-9);
        assert!((scores[option].exp() / total - probabilities[option]).abs() < 1e-9);
        assert!(scores[option] <= scores[row["choice"].as_u64().unwrap() as usize]);
    }
}

#[test]
fn the_readable_form_marks_the_choice_and_counts_the_right_ones() {
    let rows = score("").path("--data", questions()).json();
    let text = score("").path("--data", questions()).succeeds().stdout;
    let option = |row: &serde_json::Value, field: &str| {
        row["options"][row[field].as_u64().unwrap() as usize].as_str().unwrap().to_owned()
    };
    let marked: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("> ")).collect();
    assert_eq!(marked.len(), rows.len());
    for (line, row) in marked.iter().zip(&rows) {
        assert!(line.starts_with(&option(row, "choice")), "{line}");
    }
    let right = rows.iter().filter(|row| option(row, "choice") == option(row, "answer")).count();
    assert!(text.contains(&format!("({right} of 7)")), "{text}");
    assert!(text.contains("adapter: none"));
}

#[test]
fn a_question_scores_the_same_alone_and_among_longer_ones() {
    let together = score("").path("--data", questions()).json();
    let alone = score("").arguments(["Does glass conduct electricity?", "yes", "no"]).json();
    assert_eq!(alone[0]["scores"], together[1]["scores"]);
}

/// Questions with one text share the rows of their common tokens, and a long file is scored in parts.
#[test]
fn no_bit_depends_on_the_other_questions_or_on_the_threads() {
    let line = |number: usize| {
        let options =
            [format!("the {}", number % 7), format!("the {number}"), "a".repeat(number % 5 + 1)];
        format!("{}\n", json!({"question": "Which of these is it?", "options": options}))
    };
    let folder = scratch();
    let run = |numbers: Vec<usize>, threads: &str| {
        let data = folder.path().join("data.jsonl");
        fs::write(&data, numbers.into_iter().map(line).collect::<String>()).unwrap();
        score("").variable("RAYON_NUM_THREADS", threads).path("--data", data).json()
    };
    let forwards = run((0..1500).collect(), "1");
    let backwards = run((0..1500).rev().collect(), "3");
    assert!(forwards.len() == 1500 && forwards.iter().eq(backwards.iter().rev()));
}

#[test]
fn bf16_is_refused_off_cuda() {
    score("Which? a b --precision bf16").fails_with("runs on `--device cuda` only");
}

#[test]
fn a_limit_takes_a_seeded_sample() {
    let sample = |seed: u64| {
        column(
            &score(&format!("--limit 3 --seed {seed}")).path("--data", questions()).json(),
            "question",
        )
    };
    assert_eq!(sample(0).as_array().unwrap().len(), 3);
    assert_eq!(sample(0), sample(0));
    assert_ne!(sample(0), sample(1));
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    assert!(
        !score("").arguments(["\x1b[2Jq", "a\x1b[31m", "b"]).succeeds().stdout.contains('\x1b')
    );
}

#[test]
fn questions_that_cannot_be_asked_are_refused() {
    score("Which? only").fails_with("at least two options, and this one has 1");
    score("Which?").fails_with("at least two options, and this one has 0");
    score("Which? a").arguments([" "]).fails_with("option 2 is empty");
    score("Which? a b --template letters").fails_with("gives away its position");
    score("Which? --method standard --template letters")
        .arguments((0..27).map(|n| n.to_string()))
        .fails_with("at most 26 options");
    score("")
        .arguments(["~".repeat(300), "a".into(), "b".into()])
        .fails_with("tokens long, but the limit for this model is 256");
}

#[test]
fn a_broken_file_is_reported_with_its_name_and_line() {
    let folder = scratch();
    let data = folder.path().join("quiz.jsonl");
    score("").path("--data", &data).fails_with("quiz.jsonl: No such file");
    fs::write(&data, fs::read_to_string(questions()).unwrap() + "{\"question\": \"cut").unwrap();
    score("--strict")
        .path("--data", &data)
        .fails_with("quiz.jsonl: line 8: not a whole JSON object");
    let said = score("").path("--data", &data).succeeds().stderr;
    assert!(
        said.contains("quiz.jsonl: line 8: skipped") && said.contains("not a whole JSON object")
    );
}
