//! Aiken and GIFT.

use serde_json::json;

use super::*;

#[test]
fn aiken_as_teachers_type_it_reads_as_the_clean_one() {
    let clean =
        "A. Lincoln was?\nA. tall\nB. short\nANSWER: A\n\nWhy, then?\nA. so\nB. thus\nANSWER: B";
    assert_eq!(
        rows(clean)[0],
        json!({"question": "A. Lincoln was?", "options": ["tall", "short"], "answer": 0})
    );
    let forms = [
        clean.replace("\n\n", "\n"),
        clean.replace('\n', "\r\n\r\n"),
        clean.replace("\nA. ", "\n  a) ").replace("\nB. ", "\n(b) ").replace("ANSWER:", "Answer :"),
        format!("{}\n\nThe end", clean.replace("Why", "Part two\n\nWhy")),
    ];
    for form in forms {
        assert_eq!(rows(&form), rows(clean), "{form}");
    }
}

#[test]
fn gift_has_escapes_feedback_gaps_and_categories() {
    let file = "// A comment\n$CATEGORY: top/Maths\n\n\
                ::One::Is 1 \\= 1\\: yes? {~no # Look again\n=yes ####Easy}\n\n\
                [html]<p>Two &amp; two is {=four ~five} in all.</p>";
    let expected = json!([
        {"id": "One", "subject": "Maths", "question": "Is 1 = 1: yes?", "options": ["no", "yes"], "answer": 1},
        {"subject": "Maths", "question": "Two & two is _____ in all.", "options": ["four", "five"], "answer": 0},
    ]);
    assert_eq!(rows(file), expected);
}

#[test]
fn gift_in_html_is_plain_text_and_a_picture_gets_a_notice() {
    let file = r#"[html]<p>Which caf&eacute; is this? <img src\="a.png"></p>{=<b>Flore</b> ~H<sub>2</sub>O}"#;
    assert_eq!(
        rows(file),
        json!([{"question": "Which café is this?", "options": ["Flore", "H₂O"], "answer": 0}])
    );
    assert_eq!(
        read(file).notices,
        ["line 1: the question needs a picture, which the model does not get"]
    );
}

#[test]
fn other_kinds_of_gift_questions_are_skipped_and_named() {
    let kinds = [
        ("{T}", "a true/false question"),
        ("{}", "an essay question"),
        ("{#3:1}", "a numerical question"),
        ("{=one =1}", "a short-answer question"),
        ("{=a -> b =c -> d}", "a matching question"),
        ("{~%50%a ~%50%b ~c}", "a question with several right options"),
    ];
    for (answers, kind) in kinds {
        assert_eq!(skipped(format!("q {{=a ~b}}\n\nr {answers}")), [(3, kind)]);
    }
}

#[test]
fn what_the_format_reads_otherwise_than_was_likely_meant_gets_a_notice() {
    let cases = [
        ("q\nA. x\nB. y C. z\nANSWER: A", "option C may be on the line"),
        ("q {=C# ~C++}", "a `#` ends an option"),
        ("q {\n=near\n~far #It is ~9 km\n}", "starts another option"),
        ("caf&eacute;? {=a ~b}", "an HTML entity"),
    ];
    for (file, notice) in cases {
        assert!(read(file).notices.concat().contains(notice), "{file}");
    }
}

#[test]
fn refusals_name_the_line_and_the_cause() {
    let cases = [
        ("q\nA. x\nB. y\nANSWER: C", "line 4: the answer \"C\" is neither"),
        ("q\nA. x\nB. y\nD. z\nANSWER: A", "line 4: expected option C"),
        ("q\nA. x\nand more\nB. y\nANSWER: A", "line 3: expected option B"),
        ("q {=a ~b}\nr {=a ~b}", "line 1: there is a second `{`"),
        ("q {=a ~b}\n\nr {=a\n\n~b}", "line 3: the answers have no closing `}`"),
        ("q {T}", "no multiple-choice question: line 1 is a true/false question"),
    ];
    cases.into_iter().for_each(|(file, cause)| assert_refused(file, cause));
}
