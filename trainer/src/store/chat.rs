//! A model's chat template, reduced to what it puts around one message.

use anyhow::{Context, Result, bail};
use anyorder_shared::Chat;
use minijinja::{Environment, Error, ErrorKind};
use serde_json::{Value, json};

use super::file;
use super::model::ModelFiles;

pub const TEMPLATE: &str = "chat_template.jinja";
pub const TOKENIZER_CONFIG: &str = "tokenizer_config.json";

const MESSAGE: &str = "ANYORDER_MESSAGE";

impl ModelFiles {
    pub fn chat(&self) -> Result<Chat> {
        self.read_chat().with_context(|| format!("cannot use the chat template of {}", self.name))
    }

    fn read_chat(&self) -> Result<Chat> {
        let config: Value = match self.extra_file(TOKENIZER_CONFIG)? {
            Some(path) => serde_json::from_slice(&file::read(&path)?).context(TOKENIZER_CONFIG)?,
            None => Value::Null,
        };
        let template = match self.extra_file(TEMPLATE)? {
            Some(path) => String::from_utf8(file::read(&path)?).context(TEMPLATE)?,
            None => embedded(&config["chat_template"]).context("it has none")?.to_owned(),
        };
        let rendered = render(&template, &config)?;
        match rendered.split(MESSAGE).collect::<Vec<_>>()[..] {
            [before, after] => Ok(Chat { before: before.into(), after: after.into() }),
            _ => bail!("it does not show a user's message exactly once"),
        }
    }
}

/// One template, or a list of named ones.
fn embedded(field: &Value) -> Option<&str> {
    let default = || field.as_array()?.iter().find(|named| named["name"] == "default");
    field.as_str().or_else(|| default()?["template"].as_str())
}

/// With the settings that transformers has.
fn render(template: &str, config: &Value) -> Result<String, Error> {
    let mut jinja = Environment::new();
    jinja.set_trim_blocks(true);
    jinja.set_lstrip_blocks(true);
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    jinja.add_function("raise_exception", |message: String| {
        Err::<(), _>(Error::new(ErrorKind::InvalidOperation, message))
    });
    let token = |name: &str| config[name].as_str().or(config[name]["content"].as_str());
    let context = json!({
        "messages": [{"role": "user", "content": MESSAGE}],
        "add_generation_prompt": true,
        // The answer is scored at the start of the reply, where Qwen3 would otherwise think.
        "enable_thinking": false,
        "tools": null,
        "bos_token": token("bos_token").unwrap_or_default(),
        "eos_token": token("eos_token").unwrap_or_default(),
    });
    jinja.render_str(template, context)
}
