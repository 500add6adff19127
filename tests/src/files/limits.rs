//! Files at and past the limits, with 1 GB of address space.

use std::time::{Duration, Instant};

use parquet::data_type::ByteArray;

use super::quiz::{Item, WRITERS};
use super::read;
use super::writing::{self, delimited, parquet_of_columns, table, workbook_parts, zipped};
use crate::support::*;

fn capped(file: &tempfile::NamedTempFile) -> Anyorder {
    let command = anyorder("data").arguments([file.path()]).variable("RAYON_NUM_THREADS", "64");
    command.in_shell(r#"ulimit -v 1000000 && exec "$@""#)
}

#[test]
fn past_a_limit_a_file_is_refused_within_seconds() {
    let row = |options: &str| format!(r#"{{"question": "q", "options": [{options}]}}"#);
    let book = |rows: &str, strings: &str| zipped(&workbook_parts(&[("Quiz", rows)], strings));
    let long = "x".repeat(300_000);
    let shared =
        format!(r#"<row>{}<c t="str"><v>A</v></c></row>"#, r#"<c t="s"><v>0</v></c>"#.repeat(3));
    let names = ["question", "A", "B"].map(String::from);
    let huge_page = || {
        let mut file = parquet_of_columns(&names, |_| vec!["x".into()]);
        // The first page's size, which is now 2 GB.
        file[7..12].copy_from_slice(&[0xfe, 0xff, 0xff, 0xff, 0x0f]);
        file
    };
    let cases: [(&dyn Fn() -> Vec<u8>, &str); _] = [
        (&|| vec![b'x'; 200_000_001], "larger than the limit of 200 MB"),
        (&|| "q,a,b,A\n".repeat(1_000_001).into(), "the limit of"),
        (
            &|| format!("q,a,b,A\n\"{}\",a,b,A", "x".repeat(150_000_000)).into(),
            "line 2: the row is larger",
        ),
        (&|| format!("q{},A", ",a".repeat(600)).into(), "the limit of 512 columns"),
        (&|| format!("q{},A\n", ",a".repeat(250)).repeat(100_000).into(), "the limit of 300 MB"),
        (&|| row(&format!("{}0", "0,".repeat(50_000_000))).into(), "the row is larger"),
        (&|| row(&format!("{}0", "0,".repeat(256))).into(), "257 options, and the limit is 256"),
        (&|| row(&"[".repeat(100_000)).into(), "nested deeper than the limit of 128"),
        (&|| format!("q {{=a ~{}}}", "b\n".repeat(600_000)).into(), "the row is larger"),
        (&|| format!("q\nA. a\nB. {}", "b".repeat(1_000_000)).into(), "the row is larger"),
        (&|| book(&" ".repeat(200_000_001), ""), "unpacks to more than the limit"),
        (
            &|| book(&shared.repeat(300), &format!("<si><t>{long}</t></si>")),
            "unpacks to more than the limit",
        ),
        (&|| book(r#"<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>"#, ""), "512 columns"),
        (
            &|| parquet_of_columns(&names, |_| vec![ByteArray::from(&*long); 300]),
            "unpacks to more than the limit",
        ),
        (
            &|| format!("<quiz><question>{}", "<a>".repeat(100_000)).into(),
            "nested deeper than the limit of 128",
        ),
        (
            &|| format!("<quiz>\n<question><text>{}", "x".repeat(50_000_000)).into(),
            "line 2: the row is larger",
        ),
        (
            &|| format!("<questestinterop><item>{}", "<a/>".repeat(2_000_000)).into(),
            "the row is larger",
        ),
        (
            &|| zipped(&[("quiz.xml".into(), vec![b' '; 200_000_001])]),
            "unpacks to more than the limit",
        ),
        (
            &|| format!(r#"{{"question": {{"0": "{}"}}}}"#, "x".repeat(2_000_000)).into(),
            "the row is larger",
        ),
        (
            &|| format!("question,options\nq,{}", "[".repeat(100_000)).into(),
            "the options must be a list",
        ),
        (&huge_page, "a page has no size within the limit"),
    ];
    for (content, cause) in cases {
        let (file, started) = (file_with(content()), Instant::now());
        capped(&file).fails_with(cause);
        println!("{cause}: {:.1?}", started.elapsed());
        assert!(started.elapsed() < Duration::from_secs(20), "{cause}");
    }
}

#[test]
fn a_stream_without_an_end_is_refused() {
    anyorder("data -")
        .in_shell(r#"ulimit -v 1000000 && yes 2>&- | "$@""#)
        .fails_with("the limit of 200 MB");
}

/// A step that grew with the square of the rows would take hours.
#[test]
fn a_large_file_reads_in_every_format() {
    const ROWS: usize = 140_000;
    let each = |row: fn(usize) -> String| (0..ROWS).map(row).collect::<String>().into_bytes();
    let mut cells = table(&[&["question", "A", "B", "answer"]]);
    cells.extend(
        (0..ROWS).map(|n| vec![format!("Is it {n}?"), "yes".into(), "no".into(), "A".into()]),
    );
    let files = [
        each(|n| format!("{{\"question\": \"Is it {n}?\", \"options\": [\"yes\", \"no\"]}}\n")),
        each(|n| format!("Is it {n}?\nA. yes\nB. no\nANSWER: A\n")),
        each(|n| format!("Is it {n}? {{=yes ~no}}\n\n")),
        delimited(&cells, ',').into(),
        writing::workbook(&cells),
        writing::parquet(&cells),
        writing::parquet_with_lists(&cells[1..].iter().map(|row| row[..3].to_vec()).collect()),
    ];
    let quiz = numbered_quiz(ROWS);
    for content in files.into_iter().chain(WRITERS.into_iter().map(|(_, write)| write(&quiz))) {
        let (file, started) = (file_with(content), Instant::now());
        assert!(capped(&file).succeeds().stdout.contains("2 in 140000 questions"));
        assert!(started.elapsed() < Duration::from_secs(30));
    }
}

/// Time that grew with the square of the rows would be a hundred times as long. The best of five
/// runs and the wide margin allow for a busy machine.
#[test]
fn ten_times_the_rows_take_about_ten_times_as_long() {
    for (name, write) in WRITERS {
        let [short, long] = [2_000, 20_000].map(|rows| {
            let file = write(&numbered_quiz(rows));
            let time = |_| {
                let started = Instant::now();
                assert_eq!(read(&file).rows.len(), rows, "{name}");
                started.elapsed()
            };
            (0..5).map(time).min().unwrap()
        });
        assert!(long < short * 50, "{name}: {short:?}, then {long:?}");
    }
}

fn numbered_quiz(rows: usize) -> Vec<Item> {
    let item = |n: usize| Item {
        question: format!("Is it {n}?"),
        options: vec!["yes".into(), "no".into()],
        answer: n % 2,
    };
    (0..rows).map(item).collect()
}
