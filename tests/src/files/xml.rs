//! Moodle XML and QTI 1.2, as learning platforms export them.

use std::io::ErrorKind;
use std::net::TcpListener;

use anyorder_shared::format::Format;
use serde_json::json;

use super::quiz::{Item, qti};
use super::writing::{utf16, zipped};
use super::*;
use crate::support::file_with;

/// A line of Moodle XML, with `text` as it is to stand in the question.
fn question(text: &str) -> String {
    format!(
        "<question type=\"multichoice\"><questiontext><text>{text}</text></questiontext>\
         <answer fraction=\"100\"><text>x</text></answer>\
         <answer fraction=\"0\"><text>y</text></answer></question>\n"
    )
}

fn reasons(file: &QuestionFile) -> Vec<&'static str> {
    file.skipped.iter().map(|part| part.reason).collect()
}

#[test]
fn a_moodle_export_has_categories_html_pictures_and_other_types() {
    let export = fixture("exports/moodle.xml");
    let expected = json!([
        {"id": "Water", "subject": "Acids/bases", "question": "Which is water?\nChoose one & go on.", "options": ["CO₂", "H₂O", "10² moles"], "answer": 1},
        {"id": "Flask", "subject": "Acids/bases", "question": "What is shown?", "options": ["a flask", "a beaker"], "answer": 0},
        {"id": "Tags", "subject": "Web", "question": "Which tag is <b>old?", "options": ["<i>", "<b>"], "answer": 1},
    ]);
    assert_eq!(rows(&export), expected);
    let file = read(&export);
    assert_eq!(file.description, "Moodle XML");
    assert_eq!(reasons(&file), ["a true/false question", "text without answers"]);
    let line = file.rows[1].line;
    let notices = [
        "the question needs a picture, which the model does not get",
        "an option with partial credit counts as wrong",
    ];
    assert_eq!(file.notices, notices.map(|notice| format!("line {line}: {notice}")));

    let text = String::from_utf8(export).unwrap();
    assert!(text.lines().nth(line - 1).unwrap().contains("<question type=\"multichoice\">"));
    assert_eq!(rows(utf16(&text.replace('\n', "\r\n"))), expected);
}

#[test]
fn an_embedded_file_does_not_count_towards_the_size_of_its_question() {
    let file = format!("<file encoding=\"base64\">{}</file></questiontext>", "A".repeat(3_000_000));
    let export = format!("<quiz>{}</quiz>", question("q").replace("</questiontext>", &file));
    assert_eq!(rows(export), json!([{"question": "q", "options": ["x", "y"], "answer": 0}]));
}

#[test]
fn each_platforms_qti_gives_the_option_that_earns_the_points() {
    let several = "a question with several right options";
    let exports = [
        ("text2qti.zip", vec!["a true/false question", several]),
        ("cartridge.xml", vec!["text without answers", several]),
        ("blackboard.dat", vec![]),
        ("brightspace.xml", vec![]),
    ];
    for (name, others) in exports {
        let file = read(fixture(&format!("exports/{name}")));
        let [row] = &file.rows[..] else { panic!("{name}: {:?}", file.rows) };
        assert_eq!(row.example.question().text(), "Which is less than 5?", "{name}");
        assert_eq!(row.example.question().options(), ["7", "2 & a half", "9"], "{name}");
        assert_eq!((row.example.answer(), reasons(&file)), (Some(1), others), "{name}");
    }
}

#[test]
fn a_course_is_read_whole_and_the_copies_of_a_question_once() {
    let quiz = |text: &str, answer: usize| {
        qti(&[Item { question: text.into(), options: vec!["x".into(), "y".into()], answer }])
    };
    let parts: [(&str, Vec<u8>); _] = [
        ("imsmanifest.xml", "<?xml version=\"1.0\"?><manifest/>".into()),
        ("g1/assessment_meta.xml", "<quiz><title>Week 1</title></quiz>".into()),
        ("g1/assessment_qti.xml", quiz("q", 0)),
        ("non_cc_assessments/g1.xml.qti", quiz("q", 0)),
        ("non_cc_assessments/g2.xml.qti", quiz("r", 1)),
        ("non_cc_assessments/g3.xml.qti", quiz("r", 0)),
        ("__MACOSX/g1/._assessment_qti.xml", vec![0, 5, 22, 7]),
        ("web_resources/lab_workbook.xml", "<notes/>".into()),
        ("web_resources/readings.dat", vec![0xff, 0, 1]),
    ];
    let course = zipped(&parts.map(|(name, content)| (name.to_owned(), content)));
    let file = read(&course);
    assert_eq!(file.description, "QTI 1.2 in a zip archive");
    assert_eq!(right_options(&file), ["x", "y", "x"]);
    assert_eq!(rows_with(&course, &settings(|own| own.format = Some(Format::Xml))), examples(file));
}

#[test]
fn a_quiz_that_cannot_be_read_is_named_within_its_archive() {
    let good = format!("<quiz>{}</quiz>", question("q"));
    let faults: [(&[u8], &str); _] = [
        (b"<questestinterop><item>", "two.xml: line 1: the XML is broken"),
        (b"<questestinterop>\xc3\xa9\xe9", "two.xml: line 1: the text is not UTF-8 here"),
    ];
    for (content, cause) in faults {
        let parts = [("one.xml".into(), good.clone().into()), ("two.xml".into(), content.to_vec())];
        let file = read(zipped(&parts));
        assert!(file.rows.len() == 1 && file.notices[0].starts_with(cause), "{:?}", file.notices);
        assert_refused(zipped(&parts[1..]), cause);
        assert!(format::read(&zipped(&parts), &settings(|own| own.strict = true)).is_err());
    }
}

#[test]
fn an_entity_is_never_fetched_or_expanded() {
    let (other, server) = (file_with("another file"), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = server.local_addr().unwrap();
    let declarations = [
        format!(r#"<!ENTITY e SYSTEM "file://{}">"#, other.path().display()),
        format!(r#"<!ENTITY e SYSTEM "http://{address}/e">"#),
        r#"<!ENTITY d "text"><!ENTITY e "&d;&d;&d;&d;">"#.into(),
    ];
    for declared in declarations {
        let file = format!(
            "<!DOCTYPE quiz SYSTEM \"http://{address}/quiz.dtd\" [{declared}]>\n<quiz>\n{}{}</quiz>",
            question("Is &e; here?"),
            question("1 &amp;lt; &#50;&#x33;?")
        );
        assert_unusable(&file, 3, "the entity &e; is not XML's own");
        assert_eq!(
            rows(&file),
            json!([{"question": "1 < 23?", "options": ["x", "y"], "answer": 0}])
        );
    }
    server.set_nonblocking(true).unwrap();
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn markup_that_is_not_escaped_costs_its_question_and_not_just_its_words() {
    let file = format!("<quiz>\n{}{}</quiz>", question("q"), question("Is H<sub>2</sub>O wet?"));
    assert_unusable(file, 3, "a text holds the element <sub>");
}

#[test]
fn refusals_name_the_cause() {
    let cases = [
        (format!("<quiz>\n{}", question("q")), "the XML is broken: it is cut off"),
        (format!("<quiz>\n{}</quiz>", question("Q & A")), "line 2: the XML is broken"),
        (
            "<?xml version=\"1.0\"?><assessmentItem/>".into(),
            "root <assessmentItem>; Moodle XML and QTI 1.2",
        ),
        ("<quiz><question type=\"essay\"/></quiz>".into(), "line 1 is an essay question"),
    ];
    cases.into_iter().for_each(|(file, cause)| assert_refused(file, cause));
}

#[test]
fn an_archive_names_the_file_of_a_notice_and_those_that_it_passes_over() {
    let item = Item { question: "r".into(), options: vec!["x".into(), "y".into()], answer: 1 };
    let prefixed =
        String::from_utf8(qti(&[item])).unwrap().replace("questestinterop", "q:questestinterop");
    let parts = [
        ("a.xml", prefixed),
        ("b.xml", "<assessmentItem/>".into()),
        ("c.xml", format!("<quiz>{}</quiz>", question("q &lt;img&gt;"))),
    ];
    let file = read(zipped(&parts.map(|(name, text)| (name.to_owned(), text.into_bytes()))));
    assert_eq!(right_options(&file), ["y", "x"]);
    assert!(file.notices[0].starts_with("b.xml may hold questions that were not read"));
    assert!(file.notices[1].starts_with("c.xml: line 1: the question needs a picture"));
}

#[test]
fn an_archive_in_bzip2_is_not_called_damaged() {
    let mut archive = zipped(&[("a.xml".into(), "<quiz/>".into())]);
    // The method is stated before the file and again in the directory.
    let directory = archive.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    (archive[8], archive[directory + 10]) = (12, 12);
    assert_refused(archive, "a.xml: it is packed in a way that is not read");
}

#[test]
fn feedback_may_hold_markup_that_is_not_escaped() {
    let feedback = "<generalfeedback><text><p>So.</p></text></generalfeedback></question>";
    let file = format!("<quiz>{}</quiz>", question("q").replace("</question>", feedback));
    assert_eq!(right_options(&read(file)), ["x"]);
}

#[test]
fn markdown_loses_its_html_and_pictures_but_not_its_code() {
    let row = question("<![CDATA[Is H<sub>2</sub>O `<b>` or a<b?![it](a.png)]]>")
        .replace("<questiontext>", "<questiontext format=\"markdown\">");
    let file = read(format!("<quiz>{row}</quiz>"));
    assert_eq!(file.rows[0].example.question().text(), "Is H₂O `<b>` or a<b?");
    assert!(file.notices[0].contains("needs a picture"));
}

#[test]
fn what_plain_text_cannot_show_gets_a_notice() {
    let matrix = "<![CDATA[<math><mtable><mn>1</mn><mn>2</mn></mtable></math>]]>";
    let cases = [
        (question(matrix), "has no plain form"),
        (question("q").replace(">y<", "><![CDATA[<u>x</u>]]><"), "differ only in markup"),
    ];
    for (row, notice) in cases {
        assert!(read(format!("<quiz>{row}</quiz>")).notices[0].contains(notice), "{row}");
    }
}
