//! Follows HTML's tags, and writes the text that a browser would show.

use std::mem::{replace, take};

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use super::Shown;
use super::list::List;
use super::notation::{as_script, of_mathml};
use crate::format::limits;

/// The elements that stand on lines of their own.
const BLOCKS: &str = "p div br hr li ul ol dl dt dd tr table caption pre blockquote h1 h2 h3 h4 h5 \
                      h6 section article aside header footer figure figcaption details summary \
                      address center";
const MEDIA: [&str; 7] = ["img", "svg", "video", "audio", "object", "embed", "iframe"];
/// With one of these attributes, a fraction or a bracket of MathML is not the usual one.
const RESHAPING: [&str; 4] = ["linethickness", "open", "close", "separators"];

pub fn shown(html: &str) -> Shown {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut writer = Writer::default();
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        match token {
            Token::StartTag(tag) => writer.open(&tag),
            Token::EndTag(tag) => writer.close(&name_of(&tag.name)),
            Token::String(text) => writer.write(&String::from_utf8_lossy(&text)),
            _ => {}
        }
    }
    writer.close_to(0);
    Shown { text: writer.shown.text.trim().into(), ..writer.shown }
}

/// An element's name, without the prefix that Word and others give to MathML.
fn name_of(name: &[u8]) -> String {
    String::from_utf8_lossy(name).trim_start_matches("mml:").trim_start_matches("m:").into()
}

fn attribute(tag: &StartTag<()>, name: &str) -> Option<String> {
    tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value).into_owned())
}

/// What an element does to the text within it.
enum Role {
    Plain,
    Hidden,
    Raised,
    Lowered,
    /// One of the translations of a text, of which Moodle shows one.
    Language,
    List(List),
    /// MathML, with what its children became, and whether a layout was lost before it.
    Math(Vec<String>, bool),
    /// The TeX that a formula was made from.
    Tex,
}

struct Open {
    name: String,
    role: Role,
    /// The text before the element, if its own is gathered apart.
    before: Option<String>,
}

#[derive(Default)]
struct Writer {
    shown: Shown,
    /// The open elements whose ends matter. Their number is limited, which keeps the time linear.
    stack: Vec<Open>,
    keeps_spaces: bool,
    /// Whether a list's item or a table's cell is open, whose paragraphs stay on its line.
    is_in_item: bool,
    /// Whether the table's row has had a cell.
    has_cell: bool,
    /// Whether no word has come since a translation ended.
    follows_language: bool,
    tex: Option<String>,
}

impl Writer {
    fn write(&mut self, text: &str) {
        self.follows_language &= text.trim().is_empty();
        let written = &mut self.shown.text;
        for letter in text.chars() {
            match letter {
                // Editors indent code with these.
                '\u{a0}' => written.push(' '),
                _ if self.keeps_spaces || !letter.is_whitespace() => written.push(letter),
                _ if written.ends_with([' ', '\n']) => {}
                _ => written.push(' '),
            }
        }
    }

    /// Sets an element apart from the text around it, at its start or its end.
    fn set_apart(&mut self, name: &str) {
        if self.is_in_item && matches!(name, "p" | "div") {
            self.write(" ");
        } else if BLOCKS.split(' ').any(|block| block == name) {
            let text = &mut self.shown.text;
            text.truncate(text.trim_end().len());
            text.push('\n');
            self.follows_language = false;
        }
    }

    fn open(&mut self, tag: &StartTag<()>) {
        let name = name_of(&tag.name);
        self.set_apart(&name);
        self.is_in_item |= matches!(name.as_str(), "li" | "td" | "th");
        // Canvas draws an equation as a picture, and keeps its LaTeX beside it.
        if let Some(latex) = attribute(tag, "data-equation-content") {
            return self.write(&latex);
        }
        match name.as_str() {
            "pre" => self.keeps_spaces = true,
            "li" => {
                let value = attribute(tag, "value").and_then(|own| own.trim().parse().ok());
                let mark = self.stack.iter_mut().rev().find_map(|open| match &mut open.role {
                    Role::List(list) => Some(list.mark(value)),
                    _ => None,
                });
                self.write(mark.as_deref().unwrap_or("- "));
            }
            "tr" | "table" => self.has_cell = false,
            "td" | "th" => {
                let is_first = !replace(&mut self.has_cell, true);
                self.write(if is_first { "" } else { " | " });
            }
            other => self.shown.has_picture |= MEDIA.contains(&other),
        }
        let Some(role) = self.role(&name, tag) else { return };
        if limits::check_depth(self.stack.len()).is_err() {
            self.shown.has_lost_layout = true;
            return;
        }
        if matches!(role, Role::Language) && self.follows_language {
            self.write(" / ");
        }
        if matches!(role, Role::Math(..)) {
            self.shown.has_lost_layout |= RESHAPING.iter().any(|own| attribute(tag, own).is_some());
        }
        let is_apart = !matches!(role, Role::Plain | Role::Language | Role::List(_));
        let before = is_apart.then(|| take(&mut self.shown.text));
        self.stack.push(Open { name, role, before });
        if tag.self_closing {
            self.close_to(self.stack.len() - 1);
        }
    }

    fn role(&self, name: &str, tag: &StartTag<()>) -> Option<Role> {
        let get = |name: &str| attribute(tag, name).unwrap_or_default();
        let style = get("style").to_lowercase().replace(' ', "");
        let is_in_math = matches!(self.stack.last(), Some(Open { role: Role::Math(..), .. }));
        Some(match name {
            "annotation" if get("encoding").to_lowercase().ends_with("tex") => Role::Tex,
            "script" | "style" | "annotation" | "annotation-xml" => Role::Hidden,
            _ if is_in_math || name == "math" => Role::Math(Vec::new(), self.shown.has_lost_layout),
            "span" | "div" if style.contains("display:none") => Role::Hidden,
            "sup" => Role::Raised,
            "sub" => Role::Lowered,
            "span" if style.contains("vertical-align:super") => Role::Raised,
            "span" if style.contains("vertical-align:sub") => Role::Lowered,
            "span" if get("class").contains("multilang") => Role::Language,
            "lang" => Role::Language,
            "span" | "div" => Role::Plain,
            "ol" | "ul" => {
                let start = get("start").trim().parse().ok();
                Role::List(List::new(name == "ol", &style, &get("type"), start))
            }
            _ => return None,
        })
    }

    fn close(&mut self, name: &str) {
        if let Some(depth) = self.stack.iter().rposition(|open| open.name == name) {
            self.close_to(depth);
        }
        match name {
            "pre" => self.keeps_spaces = false,
            "ol" | "ul" | "table" => self.is_in_item = false,
            _ => {}
        }
        self.set_apart(name);
    }

    /// Ends elements until `depth` of them are open.
    fn close_to(&mut self, depth: usize) {
        for _ in depth..self.stack.len() {
            let Some(Open { name, role, before }) = self.stack.pop() else { return };
            let text = before.map(|own| replace(&mut self.shown.text, own)).unwrap_or_default();
            match role {
                Role::Raised => self.write(&as_script(&text, true)),
                Role::Lowered => self.write(&as_script(&text, false)),
                Role::Language => self.follows_language = true,
                Role::Tex => self.tex = Some(text),
                Role::Math(parts, had_lost) => self.close_math(&name, &text, &parts, had_lost),
                Role::Plain | Role::Hidden | Role::List(_) => {}
            }
        }
    }

    fn close_math(&mut self, name: &str, text: &str, parts: &[String], had_lost: bool) {
        let written = if let Some(tex) = self.tex.take().filter(|_| name == "semantics") {
            self.shown.has_lost_layout = had_lost;
            tex.trim().to_owned()
        } else if let Some(written) = of_mathml(name, text, parts) {
            written
        } else {
            self.shown.has_lost_layout = true;
            if parts.is_empty() { text.to_owned() } else { parts.join(" ") }
        };
        match self.stack.last_mut() {
            Some(Open { role: Role::Math(siblings, _), .. }) => siblings.push(written),
            _ => self.write(&written),
        }
    }
}
