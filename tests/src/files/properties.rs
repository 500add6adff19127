//! Whatever a quiz says, it comes back from every format as it went in.

use anyorder_shared::format::Format;
use proptest::prelude::*;
use serde_json::json;

use super::quiz::{self, Item, Writer, letter};
use super::writing::{self, Table, delimited, utf16};
use super::*;
use crate::support::holds;

/// Marks that mean something in some format.
const AWKWARD: [&str; 24] = [
    ",",
    ";",
    "\t",
    "|",
    "\"",
    "\"\"",
    "\n",
    " ",
    "{",
    "}",
    "[",
    "=",
    "~",
    "#",
    ":",
    "\\",
    "//",
    "<",
    "&",
    "é",
    "猫☕",
    "A",
    "2",
    "ANSWER: B",
];

fn text(start: &'static str) -> impl Strategy<Value = String> {
    let piece =
        prop_oneof![prop::sample::select(&AWKWARD[..]).prop_map(String::from), "[a-z]{1,5}"];
    prop::collection::vec(piece, 0..6)
        .prop_map(move |pieces| format!("{start}{}", pieces.concat()).trim().into())
}

pub fn quizzes() -> impl Strategy<Value = Vec<Item>> {
    let option = prop_oneof![text("so"), text("\"so"), text("-1"), text("=")];
    let item = (text("Why so"), prop::collection::vec(option, 2..14), any::<prop::sample::Index>());
    let item = item.prop_map(|(question, options, answer)| Item {
        question,
        answer: answer.index(options.len()),
        options,
    });
    prop::collection::vec(item, 1..6)
}

fn as_json(quiz: &[Item]) -> Value {
    let row = |item: &Item| json!({"question": item.question, "options": item.options, "answer": item.answer});
    quiz.iter().map(row).collect()
}

fn headless(quiz: &[Item]) -> Table {
    let row = |item: &Item| {
        [std::slice::from_ref(&item.question), &item.options, &[letter(item.answer)]].concat()
    };
    quiz.iter().map(row).collect()
}

fn with_header(quiz: &[Item]) -> Table {
    let header = ["answer".into(), "question".into()].into_iter().chain((0..13).map(letter));
    let row =
        |item: &Item| [&[letter(item.answer), item.question.clone()], &item.options[..]].concat();
    [header.collect()].into_iter().chain(quiz.iter().map(row)).collect()
}

fn gift(quiz: &[Item]) -> String {
    let escaped = |text: &str| {
        let marked = |text: String, mark| text.replace(mark, &format!("\\{mark}"));
        "\\~=#{}:".chars().fold(text.into(), marked).replace('\n', "\\n")
    };
    let question = |item: &Item| {
        let mark = |index| if index == item.answer { '=' } else { '~' };
        let answers = item.options.iter().enumerate();
        let answers: String =
            answers.map(|(index, own)| format!("{}{}\n", mark(index), escaped(own))).collect();
        format!("{} {{\n{answers}}}\n\n", escaped(&item.question))
    };
    quiz.iter().map(question).collect()
}

fn aiken(quiz: &[Item]) -> String {
    let question = |item: &Item| {
        let options = item.options.iter().enumerate();
        let options: String =
            options.map(|(index, own)| format!("{}. {own}\n", letter(index))).collect();
        format!("{}\n{options}ANSWER: {}\n\n", item.question, letter(item.answer))
    };
    quiz.iter().map(question).collect()
}

/// The quiz in every format that can hold any text.
pub fn forms(quiz: &[Item]) -> Vec<Vec<u8>> {
    let (json, bare, headed) = (as_json(quiz), headless(quiz), with_header(quiz));
    let lines = json.as_array().unwrap().iter().map(|row| format!("{row}\n")).collect();
    let tables = [',', ';', '\t'].map(|mark| [delimited(&bare, mark), delimited(&headed, mark)]);
    let texts = [lines, format!("{json:#}"), gift(quiz)].into_iter().chain(tables.concat());
    let saved = texts.flat_map(|text| [utf16(&text.replace('\n', "\r\n")), text.into()]);
    saved
        .chain([writing::workbook(&bare), writing::workbook(&headed), writing::parquet(&headed)])
        .collect()
}

#[test]
fn every_format_gives_the_quiz_back() {
    holds(quizzes(), |quiz| {
        for form in forms(&quiz) {
            let found = match format::read(&form, &Settings::default()) {
                // Without a header, an option that ends like a question could be the question.
                Err(error) if error.to_string().contains("a column before the question") => {
                    assert!(quiz.iter().any(|item| item.options[0].ends_with(':')));
                    rows_with(&form, &settings(|own| own.format = Some(Format::Mmlu)))
                }
                _ => rows(&form),
            };
            assert_eq!(found, as_json(&quiz), "{}", String::from_utf8_lossy(&form));
        }
    });
}

#[track_caller]
fn assert_gives_back(writers: &[Writer]) {
    holds(quizzes(), |quiz| {
        for write in writers {
            let file = write(&quiz);
            assert_eq!(rows(&file), as_json(&quiz), "{}", String::from_utf8_lossy(&file));
        }
    });
}

#[test]
fn moodle_xml_gives_the_quiz_back() {
    assert_gives_back(&[quiz::moodle_plain, quiz::moodle_html]);
}

#[test]
fn qti_gives_the_quiz_back_zipped_or_not() {
    assert_gives_back(&[quiz::qti, quiz::qti_package]);
}

#[test]
fn kahoots_workbook_gives_the_quiz_back() {
    assert_gives_back(&[quiz::kahoot]);
}

#[test]
fn the_json_of_pandas_gives_the_quiz_back() {
    assert_gives_back(&[quiz::pandas_columns, quiz::pandas_index, quiz::pandas_split]);
}

#[test]
fn python_lists_in_cells_give_the_quiz_back() {
    assert_gives_back(&[quiz::python_lists, quiz::numpy_arrays]);
}

#[test]
fn numbered_and_lettered_columns_give_the_quiz_back() {
    assert_gives_back(&[quiz::numbered_from_0, quiz::numbered_from_1, quiz::lettered]);
}

#[test]
fn flagged_objects_give_the_quiz_back() {
    assert_gives_back(&[quiz::flagged]);
}

#[test]
fn aiken_gives_back_a_quiz_of_single_lines() {
    holds(quizzes(), |mut quiz| {
        let texts =
            quiz.iter_mut().flat_map(|item| item.options.iter_mut().chain([&mut item.question]));
        texts.for_each(|text| *text = text.replace('\n', " "));
        assert_eq!(rows(aiken(&quiz)), as_json(&quiz), "{}", aiken(&quiz));
    });
}
