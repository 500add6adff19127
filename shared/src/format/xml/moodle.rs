//! A question of Moodle XML.

use super::element::Element;
use crate::format::Draft;
use crate::format::html::Shown;

pub const ROOT: &str = "quiz";

/// Drafts a `<question>`. One that only names a category sets `subject`, and is no row.
pub fn draft(question: &Element, subject: &mut Option<String>) -> Option<Draft> {
    let kind = match question.attribute("type").unwrap_or_default() {
        "category" => {
            let path = text_in(question.child("category"));
            // Within a name, a slash is doubled.
            let name = path.replace("//", "\0").rsplit('/').next()?.trim().replace('\0', "/");
            *subject = Some(name);
            return None;
        }
        "multichoice" | "multichoiceset" => {
            return Some(Draft { subject: subject.clone(), ..multiple_choice(question) });
        }
        "truefalse" => "a true/false question",
        "essay" => "an essay question",
        "shortanswer" => "a short-answer question",
        "matching" | "match" => "a matching question",
        "numerical" => "a numerical question",
        "description" => "text without answers",
        _ => "a question of another type",
    };
    Some(Draft::skipped(kind))
}

fn multiple_choice(question: &Element) -> Draft {
    let asked = question.child("questiontext");
    let format = asked.and_then(|asked| asked.attribute("format")).unwrap_or("html");
    let shown = |holder: Option<&Element>| {
        match holder.and_then(|holder| holder.attribute("format")).unwrap_or(format) {
            "plain_text" => Shown::plain(text_in(holder)),
            "markdown" => Shown::of_markdown(text_in(holder)),
            // This format is HTML in which a line end counts too.
            "moodle_auto_format" => Shown::of_html(&text_in(holder).replace('\n', "<br>")),
            _ => Shown::of_html(text_in(holder)),
        }
    };
    let answers = question.named("answer");
    let credit = |answer: &&Element| {
        answer.attribute("fraction").and_then(|own| own.trim().parse().ok()).unwrap_or(0.0) / 100.0
    };
    let options = answers.iter().map(|&answer| shown(Some(answer))).collect();
    let mut stem = shown(asked);
    // Before version 2, Moodle kept a question's picture beside its text.
    stem.has_picture |= question.child("image").is_some_and(|image| !image.text.trim().is_empty());
    let draft = Draft::of_shown(stem, options);
    let name = Some(text_in(question.child("name")).trim()).filter(|name| !name.is_empty());
    Draft { id: name.map(Into::into), ..draft }
        .with_credits(&Vec::from_iter(answers.iter().map(credit)))
}

/// The text in an element's own `<text>`, and not that of its feedback.
fn text_in(holder: Option<&Element>) -> &str {
    holder.and_then(|holder| holder.child("text")).map_or("", |text| &text.text)
}
