//! Each option has a shape and a colour, which it keeps in every order.

use anyorder_shared::Permutation;
use leptos::prelude::*;

const GLYPHS: [char; 8] = ['●', '▲', '■', '◆', '★', '▼', '✚', '◗'];
/// The marks' colours, which must match those of the style sheet's light theme.
const COLOURS: [&str; 8] =
    ["#1d63b8", "#b0480c", "#0b7465", "#8440b5", "#7a6200", "#b02a63", "#3f6b16", "#50596b"];

/// A question's distinct options, sorted, so that an option's mark does not depend on the order.
#[derive(Clone, PartialEq)]
pub struct Marks(Vec<String>);

#[derive(Clone, Copy, PartialEq)]
pub struct Mark(usize);

impl Marks {
    pub fn of<'a>(options: impl IntoIterator<Item = &'a String>) -> Self {
        let mut texts = Vec::from_iter(options.into_iter().map(|text| text.trim().to_owned()));
        texts.retain(|text| !text.is_empty());
        texts = Permutation::sorting(&texts).arrange(&texts);
        texts.dedup();
        Self(texts)
    }

    pub fn get(&self, option: &str) -> Option<Mark> {
        self.0.iter().position(|text| text == option.trim()).map(Mark)
    }

    pub fn class(&self, option: &str) -> String {
        self.get(option).map(Mark::class).unwrap_or_default()
    }

    /// Draws an option's mark. Screen readers skip it, because the option's text is always beside
    /// it.
    pub fn view(&self, option: &str) -> impl IntoView + use<> {
        let (class, glyph) = (self.class(option), self.get(option).map(Mark::glyph));
        view! { <span class=format!("mark {class}") aria-hidden="true">{glyph}</span> }
    }
}

impl Mark {
    pub fn glyph(self) -> String {
        GLYPHS.get(self.0).map_or_else(|| (self.0 + 1).to_string(), char::to_string)
    }

    pub fn class(self) -> String {
        format!("mark-{}", self.0 % COLOURS.len())
    }

    pub fn colour(self) -> &'static str {
        COLOURS[self.0 % COLOURS.len()]
    }
}
