//! An adapter's model card, as the Hugging Face hub shows it.

use anyhow::Result;
use anyorder_shared::Manifest;
use serde_json::json;

use crate::report::as_markdown;
use crate::terminal::inert;

pub const CARD: &str = "README.md";

/// `manifest` is that of a finished run.
pub fn card(manifest: &Manifest, is_base_on_hub: bool) -> Result<String> {
    let mut jinja = minijinja::Environment::new();
    jinja.set_trim_blocks(true);
    jinja.set_keep_trailing_newline(true);
    jinja.add_filter("text", as_markdown);
    jinja.add_filter("shell_word", shell_word);
    let context = json!({"adapter": manifest, "is_base_on_hub": is_base_on_hub});
    Ok(jinja.render_str(include_str!("card.md.jinja"), context)?)
}

fn shell_word(text: &str) -> String {
    match text.chars().all(|letter| letter.is_ascii_alphanumeric() || "/._-".contains(letter)) {
        true => text.into(),
        false => format!("'{}'", inert(text).replace('\'', r"'\''")),
    }
}
