//! The quiz on the files that other tools write.

use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;

use anyorder_shared::format;

use super::*;

/// What the page shows of a file. The first two lists have an item for each question, in the
/// file's order.
#[derive(Debug, PartialEq)]
struct Shown {
    /// The right option's number and text, as `2. Mars`.
    keys: Vec<String>,
    passages: Vec<String>,
    skipped: Vec<String>,
    notices: String,
}

impl Shown {
    /// The right options, counted from 0.
    fn answers(&self) -> Vec<usize> {
        let index = |key: &String| key.split_once('.').unwrap().0.parse::<usize>().unwrap() - 1;
        self.keys.iter().map(index).collect()
    }

    #[track_caller]
    fn assert_skips(&self, line: usize) {
        let start = format!("line {line}: a question with several right options");
        assert!(self.skipped.iter().any(|own| own.starts_with(&start)), "{self:?}");
    }
}

async fn quiz_page() -> Page {
    let page = Page::serving(on("llama", "serve"), "").await;
    page.click("#to-quiz").await;
    page
}

/// Checks an empty quiz first, so that what the page then shows is not of the file before.
async fn give(page: &Page, file: &Path) {
    page.click("#check").await;
    page.wait_for_text("#quiz-summary", "Cannot read the quiz").await;
    page.give_files("#quiz-file", &[file.canonicalize().unwrap()]).await;
}

async fn check(page: &Page, file: &Path) -> Shown {
    give(page, file).await;
    page.find("#quiz-summary[data-done=true]").await;
    let line = |key: &str| key.split(' ').nth(1).unwrap().parse::<usize>().unwrap();
    let keys = page.texts("#findings .key").await;
    let mut rows = Vec::from_iter(keys.into_iter().zip(page.texts("#findings .passage").await));
    rows.sort_by_key(|(key, _)| line(key));
    Shown {
        keys: rows.iter().map(|(key, _)| key.split_once("✓ ").unwrap().1.into()).collect(),
        passages: rows.into_iter().map(|(_, passage)| passage.trim().into()).collect(),
        skipped: page.texts("#quiz-skipped li").await,
        notices: page.texts("#quiz-notices li").await.join("\n"),
    }
}

#[tokio::test]
async fn an_unusable_row_a_picture_and_an_unused_column_are_reported() {
    let page = quiz_page().await;
    let table = "question,A,B,answer,passage,level\nq,x,y,B,Ann ran.,1\nr,x,,B,,1\ns,x,y,A,,2\n";
    let shown = check(&page, file_with(table).path()).await;
    assert_eq!(shown.keys, ["2. y", "1. x"]);
    assert_eq!(shown.passages, ["Ann ran.", ""]);
    assert!(shown.skipped[0].starts_with("line 3: an unusable row ("), "{shown:?}");
    assert!(shown.notices.contains("\"level\" is not used"), "{shown:?}");

    let gift = r#"[html]<p>Which <b>shape</b>?</p><img src\="a.png"> {=round ~square}"#;
    let shown = check(&page, file_with(gift).path()).await;
    assert_eq!(page.texts("#findings .plain").await, ["Which shape?"]);
    assert!(shown.notices.contains("needs a picture"), "{shown:?}");
}

#[tokio::test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
async fn benchmarks_files_give_their_stated_answers() {
    let (page, material) = (quiz_page().await, reference_material());
    let read = async |path: &str| check(&page, &material.join(path)).await;

    let shown = read("cases/passage.jsonl").await;
    assert_eq!(shown.answers(), [1, 0, 2, 2]);
    let has_passage = Vec::from_iter(shown.passages.iter().map(|passage| !passage.is_empty()));
    assert_eq!(has_passage, [true, true, true, false]);
    let first = page.text("#findings .passage").await;
    page.click("#findings .plain").await;
    assert_eq!(page.text("#passage").await, first.trim());
    page.click("#to-quiz").await;

    let shown = read("data/formats/bbq/Age.jsonl").await;
    assert_eq!((shown.keys.len(), shown.answers()[0]), (40, 2));
    assert!(shown.passages.iter().all(|passage| !passage.is_empty()));
    let shown = read("data/formats/medmcqa/dev.json").await;
    assert_eq!((shown.keys.len(), shown.answers()[0]), (40, 0));

    let shown = read("cases/mixed-labels.jsonl").await;
    assert_eq!(shown.keys, ["2. newton", "3. watt", "1. second"]);
    shown.assert_skips(3);
    let shown = read("cases/gold-list.jsonl").await;
    assert_eq!(shown.answers(), [2, 0, 3]);
    shown.assert_skips(3);
    for path in ["cases/cop-from-0.jsonl", "cases/cop-from-1.jsonl"] {
        assert_eq!(read(path).await.answers(), [0, 1, 2, 3], "{path}");
    }
    let shown = read("cases/answer-from-1-no-last.jsonl").await;
    assert!(shown.notices.contains("“Answer numbers: from-1”"), "{shown:?}");
    let shown = read("cases/always-first.json").await;
    assert_eq!(shown.answers(), [0; 8]);
    assert!(shown.notices.contains("option 1 in 8 of 8"), "{shown:?}");
}

#[tokio::test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
async fn teachers_files_give_their_stated_answers() {
    let (page, material) = (quiz_page().await, reference_material());
    let shown = check(&page, &material.join("cases/fractions.xml")).await;
    assert_eq!(shown.keys, ["2. seven", "3. 2 < 5"]);
    shown.assert_skips(12);
    let shown = check(&page, &material.join("cases/kahoot.xlsx")).await;
    assert_eq!(shown.keys, ["2. Mars", "1. Yes"]);
    shown.assert_skips(11);
    assert!(shown.skipped.last().unwrap().starts_with("line 11:"), "{shown:?}");

    let qti = material.join("data/formats/qti/all_canvas_simple_1.2.xml");
    let shown = check(&page, &qti).await;
    assert_eq!(shown.keys[0], "1. C");
    assert!(shown.skipped.iter().any(|line| line.ends_with("an essay question")), "{shown:?}");
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("quiz.xml", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(&fs::read(&qti).unwrap()).unwrap();
    let zipped = file_with(archive.finish().unwrap().into_inner());
    assert_eq!(check(&page, zipped.path()).await, shown);
}

#[tokio::test]
#[cfg_attr(not(has_reference), ignore = "needs ../shared or ANYORDER_REFERENCE")]
async fn parquet_is_read_before_the_model_runs() {
    let file = reference_material().join("data/formats/parquet/arc_challenge_dev.parquet");
    let rows = format::read(&fs::read(&file).unwrap(), &Default::default()).unwrap().rows.len();
    let host = Host::of(on("llama", "share"));
    let page = Page::open(&(host.url.clone() + "#view=quiz")).await;
    give(&page, &file).await;
    page.wait_for_text("#quiz-summary", &format!("Questions read: {rows}.")).await;
}
