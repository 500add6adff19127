//! The benchmarks' own files. Counts and answers are as Python's readers find them.

use std::fs;

use super::*;
use crate::support::{anyorder, reference_material};

/// An answer that is given as text cannot say which of two equal options it is.
fn texts(row: &Value) -> [&Value; 3] {
    let right = &row["options"][row["answer"].as_u64().unwrap() as usize];
    [&row["question"], &row["options"], right]
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn each_is_recognised_and_read_whole() {
    let material = reference_material();
    // The file, its format, its questions, the sum of their answers, and what is skipped.
    let samples = [
        ("arc/ARC-Easy-Test.jsonl", "JSON Lines", 2376, 3538, 0),
        ("csqa/dev_rand_split.jsonl", "JSON Lines", 1221, 2430, 0),
        ("openbookqa/test.jsonl", "JSON Lines", 500, 702, 0),
        ("mmlu/test/anatomy_test.csv", "CSV with commas, without a header", 135, 217, 0),
        ("judge/Natural/dataset.json", "JSON array (LLMBar)", 100, 58, 0),
        ("formats/bigbench/date_understanding/task.json", "JSON (BIG-bench)", 369, 9, 0),
        ("formats/hellaswag/hellaswag_val_first2.jsonl", "JSON Lines (HellaSwag)", 2, 6, 0),
        ("formats/mmlu_pro/test_sample.jsonl", "JSON Lines (MMLU-Pro)", 210, 846, 0),
        ("formats/truthfulqa/mc_task.json", "JSON array (TruthfulQA)", 817, 0, 0),
        ("formats/parquet/mmlu_dev.parquet", "parquet", 285, 445, 0),
        ("formats/parquet/mmlu_prox_lite/validation-00000-of-00001.parquet", "parquet", 70, 300, 0),
        ("formats/moodle/questions.aiken.txt", "Aiken", 2, 1, 0),
        ("formats/moodle/questions.gift.txt", "GIFT", 1, 0, 8),
    ];
    for (name, format, count, sum, skipped) in samples {
        let file = read(fs::read(material.join("data").join(name)).unwrap());
        let answers = file.rows.iter().map(|row| row.example.answer().unwrap());
        let found = (&*file.description, file.rows.len(), answers.sum(), file.skipped.len());
        assert_eq!(found, (format, count, sum, skipped), "{name}");
    }
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn one_set_in_two_formats_gives_the_same_questions() {
    let material = reference_material();
    let pairs = [
        ("formats/parquet/arc_challenge_dev.parquet", "arc/ARC-Challenge-Dev.jsonl"),
        ("formats/parquet/csqa_dev.parquet", "csqa/dev_rand_split.jsonl"),
        ("formats/parquet/mmlu_dev.parquet", "mmlu/dev"),
        ("formats/sbp/csqa_quoted/csqa_input_00000.json", "csqa/train_rand_split.jsonl"),
        ("formats/sbp/mmlu_quoted/anatomy_test.json", "mmlu/test/anatomy_test.csv"),
    ];
    for (sample, original) in pairs {
        let [own, whole] = [sample, original]
            .map(|name| anyorder("data").arguments([material.join("data").join(name)]).json());
        assert!((100..=whole.len()).contains(&own.len()), "{sample}");
        for (own, original) in own.iter().zip(&whole) {
            assert_eq!(texts(own), texts(original), "{sample}");
        }
    }
}

#[test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
fn the_bundled_adapter_knows_what_it_was_trained_on() {
    let material = reference_material();
    let notices = |name: &str| {
        anyorder("score --limit 4")
            .path("--data", material.join("data/arc").join(name))
            .succeeds()
            .stderr
    };
    assert!(notices("ARC-Easy-Train.jsonl").contains("on 4 of the 4 questions"));
    assert!(!notices("ARC-Easy-Test.jsonl").contains("trained or validated"));
}
