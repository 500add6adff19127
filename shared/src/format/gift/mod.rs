//! Reads Moodle's GIFT format, in which blank lines separate the questions.
//!
//! Only multiple-choice questions with one right answer are read, and the other kinds are reported
//! as skipped. `markup` handles escapes and HTML.

mod markup;

use super::text::is_blank;
use super::{Collector, Draft, Reason, at, limits};
use crate::Result;
use markup::{Markup, find, has_entity, unescaped};

pub fn recognises(text: &str) -> bool {
    let opens_answers = |after: &str| {
        let inside = after.split('}').next().unwrap_or_default().trim();
        inside.starts_with(['~', '=', '#']) || is_true_or_false(inside)
    };
    text.split('{').skip(1).take(200).any(opens_answers)
}

pub fn read(text: &str, collector: &mut Collector) -> Result<()> {
    collector.file.description = "GIFT".into();
    let (mut block, mut start, mut subject) = (String::new(), 0, None);
    let lines = text.lines().map(|line| line.trim_matches(is_blank));
    for (number, line) in (1..).zip(lines.chain([""])).filter(|(_, line)| !line.starts_with("//")) {
        if let Some(path) = line.strip_prefix("$CATEGORY:").filter(|_| block.is_empty()) {
            limits::check_row(path.len()).map_err(at(number))?;
            subject = path.rsplit('/').next().map(str::trim);
        } else if !line.is_empty() {
            start = if block.is_empty() { number } else { start };
            limits::check_row(block.len() + line.len()).map_err(at(start))?;
            block.extend([line, "\n"]);
        } else if !block.is_empty() {
            let subject = subject.map(Into::into);
            let draft = question(&std::mem::take(&mut block));
            collector.push(start, draft.map(|draft| Draft { subject, ..draft }))?;
        }
    }
    Ok(())
}

fn question(block: &str) -> Result<Draft, Reason> {
    let titled = block.strip_prefix("::").and_then(|rest| split(rest, "::"));
    let (title, body) = titled.map_or((None, block), |(title, body)| (Some(title), body));
    let Some((before, rest)) = split(body, "{") else {
        if find(body, "}").is_some() {
            return Err("this `}` follows no `{`; a question cannot have a blank line".into());
        }
        return Ok(Draft::skipped("text without answers"));
    };
    let (answers, after) =
        split(rest, "}").ok_or("the answers have no closing `}`; they cannot have a blank line")?;
    if find(after, "{").or(find(answers, "{")).is_some() {
        return Err("there is a second `{`; leave a blank line between questions, and write `\\{` in a text".into());
    }
    let answers = split(answers, "####").map_or(answers, |(options, _feedback)| options).trim();
    if let Some(kind) = other_kind(answers) {
        return Ok(Draft::skipped(kind));
    }
    let (markup, before) = Markup::of(before, Markup::Plain);
    // Answers within a sentence stand for a missing word.
    let gap = if markup.shown(after).text.is_empty() { "" } else { "_____" };
    let (mut options, mut credits, mut has_empty_feedback) = (Vec::new(), Vec::new(), false);
    for answer in split_answers(answers)? {
        let (credit, rest) = credited(answer);
        let (text, feedback) = split(rest, "#").unzip();
        has_empty_feedback |= feedback.is_some_and(|comment| comment.trim().is_empty());
        let (option_markup, text) = Markup::of(text.unwrap_or(rest), markup);
        credits.push(credit / 100.0);
        options.push(option_markup.shown(text));
    }
    let asked = markup.shown(&format!("{before}{gap}{after}"));
    let mut draft = Draft::of_shown(asked, options).with_credits(&credits);
    let title = title.map(|title| unescaped(title).trim().to_owned());
    draft.id = title.filter(|title| !title.is_empty()).map(Into::into);
    let lines = answers.lines().filter(|line| line.starts_with(['=', '~'])).count();
    let doubts = [
        (
            lines > 1 && lines != credits.len(),
            "a `=` or `~` within a line starts another option; write `\\=` or `\\~` in a text",
        ),
        (has_empty_feedback, "a `#` ends an option; write `\\#` in a text"),
        (
            has_entity(&draft.question) || draft.options.iter().any(|option| has_entity(option)),
            "an HTML entity was left as it is written",
        ),
    ];
    draft.notices.extend(
        doubts.into_iter().filter(|(applies, _)| *applies).map(|(_, notice)| notice.into()),
    );
    Ok(draft)
}

fn other_kind(answers: &str) -> Option<&'static str> {
    match answers {
        "" => Some("an essay question"),
        _ if answers.starts_with('#') => Some("a numerical question"),
        _ if find(answers, "~").is_some() => None,
        _ if is_true_or_false(answers) => Some("a true/false question"),
        _ if answers.contains("->") => Some("a matching question"),
        _ => Some("a short-answer question"),
    }
}

fn is_true_or_false(answers: &str) -> bool {
    let answer = answers.split('#').next().unwrap_or_default().trim();
    ["T", "TRUE", "F", "FALSE"].iter().any(|word| word.eq_ignore_ascii_case(answer))
}

/// Splits a question's answers, leaving on each the `=` or `~` that starts it.
fn split_answers(answers: &str) -> Result<Vec<&str>, Reason> {
    let marks = markup::unescaped_chars(answers).filter(|&(_, mark)| mark == '=' || mark == '~');
    let starts: Vec<_> = marks.map(|(index, _)| index).chain([answers.len()]).collect();
    if starts[0] != 0 {
        return Err("each answer begins with `=` if it is right and `~` if it is wrong".into());
    }
    Ok(starts.windows(2).map(|pair| &answers[pair[0]..pair[1]]).collect())
}

/// Splits `=text`, `~text` or `~%50%text` into its credit in percent and its text.
fn credited(answer: &str) -> (f64, &str) {
    let (mark, rest) = answer.split_at(1);
    let weighted = rest.trim_start().strip_prefix('%').and_then(|rest| rest.split_once('%'));
    (weighted.and_then(|(weight, rest)| Some((weight.parse().ok()?, rest))))
        .unwrap_or((if mark == "=" { 100.0 } else { 0.0 }, rest))
}

fn split<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    find(text, mark).map(|index| (&text[..index], &text[index + mark.len()..]))
}
