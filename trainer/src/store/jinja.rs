//! Rendering a chat template as transformers does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use jiff::civil::Date;
use minijinja::{Environment, Error, ErrorKind};
use regex::Regex;
use serde_json::{Value, json};

/// Stands for the user's one message.
pub const MESSAGE: &str = "ANYORDER_MESSAGE";
/// Stands for a system message.
pub const SYSTEM: &str = "ANYORDER_SYSTEM";

/// Renders one user's message, after a system message if `has_system`, with the special tokens of
/// `config`. It also tells whether the template asked for the date.
pub fn render(
    template: &str,
    config: &Value,
    date: Date,
    has_system: bool,
) -> Result<(String, bool)> {
    // Jinja reads any line ending as a line feed, and a Windows checkout has others.
    let template = template.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    // These tags only mark the assistant's text, for a training mask.
    let template = Regex::new(r"(\{%[-+]?\s*)generation\b")?.replace_all(&template, "${1}if true");
    let template = Regex::new(r"(\{%[-+]?\s*)endgeneration\b")?.replace_all(&template, "${1}endif");

    let mut jinja = Environment::new();
    jinja.set_trim_blocks(true);
    jinja.set_lstrip_blocks(true);
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    // Python's `None` is not iterable, and templates guard their `tools` with that.
    jinja.add_test("iterable", |value: &minijinja::Value| {
        !value.is_none() && value.try_iter().is_ok()
    });
    let refusal = |message: String| Error::new(ErrorKind::InvalidOperation, message);
    jinja.add_function("raise_exception", move |message: String| Err::<(), _>(refusal(message)));
    let is_dated = Arc::new(AtomicBool::new(false));
    let asked = is_dated.clone();
    jinja.add_function("strftime_now", move |format: String| {
        asked.store(true, Ordering::Relaxed);
        jiff::fmt::strtime::format(format, date.at(0, 0, 0, 0))
            .map_err(|error| refusal(error.to_string()))
    });

    let messages = |content: fn(&str) -> Value| {
        let turns = has_system.then_some(("system", SYSTEM)).into_iter().chain([("user", MESSAGE)]);
        Value::from_iter(turns.map(|(role, text)| json!({"role": role, "content": content(text)})))
    };
    let mut context = json!({
        "messages": messages(|text| text.into()),
        "add_generation_prompt": true,
        // The answer is scored at the start of the reply, where Qwen3 would otherwise think.
        "enable_thinking": false,
        "tools": null,
        "documents": null,
        "bos_token": "",
        "eos_token": "",
    });
    for (name, token) in config.as_object().into_iter().flatten() {
        let text = token.as_str().or(token["content"].as_str());
        if let Some(text) = text.filter(|_| name.ends_with("_token")) {
            context[name] = text.into();
        }
    }
    let mut rendered = jinja.render_str(&template, &context)?;
    if !rendered.contains(MESSAGE) {
        // A multimodal model's template may read only a list of parts.
        context["messages"] = messages(|text| json!([{"type": "text", "text": text}]));
        rendered = jinja.render_str(&template, &context)?;
    }
    Ok((rendered, is_dated.load(Ordering::Relaxed)))
}
