//! Passages, under their usual names and in every format that has names.

use serde_json::json;

use super::writing::{delimited, parquet, table, workbook};
use super::*;

const PASSAGE: &str = "The ferry leaves at nine.\nThe bus, \"the 7\", leaves at seven.";

#[test]
fn each_usual_name_is_the_passage_in_every_format() {
    let expected =
        json!([{"context": PASSAGE, "question": "q", "options": ["ferry", "bus"], "answer": 1}]);
    for name in ["context", "passage", "article", "premise", "paragraph", "story", "Passage"] {
        let cells =
            table(&[&[name, "question", "A", "B", "answer"], &[PASSAGE, "q", "ferry", "bus", "B"]]);
        let alone = json!({"question": "q", "options": ["ferry", "bus"], "answer": 1});
        let mut row = alone.clone();
        row[name] = json!(PASSAGE);
        let by_column: Value = (row.as_object().unwrap().iter())
            .map(|(column, value)| (column.clone(), json!({"0": value})))
            .collect();
        let forms: [Vec<u8>; _] = [
            row.to_string().into(),
            format!("{:#}", json!([row])).into(),
            by_column.to_string().into(),
            json!({name: PASSAGE, "questions": [alone]}).to_string().into(),
            json!([{name: PASSAGE, "questions": [alone]}]).to_string().into(),
            delimited(&cells, ',').into(),
            delimited(&cells, '\t').into(),
            workbook(&cells),
            parquet(&cells),
        ];
        for form in forms {
            assert_eq!(rows(&form), expected, "{}", String::from_utf8_lossy(&form));
            assert!(read(&form).notices.is_empty(), "{name}: {:?}", read(&form).notices);
        }
    }
}

#[test]
fn the_questions_of_one_article_each_get_it() {
    let expected = json!([
        {"context": "p", "question": "q", "options": ["a1", "a2"], "answer": 1},
        {"context": "p", "question": "r", "options": ["b1", "b2"], "answer": 0},
    ]);
    let options = [["a1", "a2"], ["b1", "b2"]];
    let printed = "[{'question': 'q', 'answer': 'B', 'options': ['a1', 'a2']}, \
                   {'question': 'r', 'answer': 'A', 'options': ['b1', 'b2']}]";
    // RACE, as its authors have it and as EleutherAI has.
    let forms = [
        json!({"answers": ["B", "A"], "options": options, "questions": ["q", "r"], "article": "p"}),
        json!({"article": "p", "problems": printed}),
    ];
    for form in forms {
        assert_eq!(rows(form.to_string()), expected, "{form}");
    }
}

#[test]
fn the_flag_names_another_passage_or_none() {
    let file = "context,text,question,A,B,answer\nusual,other,q,x,y,A";
    let passage = |name: &str| {
        let given = settings(|own| own.context_column = Some(name.into()));
        rows_with(file, &given)[0]["context"].clone()
    };
    assert_eq!(passage("text"), "other");
    assert_eq!(passage("none"), json!(null));
}

#[test]
fn a_long_text_that_is_not_used_gets_a_notice_with_the_flag() {
    let long = "The tide comes in twice a day. ".repeat(4);
    let cells = table(&[
        &["Source text", "Level", "question", "A", "B", "answer"],
        &["", "easy", "q", "x", "y", "A"],
        &[long.as_str(), "easy", "r", "x", "y", "B"],
    ]);
    let expected = [
        "the column \"Source text\" holds long text and is not used; \
         `--context-column 'Source text'` shows it to the model",
        "the column \"Level\" is not used",
    ];
    assert_eq!(read(delimited(&cells, ',')).notices, expected);
}

#[test]
fn a_passage_that_is_no_text_is_never_dropped() {
    let row = json!({"context": {"title": "t"}, "question": "q", "options": ["x", "y"]});
    assert_refused(row.to_string(), "`--context-column` names another, or `none`");
}

#[test]
fn a_passage_that_is_written_once_for_several_rows_gets_a_notice() {
    let file = read("passage,question,A,B,answer\np,q,x,y,A\n,r,x,y,B\n,s,x,y,B");
    assert!(file.notices[0].starts_with("2 of 3 rows have no passage"), "{:?}", file.notices);
}

#[test]
fn a_passage_is_found_beside_a_question_within_it_and_as_a_list() {
    let expected =
        json!([{"context": "p\no", "question": "q", "options": ["x", "y"], "answer": 1}]);
    let forms = [
        r#"{"ctx": "p\no", "question": "q", "endings": ["x", "y"], "label": 1}"#,
        r#"{"question": {"stem": "q", "choices": ["x", "y"], "context": "p\no"}, "answerKey": "B"}"#,
        r#"{"dialogue": ["p", "o"], "question": "q", "choice": ["x", "y"], "answer": "y"}"#,
        "context,question,A,B,answer\n\"['p', 'o']\",q,x,y,B",
    ];
    for form in forms {
        assert_eq!(rows(form), expected, "{form}");
    }
}

#[test]
fn a_long_text_in_a_benchmarks_row_or_within_a_question_can_be_named() {
    let long = "The tide comes in twice a day. ".repeat(4);
    let forms = [
        json!({"question": "q", "options": ["x", "y"], "answer": "B", "answer_index": 1, "para": long}),
        json!({"question": {"stem": "q", "choices": ["x", "y"], "para": long}, "answerKey": "B"}),
    ];
    let named = settings(|own| own.context_column = Some("para".into()));
    for form in forms.map(|form| form.to_string()) {
        assert!(read(&form).notices[0].contains("`--context-column para`"), "{form}");
        assert_eq!(rows_with(&form, &named)[0]["context"], long.trim());
    }
}
