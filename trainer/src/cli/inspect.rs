//! What `anyorder data` says about its inputs.

use std::collections::{HashMap, HashSet};

use anyorder_shared::format::QuestionCounts;
use anyorder_shared::text::{count, one_line};
use anyorder_shared::{Example, Question};
use console::style;

use crate::store::questions::{Input, Row, identity};
use crate::text::clipped;

const LABEL_WIDTH: usize = 20;
const TEXT_WIDTH: usize = 76;
const BAR_WIDTH: usize = 24;

/// Describes inputs one after another, and remembers each to find the questions that they share.
pub struct Inspection {
    /// How many findings of each kind are listed.
    most_findings: usize,
    /// The name of each input so far, and its questions.
    earlier: Vec<(String, HashSet<u64>)>,
}

impl Inspection {
    pub fn new(most_findings: usize) -> Self {
        Self { most_findings, earlier: Vec::new() }
    }

    pub fn describe(&mut self, input: &Input) -> String {
        let (rows, counts) = (&input.questions.rows, input.counts());
        let identities: Vec<_> = rows.iter().map(|row| identity(row.example.question())).collect();
        // Under the input's name, `line 3` says enough.
        let place = |text: &str| {
            one_line(
                text.strip_prefix(&input.name).unwrap_or(text).trim_start_matches([':', ' ', '/']),
            )
        };
        let places = |is_one: fn(&Question) -> bool| {
            self.findings(
                rows.iter()
                    .filter(|row| is_one(row.example.question()))
                    .map(|row| place(&row.origin)),
            )
        };
        let duplicates = repeats(rows, &identities).map(|(first, again)| {
            let verdict = if right_text(&first.example) == right_text(&again.example) {
                ""
            } else {
                ", with another answer"
            };
            format!("{} repeats {}{verdict}", place(&again.origin), place(&first.origin))
        });
        let skipped = input
            .skipped
            .iter()
            .map(|part| format!("{}: {}", place(&part.origin), one_line(&part.reason)));
        let notices =
            counts.skew().into_iter().chain(input.notices.iter().map(|notice| place(notice)));
        let shared = self.earlier.iter().map(|(name, theirs)| {
            let number = identities.iter().filter(|identity| theirs.contains(identity)).count();
            (number > 0).then(|| format!("{} with {}", count(number, "question"), one_line(name)))
        });
        let sections = [
            ("Format", input.formats.iter().map(one_line).collect()),
            ("Questions", vec![size(input, &counts)]),
            ("Options", option_counts(&counts)),
            ("Right answers", histogram(&counts.answers_by_slot)),
            ("First question", rows.first().map(|row| shown(&row.example)).unwrap_or_default()),
            ("Duplicates", self.findings(duplicates)),
            ("Equal options", places(has_equal_options)),
            ("Depend on position", places(Question::depends_on_position)),
            ("Skipped", self.findings(skipped)),
            ("Notices", self.findings(notices)),
            ("In common", shared.flatten().collect()),
        ];
        let mut text = format!("{}\n", style(one_line(&input.name)).bold());
        for (label, lines) in sections {
            for (label, line) in [label].into_iter().chain(std::iter::repeat("")).zip(lines) {
                text += &format!("  {:LABEL_WIDTH$}{line}\n", style(label).dim());
            }
        }
        self.earlier.push((input.name.clone(), identities.into_iter().collect()));
        text
    }

    /// The number of findings, followed by the first few of them.
    fn findings(&self, mut all: impl Iterator<Item = String>) -> Vec<String> {
        let mut lines: Vec<_> = all.by_ref().take(self.most_findings).collect();
        let more = all.count();
        lines.insert(
            0,
            if lines.is_empty() { "none".into() } else { (lines.len() + more).to_string() },
        );
        lines.extend((more > 0).then(|| format!("and {more} more, which `--all` lists")));
        lines
    }
}

/// Each row that repeats an earlier one, paired with the first that had its question.
fn repeats<'a>(rows: &'a [Row], identities: &[u64]) -> impl Iterator<Item = (&'a Row, &'a Row)> {
    let mut firsts = HashMap::new();
    rows.iter().zip(identities).filter_map(move |(row, &identity)| {
        let first = *firsts.entry(identity).or_insert(row);
        (!std::ptr::eq(first, row)).then_some((first, row))
    })
}

fn right_text(example: &Example) -> Option<String> {
    Some(example.question().options()[example.answer()?].to_lowercase())
}

fn has_equal_options(question: &Question) -> bool {
    question.options().iter().collect::<HashSet<_>>().len() < question.options().len()
}

fn size(input: &Input, counts: &QuestionCounts) -> String {
    let mut text = input.questions.rows.len().to_string();
    if let files @ 2.. = input.questions.sources.len() {
        text += &format!(" in {files} files");
    }
    if counts.unanswered > 0 {
        text += &format!(", {} without an answer", counts.unanswered);
    }
    let with = |has: fn(&Question) -> bool, what: &str| {
        let rows = input.questions.rows.iter().filter(|row| has(row.example.question()));
        Some(rows.count())
            .filter(|&number| number > 0)
            .map(|number| format!(", {number} with {what}"))
    };
    text.extend(with(|question| question.context().is_some(), "a passage"));
    text.extend(with(|question| !question.pinned().is_empty(), "a pinned option"));
    text
}

fn option_counts(counts: &QuestionCounts) -> Vec<String> {
    let counts = counts.option_counts.iter();
    counts.map(|(options, &number)| format!("{options} in {}", count(number, "question"))).collect()
}

fn histogram(by_slot: &[usize]) -> Vec<String> {
    let all: usize = by_slot.iter().sum();
    if all == 0 {
        return vec!["none".into()];
    }
    let [slot_width, width] = [by_slot.len(), all].map(|most| most.to_string().len());
    let line = |(slot, &number): (usize, &usize)| {
        let share = number as f64 / all as f64;
        let bar = "█".repeat((share * BAR_WIDTH as f64).round() as usize);
        format!(
            "option {slot:<slot_width$}  {bar:·<BAR_WIDTH$} {:5.1}%  {number:width$}",
            100.0 * share
        )
    };
    (1..).zip(by_slot).map(line).collect()
}

fn shown(example: &Example) -> Vec<String> {
    let question = example.question();
    let option = |(index, text): (usize, &String)| {
        let mark = marks(example, index);
        format!("- {}{}", clipped(text, TEXT_WIDTH - 2 - mark.len()), style(mark).cyan())
    };
    let options = question.options().iter().enumerate().map(option);
    let texts = question.context().into_iter().chain([question.text()]);
    texts.map(|text| clipped(text, TEXT_WIDTH)).chain(options).collect()
}

/// What stands after an option that is pinned or right.
pub fn marks(example: &Example, option: usize) -> String {
    let pinned = example.question().pinned().contains(&option).then_some("  pinned");
    let right = (example.is_right(option) == Some(true)).then_some("  right answer");
    pinned.into_iter().chain(right).collect()
}
