//! A quiz that needs the teacher's word on how to read it, and that is there at the next lesson.

use std::fs;

use super::*;
use crate::files::writing::{sheet, table, workbook_parts, zipped};

const DONE: &str = "#quiz-summary[data-done=true]";

#[tokio::test]
async fn each_flag_that_a_file_needs_is_a_control() {
    let page = Page::serving(on("llama", "serve"), "").await;
    page.click("#to-quiz").await;
    let refusal = async |advice: &str| {
        let message = page.wait_for_text("#quiz-summary", advice).await;
        assert!(!message.contains("--") && !message.contains('`'), "{message}");
    };
    let read_as = async |words: &str| page.wait_for_text(".read-as", words).await;

    let week =
        |question| sheet(&table(&[&["question", "A", "B", "answer"], &[question, "x", "y", "B"]]));
    let workbook = file_with(zipped(&workbook_parts(
        &[("Week 1", &week("One?")), ("Week 2", &week("Two?"))],
        "",
    )));
    page.give_files("#quiz-file", &[workbook.path().into()]).await;
    refusal("“Sheet” names one").await;
    page.choose("#sheet", "Week 2").await;
    read_as("xlsx, sheet \"Week 2\"").await;
    read_as("“Two?”, with the options “x”, “y” ✓").await;

    let numbered = file_with("question,A,B,C,answer\nq,2,1,5,1\nr,2,1,5,2\n");
    page.give_files("#quiz-file", &[numbered.path().into()]).await;
    refusal("choose “Answer numbers: from-0”").await;
    page.choose("#answer-numbers", "from-1 (2 is the second option)").await;
    read_as("“2” ✓, “1”, “5”").await;

    let foreign = file_with(
        "Aufgabe,Erste,Zweite,Dritte,Notiz,Treffer\nWer lief?,Ann,Bob,Eva,Ann lief.,Ann\nWer sang?,Ida,Max,Udo,Max sang.,Max\n",
    );
    page.give_files("#quiz-file", &[foreign.path().into()]).await;
    refusal("Cannot read the quiz").await;
    page.choose("#question-column", "Aufgabe").await;
    page.choose("#answer-column", "Treffer").await;
    page.choose("#context-column", "Notiz").await;
    for number in [2, 3] {
        page.click(&format!("#option-columns label:nth-of-type({number}) input")).await;
    }
    read_as("“Wer lief?”, with the options “Ann” ✓, “Bob”.").await;
    page.wait_for_text("#findings .passage", "Max sang.").await;

    let guessable =
        file_with("Aufgabe,Wahl1,Wahl2,Treffer\nWer lief?,Ann,Bob,Bob\nWer sang?,Ida,Max,Ida\n");
    page.give_files("#quiz-file", &[guessable.path().into()]).await;
    page.click("#guess:not([hidden])").await;
    read_as("“Ann”, “Bob” ✓").await;

    let polish = file_with(b"question,A,B,answer\nKto?,\xb3,b,A\nq,a,All of the above,A\n");
    page.give_files("#quiz-file", &[polish.path().into()]).await;
    page.wait_for_text("#quiz-notices", "“Encoding” names another").await;
    page.choose("#encoding", "windows-1250").await;
    read_as("“ł” ✓").await;
    page.wait_for_text(DONE, "of 2.").await;
    page.click("#skip-positional").await;
    page.wait_for_text(DONE, "of 1.").await;

    page.give_files("#quiz-file", &[checkout().join("tests/fixtures/pandas/zstd.parquet")]).await;
    read_as("“What is wet?”").await;
}

#[tokio::test]
async fn the_quiz_and_its_results_stay_until_they_are_cleared() {
    let (host, folder) = (Host::of(on("llama", "share")), scratch());
    let page = Page::open(&(host.url.clone() + "#view=quiz")).await;
    let (quiz, row) =
        (folder.path().join("quiz.csv"), |n| format!("What is {n}?,{},{},{n},C\n", n + 3, n + 7));
    fs::write(&quiz, String::from_iter((0..8).map(row))).unwrap();
    page.give_files("#quiz-file", std::slice::from_ref(&quiz)).await;
    page.choose(".template", "paper template").await;
    page.run_live().await;
    let summary = page.text(DONE).await;
    let findings = page.texts("#findings tbody tr").await;
    page.find("#quiz-kept[data-stored=true]").await;
    fs::remove_file(quiz).unwrap();

    // One click shows the flip that the table promised.
    let flipping = "#findings tbody tr:first-child";
    let [given, change] = [3, 4].map(|cell| format!("{flipping} > :nth-child({cell})"));
    let (given, change) = (page.text(&given).await, page.text(&change).await);
    page.click(&format!("{flipping} .plain")).await;
    page.wait_for_text("#carried", &change).await;
    assert!(given.starts_with(page.result(1).await["choice"].as_str().unwrap()));
    page.click("#show-flip").await;
    assert_eq!(page.result(1).await["choice"], change.split_once("→ ").unwrap().1);
    page.client.back().await.unwrap();
    assert_eq!(page.text(DONE).await, summary);

    // Without the model, the results can only come from the browser's storage.
    page.run("return caches.delete('anyorder-downloads')").await;
    page.client.refresh().await.unwrap();
    assert_eq!(
        (page.text(DONE).await, page.texts("#findings tbody tr").await),
        (summary, findings)
    );
    page.find("#engine[data-state=idle]").await;

    host.publish(on("qwen2", "share"));
    page.client.refresh().await.unwrap();
    page.wait_for_text("#quiz-summary", "Questions read: 8.").await;
    assert_eq!(page.texts("#findings tbody tr").await, [""; 0], "they were another model's");

    page.click("#clear-quiz").await;
    let stored = "return new Promise(done => indexedDB.open('anyorder-visitor:/user/demo').onsuccess = ({target}) =>
        target.result.transaction('quiz').objectStore('quiz').count().onsuccess = ({target}) => done(target.result))";
    page.wait_for_text("#quiz-summary", "will be ranked here").await;
    page.find("#quiz-kept[data-stored=true]").await;
    assert_eq!(page.run(stored).await, 0);
}

/// Visitors keep these: the sample must open for ever.
#[tokio::test]
async fn what_a_browser_kept_in_format_1_opens_whole() {
    let host = Host::of(on("llama", "share"));
    let page = Page::open(&(host.url.clone() + "#view=models")).await;
    page.find("#offline[data-state=kept]").await;
    let kept = read_json(&checkout().join("tests/fixtures/stored/v1-browser/kept.json"));
    let peft = peft_files("llama").map(|path| fs::read(path).unwrap());
    let script = format!(
        "const {{file, progress, content, adapter}} = {kept}, peft = {peft:?}.map(own => new Uint8Array(own).buffer);
         return new Promise(done => indexedDB.open('anyorder-visitor:/user/demo').onsuccess = ({{target}}) => {{
           const writing = target.result.transaction(['quiz', 'adapters'], 'readwrite');
           writing.objectStore('quiz').put([JSON.stringify(file), new TextEncoder().encode(content).buffer], 'file');
           writing.objectStore('quiz').put([JSON.stringify(progress)], 'progress');
           writing.objectStore('adapters').put([JSON.stringify(adapter), ...peft], adapter.id);
           writing.oncomplete = () => done();
         }});"
    );
    page.run(&script).await;
    page.client.refresh().await.unwrap();
    page.wait_for_text("#adapters .own input", "adapter").await;
    page.click("#to-quiz").await;
    page.find(DONE).await;
    assert_eq!(
        (page.texts("#findings tbody tr").await.len(), page.texts(".notice").await.len()),
        (3, 0)
    );
    page.find("#engine[data-state=idle]").await;
}
