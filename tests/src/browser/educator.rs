//! A teacher's walk: the lesson on the default site, and their own quiz.

use std::fs;
use std::io::Write;
use std::time::{Duration, Instant};

use flate2::{Compression, write::GzEncoder};

use super::*;
use crate::support::page::panel;

const EIGHT_BIT: &str = "score --precision int8";

fn compressed(bytes: &[u8]) -> usize {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap().len()
}

/// Adds up the requests from number `first` on, until the first recording and a file that has
/// `needed` in its name have been asked for.
fn check_first_paint(host: &Host, first: usize, needed: &str) {
    let log = host.behaviour.lock().unwrap().log[first..].to_vec();
    let [recording, part] =
        ["recorded/", needed].map(|name| log.iter().position(|path| path.contains(name)).unwrap());
    // The other examples are fetched meanwhile, and the first result does not wait for them.
    let is_awaited =
        |&(index, path): &(usize, &String)| index == recording || !path.starts_with("recorded/");
    let files = Vec::from_iter(
        log[..=recording.max(part)].iter().enumerate().filter(is_awaited).map(|own| own.1),
    );
    let bytes: usize =
        files.iter().map(|path| compressed(&fs::read(host.file(path)).unwrap())).sum();
    println!("{bytes} bytes before the first result: {files:?}");
    assert!(bytes < 500_000, "{bytes}");
}

#[tokio::test]
async fn the_lesson_flips_at_once_and_then_goes_live() {
    let host = Host::of(anyorder("share --weights int8"));
    let site = read_json(&host.file("site.json"));
    let page = Page::open(&host.url).await;
    let first = page.result_from("recorded", 1).await;
    assert_eq!(page.text("#hint").await, "Now drag “horse” to place 1.");
    page.drag(4, 1, "mouse").await;
    let flipped = page.result_from("recorded", 1).await;
    assert_ne!(first["choice"], flipped["choice"]);
    page.wait_for_text(".bars .source", "Recorded").await;
    check_shown(
        &page,
        &flipped,
        anyorder(EIGHT_BIT).words("--method standard --adapter none"),
        0.0,
    )
    .await;
    assert_eq!(host.requests_for_weights(), [""; 0]);

    page.wait_for("navigator.serviceWorker.controller").await;
    check_first_paint(&host, 0, "split_lesson");
    let before = host.log().len();
    let linked = Page::open(&(host.url.clone() + "#view=playground")).await;
    linked.result_from("recorded", 2).await;
    check_first_paint(&host, before, "split_playground");
    drop(linked);

    go_to_step(&page, 2).await;
    let drawn = page.text("#diagram title").await;
    assert!(drawn.contains("sees 3 of the other options"), "{drawn}");
    page.click("#reverse").await;
    assert_ne!(page.text("#diagram title").await, drawn);
    page.click("#next").await;
    let drawn = page.text("#diagram title").await;
    let start = drawn.split("starts at ").nth(1).unwrap().split(" and").next().unwrap();
    assert_eq!(drawn.matches(&format!("{start} and sees 0 of")).count(), 4, "{drawn}");
    page.click("#next").await;
    page.wait_for_text(&format!("{} .badge", panel(2)), "right").await;
    page.wait_for_text(".in-general", "On 1172 questions of the ARC-Challenge test set, SBP is right in 27.6% without the adapter and in 46.3% with it.").await;
    page.click("#next").await;
    assert_eq!(page.texts(".panel h3").await, ["EMBER", "Direct control"]);
    page.wait_for_text(
        ".in-general",
        "30.2% under EMBER and in 27.7% under the control. A gap this small could be chance.",
    )
    .await;
    page.click("#next").await;
    let tokens: Vec<usize> =
        page.texts("#costs .tokens").await.iter().map(|own| own.parse().unwrap()).collect();
    assert!(tokens.len() == 4 && tokens[1] > 5 * tokens[0], "{tokens:?}");

    let size = page.text("#run").await;
    let megabytes: u64 = size.split(' ').nth(4).unwrap().parse().unwrap();
    assert!(
        megabytes <= 150 && site["model"]["weight_bytes"].as_u64() < Some(140_000_000),
        "{size}"
    );
    page.click("#next").await;
    page.click("#next").await;
    page.click("#remedies button").await;
    page.click("#remedies button:nth-last-of-type(2)").await;
    for panel in 1..=6 {
        page.result_from("recorded", panel).await;
    }
    page.run_live().await;
    let scores = [
        "--method standard --adapter bundled-standard",
        "",
        "--method standard --adapter none",
        "--adapter none",
        "--method standard --adapter none --template letters",
        "--method ember",
    ];
    for (panel, words) in (1..).zip(scores) {
        check_panel(&page, panel, anyorder(EIGHT_BIT).words(words), 1e-3).await;
    }
    page.click("#to-results").await;
    page.click("#recompute:enabled").await;
    page.find("#agreement[data-state=agrees]").await;
    page.wait_for_text("#figures[data-state=agrees]", "the 300 records").await;

    // A link of the first release means the adapter of then.
    follow(&page, "#v=1&view=playground&q=Why%3F&o=yes&o=no&method=sbp&adapter=bundled").await;
    page.wait_for_text("#question", "Why?").await;
    page.wait_for("location.hash.includes('adapter=bundled-arc')").await;
    check_panel(&page, 1, anyorder(EIGHT_BIT).words("--adapter bundled-arc"), 1e-3).await;
    check_that_a_new_request_cancels_the_old(&page).await;
}

/// The page must also go on drawing meanwhile.
async fn check_that_a_new_request_cancels_the_old(page: &Page) {
    let ask = async |question: &str| {
        let fragment = format!("#view=playground&method=standard&o=yes&o=no&q={question}");
        follow(page, &fragment).await;
        page.wait_for_text("#question", &question[..4]).await;
    };
    ask(&"long ".repeat(6000)).await;
    let longest_gap = "return new Promise(done => {
        let last = performance.now(), longest = 0;
        setInterval(() => { longest = Math.max(longest, performance.now() - last); last = performance.now(); }, 10);
        setTimeout(() => done(longest), 2000);
    })";
    assert!(page.run(longest_gap).await.as_f64().unwrap() < 1000.0);
    page.find("[data-origin=waiting]").await;
    // That pass would take minutes, and one of its layers takes seconds.
    let started = Instant::now();
    ask("Short?").await;
    page.result(1).await;
    assert!(started.elapsed() < Duration::from_secs(45), "{:?}", started.elapsed());
}

#[tokio::test]
async fn a_quiz_is_ranked_and_each_swap_changes_its_answer() {
    let host = Host::of(on("llama", "share"));
    let page = Page::open(&(host.url.clone() + "#view=quiz")).await;
    page.type_in("#pasted", "q,a,b,C").await;
    page.click("#check").await;
    page.wait_for_text("#quiz-summary", "Cannot read the quiz: line 1").await;

    page.run(
        "const dataTransfer = new DataTransfer();
         dataTransfer.items.add(new File(['{\"question\": \"q\", \"options\": [\"a\", \"b\"]}'], 'quiz.jsonl'));
         document.querySelector('.drop').dispatchEvent(new DragEvent('drop', {dataTransfer, bubbles: true}));",
    )
    .await;
    page.wait_for_text("#quiz-summary", "Questions read: 1.").await;

    // As Excel saves "Unicode text".
    let row = |n: usize| format!("Größe {n}?\t{}\t{}\t{}\t{}\tB\r\n", n + 3, n + 7, n, 2 * n + 9);
    let text = format!(
        "\u{feff}{}{}\ta\tb\tc\td\tA\r\n",
        String::from_iter((0..12).map(row)),
        "~".repeat(300)
    );
    let quiz = file_of(&[]);
    fs::write(&quiz, Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))).unwrap();
    page.give_files("#quiz-file", &[quiz.path().into()]).await;
    page.wait_for_text("#quiz-summary", "Questions read: 13").await;
    page.run_live().await;
    assert!(page.text("#quiz-summary[data-done=true]").await.ends_with("Skipped: 1."));

    let out = scratch();
    on("llama", "eval --method standard").path("--data", &quiz).path("--out", &out).succeeds();
    let records = read_json_lines(&out.path().join("records.jsonl"));
    let saved = page.save("#save-csv", "quiz-check.csv").await;
    let rows: Vec<Vec<&str>> =
        saved.lines().skip(1).take(12).map(|line| line.split(',').collect()).collect();
    assert!(rows.is_sorted_by(|a, b| a[4] >= b[4]) && rows[0][4] > "0.1", "{saved}");
    for row in rows {
        let record = &records[row[0].parse::<usize>().unwrap() - 1];
        let [orders, choices] = [&record["orders"], &record["results"]["standard"]["choices"]]
            .map(|list| list.as_array().unwrap());
        let commonest = choices
            .iter()
            .map(|one| choices.iter().filter(|&other| other == one).count())
            .max()
            .unwrap();
        assert_eq!(row[4], format!("{:.4}", 1.0 - commonest as f64 / 24.0));
        let moved = |order: &Value| (0..4).filter(|&slot| order[slot] != slot).count();
        let flips =
            Vec::from_iter(orders.iter().zip(choices).filter(|(_, choice)| **choice != choices[0]));
        assert_eq!(row[7].is_empty(), flips.is_empty());
        let has_single_swap = flips.iter().any(|(order, _)| moved(order) == 2);
        assert_eq!(!row[7].is_empty() && !row[7].contains("then"), has_single_swap, "{row:?}");
        if has_single_swap {
            let text = |option: &Value| {
                record["options"][option.as_u64().unwrap() as usize].as_str().unwrap()
            };
            let shown = |order: &Value| {
                Vec::from_iter(order.as_array().unwrap().iter().map(text)).join(" | ")
            };
            let (order, choice) = flips.iter().find(|(order, _)| shown(order) == row[8]).unwrap();
            let slots =
                Vec::from_iter((0..4).filter(|&slot| order[slot] != slot).map(|slot| slot + 1));
            assert_eq!(
                [row[7], row[9]],
                [&format!("Swap options {} and {}", slots[0], slots[1]), text(choice)]
            );
        }
    }
    page.click("#findings .plain").await;
    assert!(page.text("#question").await.starts_with("Größe"));
}
