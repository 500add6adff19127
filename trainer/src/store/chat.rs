//! A chat template, reduced to what it puts around one message.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use anyorder_shared::progress::Progress;
use anyorder_shared::{Chat, Framing};
use serde::Deserialize;
use serde_json::{Value, json};

use super::adapter::AdapterFiles;
use super::file;
use super::jinja::{MESSAGE, SYSTEM, render};
use super::model::{ModelFiles, TOKENIZER};

pub const TEMPLATE: &str = "chat_template.jinja";
/// Where multimodal models keep theirs.
const PROCESSOR_TEMPLATE: &str = "chat_template.json";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
const SPECIAL_TOKENS: &str = "special_tokens_map.json";
pub const FILES: [&str; 4] = [TEMPLATE, PROCESSOR_TEMPLATE, TOKENIZER_CONFIG, SPECIAL_TOKENS];

/// The start and end tokens that transformers' classes have where no file names them.
const CLASS_TOKENS: [(&str, [&str; 2]); 2] =
    [("LlamaTokenizer", ["<s>", "</s>"]), ("GemmaTokenizer", ["<bos>", "<eos>"])];
/// The model types for which transformers ignores the tokenizer's class.
const WITHOUT_CLASS: [&str; 9] = [
    "phi3",
    "mistral",
    "ministral",
    "mistral3",
    "olmo2",
    "qwen2",
    "llava",
    "llava_next",
    "smolvlm",
];

/// Those of [`FILES`] that a model or an adapter has. They are parsed only for a chat.
#[derive(Default)]
pub struct ChatFiles {
    contents: BTreeMap<&'static str, Vec<u8>>,
    /// The tokenizer that the template was written for.
    tokenizer: Option<PathBuf>,
}

impl ChatFiles {
    pub fn read(mut find: impl FnMut(&str) -> Result<Option<PathBuf>>) -> Result<Self> {
        let mut contents = BTreeMap::new();
        for name in FILES {
            if let Some(path) = find(name)? {
                contents.insert(name, file::read(&path)?);
            }
        }
        Ok(Self { contents, tokenizer: find(TOKENIZER)? })
    }

    pub fn copy_to(&self, folder: &Path) -> Result<()> {
        let tokenizer = self.tokenizer.as_deref().map(file::read).transpose()?;
        let mut all = self.contents.iter().chain(tokenizer.iter().map(|bytes| (&TOKENIZER, bytes)));
        all.try_for_each(|(name, bytes)| file::write_atomically(&folder.join(name), bytes))
    }

    pub fn template(&self) -> Result<Option<String>> {
        if let Some(bytes) = self.contents.get(TEMPLATE) {
            return Ok(Some(String::from_utf8(bytes.clone()).context(TEMPLATE)?));
        }
        let [tokenizer, processor] = [self.json(TOKENIZER_CONFIG)?, self.json(PROCESSOR_TEMPLATE)?];
        Ok(embedded(&tokenizer).or(embedded(&processor)).map(str::to_owned))
    }

    /// The tokenizer's config, with the special tokens that it leaves to other places.
    fn settings(&self) -> Result<Value> {
        let config = self.json(TOKENIZER_CONFIG)?;
        let of_class = CLASS_TOKENS.iter().find(|(name, _)| *name == class(&config));
        let of_class =
            of_class.map(|(_, [start, end])| json!({"bos_token": start, "eos_token": end}));
        let layers = [of_class.unwrap_or_default(), self.json(SPECIAL_TOKENS)?, config];
        Ok(layers.iter().filter_map(Value::as_object).flat_map(Clone::clone).collect())
    }

    fn json(&self, name: &'static str) -> Result<Value> {
        let parse = |bytes: &Vec<u8>| serde_json::from_slice(bytes).context(name);
        self.contents.get(name).map_or(Ok(Value::Null), parse)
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
        let with_template = adapter.filter(|adapter| !matches!(adapter.chat.template(), Ok(None)));
        let mut frame = || {
            let model = ChatFiles::read(|name| self.extra_file(name))?;
            let files = with_template.map_or(&model, |adapter| &adapter.chat);
            let template = files.template()?.context("it has none")?;
            let holder = if files.contents.contains_key(TOKENIZER_CONFIG) { files } else { &model };
            let settings = holder.settings()?;
            let date = match &framing.chat_date {
                Some(date) => date.parse().context("its recorded date")?,
                None => jiff::Zoned::now().date(),
            };
            let (rendered, is_dated) = render(&template, &settings, date, false)?;
            if let Some(tokenizer) = with_template.and(files.tokenizer.as_deref()) {
                self.check_markers(&rendered, tokenizer)?;
            }
            let [before, after] = rendered.split(MESSAGE).collect::<Vec<_>>()[..] else {
                bail!("it does not show a user's message exactly once")
            };
            framing.chat = Some(Chat { before: before.into(), after: after.into() });
            let wants_system = framing.template.as_ref().is_some_and(|own| own.has_system());
            let with_system = wants_system.then(|| render(&template, &settings, date, true));
            // Some chat templates raise an error at a system message, and some drop it.
            framing.system_turn =
                with_system.and_then(Result::ok).and_then(|(text, _)| system_turn(&text, after));
            framing.chat_date = is_dated.then(|| date.to_string());
            framing.space_after_special = self.space_after_special(&settings)?;
            Ok(())
        };
        let owner = with_template.map_or(&self.name, |adapter| &adapter.name);
        frame().with_context(|| format!("cannot use the chat template of {owner}"))
    }

    /// An adapter's tokenizer may give tokens new names, which the model's would spell out.
    fn check_markers(&self, rendered: &str, tokenizer: &Path) -> Result<()> {
        #[derive(Deserialize)]
        struct File {
            #[serde(default)]
            added_tokens: Vec<Added>,
        }
        #[derive(Deserialize, PartialEq)]
        struct Added {
            id: u32,
            content: String,
        }
        let read = |path| serde_json::from_slice::<File>(&file::read(path)?).context(TOKENIZER);
        let (theirs, ours) =
            (read(tokenizer)?.added_tokens, read(&self.tokenizer_path)?.added_tokens);
        match theirs.iter().find(|token| rendered.contains(&token.content) && !ours.contains(token))
        {
            Some(Added { content, .. }) => bail!(
                "{content} is a token of the adapter's own tokenizer, and not of the model's; `anyorder merge` writes a model that has it"
            ),
            None => Ok(()),
        }
    }

    /// transformers builds a `LlamaTokenizer` from its settings, and not from `tokenizer.json`.
    fn space_after_special(&self, settings: &Value) -> Result<Option<bool>> {
        let model: Value = serde_json::from_slice(&file::read(&self.config_path)?)?;
        let is_rebuilt = class(settings) == "LlamaTokenizer"
            && !WITHOUT_CLASS.iter().any(|model_type| model["model_type"] == *model_type);
        Ok(is_rebuilt.then(|| settings["legacy"] == true && settings["add_prefix_space"] != false))
    }
}

/// The markup around the system message of a rendered chat that ends in `after`.
fn system_turn(rendered: &str, after: &str) -> Option<Chat> {
    let opening = rendered.strip_suffix(after)?.strip_suffix(MESSAGE)?;
    let [before, between] = opening.split(SYSTEM).collect::<Vec<_>>()[..] else { return None };
    Some(Chat { before: before.into(), after: between.into() })
}

fn class(settings: &Value) -> &str {
    settings["tokenizer_class"].as_str().unwrap_or_default().trim_end_matches("Fast")
}

pub fn leaves_thinking_open(chat: &Chat) -> bool {
    chat.after.rfind("<think>") > chat.after.rfind("</think>")
}

/// Closes an open `<think>`, since an answer that is scored inside a model's thoughts is not its
/// answer.
pub fn close_thinking(chat: &mut Chat, progress: &Progress) {
    if leaves_thinking_open(chat) {
        chat.after = format!("{}\n\n</think>\n\n", chat.after.trim_end());
        progress.notice_once(
            "the chat template leaves <think> open, so it is closed, empty, before the answer",
        );
    }
}

/// The template inside a config, which holds either one or a list of named ones.
fn embedded(config: &Value) -> Option<&str> {
    let field = &config["chat_template"];
    let default = || field.as_array()?.iter().find(|named| named["name"] == "default");
    field.as_str().or_else(|| default()?["template"].as_str())
}
