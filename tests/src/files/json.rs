//! JSON, in our layout and in those of benchmarks.

use serde_json::json;

use super::*;

#[test]
fn own_rows_keep_their_fields_in_lines_in_an_array_and_in_an_object() {
    let first =
        json!({"id": 7, "subject": "s", "question": "q", "options": ["a", "b"], "answer": 1});
    let second = json!({"question": "r", "options": ["c", "d", "e"], "answer": null});
    let both = json!([first, second]);
    let wrapped = json!({"title": "Quiz", "questions": both});
    for file in [format!("{first}\n\n{second}"), format!("{both:#}"), wrapped.to_string()] {
        assert_eq!(rows(file), both);
    }
}

#[test]
fn an_arc_key_is_looked_up_in_its_own_rows_labels() {
    let choices = json!([{"label": "1", "text": "2"}, {"label": "2", "text": "5"}, {"label": "3", "text": "7"}]);
    let row = json!({"id": "x", "question": {"stem": "q", "choices": choices}, "answerKey": "2"});
    assert_eq!(
        rows(row.to_string()),
        json!([{"id": "x", "question": "q", "options": ["2", "5", "7"], "answer": 1}])
    );
}

#[test]
fn every_layout_gives_the_same_question() {
    let tagged = "q<|start_2d|> \"x\"<|split_2d|> \"y\"<|end_2d|> Answer: ";
    let layouts = [
        json!({"Question": "q", "Choices": ["x", "y"], "answerKey": "b"}),
        json!({"question": "q", "options": {"A": "x", "B": "y"}, "answer": "y"}),
        json!({"question": "q", "choices": {"text": ["x", "y"], "label": ["A", "B"]}, "answerKey": "B"}),
        json!({"question": "q", "A": "x", "B": "y", "answer": "B"}),
        json!({"question": "q", "options": ["x", "y"], "answer": "B", "answer_index": 1}),
        json!({"question": "q", "options": ["A)x", "B)y"], "correct": "B"}),
        json!({"question": "q", "options": ["x", "y"], "correct_option": 2}),
        json!({"ctx": "q", "endings": ["x", "y"], "label": "1"}),
        json!({"question": "q", "mc1_targets": {"x": 0, "y": 1}}),
        json!({"question": "q", "mc1_targets": {"choices": ["x", "y"], "labels": [0, 1]}}),
        json!({"examples": [{"input": "q", "target_scores": {"x": 0.0, "y": 1.0}}]}),
        json!({"prompt": tagged, "prompt_metadata": {"label": "y"}}),
    ];
    for layout in layouts {
        let expected = json!([{"question": "q", "options": ["x", "y"], "answer": 1}]);
        assert_eq!(rows(layout.to_string()), expected, "{layout}");
    }
}

#[test]
fn a_pair_of_outputs_is_a_question_for_a_judge() {
    let pair = json!([{"input": "Greet me.", "output_1": "No.", "output_2": "Hello!", "label": 2}]);
    let question = "Instruction: Greet me.\n\nWhich response follows the instruction better?";
    assert_eq!(
        rows(pair.to_string()),
        json!([{"question": question, "options": ["No.", "Hello!"], "answer": 1}])
    );
}

#[test]
fn a_value_beside_the_rows_and_the_hubs_unknown_answer_get_notices() {
    let file = json!({"author": "p", "questions": [{"question": "q", "choices": ["x", "y"], "label": -1}]});
    let expected = [
        "the column \"author\" is not used",
        "no row has an answer; if an unused column holds it, `--answer-column` names that",
        "line 1: the answer -1 was read as unknown",
    ];
    assert_eq!(read(file.to_string()).notices, expected);
}

#[test]
fn a_question_with_two_right_options_is_skipped() {
    let row = |x: u8| json!({"input": "q", "target_scores": {"x": x, "y": 1}});
    let file = format!("{}\n{}", row(0), row(1));
    assert_eq!(skipped(file), [(2, "a question with several right options")]);
}

#[test]
fn refusals_name_the_line_and_the_cause() {
    let own = |rest: &str| format!(r#"{{"question": "q", "options": ["a", "b"]{rest}"#);
    let cases = [
        ("```\n{\"question\": \"q\"}".into(), "line 1: not a whole JSON object"),
        (own(""), "line 1: not a whole JSON object"),
        (format!("[\n{},\n{}", own("}"), own("}")), "the array has no end"),
        (r#"[{"question": "q"}]"#.into(), "line 1: there is no \"options\""),
        (format!("{{\"questions\": [\n{},\n{}", own("}"), own("")), "line 1: in \"questions\""),
        (r#"{"question": "q", "options": ["a"]}"#.into(), "at least two options"),
        (own(r#", "answer": 2}"#), "2 is none of the 2 options if they are counted from 0"),
        (own(r#", "answer": -2}"#), "-2 is none of the options, if numbers are counted from 0"),
        (own(r#", "correct_option": 1}"#), "does not show whether they are counted from 0"),
        (own(r#", "answer": [[0]]}"#), "the answer is a list"),
        (own(r#", "answer": 0, "answer": 1}"#), "more than one \"answer\""),
        (own(r#", "answer": "A", "answer_index": 1}"#), "name different options"),
    ];
    cases.into_iter().for_each(|(file, cause)| assert_refused(file, cause));
}
