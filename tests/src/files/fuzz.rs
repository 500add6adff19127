//! Damaged files are read or refused. None may panic, and what is read is well formed.

use std::cell::RefCell;
use std::panic;
use std::sync::Once;

use anyorder_shared::format::Format;
use proptest::prelude::*;

use super::properties::{forms, quizzes};
use super::quiz::{WRITERS, qti};
use super::writing::{parquet, sheet, table, workbook, workbook_parts, zipped};
use super::*;
use crate::support::{damaged, holds};

thread_local! {
    static PANICKED_IN: RefCell<String> = RefCell::default();
}

/// The readers of binary formats turn any panic into an error, which would hide one of our own.
fn note_where_panics_are() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            PANICKED_IN.set(panic.location().unwrap().to_string());
            usual(panic);
        }));
    });
}

fn read_or_refuse(file: &[u8]) {
    note_where_panics_are();
    let outcome = format::read(file, &Settings::default());
    let place = PANICKED_IN.take();
    assert!(!place.contains("src/format/"), "{place}");
    let Ok(read) = outcome else { return };
    // What was understood survives our own format.
    let understood = examples(read);
    let again = rows(understood.to_string());
    assert_eq!(again, converted(understood), "{}", String::from_utf8_lossy(file));
}

#[test]
fn damaged_files_of_every_format() {
    let others = [
        "q\nA. x\nB. y\nANSWER: A\n\nr\na) x\nb) y\nANSWER: b\n",
        "$CATEGORY: a/b\n\n::t::[html]<p>q&amp;&#x41;</p>{~%50%a#f =b ####g} end\n\nr{T}",
        r#"{"name": "n", "examples": [{"input": "q", "target_scores": {"x": 0, "y": 1}}]}"#,
        r#"[{"prompt": "q<|start_2d|>x<|split_2d|>y<|end_2d|>", "prompt_metadata": {"label": "y"}}]"#,
        r#"{"question": {"stem": "q", "choices": [{"label": "1", "text": "x"}, {"label": "2", "text": "y"}]}, "answerKey": "2"}"#,
        "sep=;\nTitle\nquestion;options;answer\nq;\"[1, 2]\";0\n",
        r#"{"article": "p", "questions": ["q", "r"], "options": [["x", "y"], ["x", "", "z"]], "answers": ["A", "C"]}"#,
        r#"{"passage": "p", "problems": "[{'question': 'q', 'options': array(['x', '\\xe9']), 'gold': [1], 'pinned': [0]}]"}"#,
        "context,question,correct_answer,distractor1,distractor2\np,q,x,y,z\n",
    ];
    holds((quizzes(), any::<u64>()), |(quiz, seed)| {
        let mut random = fastrand::Rng::with_seed(seed);
        for file in forms(&quiz).into_iter().chain(others.map(Vec::from)) {
            (0..4).for_each(|_| read_or_refuse(&damaged(&file, &mut random)));
        }
    });
}

#[test]
fn damaged_files_of_platforms_and_data_sets() {
    let exports = ["moodle.xml", "cartridge.xml", "blackboard.dat", "brightspace.xml"]
        .map(|name| fixture(&format!("exports/{name}")));
    let packed =
        ["brotli", "zstd", "zstd-pages-v2"].map(|name| fixture(&format!("pandas/{name}.parquet")));
    holds((quizzes(), any::<u64>()), |(quiz, seed)| {
        let mut random = fastrand::Rng::with_seed(seed);
        let written = WRITERS.map(|(_, write)| write(&quiz));
        for file in written.iter().chain(&exports).chain(&packed) {
            (0..4).for_each(|_| read_or_refuse(&damaged(file, &mut random)));
        }
        read_or_refuse(&zipped(&[("quiz.xml".into(), damaged(&qti(&quiz), &mut random))]));
    });
}

/// Damage to the archive itself rarely gets past its checksums.
#[test]
fn damaged_parts_of_a_workbook() {
    let cells = [
        r#"<c r="A1" t="s"><v>0</v></c>"#,
        r#"<c r="B1" s="2"><v>0.5</v></c>"#,
        "<c><v>7</v></c>",
        "B",
    ];
    let whole = workbook_parts(&[("Quiz", &sheet(&table(&[&cells])))], "<si><t>q</t></si>");
    assert_eq!(read(zipped(&whole)).rows.len(), 1);
    holds(any::<u64>(), |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for index in 0..whole.len() {
            let mut parts = whole.clone();
            parts[index].1 = damaged(&parts[index].1, &mut random);
            read_or_refuse(&zipped(&parts));
        }
    });
}

#[test]
fn what_fuzzing_has_found() {
    // An empty title was an id.
    assert_eq!(rows(":::: q {=a ~b}")[0].get("id"), None);

    // Commas were taken for the delimiter.
    assert_eq!(rows("q\ta, b\tc,\tA")[0]["options"], serde_json::json!(["a, b", "c,"]));

    // The flag that this refusal names had a workbook read as text.
    let book = workbook(&table(&[&["Why", "so:", "x", "y", "A"]]));
    assert_refused(&book, "give `--format mmlu`");
    let headless = settings(|own| own.format = Some(Format::Mmlu));
    assert_eq!(rows_with(&book, &headless)[0]["question"], "Why");

    // The parquet crate panics on some of these.
    let whole = parquet(&table(&[&["question", "A", "B"], &["q", "x", "y"]]));
    let refusals = (0..whole.len())
        .flat_map(|index| [(index, 0), (index, 1), (index, 0x7e)])
        .filter_map(|(index, byte)| {
            let mut file = whole.clone();
            file[index] = byte;
            Some(format::read(&file, &Settings::default()).err()?.to_string())
        });
    assert!(refusals.collect::<String>().contains("it contradicts itself"));
}
