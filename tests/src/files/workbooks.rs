//! Excel workbooks, where a cell need not hold what it shows.

use serde_json::json;

use super::writing::{sheet, table, workbook, workbook_parts, zipped};
use super::*;

const HEADER: &[&str] = &["Question", "A", "B", "Answer"];
const DATE: &str = r#"<c s="1"><v>46024</v></c>"#;

#[test]
fn numbers_and_formulas_read_as_they_are_shown() {
    let (sum, share) =
        ("<c><f>0.1+0.2</f><v>0.30000000000000004</v></c>", r#"<c s="2"><v>0.07</v></c>"#);
    let file = workbook(&table(&[&["Week 3"], &[], HEADER, &["q", sum, share, "B"]]));
    assert_eq!(rows(&file), json!([{"question": "q", "options": ["0.3", "7%"], "answer": 1}]));
    assert_eq!(read(file).rows[0].line, 4);
}

#[test]
fn a_fraction_that_became_a_date_is_refused_where_it_is_used() {
    assert_refused(workbook(&table(&[HEADER, &["q", "x", DATE, "A"]])), "the cell C2 holds a date");
    let dated = table(&[&[HEADER, &["Written"]].concat(), &["q", "x", "y", "A", DATE]]);
    assert_eq!(read(workbook(&dated)).rows.len(), 1);
}

#[test]
fn the_sheet_with_questions_is_found_and_two_need_the_flag() {
    let quiz = |text| sheet(&table(&[HEADER, &[text, "x", "y", "A"]]));
    let book = |first: &str| zipped(&workbook_parts(&[("One", first), ("Two", &quiz("r"))], ""));
    let with_notes = read(book(&sheet(&table(&[&["Read this first"]]))));
    assert_eq!(with_notes.notices, ["the sheet \"One\" is not used"]);
    assert_refused(book(&quiz("q")), "`--sheet` names one");
    let second = settings(|own| own.sheet = Some("two".into()));
    assert_eq!(rows_with(book(&quiz("q")), &second)[0]["question"], "r");
}

#[test]
fn what_only_looks_otherwise_in_excel_gets_a_notice() {
    let notices = |rest: &str| {
        let rows = sheet(&table(&[HEADER, &["q", "x", "y", "A"]])) + rest;
        read(zipped(&workbook_parts(&[("Quiz", &rows)], ""))).notices.concat()
    };
    let raised = r#"<r><t>10</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>2</t></r>"#;
    assert!(
        notices(&format!(r#"<row><c t="inlineStr"><is>{raised}</is></c></row>"#))
            .contains("10² is 102")
    );
    assert!(
        notices(r#"<row><c r="A3"><f>1+1</f><v/></c></row>"#).contains("in A3 were never computed")
    );
    assert!(notices(r#"<row r="3" hidden="1"></row>"#).contains("row 3 are read too"));
    assert!(notices(r#"<mergeCell ref="D2:D3"/>"#).contains("D2:D3 count for their first row"));
    assert_eq!(
        notices(r#"<row><c r="A3" t="str"><f>""</f><v></v></c></row><mergeCell ref="A3:D3"/>"#),
        ""
    );
}

#[test]
fn other_archives_and_broken_ones_are_named() {
    assert_refused(zipped(&[("word/document.xml".into(), vec![])]), "no xlsx workbook");
    assert_refused(&workbook(&table(&[HEADER]))[..300], "the workbook or archive is damaged");
}
