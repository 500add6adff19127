//! What pandas writes. The fixtures' README has the data frame and the calls.

use serde_json::json;

use super::*;

#[test]
fn each_way_to_save_a_data_frame_gives_its_rows() {
    let expected = json!([
        {"context": "It rains.\nAll day.", "question": "What is wet?", "options": ["it's grass", "\"dry\" sand", "a\\b, café 猫"], "answer": 0},
        {"question": "Which is 1/2?", "options": ["007", "0.5"], "answer": 1},
        {"question": "Which is best?", "options": ["None", "[1, 2]"], "answer": null},
    ]);
    let names = [
        "columns.json",
        "index.json",
        "split.json",
        "table.json",
        "records.jsonl",
        "lists.csv",
        "arrays.csv",
        "brotli.parquet",
        "zstd.parquet",
        "zstd-pages-v2.parquet",
    ];
    for name in names {
        assert_eq!(rows(fixture(&format!("pandas/{name}"))), expected, "{name}");
    }
}

#[test]
fn the_hubs_nested_choices_survive_a_csv_file() {
    let expected = json!([{"id": "a1", "question": "q", "options": ["2", "5", "7"], "answer": 1}]);
    assert_eq!(rows(fixture("pandas/nested.csv")), expected);
}

#[test]
fn values_that_do_not_line_up_are_refused() {
    let by_column = json!({
        "question": {"0": "q", "1": "r"},
        "options": {"0": ["x", "y"], "2": ["x", "y"]},
    });
    assert_refused(
        by_column.to_string(),
        "line 3: the column \"options\" does not have the same rows",
    );
    let split = json!({"columns": ["question", "A", "B", "answer"], "data": [["q", "x", "y"]]});
    assert_refused(split.to_string(), "line 1: the row has 3 values for 4 columns");
}

#[test]
fn gaps_numbered_columns_and_nested_targets_are_read() {
    let by_column = r#"{"question": {"0": "q", "1": "r", "2": "s"},
        "options": {"0": ["x", "y"], "1": ["x", "y"], "2": ["x", "y"]},
        "answer": {"1": NaN, "2": 0}}"#;
    let answers = Vec::from_iter(read(by_column).rows.iter().map(|row| row.example.answer()));
    assert_eq!(answers, [None, None, Some(0)]);

    let forms = [
        r#"{"columns": ["question", 0, 1, "answer"], "data": [["q", "x", "y", "B"]]}"#,
        ",question,mc1_targets\n0,q,\"{'choices': ['x', 'y'], 'labels': [0, 1]}\"",
    ];
    for form in forms {
        assert_eq!(rows(form), json!([{"question": "q", "options": ["x", "y"], "answer": 1}]));
    }
}
