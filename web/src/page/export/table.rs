//! A quiz's findings as CSV.

use anyorder_shared::text::csv_cell;
use anyorder_web::browser::Result;
use anyorder_web::errand::QuizRow;

use anyorder_shared::metrics::Finding;

const HEADINGS: [&str; 12] = [
    "line",
    "question",
    "right_answer",
    "model_answer",
    "instability",
    "orders",
    "different_answers",
    "smallest_swap",
    "order_after_swap",
    "answer_after_swap",
    "skipped",
    "passage",
];

pub fn csv(findings: &[(QuizRow, Result<Finding>)]) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let rows =
        findings.iter().map(|(row, finding)| cells(row, finding).map(|cell| csv_cell(&cell)));
    for row in [HEADINGS.map(String::from)].into_iter().chain(rows) {
        writer.write_record(row).map_err(|error| error.to_string())?;
    }
    let bytes = writer.into_inner().map_err(|error| error.to_string())?;
    // Without the byte-order mark, Excel reads the file in a legacy encoding.
    Ok(format!("\u{feff}{}", String::from_utf8_lossy(&bytes)))
}

fn cells(row: &QuizRow, finding: &Result<Finding>) -> [String; HEADINGS.len()] {
    let found = finding.as_ref().ok();
    let flip = found.and_then(|found| found.flip.as_ref());
    [
        Some(row.line.to_string()),
        Some(row.question.text().into()),
        row.answer.map(|answer| row.question.options()[answer].clone()),
        found.map(|found| found.as_given.clone()),
        found.map(|found| format!("{:.4}", found.instability)),
        found.map(|found| found.orders.to_string()),
        found.map(|found| found.different_answers.to_string()),
        flip.map(|flip| flip.instruction()),
        flip.map(|flip| flip.shown.options().join(" | ")),
        flip.map(|flip| flip.answer.clone()),
        finding.as_ref().err().cloned(),
        row.question.context().map(Into::into),
    ]
    .map(Option::unwrap_or_default)
}
