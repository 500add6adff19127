//! Moodle's Aiken format: the question, a line per lettered option, and `ANSWER: B`.

use super::text::is_blank;
use super::{Collector, Draft, Reason, at, key, limits};
use crate::Result;

/// A question as far as it has been read.
#[derive(Default)]
struct PartialQuestion {
    line: usize,
    draft: Draft,
    bytes: usize,
    /// The first line that does not belong, and why.
    fault: Option<(usize, Reason)>,
}

pub fn recognises(text: &str) -> bool {
    let lines = || text.lines().take(200).map(|line| line.trim_matches(is_blank));
    let has_option =
        |index| lines().any(|line| option(line).is_some_and(|parsed| parsed.0 == index));
    has_option(0) && has_option(1)
}

pub fn read(text: &str, collector: &mut Collector) -> Result<()> {
    collector.file.description = "Aiken".into();
    let (mut open, mut follows_gap) = (None::<PartialQuestion>, false);
    for (number, line) in (1..).zip(text.lines().map(|line| line.trim_matches(is_blank))) {
        let is_after_gap = std::mem::replace(&mut follows_gap, line.is_empty());
        if line.is_empty() {
            continue;
        }
        let count = open.as_ref().map(|open| open.draft.options.len());
        // A question may itself begin with an initial, as in `A. Lincoln said`.
        let lettered =
            option(line).filter(|&(index, _)| count.is_some_and(|n| n > 0 || index == 0));
        if is_after_gap && lettered.is_none() && answer(line).is_none() {
            open.take().map_or(Ok(()), |open| open.close_unanswered(collector))?;
        }
        let mut question =
            open.take().unwrap_or(PartialQuestion { line: number, ..PartialQuestion::default() });
        question.bytes += line.len();
        limits::check_row(question.bytes).map_err(at(question.line))?;
        match answer(line) {
            Some(key) => {
                let count = question.draft.options.len();
                let draft = match count {
                    0 => Err("this answer follows no options A, B and so on".into()),
                    _ => question.draft.with_label(key, &key::letters(count)),
                };
                match (question.fault, draft) {
                    (Some((line, fault)), _) => collector.push(line, Err(fault))?,
                    (None, Err(fault)) => collector.push(number, Err(fault))?,
                    (None, draft) => collector.push(question.line, draft)?,
                }
            }
            None => {
                let fault = question.add(line, lettered).err().map(|fault| (number, fault));
                question.fault = question.fault.or(fault);
                open = Some(question);
            }
        }
    }
    open.map_or(Ok(()), |open| open.close_unanswered(collector))
}

impl PartialQuestion {
    fn add(&mut self, line: &str, lettered: Option<(usize, &str)>) -> Result<(), Reason> {
        let Draft { question, options, notices, .. } = &mut self.draft;
        match lettered {
            Some((index, text)) if index == options.len() => {
                let next = key::letters(index + 2).pop().unwrap_or_default();
                if [". ", ") "].iter().any(|mark| text.contains(&format!(" {next}{mark}"))) {
                    notices.push(format!("option {next} may be on the line of the one before it"));
                }
                options.push(text.into());
            }
            None if question.is_empty() => question.push_str(line),
            None if options.is_empty() => {
                question.extend(["\n", line]);
                *notices = vec!["the question runs over several lines".into()];
            }
            _ => {
                let next = key::letters(options.len() + 1).pop().unwrap_or_default();
                return Err(format!(
                    "expected option {next} or `ANSWER:` here; each option takes one line"
                ));
            }
        }
        Ok(())
    }

    fn close_unanswered(mut self, collector: &mut Collector) -> Result<()> {
        if let Some((line, fault)) = self.fault {
            return collector.push(line, Err(fault));
        }
        if self.draft.options.is_empty() {
            return collector.skip(self.line, "text without options");
        }
        self.draft.notices.push("the question has no `ANSWER:` line".into());
        collector.push(self.line, Ok(self.draft))
    }
}

/// Parses `B. text`, `b) text` or `(B) text` into the option's index and text.
fn option(line: &str) -> Option<(usize, &str)> {
    let line = line.strip_prefix('(').unwrap_or(line);
    let [letter, mark @ (b'.' | b')'), rest @ ..] = line.as_bytes() else { return None };
    // `e.g.` and `U.S.` are no options.
    let is_abbreviation = *mark == b'.' && matches!(rest, [b'A'..=b'Z' | b'a'..=b'z', b'.', ..]);
    (letter.is_ascii_alphabetic() && !is_abbreviation)
        .then(|| (usize::from(letter.to_ascii_uppercase() - b'A'), line[2..].trim()))
}

fn answer(line: &str) -> Option<&str> {
    let (word, key) = line.split_once(':')?;
    let words = ["answer", "correct answer", "ans"];
    words.iter().any(|known| known.eq_ignore_ascii_case(word.trim_end())).then_some(key)
}
