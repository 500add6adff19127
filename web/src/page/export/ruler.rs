//! Breaking text into lines, which SVG does not do by itself.

use leptos::prelude::document;
use wasm_bindgen::JsCast;
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement};

use super::svg::FONT;

/// Measures text in the figure's font.
pub struct Ruler(Option<CanvasRenderingContext2d>);

impl Ruler {
    pub fn new() -> Self {
        let canvas = document()
            .create_element("canvas")
            .ok()
            .map(JsCast::unchecked_into::<HtmlCanvasElement>);
        Self(canvas.and_then(|canvas| canvas.get_context("2d").ok()?).map(JsCast::unchecked_into))
    }

    /// All of `text`, in lines that fit `width`. A word that is wider, such as a sentence in
    /// Chinese, is broken between its letters.
    pub fn lines(&self, text: &str, size: f64, width: f64) -> Vec<String> {
        let fits = |line: &str| self.width(line.trim_end(), size) <= width;
        let mut lines = Vec::new();
        for paragraph in text.lines() {
            let mut line = String::new();
            for word in paragraph.split_inclusive(' ') {
                let pieces =
                    if fits(word) { vec![word] } else { word.split_inclusive(|_| true).collect() };
                for piece in pieces {
                    if !line.is_empty() && !fits(&(line.clone() + piece)) {
                        lines.push(std::mem::take(&mut line));
                    }
                    line += piece;
                }
            }
            lines.push(line);
        }
        lines
    }

    /// Without a canvas, every letter is taken to be as wide as it is high.
    fn width(&self, text: &str, size: f64) -> f64 {
        let measured = self.0.as_ref().and_then(|context| {
            context.set_font(&format!("{size}px {FONT}"));
            context.measure_text(text).ok()
        });
        measured.map_or(size * text.chars().count() as f64, |metrics| metrics.width())
    }
}
