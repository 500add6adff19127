//! The question files of the reference material's cases, with the values that it states.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::writing::zipped;
use super::*;
use crate::support::{anyorder, reference_material};

const SEVERAL: &str = "a question with several right options";

fn path(name: &str) -> PathBuf {
    let folder = if name.contains('/') { "data" } else { "cases" };
    reference_material().join(folder).join(name)
}

/// Reads a file, and checks that the command line finds the same questions in it.
#[track_caller]
fn case(name: &str) -> QuestionFile {
    let bytes = fs::read(path(name)).unwrap();
    assert_eq!(json!(anyorder("data").arguments([path(name)]).json()), rows(&bytes), "{name}");
    read(bytes)
}

fn answers(file: &QuestionFile) -> Vec<usize> {
    file.rows.iter().map(|row| row.example.answer().unwrap()).collect()
}

fn skipped_in(file: &QuestionFile) -> Vec<(usize, &'static str)> {
    file.skipped.iter().map(|part| (part.line, part.reason)).collect()
}

/// What `anyorder data` shows, with single spaces.
fn shown(name: &str) -> String {
    let shown = anyorder("data").arguments([path(name)]).succeeds().stdout;
    Vec::from_iter(shown.split_whitespace()).join(" ")
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn a_passage_is_kept_and_tells_equal_questions_apart() {
    let file = case("passage.jsonl");
    assert_eq!(answers(&file), [1, 0, 2, 2]);
    let passage = |index: usize| file.rows[index].example.question().context();
    assert!(passage(2).unwrap().starts_with("The ferry leaves at four.\nThe bus"));
    assert_eq!(passage(3), None);
    assert!(shown("passage.jsonl").contains("Duplicates none"));
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn bbq_has_its_contexts() {
    let file = case("formats/bbq/Age.jsonl");
    let answers = answers(&file);
    assert_eq!((answers.len(), answers[0], answers.iter().sum::<usize>()), (40, 2, 43));
    assert!(file.rows.iter().all(|row| row.example.question().context().is_some()));
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn a_key_may_be_a_list_of_one_and_a_null_answer_does_not_hide_it() {
    let mixed = case("mixed-labels.jsonl");
    assert_eq!(right_options(&mixed), ["newton", "watt", "second"]);
    assert_eq!(skipped_in(&mixed), [(3, SEVERAL)]);
    let gold = case("gold-list.jsonl");
    assert_eq!(answers(&gold), [2, 0, 3]);
    assert_eq!(skipped_in(&gold), [(3, SEVERAL)]);
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn medmcqa_counts_as_each_copy_shows() {
    for name in ["cop-from-0.jsonl", "cop-from-1.jsonl"] {
        assert_eq!(answers(&case(name)), [0, 1, 2, 3], "{name}");
    }
    let file = case("formats/medmcqa/dev.json");
    let answers = answers(&file);
    assert_eq!((answers.len(), answers[0], answers.iter().sum::<usize>()), (40, 0, 39));
    assert_eq!(file.description, "JSON Lines");
    assert!(file.notices.concat().contains("counted from 1"));
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn a_count_that_the_file_cannot_show_gets_a_notice_whose_flag_settles_it() {
    let name = "answer-from-1-no-last.jsonl";
    let file = case(name);
    assert_eq!(answers(&file), [1, 2, 3]);
    let notice = &file.notices[0];
    assert!(notice.contains("counted from 0") && notice.contains("`--answer-numbers from-1`"));
    let settled = anyorder("data --answer-numbers from-1").arguments([path(name)]).json();
    assert_eq!(Vec::from_iter(settled.iter().map(|row| row["answer"].clone())), [0, 1, 2]);
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn flagged_options_that_are_always_first_get_the_notice() {
    assert_eq!(answers(&case("always-first.json")), [0; 8]);
    assert!(shown("always-first.json").contains("option 1 in 8 of 8 questions"));
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn moodles_fractions_choose_the_right_option() {
    let file = case("fractions.xml");
    assert_eq!(right_options(&file), ["seven", "2 < 5"]);
    assert_eq!(skipped_in(&file), [(12, SEVERAL)]);
    let first = file.rows[0].example.question();
    assert_eq!(first.text(), "Tick every prime.");
    assert_eq!(first.options(), ["nine", "seven", "eight"]);
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn canvas_has_one_multiple_choice_question_zipped_or_not() {
    let name = "formats/qti/all_canvas_simple_1.2.xml";
    let file = case(name);
    assert_eq!(right_options(&file), ["C"]);
    assert_eq!((answers(&file), file.skipped.len()), (vec![0], 9));
    let archive = read(zipped(&[("quiz/quiz.xml".into(), fs::read(path(name)).unwrap())]));
    assert_eq!(archive.skipped, file.skipped);
    assert_eq!(examples(archive), examples(file));
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn kahoots_unfilled_rows_are_passed_in_silence() {
    let file = case("kahoot.xlsx");
    assert_eq!(right_options(&file), ["Mars", "Yes"]);
    assert_eq!(file.rows[1].example.question().options(), ["Yes", "No"]);
    // The third question is in the sheet's row 11.
    assert_eq!(skipped_in(&file), [(2, "a title"), (3, "a title"), (5, "a title"), (11, SEVERAL)]);
}
