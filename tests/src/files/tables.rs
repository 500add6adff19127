//! CSV and TSV, as spreadsheets save them and people type them.

use anyorder_shared::format::{Format, Numbers};
use serde_json::json;

use super::writing::utf16;
use super::*;

#[test]
fn without_a_header_the_first_row_and_its_strings_are_kept() {
    let expected =
        json!([{"question": "How many?", "options": ["None", "NA", "007", "1/2"], "answer": 0}]);
    assert_eq!(rows("How many?,None,NA,007,1/2,A"), expected);
}

#[test]
fn saved_forms_read_as_the_clean_one() {
    let clean = "\"Café, tea\nor milk?\",\"a, b, c\",d,B\nWhy?,e,f,A\n";
    let forms: [Vec<u8>; _] = [
        format!("\u{feff}{clean}").into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        utf16(clean),
        clean.chars().map(|letter| letter as u8).collect(),
        "\"Café, tea\nor milk?\";a, b, c;d;B\nWhy?;e;f;A\n".into(),
        "sep=;\n\"Café, tea\nor milk?\";a, b, c;d;B\nWhy?;e;f;A\n".into(),
        "\"Café, tea\nor milk?\"\ta, b, c\td\t(B)\t\t\nWhy?\te\tf\te\n".into(),
        "\"Café, tea\nor milk?\", \"a, b, c\", d, b\nWhy?, e, f, A. e\n".into(),
        format!("Week 3 quiz,,,\n\n,,,\n{clean}\n,,,\nGood luck!").into(),
        format!("Week 3,Ms Lee\nQUESTION,A,B,Correct answer:\n{clean}").into(),
        ",question,option_0,option_1,answer\n0,\"Café, tea\nor milk?\",\"a, b, c\",d,B\n1,Why?,e,f,A"
            .into(),
        "answer,question,Option B,option_a\nb),\"Café, tea\nor milk?\",d,\"a, b, c\"\na,Why?,f,e"
            .into(),
        "\"Café, tea\nor milk?\",\"A) a, b, c\",B) d,d\nWhy?,(a) e,(b) f,A".into(),
        "|Question #|Question|A|B|Answer|# correct|\n|---|:-:|-|-|-|-|\n|1|\"Café, tea\nor milk?\"|a, b, c|d|B|0|\n|2|Why?|e|f|A|1|".into(),
    ];
    for form in forms {
        assert_eq!(rows(&form), rows(clean), "{}", String::from_utf8_lossy(&form));
    }
}

#[test]
fn titles_notes_and_repeated_headers_are_skipped_with_their_lines() {
    let file = "Quiz\n\nquestion,A,B,answer\nq,a,b,A\nquestion,A,B,answer\nr,a,b,B\nThe end";
    let expected = [(1, "a title"), (5, "the header again"), (7, "a note below the questions")];
    assert_eq!(skipped(file), expected);
}

#[test]
fn an_empty_option_is_dropped_and_the_answer_follows() {
    let file = "q,a,,c,C";
    assert_eq!(
        rows(file),
        json!([{"question": "q", "options": ["a", "c"], "answer": 1, "option_indices": [0, 2]}])
    );
    assert_eq!(read(file).notices, ["line 1: option 2 is empty and was dropped"]);
}

#[test]
fn a_letter_that_is_also_a_text_is_a_label() {
    let file = "Which vitamin?,C,B,A,A";
    assert_eq!(rows(file)[0]["answer"], 0);
    assert!(read(file).notices[0].contains("also the text of option 3"));
}

#[test]
fn a_missing_answer_is_never_the_first_option() {
    for file in ["question,A,B\nq,yes,no", "question,A,B,answer\nq,yes,no,", "q,yes,no,\nr,y,n,A"] {
        assert_eq!(
            rows(file)[0],
            json!({"question": "q", "options": ["yes", "no"], "answer": null})
        );
    }
}

#[test]
fn bare_numbers_count_as_the_whole_file_shows_or_as_the_flag_says() {
    let file =
        |keys: [u8; 2]| format!("question,A,B,C,answer\nq,a,b,c,{}\nr,a,b,c,{}", keys[0], keys[1]);
    assert_eq!(rows(file([1, 0]))[0]["answer"], 1);
    assert_eq!(rows(file([1, 3]))[0]["answer"], 0);
    assert_refused(file([0, 3]), "line 3: the answer 3 is none of the 3 options");
    assert_refused(file([1, 2]), "give `--answer-numbers from-0`");
    let meanings = [(Numbers::FromZero, 2), (Numbers::FromOne, 1), (Numbers::Text, 0)];
    for (meaning, expected) in meanings {
        let given = settings(|own| own.answer_numbers = Some(meaning));
        assert_eq!(rows_with("q,2,5,7,2", &given)[0]["answer"], expected);
    }
}

#[test]
fn flags_name_unusual_columns_encodings_and_formats() {
    let named = |answer: &str| {
        settings(|own| {
            own.question_column = Some("frage".into());
            own.option_columns = vec!["Nein".into(), "Ja".into()];
            own.answer_column = Some(answer.into());
        })
    };
    let file = "Frage;Ja;Nein;Lösung\nq;x;y;y";
    assert_refused(file, "`--question-column` names an unusual header");
    assert_eq!(
        rows_with(file, &named("Lösung")),
        json!([{"question": "q", "options": ["y", "x"], "answer": 0}])
    );
    assert_eq!(rows_with(file, &named("Ja"))[0]["answer"], 1);

    let japanese = settings(|own| own.encoding = Some("shift_jis".into()));
    assert_eq!(rows_with(b"\x94\x4c?,a,b,A", &japanese)[0]["question"], "猫?");
    let headless = settings(|own| own.format = Some(Format::Mmlu));
    assert_eq!(rows_with("Question,A,B,A", &headless)[0]["question"], "Question");
}

/// The bytes are from Python's codecs.
#[test]
fn a_legacy_encoding_is_detected_and_named() {
    let cases: [(&str, &[u8], &str); _] = [
        ("Où est le café?", b"O\xf9 est le caf\xe9?", "Windows-1252"),
        ("Is 5 °C “cold”?", b"Is 5 \xb0C \x93cold\x94?", "Windows-1252"),
        ("40 µF or 5 µF?", b"40 \xb5F or 5 \xb5F?", "Windows-1252"),
        ("Która gwiazda świeci najjaśniej? Żółć gęślą jaźń", b"Kt\xf3ra gwiazda \x9cwieci najja\x9cniej? \xaf\xf3\xb3\xe6 g\xea\x9cl\xb9 ja\x9f\xf1", "Windows-1250"),
        ("Hvor går båten fra Tromsø?", b"Hvor g\xe5r b\xe5ten fra Troms\xf8?", "Windows-1252"),
        ("Какая планета ближе всего к Солнцу?", b"\xca\xe0\xea\xe0\xff \xef\xeb\xe0\xed\xe5\xf2\xe0 \xe1\xeb\xe8\xe6\xe5 \xe2\xf1\xe5\xe3\xee \xea \xd1\xee\xeb\xed\xf6\xf3?", "Windows-1251"),
        ("太陽に一番近い惑星はどれですか?", b"\x91\xbe\x97z\x82\xc9\x88\xea\x94\xd4\x8b\xdf\x82\xa2\x98f\x90\xaf\x82\xcd\x82\xc7\x82\xea\x82\xc5\x82\xb7\x82\xa9?", "Shift_JIS"),
        ("Ποιος πλανήτης είναι πιο κοντά στον ήλιο?", b"\xd0\xef\xe9\xef\xf2 \xf0\xeb\xe1\xed\xde\xf4\xe7\xf2 \xe5\xdf\xed\xe1\xe9 \xf0\xe9\xef \xea\xef\xed\xf4\xdc \xf3\xf4\xef\xed \xde\xeb\xe9\xef?", "Windows-1253"),
    ];
    for (question, bytes, encoding) in cases {
        let file = read([bytes, b",a,b,A"].concat());
        assert_eq!(file.rows[0].example.question().text(), question);
        assert!(file.notices[0].contains(&format!("was read as {encoding};")), "{question}");
    }
}

#[test]
fn what_may_be_a_misreading_gets_a_notice() {
    let cases: [(&[u8], &str); _] = [
        (
            b"q,a,b,A\nHot, usually?,x,y,A",
            "line 2: read as 3 options and an answer, where most rows have 2",
        ),
        (b"q,a,b,c,A\nq,a,b,c,A\nVitamin?,K,D,B,", "line 3: read as 2 options"),
        (b"question,A,B,Remarks,answer\nq,a,b,none,A", "the column \"Remarks\" is not used"),
        (b"question,option1,option2,answer\nq,a,b,1", "the answers are numbers, counted from 1"),
        (b"\x84Fu\xdf\x93?,a,b,A", "the file is not UTF-8 and was read as Windows-1252"),
    ];
    for (file, expected) in cases {
        assert!(read(file).notices.concat().starts_with(expected), "{:?}", read(file).notices);
    }
}

#[test]
fn refusals_name_the_line_and_the_cause() {
    let cases: [(&[u8], &str); _] = [
        (b"0,Two and two,3,4,B", "line 1: the first cell is the number 0"),
        (b"q,a,b,A\n\"open?,a,b,A\nq,a,b,A\n\"q, too\",a,b,A", "line 2: a quotation mark"),
        (b"text,A,B,answer\nq,a,b,A", "line 1: there is no column \"question\""),
        (b"Q1,Red?,sky,blood,B", "line 1: there seems to be a column before the question"),
        (b"Colours,Red?,sky,blood,B", "line 1: there seems to be a column before the question"),
        (b"Red?,sky,blood,B,1", "line 1: there seems to be a column after the answer"),
        (b"question,A,B,C,answer\nRed?,sky,blood,B", "line 2: the answer is empty, and the last"),
        (b"question,A,B,answer,\nq,1,000,2,A", "line 2: the cell \"A\" is in column 5"),
        (b"question,options,answer\nq,['x' ... 'y'],A", "line 2: the options must be a list"),
        (b"", "the file has no questions"),
        (b"just some prose", "not JSON, XML, Aiken, GIFT, or a table"),
        (b"q\0,\0a\0", "`--encoding utf-16le`"),
        (b"%PDF-1.7", "is a PDF"),
        (b"\xd0\xcf\x11\xe0", "save it as xlsx"),
        (b"q,x,y,z,\"A, C\"", "line 1 is a question with several right options"),
        (b"question,A,C,answer\nq,a,b,A", "line 1: the option columns must be named"),
        (b"question,A,B,answer\nq,1,000,2,A", "line 2: the cell \"A\" is in column 5"),
        (b"question,A,B,answer,Answer\nq,a,b,A,B", "more than one column \"Answer\""),
        (b"q,\xc3\xa9,b,A\nq,\xe9,b,A", "line 2: the text is not UTF-8 here"),
    ];
    cases.into_iter().for_each(|(file, cause)| assert_refused(file, cause));
}

#[test]
fn a_column_without_a_heading_gets_a_notice_and_costs_no_row() {
    let cases = [
        (",question,A,B,answer\nRead this,q,x,y,B", 1),
        ("question,,A,B,answer\nq,7,x,y,B", 2),
        ("question,A,B,answer,\nq,x,y,B,check this", 5),
    ];
    for (file, column) in cases {
        assert_eq!(right_options(&read(file)), ["y"]);
        assert_eq!(read(file).notices, [format!("column {column} has no heading and is not used")]);
    }
}

#[test]
fn a_row_without_a_question_or_options_is_blank() {
    let file = read(",question,A,B,answer,unit\n1,q,x,y,B,maths\n2,,,,,maths\n3,,,,,maths");
    assert_eq!((right_options(&file), file.skipped.len()), (vec!["y"], 0));
}
