//! An item of QTI 1.2, as Canvas, Common Cartridge, Blackboard, Brightspace and Respondus write it.

use std::collections::HashMap;

use super::element::Element;
use crate::format::Draft;
use crate::format::draft::SEVERAL_RIGHT;
use crate::format::html::Shown;

pub const ROOT: &str = "questestinterop";

/// A question, and a text that stands above several.
pub const PARTS: [&str; 2] = ["item", "presentation_material"];

/// The names under which the platforms state an item's type.
const TYPE_FIELDS: [&str; 5] =
    ["question_type", "cc_profile", "qmd_questiontype", "bbmd_questiontype", "respondusapi_qtype"];
/// A word in the name of a type, and what that type is.
const KINDS: [(&str, &str); 6] = [
    ("true", "a true/false question"),
    ("essay", "an essay question"),
    ("short", "a short-answer question"),
    ("match", "a matching question"),
    ("numeric", "a numerical question"),
    ("text_only", ONLY_TEXT),
];
const ONLY_TEXT: &str = "text without answers";
const OTHER_KIND: &str = "a question of another type";

/// The texts that an item shows, by which its copies are known. Their markup stays, since two
/// items may differ only in a picture.
pub fn content(item: &Element) -> String {
    let shown = item.child("presentation").unwrap_or(item).find(&Element::is_text);
    Vec::from_iter(shown.into_iter().map(|text| text.text.trim())).join("\n")
}

/// Drafts one of the [`PARTS`]. A text above the questions may be their passage, so it is reported
/// unless it is empty.
pub fn draft(part: &Element) -> Option<Draft> {
    if part.name == "item" {
        return Some(question(part));
    }
    (!shown(part).text.is_empty()).then(|| Draft::skipped(ONLY_TEXT))
}

fn question(item: &Element) -> Draft {
    let kind = stated_type(item).to_lowercase();
    if let Some((_, kind)) = KINDS.into_iter().find(|(word, _)| kind.contains(word)) {
        return Draft::skipped(kind);
    }
    let Some(presentation) = item.child("presentation") else { return Draft::skipped(OTHER_KIND) };
    let is_choice = !["blank", "dropdown", "order"].iter().any(|word| kind.contains(word));
    let response = match presentation.named("response_lid")[..] {
        [response] if is_choice => response,
        _ => return Draft::skipped(OTHER_KIND),
    };
    let labels = response.named("response_label");
    let points = points(item);
    let earned = |label: &&Element| points.get(label.attribute("ident")?.trim()).copied();
    let credits = Vec::from_iter(labels.iter().map(|label| earned(label).unwrap_or(0.0)));
    // Where several may be ticked, their points add up, and the highest is not the only right one.
    let takes_several =
        response.attribute("rcardinality").is_some_and(|own| !own.eq_ignore_ascii_case("single"));
    if takes_several && credits.iter().filter(|&&credit| credit > 0.0).count() > 1 {
        return Draft::skipped(SEVERAL_RIGHT);
    }
    let full = credits.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let draft = Draft::of_shown(shown(presentation), labels.into_iter().map(shown).collect());
    let id = item.attribute("ident").filter(|ident| !ident.is_empty()).map(Into::into);
    Draft { id, ..draft }.with_credits(&Vec::from_iter(credits.iter().map(|credit| credit / full)))
}

fn stated_type(item: &Element) -> &str {
    let is_type = |name: &str| TYPE_FIELDS.contains(&name.trim());
    let holds_type = |element: &Element| {
        is_type(&element.name) || element.child("fieldlabel").is_some_and(|own| is_type(&own.text))
    };
    item.find(&holds_type)
        .first()
        .map_or("", |field| &field.child("fieldentry").unwrap_or(field).text)
}

/// What an element shows, apart from any options within it.
fn shown(holder: &Element) -> Shown {
    let is_part = |own: &Element| {
        own.is_text() || ["render_choice", "matimage", "mataudio", "matvideo"].contains(&&*own.name)
    };
    let mut whole = Shown::default();
    for part in holder.find(&is_part).into_iter().filter(|part| part.name != "render_choice") {
        let markup = part.attribute("texttype").or(part.attribute("type")).unwrap_or_default();
        whole.append(match markup.to_lowercase().as_str() {
            _ if !part.is_text() => Shown::picture(),
            "text/html" | "text/xhtml" | "html" | "smart_text" => Shown::of_html(&part.text),
            _ => Shown::plain(&part.text),
        });
    }
    whole
}

/// By each option's identifier, the most points that a condition gives for choosing it. Conditions
/// that only show feedback give none.
fn points(item: &Element) -> HashMap<&str, f64> {
    let value = |change: &Element| {
        let variable = change.attribute("varname").unwrap_or_default().to_lowercase();
        match change.text.trim() {
            _ if change.attribute("action") == Some("Subtract")
                || variable.contains("incorrect") =>
            {
                0.0
            }
            "SCORE.max" => 100.0,
            number => number.parse().unwrap_or(0.0),
        }
    };
    let mut points = HashMap::new();
    for condition in item.named("respcondition") {
        let given = condition.named("setvar").into_iter().map(value).fold(0.0, f64::max);
        let tests = condition.find(&|test| test.name == "not" || test.name == "varequal");
        for chosen in tests.into_iter().filter(|test| test.name == "varequal") {
            let most = points.entry(chosen.text.trim()).or_insert(given);
            *most = given.max(*most);
        }
    }
    points
}
