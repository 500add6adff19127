//! The ways in which data sets name their columns, and write options and keys in them.

use serde_json::json;

use super::*;

/// Each layout has the fields of the published files. In its first row the second option is right.
/// Where one row cannot show how answers count, a second one does.
#[test]
fn public_data_sets_read_as_they_are_published() {
    let with_passage = [
        // RACE on the hub
        r#"{"example_id": "high1.txt", "article": "p", "answer": "B", "question": "q", "options": ["x", "y"]}"#,
        // BBQ
        r#"{"example_id": 0, "category": "Age", "context": "p", "question": "q", "ans0": "x", "ans1": "y", "label": 1}"#,
        // Belebele
        r#"{"link": "l", "question_number": 1, "flores_passage": "p", "question": "q", "mc_answer1": "x", "mc_answer2": "y", "correct_answer_num": "2", "dialect": "eng_Latn", "ds": "2023-05-03"}"#,
        // Social IQa
        r#"{"context": "p", "question": "q", "answerA": "x", "answerB": "y", "label": "2"}"#,
        // LogiQA
        r#"{"context": "p", "query": "q", "options": ["x", "y"], "correct_option": 1}
           {"context": "p", "query": "r", "options": ["x", "y"], "correct_option": 0}"#,
        // AGIEval
        r#"{"passage": "p", "question": "q", "options": ["(A)x", "(B)y"], "label": "B", "answer": null, "other": {"solution": "s"}}"#,
        // ReClor
        r#"[{"context": "p", "question": "q", "answers": ["x", "y"], "label": 1, "id_string": "val_0"}]"#,
        // QuAIL
        r#"{"id": "f1_0", "context_id": "f1", "question_id": "0", "context": "p", "question": "q", "answers": ["x", "y"], "correct_answer_id": 1}"#,
        // COPA, which numbers its columns from 1 and its labels from 0
        r#"{"premise": "p", "choice1": "x", "choice2": "y", "question": "q", "label": 1, "idx": 0}
           {"premise": "p", "choice1": "x", "choice2": "y", "question": "r", "label": 0, "idx": 1}"#,
        // Cosmos QA
        "id,context,question,answer0,answer1,label\n3Q,p,q,x,y,1",
    ];
    let without = [
        // SWAG
        ",video-id,fold-ind,startphrase,sent1,sent2,gold-source,ending0,ending1,label\n0,v,3,q,s,t,gold,x,y,1",
        // HellaSwag, saved by pandas
        "ind,activity_label,ctx_a,ctx_b,ctx,endings,label\n4,l,s,t,q,['x' 'y'],1\n5,l,s,t,r,['x' 'y'],0",
        // MedMCQA
        r#"{"question": "q", "exp": null, "cop": 2, "opa": "x", "opb": "y", "subject_name": "s", "choice_type": "single"}"#,
        // MedQA
        r#"{"question": "q", "answer": "y", "options": {"A": "x", "B": "y"}, "meta_info": "step1", "answer_idx": "B"}"#,
        // PIQA
        r#"{"goal": "q", "sol1": "x", "sol2": "y", "label": 1}
           {"goal": "r", "sol1": "x", "sol2": "y", "label": 0}"#,
        // WinoGrande
        r#"{"qID": "3F-1", "sentence": "q", "option1": "x", "option2": "y", "answer": "2"}"#,
    ];
    for (files, passage) in [(&with_passage[..], Some("p")), (&without[..], None)] {
        for text in files {
            let file = read(text);
            let (example, question) = (&file.rows[0].example, file.rows[0].example.question());
            let found = (question.context(), question.text(), example.answer(), file.skipped.len());
            assert_eq!(found, (passage, "q", Some(1), 0), "{text}");
            assert_eq!(question.options(), ["x", "y"], "{text}");
        }
    }
}

#[test]
fn the_right_option_may_stand_apart_from_the_wrong_ones() {
    let expected = json!([{"question": "q", "options": ["[0]", "(1, 2)", "[3]"], "answer": 0}]);
    let forms = [
        json!({"question": "q", "distractor1": "(1, 2)", "distractor2": "[3]", "correct_answer": "[0]"}),
        json!({"question": "q", "correct_answer": "[0]", "incorrect_answers": ["(1, 2)", "[3]"]}),
    ];
    for form in forms {
        assert_eq!(rows(form.to_string()), expected, "{form}");
    }
}

#[test]
fn an_answer_in_brackets_is_an_options_text_before_it_is_a_list() {
    let options = ["[0]", "[1, 2]", "[]", "[1]"];
    for (index, option) in options.iter().enumerate() {
        let row = json!({"question": "q", "options": options, "answer": option});
        assert_eq!(rows(row.to_string())[0]["answer"], index, "{option}");
    }
    assert_eq!(rows("question,choices,gold\nq,['x' 'y'],[1]")[0]["answer"], 1);
}

#[test]
fn a_flag_marks_exactly_one_option() {
    let row = |x: bool, y: bool| json!({"question": "q", "choices": [{"text": "x", "isCorrect": x}, {"text": "y", "isCorrect": y}]});
    let file = format!("{}\n{}\n{}", row(false, true), row(true, true), row(false, false));
    assert_eq!(rows(&file), json!([{"question": "q", "options": ["x", "y"], "answer": 1}]));
    assert_eq!(
        skipped(&file),
        [(2, "a question with several right options"), (3, "a question without a right option")]
    );
}

#[test]
fn the_answer_and_the_pins_follow_their_options_past_an_empty_one() {
    let row =
        json!({"question": "q", "options": ["", "x", null, "y", "z"], "answer": 3, "pinned": [4]});
    let expected = json!([
        {"question": "q", "options": ["x", "y", "z"], "pinned": [2], "answer": 1, "option_indices": [1, 3, 4]}
    ]);
    assert_eq!(rows(row.to_string()), expected);
    assert_eq!(rows("question,A,B,C,pinned\nq,x,y,z,C")[0]["pinned"], json!([2]));
}

#[test]
fn a_template_gets_any_column_but_the_answer() {
    let wanted = settings(|own| own.columns = vec!["level".into(), "answer".into()]);
    let found = rows_with("question,A,B,answer,Level\nq,x,y,B,hard", &wanted);
    assert_eq!(found[0]["columns"], json!({"level": "hard"}));
}

#[test]
fn suggested_flags_leave_the_passage_out_of_the_options() {
    let file = "context,Ask,First,Second,Truth\nIt rains.,What is wet?,grass,sand,A";
    let flags = format::suggest_flags(file.as_bytes(), &Settings::default()).unwrap();
    assert_eq!(
        flags.join(" "),
        "--question-column Ask --option-columns First,Second --answer-column Truth"
    );
    assert_eq!(format::suggest_flags(b"just some prose", &Settings::default()), None);
}

#[test]
fn the_answer_is_found_past_a_null_in_gold_label_and_in_weights() {
    let forms = [
        json!({"question": "q", "choices": ["x", "y"], "answer": 1, "correct_answer": null}),
        json!({"question": "q", "options": ["x", "y"], "gold_label": 2}),
        json!({"question": "q", "answers": [{"text": "x", "weight": 0}, {"text": "y", "weight": 100}]}),
    ];
    for form in forms {
        assert_eq!(right_options(&read(form.to_string())), ["y"], "{form}");
    }
    assert!(read("question,A,B,truth\nq,x,y,B").notices.concat().contains("`--answer-column`"));
}

#[test]
fn answers_that_disagree_are_reported() {
    let columns = json!({"question": "q", "options": ["x", "y"], "answer": 0, "label": 1});
    assert!(read(columns.to_string()).notices.concat().contains("different answers"));

    let options = json!([{"text": "x", "correct": true}, {"text": "y", "correct": false}]);
    let row = |answer: Value| json!({"question": "q", "options": options, "answer": answer});
    for (same, other) in [(json!(0), json!(1)), (json!("A"), json!("y"))] {
        assert_unusable(format!("{}\n{}", row(same), row(other)), 2, "option 1 is marked as right");
    }
}

#[test]
fn showing_the_model_a_column_with_an_answers_name_gets_a_notice() {
    let file = b"question,A,B,answer,answer_idx\nq,x,y,y,B";
    let ways = [
        settings(|own| own.columns = vec!["answer_idx".into()]),
        settings(|own| own.context_column = Some("answer_idx".into())),
    ];
    for way in ways {
        let notices = format::read(file, &way).unwrap().notices;
        assert!(notices.concat().contains("\"answer_idx\", which may give the answer away"));
    }
}
