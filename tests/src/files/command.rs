//! `anyorder data`, and the notices of the commands that take `--data`.

use std::fs;

use serde_json::json;

use super::converted;
use crate::support::*;

const QUIZ: &str = "Week 3
question,A,B,C,answer
Which is red?,sky,blood,grass,B
which is  RED?,blood,grass,sky,C
Which is wet?,rain,sea,Both A and B,C
Which vitamins?,Vitamins A and D,none,none,A
Which is big?,ant,,whale,
";

fn on_llama(words: &str) -> Anyorder {
    anyorder(words).path("--model", tiny("llama"))
}

#[test]
fn it_shows_what_was_read_and_what_is_odd() {
    let quiz = file_with(QUIZ);
    let shown = anyorder("data").arguments([quiz.path(), quiz.path()]).succeeds().stdout;
    let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in [
        "Format CSV with commas, with a header",
        "Questions 5, 1 without an answer",
        "Options 2 in 1 question 3 in 4 questions",
        "option 3 ████████████············ 50.0% 2",
        "Duplicates 1 line 4 repeats line 3, with another answer",
        "Equal options 1 line 6",
        "Depend on position 1 line 5",
        "Skipped 1 line 1: a title",
        "Notices 1 line 7: option 2 is empty and was dropped",
        "In common 5 questions with",
    ] {
        assert!(shown.contains(part), "`{part}` is not in: {shown}");
    }
}

#[test]
fn its_json_is_our_own_format_and_reads_back_through_a_pipe() {
    let quiz = file_with(QUIZ);
    let rows = anyorder("data").arguments([quiz.path()]).json();
    assert_eq!(
        rows[4],
        json!({"question": "Which is big?", "options": ["ant", "whale"], "answer": null, "option_indices": [0, 2]})
    );
    let piped = anyorder("data").arguments([quiz.path()]).in_shell(r#""$@" | "$1" data - --json"#);
    assert_eq!(json!(piped.json()), converted(json!(rows)));
}

#[test]
fn an_unusable_row_is_reported_and_strict_refuses_it() {
    let quiz = file_with("question,A,B,answer\nq,x,y,B\nr,x,y,E\ns,x,y,A\n");
    let data = |words: &str| anyorder(words).arguments([quiz.path()]);
    let said = data("data --json").succeeds();
    assert_eq!(json_lines(&said.stdout).len(), 2);
    for part in ["line 3", "an unusable row (the answer \"E\" is neither"] {
        assert!(said.stderr.contains(part), "{}", said.stderr);
    }
    data("data --strict").fails_with("line 3: the answer \"E\" is neither");
}

#[test]
fn the_notice_of_a_long_text_names_a_flag_that_makes_it_the_passage() {
    let text = "The tide comes in twice a day. ".repeat(4);
    let quiz = file_of(&[json!({"reading": text, "question": "q", "options": ["x", "y"]})]);
    let data = |words: &str| anyorder(words).arguments([quiz.path()]);
    let notices = data("data --json").succeeds().stderr;
    assert!(notices.contains("`--context-column reading`"), "{notices}");
    assert_eq!(data("data --context-column reading").json()[0]["context"], text.trim());
}

#[test]
fn flags_pin_options_by_their_text_or_their_kind() {
    let options = ["iron", "Tie", "zinc", "None of the above"];
    let quiz = file_of(&[json!({"question": "q", "options": options})]);
    let pinned = |words: &str| {
        anyorder("data").arguments([quiz.path()]).words(words).json()[0]["pinned"].clone()
    };
    assert_eq!(pinned(""), json!(null));
    assert_eq!(pinned("--pin tie"), json!([1]));
    assert_eq!(pinned("--pin-positional"), json!([3]));
    assert_eq!(pinned("--pin tie --pin-positional"), json!([1, 3]));
}

#[test]
fn an_error_about_columns_ends_with_a_command_that_works() {
    let files = [
        "Nr;Die Frage;Erste;Zweite;Lösung\n1;Was ist rot?;Gras;Blut;B\n2;Was ist nass?;Regen;Sand;A",
        r#"{"ask": "Was ist rot?", "picks": ["Gras", "Blut"], "truth": 1}
           {"ask": "Was ist nass?", "picks": ["Regen", "Sand"], "truth": 0}"#,
    ];
    let expected = [
        json!({"question": "Was ist rot?", "options": ["Gras", "Blut"], "answer": 1}),
        json!({"question": "Was ist nass?", "options": ["Regen", "Sand"], "answer": 0}),
    ];
    let folder = scratch();
    let path = folder.path().join("week 3");
    for content in files {
        fs::write(&path, content).unwrap();
        let message = anyorder("data").arguments([&path]).finish().err().unwrap();
        let words = shlex::split(message.trim_end().lines().last().unwrap()).unwrap();
        assert_eq!(words[..2], ["anyorder", "data"], "{message}");
        assert_eq!(anyorder("data").arguments(&words[2..]).json(), expected);
    }
}

#[test]
fn a_folder_is_read_whole_and_a_limit_samples_all_of_it() {
    let folder = scratch();
    fs::write(folder.path().join("README.txt"), "Not a quiz").unwrap();
    for subject in ["art", "law"] {
        let rows: String = (0..100).map(|number| format!("Is it {number}?,yes,no,B\n")).collect();
        fs::write(folder.path().join(format!("{subject}_test.csv")), rows).unwrap();
    }
    let sample = anyorder("data --limit 64").arguments([folder.path()]).json();
    let of_art = sample.iter().filter(|row| row["subject"] == "art").count();
    assert!(sample.len() == 64 && (20..45).contains(&of_art), "{of_art}");

    fs::create_dir(folder.path().join("test")).unwrap();
    anyorder("data").arguments([folder.path()]).fails_with("has a folder for each split");
}

#[test]
fn questions_that_depend_on_position_are_counted_apart_and_can_be_left_out() {
    let quiz = file_with(QUIZ);
    let eval = |words| {
        let out = scratch();
        let run = on_llama("eval --method sbp --json").words(words).path("--data", &quiz);
        let run = run.path("--out", &out).succeeds();
        (json_lines(&run.stdout).remove(0), run.stderr)
    };
    let (all, notices) = eval("");
    assert!(notices.contains("in 1 question, an option such as \"All of the above\""), "{notices}");
    let apart = &all["methods"]["sbp"]["apart"];
    assert_eq!(
        [&all["positional"], &apart["positional"]["questions"], &apart["others"]["questions"]],
        [1, 1, 4]
    );
    let (without, _) = eval("--skip-positional");
    assert_eq!(without["questions"], 4);
    assert_eq!(without["methods"]["sbp"]["accuracy"], apart["others"]["accuracy"]);
}

#[test]
fn answers_that_share_a_slot_get_a_notice_with_the_histogram() {
    let notices = on_llama("score").rows("--data", &sums(9)).succeeds().stderr;
    assert!(
        notices.contains("option 2 in 9 of 9 questions (by position: 0, 9, 0, 0)"),
        "{notices}"
    );
    assert!(
        !on_llama("score").path("--data", questions()).succeeds().stderr.contains("by position")
    );
}

#[test]
fn questions_that_were_trained_on_are_counted_in_any_order_and_any_file() {
    let (adapter, mut rows) = (scratch(), sums(12));
    on_llama("train --epochs 1").rows("--data", &rows[..8]).path("--out", &adapter).succeeds();
    let selector = fit("direct", &tiny("llama"), &rows[..9]);
    rows.iter_mut().for_each(|row| row["options"].as_array_mut().unwrap().reverse());
    let cases = [("--adapter", &adapter, 3), ("--fitted", &selector, 4)];
    for (flag, folder, seen) in cases {
        let out = scratch();
        for command in [on_llama("score"), on_llama("eval").path("--out", &out)] {
            let notices = command.path(flag, folder).rows("--data", &rows[5..]).succeeds().stderr;
            assert!(notices.contains(&format!("on {seen} of the 7 questions")), "{notices}");
        }
        let report = fs::read_to_string(out.path().join("report.html")).unwrap();
        assert!(report.contains(&format!("validated on {seen} questions of this data")));
        let unseen = on_llama("score").path(flag, folder).rows("--data", &rows[9..]);
        assert!(!unseen.succeeds().stderr.contains("trained or validated"));
    }
}

#[test]
fn nothing_from_a_file_can_steer_the_terminal() {
    let row =
        json!({"question": "\x1b[2Jq\u{202e}", "options": ["a\x07", "\u{9b}b"], "\x1b]0;x": 1});
    let file = file_of(&[row]);
    for command in
        [anyorder("data").arguments([file.path()]), on_llama("score").path("--data", &file)]
    {
        let shown = command.succeeds();
        assert!(!(shown.stdout + &shown.stderr).contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']));
    }
}

#[test]
fn the_names_of_files_and_folders_stay_text() {
    let folder = scratch();
    let [data, out] = ["\x1b[31m<b>|.jsonl", "\x1b[2J"].map(|name| folder.path().join(name));
    fs::copy(questions(), &data).unwrap();
    let said = on_llama("train").path("--data", data).path("--out", &out).succeeds().stderr;
    let card = fs::read_to_string(out.join("README.md")).unwrap();
    assert!(card.contains(r"\[31m\<b\>\|.jsonl |") && !(said + &card).contains('\x1b'));
}
