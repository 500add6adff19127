use serde_json::{Value, json};

use super::read;

fn rows(file: impl AsRef<[u8]>) -> Value {
    let examples: Vec<_> =
        read(file.as_ref()).unwrap().rows.into_iter().map(|row| row.example).collect();
    json!(examples)
}

fn refusal(file: impl AsRef<[u8]>) -> String {
    read(file.as_ref()).unwrap_err().to_string()
}

fn notices(file: impl AsRef<[u8]>) -> Vec<String> {
    read(file.as_ref()).unwrap().notices
}

#[test]
fn own_rows_keep_their_fields_and_may_lack_an_answer() {
    let first =
        json!({"id": 7, "subject": "s", "question": "q", "options": ["a", "b"], "answer": 1});
    let second = json!({"question": "r", "options": ["c", "d", "e"], "answer": null});
    assert_eq!(rows(format!("{first}\n\n{second}")), json!([first, second]));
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
fn a_table_without_a_header_keeps_its_first_row_and_its_strings() {
    let expected =
        json!([{"question": "How many?", "options": ["None", "NA", "007", "1/2"], "answer": 0}]);
    assert_eq!(rows("How many?,None,NA,007,1/2,A"), expected);
}

#[test]
fn saved_forms_of_a_table_read_as_the_clean_one() {
    let clean = "\"Café, tea\nor milk?\",\"a, b, c\",d,B\nWhy?,e,f,A\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms: [Vec<u8>; 9] = [
        format!("\u{feff}{clean}").into(),
        clean.replace('\n', "\r\n").into(),
        utf16,
        encoding_rs::WINDOWS_1252.encode(clean).0.into(),
        "\"Café, tea\nor milk?\";a, b, c;d;B\nWhy?;e;f;A\n".into(),
        "\"Café, tea\nor milk?\"\ta, b, c\td\t(B)\t\t\nWhy?\te\tf\te\n".into(),
        format!("Week 3 quiz,,,\n\n,,,\n{clean}\n,,,\n").into(),
        format!("QUESTION,A,B,Answer\n{clean}").into(),
        "answer,question,Option A,option_b\nb),\"Café, tea\nor milk?\",\"a, b, c\",d\na,Why?,e,f"
            .into(),
    ];
    for form in forms {
        assert_eq!(rows(&form), rows(clean), "{}", String::from_utf8_lossy(&form));
    }
}

#[test]
fn an_empty_option_is_dropped_and_the_answer_follows() {
    let file = "q,a,,c,C";
    assert_eq!(rows(file), json!([{"question": "q", "options": ["a", "c"], "answer": 1}]));
    assert_eq!(notices(file), ["line 1: option 2 is empty and was dropped"]);
}

#[test]
fn a_letter_that_is_also_a_text_is_a_label() {
    let file = "Which vitamin?,C,B,A,A";
    assert_eq!(rows(file)[0]["answer"], 0);
    assert!(notices(file)[0].contains("also the text of option 3"));
}

#[test]
fn what_may_be_a_misreading_gets_a_notice() {
    let cases = [
        (
            "q,a,b,A\nHot, usually?,a,b,A",
            "line 2: read as 3 options and an answer, where most rows have 2",
        ),
        ("q,a,b,c,A\nq,a,b,c,A\nVitamin?,K,D,B,", "line 3: read as 2 options"),
        ("question,A,B,Remarks,answer\nq,a,b,none,A", "the column \"Remarks\" is not used"),
        (
            "question,option1,option2,answer\nq,a,b,1",
            "the answers were read as the option columns' numbers",
        ),
    ];
    for (file, expected) in cases {
        assert!(notices(file).concat().starts_with(expected), "{:?}", notices(file));
    }
}

#[test]
fn either_name_of_the_answer_is_read() {
    assert_eq!(
        rows(r#"{"question": "q", "options": ["a", "b"], "answerKey": "B"}"#)[0]["answer"],
        1
    );
}

#[test]
fn refusals_name_the_line_and_the_cause() {
    let cases: [(&[u8], &str); _] = [
        (b"0,What is 2+2?,3,4,B", "line 1: the first cell is the number 0"),
        (
            b"q,a,b,A\n\"open?,a,b,A\nq,a,b,A\n\"q, too\",a,b,A",
            "line 2: a quotation mark is out of place",
        ),
        (b"Sky?, red, \"green, pale\", blue, C", "line 1: a quotation mark"),
        (b"\"Hamlet\" is by?\ta\tb\tA", "line 1: a quotation mark"),
        (b"prompt,A,B,answer\nq,a,b,A", "no column named \"question\""),
        (b"```\n{\"question\": \"q\"}", "line 1: not a whole JSON object"),
        (b"", "the file has no questions"),
        (b"just some prose", "neither JSON Lines nor a table"),
        (b"PK\x03\x04\0\0", "not plain text"),
        (b"q,a,b,A\n\n\nq,a,,B", "line 4: the right answer, option 2, is empty"),
        (b"q,a,b,A\nq,a,b,c,E", "line 2: the answer \"E\" is neither"),
        (b"q,3,2,1,2", "line 1: the answer \"2\" could be an option's number or its text"),
        (b"question,A,B,answer,x\nq,a,b,A,note", "line 1: the option columns must be named"),
        (b"question,A,B,answer\nq,1,000,2,A", "line 2: the cell \"A\" is in column 5"),
        (b"q,\xc3\xa9,b,A\nq,\xe9,b,A", "line 2: the text is not UTF-8 here"),
        (br#"[{"question": "q"}]"#, "JSON array"),
        (br#"{"question": "q", "options": ["a""#, "line 1: not a whole JSON object"),
        (
            br#"{"question": "q", "options": ["a"]}"#,
            "line 1: a question needs at least two options",
        ),
        (br#"{"question": "q", "options": ["a", "b"], "answer": 2}"#, "numbered 0 to 1"),
        (br#"{"question": "q", "options": ["a", "b"], "answer": -1}"#, "not an option's index"),
    ];
    for (file, expected) in cases {
        assert!(refusal(file).contains(expected), "{}", refusal(file));
    }
}
