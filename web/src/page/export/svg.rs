//! Writing SVG. Its colours suit white paper; on the page, the style sheet repaints it by class.

use std::fmt::Write;

use crate::part::marks::Mark;

/// Every system has one of these, and their letters are equally wide.
pub const FONT: &str = "Helvetica, Arial, 'Liberation Sans', sans-serif";

#[derive(Clone, Copy, PartialEq)]
pub enum Paint {
    Paper,
    Ink,
    Muted,
    Faint,
    Track,
    Mark(Mark),
}

/// The elements of an SVG drawing so far.
#[derive(Default)]
pub struct Svg(String);

impl Paint {
    fn attributes(self) -> String {
        let (class, colour) = match self {
            Self::Paper => ("paper".into(), "#ffffff"),
            Self::Ink => ("ink".into(), "#1c2326"),
            Self::Muted => ("muted".into(), "#566166"),
            Self::Faint => ("faint".into(), "#a9b2b6"),
            Self::Track => ("track".into(), "#eeefec"),
            Self::Mark(mark) => (mark.class(), mark.colour()),
        };
        format!(r#"class="{class}" fill="{colour}""#)
    }
}

impl Svg {
    pub fn rectangle(&mut self, [x, y, width, height]: [f64; 4], paint: Paint) {
        let paint = paint.attributes();
        let _ = write!(
            self.0,
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" {paint}/>"#
        );
    }

    /// Writes text whose `anchor` is SVG's `start`, `middle` or `end`.
    pub fn text(&mut self, [x, y]: [f64; 2], size: f64, anchor: &str, paint: Paint, text: &str) {
        let (paint, text) = (paint.attributes(), escaped(text));
        let _ = write!(
            self.0,
            r#"<text x="{x:.1}" y="{y:.1}" font-size="{size}" text-anchor="{anchor}" {paint}>{text}</text>"#
        );
    }

    pub fn finish(self, [width, height]: [f64; 2], description: &str) -> String {
        let mut page = Self::default();
        page.rectangle([0.0, 0.0, width, height], Paint::Paper);
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}" font-family="{FONT}" role="img"><title>{}</title>{}{}</svg>"#,
            escaped(description),
            page.0,
            self.0
        )
    }
}

pub fn clipped(text: &str, letters: usize) -> String {
    match text.chars().nth(letters) {
        Some(_) => text.chars().take(letters - 1).chain(['…']).collect(),
        None => text.into(),
    }
}

/// Escapes text for XML, and blanks the control characters that XML cannot hold.
fn escaped(text: &str) -> String {
    let is_unwritable =
        |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace(is_unwritable, " ")
}
