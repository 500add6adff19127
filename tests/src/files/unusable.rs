//! One unusable row costs that row, and most rows cost the file.

use super::writing::{parquet, table, workbook};
use super::*;

const GOOD: &str = r#"{"question": "q", "options": ["x", "y"], "answer": 0}"#;

#[test]
fn in_each_format_a_row_is_skipped_with_its_line_and_cause() {
    let cells =
        table(&[&["question", "A", "B", "answer"], &["q", "x", "y", "E"], &["r", "x", "y", "A"]]);
    let neither = "the answer \"E\" is neither";
    let cases: [(Vec<u8>, usize, &str); _] = [
        ("q,a,b,A\n\n\nq,a,,B".into(), 4, "the right answer, option 2, is empty"),
        ("q,a,b,A\nq,a,b,c,E".into(), 2, neither),
        ("q,a,b,A\nPart two\nq,a,b,A".into(), 2, "this row has a single cell"),
        (workbook(&cells), 2, neither),
        (parquet(&cells), 1, neither),
        (format!("[\n{GOOD},\n{{\"question\": \"q\"}}]").into(), 3, "there is no \"options\""),
        (format!("[\n{GOOD},\nnull]").into(), 3, "not a JSON object"),
        (format!("{GOOD}\n{}", GOOD.replace('0', "7")).into(), 2, "7 is none of the options"),
        ("q\nA. x\nB. y\nANSWER: E\n\nr\nA. x\nB. y\nANSWER: A".into(), 4, neither),
        ("q {=a ~b}\n\nr {=a ~b".into(), 3, "no closing `}`"),
    ];
    for (file, line, cause) in cases {
        assert_unusable(file, line, cause);
    }
}

#[test]
fn a_line_that_is_cut_off_takes_no_other_with_it() {
    for indent in ["", "  "] {
        for end in 2..GOOD.len() {
            let file = [GOOD, &GOOD[..end], GOOD, GOOD].map(|line| format!("{indent}{line}\n"));
            assert_unusable(file.concat(), 2, "not a whole JSON object");
            assert_eq!(read(file.concat()).rows.len(), 3);
        }
    }
}

#[test]
fn where_most_rows_are_unusable_the_file_is_refused() {
    let file = "question,A,B,answer\nq,x,y,A\nr,x,y,yes\ns,x,y,no";
    assert_refused(file, "line 3: the answer \"yes\" is neither");
    assert_refused(file, "most rows cannot be used");
}

#[test]
fn one_slip_does_not_change_what_the_other_numbers_mean() {
    let file = |options: &str, keys: &[u8]| {
        let rows: String = keys.iter().map(|key| format!("q,{options},{key}\n")).collect();
        format!("question,A,B,C,answer\n{rows}")
    };
    let cases = [
        (file("x,y,z", &[3, 3, 3, 1, 0]), ["z", "z", "z", "x"]),
        (file("x,y,z", &[0, 0, 0, 2, 3]), ["x", "x", "x", "z"]),
        (file("5,0,7", &[7, 5, 7, 0, 1]), ["7", "5", "7", "0"]),
    ];
    for (file, right) in cases {
        assert_eq!(right_options(&read(&file)), right);
        assert_unusable(file, 6, "is none of the options");
    }
}
