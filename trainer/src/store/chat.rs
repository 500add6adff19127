//! A chat template, reduced to what it puts around one message.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail};
use anyorder_shared::{Chat, Framing};
use jiff::civil::Date;
use minijinja::{Environment, Error, ErrorKind};
use regex::Regex;
use serde_json::{Value, json};

use super::adapter::AdapterFiles;
use super::file;
use super::model::ModelFiles;
use crate::terminal;

pub const TEMPLATE: &str = "chat_template.jinja";
/// Where multimodal models keep theirs.
const PROCESSOR_TEMPLATE: &str = "chat_template.json";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub const FILES: [&str; 3] = [TEMPLATE, PROCESSOR_TEMPLATE, TOKENIZER_CONFIG];

const MESSAGE: &str = "ANYORDER_MESSAGE";

/// Those of [`FILES`] that a model or an adapter has. They are parsed only for a chat.
#[derive(Default)]
pub struct ChatFiles(BTreeMap<&'static str, Vec<u8>>);

impl ChatFiles {
    pub fn read(mut find: impl FnMut(&str) -> Result<Option<PathBuf>>) -> Result<Self> {
        let mut files = Self::default();
        for name in FILES {
            if let Some(path) = find(name)? {
                files.0.insert(name, file::read(&path)?);
            }
        }
        Ok(files)
    }

    pub fn copy_to(&self, folder: &Path) -> Result<()> {
        self.0
            .iter()
            .try_for_each(|(name, bytes)| file::write_atomically(&folder.join(name), bytes))
    }

    pub fn template(&self) -> Result<Option<String>> {
        if let Some(bytes) = self.0.get(TEMPLATE) {
            return Ok(Some(String::from_utf8(bytes.clone()).context(TEMPLATE)?));
        }
        let [tokenizer, processor] = [self.json(TOKENIZER_CONFIG)?, self.json(PROCESSOR_TEMPLATE)?];
        Ok(embedded(&tokenizer).or(embedded(&processor)).map(str::to_owned))
    }

    fn json(&self, name: &'static str) -> Result<Value> {
        self.0
            .get(name)
            .map_or(Ok(Value::Null), |bytes| serde_json::from_slice(bytes).context(name))
    }
}

impl ModelFiles {
    /// Puts `framing` into the adapter's own chat template, or else the model's. A template that
    /// asks for the date gets the framing's, or today's, and only then does the framing keep one.
    pub fn frame_as_chat(
        &self,
        adapter: Option<&AdapterFiles>,
        framing: &mut Framing,
    ) -> Result<()> {
        let own = adapter.filter(|adapter| !matches!(adapter.chat.template(), Ok(None)));
        let mut frame = || {
            let model = ChatFiles::read(|name| self.extra_file(name))?;
            let files = own.map_or(&model, |adapter| &adapter.chat);
            let template = files.template()?.context("it has none")?;
            let holder = if files.0.contains_key(TOKENIZER_CONFIG) { files } else { &model };
            let config = holder.json(TOKENIZER_CONFIG)?;
            let date = match &framing.chat_date {
                Some(date) => date.parse().context("its recorded date")?,
                None => jiff::Zoned::now().date(),
            };
            let (rendered, is_dated) = render(&template, &config, date)?;
            let [before, after] = rendered.split(MESSAGE).collect::<Vec<_>>()[..] else {
                bail!("it does not show a user's message exactly once")
            };
            framing.chat = Some(Chat { before: before.into(), after: after.into() });
            framing.chat_date = is_dated.then(|| date.to_string());
            framing.bare_after_special = self.is_bare_after_special(&config)?;
            Ok(())
        };
        let owner = own.map_or(&self.name, |adapter| &adapter.name);
        frame().with_context(|| format!("cannot use the chat template of {owner}"))
    }

    /// transformers rebuilds a `LlamaTokenizer` from `legacy`, and not from `tokenizer.json`, except
    /// for the model types that it ties to the plain class.
    fn is_bare_after_special(&self, config: &Value) -> Result<bool> {
        let model: Value = serde_json::from_slice(&file::read(&self.config_path)?)?;
        let class = config["tokenizer_class"].as_str().unwrap_or_default();
        Ok(class.trim_end_matches("Fast") == "LlamaTokenizer"
            && config["legacy"] != true
            && !["phi3", "mistral", "ministral", "mistral3", "llava"]
                .iter()
                .any(|own| model["model_type"] == *own))
    }
}

/// An answer that is scored inside a model's thoughts is not its answer.
pub fn close_thinking(chat: &mut Chat) {
    if chat.after.rfind("<think>") > chat.after.rfind("</think>") {
        chat.after = format!("{}\n\n</think>\n\n", chat.after.trim_end());
        terminal::notice_once(
            "the chat template leaves <think> open, so it is closed, empty, before the answer",
        );
    }
}

/// One template, or a list of named ones.
fn embedded(config: &Value) -> Option<&str> {
    let field = &config["chat_template"];
    let default = || field.as_array()?.iter().find(|named| named["name"] == "default");
    field.as_str().or_else(|| default()?["template"].as_str())
}

/// With the settings that transformers has. Also tells whether the template asked for the date.
fn render(template: &str, config: &Value, date: Date) -> Result<(String, bool)> {
    // Jinja reads any line ending as a line feed, and a Windows checkout has others.
    let template = template.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    // These tags only mark the assistant's text, for a training mask.
    let template = Regex::new(r"(\{%[-+]?\s*)generation\b")?.replace_all(&template, "${1}if true");
    let template = Regex::new(r"(\{%[-+]?\s*)endgeneration\b")?.replace_all(&template, "${1}endif");

    let mut jinja = Environment::new();
    jinja.set_trim_blocks(true);
    jinja.set_lstrip_blocks(true);
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    let refusal = |message: String| Error::new(ErrorKind::InvalidOperation, message);
    jinja.add_function("raise_exception", move |message: String| Err::<(), _>(refusal(message)));
    let is_dated = Arc::new(AtomicBool::new(false));
    let asked = is_dated.clone();
    jinja.add_function("strftime_now", move |format: String| {
        asked.store(true, Ordering::Relaxed);
        jiff::fmt::strtime::format(format, date.at(0, 0, 0, 0))
            .map_err(|error| refusal(error.to_string()))
    });

    let mut context = json!({
        "messages": [{"role": "user", "content": MESSAGE}],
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
        context["messages"][0]["content"] = json!([{"type": "text", "text": MESSAGE}]);
        rendered = jinja.render_str(&template, &context)?;
    }
    Ok((rendered, is_dated.load(Ordering::Relaxed)))
}
