//! Fitting users' text into a given width.

use std::fmt::Display;

use anyorder_shared::text::one_line;

/// Puts text on one line that is at most `width` columns wide.
pub fn clipped(text: impl Display, width: usize) -> String {
    let text = one_line(text);
    match console::measure_text_width(&text) {
        full if full <= width => text,
        _ if width < 2 => String::new(),
        _ => console::truncate_str(&text, width, "…").into_owned(),
    }
}
