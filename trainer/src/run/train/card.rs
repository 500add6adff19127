//! An adapter's model card, as the Hugging Face hub shows it.

use anyhow::Result;
use anyorder_shared::Manifest;
use anyorder_shared::text::{one_line, shell_command};
use serde_json::json;

use crate::report::as_markdown;

pub const CARD: &str = "README.md";

/// Renders the card from the manifest of a finished run.
pub fn card(manifest: &Manifest, is_base_on_hub: bool) -> Result<String> {
    let mut jinja = minijinja::Environment::new();
    jinja.set_trim_blocks(true);
    jinja.set_keep_trailing_newline(true);
    jinja.add_filter("text", as_markdown);
    jinja.add_filter("shell_word", |word: &str| shell_command([&*one_line(word)]));
    let toml = manifest.framing.template.as_ref().map(|template| template.to_toml());
    let context = json!({"adapter": manifest, "is_base_on_hub": is_base_on_hub, "toml": toml});
    Ok(jinja.render_str(include_str!("card.md.jinja"), context)?)
}
