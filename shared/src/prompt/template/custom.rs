//! A user's own template: its TOML file, and the mistakes that one can hold.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::Wording;
use super::pattern::{Segment, names, segments};
use super::wording::{LABELS, OPTION, QUESTION};
use crate::{Error, Result, Template, format};

/// A link carries a template, and every prompt repeats it.
const MAX_BYTES: usize = 100_000;
const KEYS: [&str; 5] = ["system", "prefix", "option", "suffix", "answer"];

/// A user's own wording. Two are equal if their strings are, whatever their names.
///
/// ```
/// use anyorder_shared::{CustomTemplate, Framing, Method, Prompting, Template};
///
/// let file = br#"
/// prefix = "Frage: {question}"
/// option = "\n* {option}"
/// suffix = "\nAntwort:"
/// answer = " {option}"
/// "#;
/// let mut framing = Framing::default();
/// framing.template = Some(CustomTemplate::parse("german", file)?.into());
/// let prompting = Prompting::new(Method::Sbp, Template::Custom)?;
/// // `Prompter::new(&config, &tokenizer, prompting).framed(&framing)` now lays questions out.
/// # Ok::<(), anyorder_shared::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct CustomTemplate {
    name: String,
    #[serde(flatten)]
    strings: Strings,
    /// The line on which each placeholder first stands, if the template came from its file.
    #[serde(skip)]
    lines: Vec<(String, usize)>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
struct Strings {
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<String>,
    prefix: String,
    option: String,
    suffix: String,
    answer: String,
}

/// serde reaches a [`CustomTemplate`] only through this, and so checks it. Flattening [`Strings`]
/// into it would add a second JSON reader to the page.
#[derive(Deserialize)]
struct Stored {
    name: String,
    system: Option<String>,
    prefix: String,
    option: String,
    suffix: String,
    answer: String,
}

/// What is wrong in the string `key`, near the text `near`.
struct Mistake<'a> {
    key: &'static str,
    near: &'a str,
    reason: String,
}

impl CustomTemplate {
    /// Reads a TOML file with the strings `prefix`, `option`, `suffix`, `answer` and optionally
    /// `system`. A mistake is an [`Error::Row`] with its line. Results show the template as `name`.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_BYTES {
            let limit = MAX_BYTES / 1000;
            return Err(Error::Prompting(format!(
                "the file is larger than the limit of {limit} kB"
            )));
        }
        let text = format::read_prose(bytes, &mut Vec::new())?;
        let line_at = |at: usize| text.as_bytes()[..at].split(|&byte| byte == b'\n').count();
        let fault = |at: usize, reason: String| Error::Row { line: line_at(at), reason };
        let file: BTreeMap<Spanned<String>, Spanned<String>> =
            toml::from_str(&text).map_err(|error| {
                fault(error.span().unwrap_or_default().start, error.message().trim().into())
            })?;
        let find = |key: &str| file.iter().find(|(own, _)| own.get_ref() == key).map(|pair| pair.1);
        let place = |key: &str, near: &str| {
            let span = find(key).map(Spanned::span).unwrap_or_default();
            span.start + text[span].find(near).unwrap_or(0)
        };
        let mut lines = Vec::new();
        for (key, value) in &file {
            let (at, key) = (key.span().start, key.get_ref());
            if !KEYS.contains(&key.as_str()) {
                let reason = format!("there is no key `{key}`; a template has {}", KEYS.join(", "));
                return Err(fault(at, reason));
            }
            if text[value.span()].starts_with('\'') && has_written_line_break(value.get_ref()) {
                let reason = r"between single quotes, \n is no line break; use double quotes";
                return Err(fault(place(key, r"\n"), reason.into()));
            }
            let located = |name: &str| (name.into(), line_at(place(key, &format!("{{{name}"))));
            lines.extend(names(value.get_ref()).map(located));
        }
        lines.sort_by_key(|&(_, line)| line);
        let get = |key: &str| {
            let lack = || Error::Prompting(format!("the template lacks the string `{key}`"));
            find(key).map(|value| value.get_ref().clone()).ok_or_else(lack)
        };
        let strings = Strings {
            system: get("system").ok().filter(|system| !system.trim().is_empty()),
            prefix: get("prefix")?,
            option: get("option")?,
            suffix: get("suffix")?,
            answer: get("answer")?,
        };
        if let Err(Mistake { key, near, reason }) = strings.check() {
            return Err(fault(place(key, near), reason));
        }
        // Results must not pass it off as a built-in template.
        let ending = if name.parse::<Template>().is_ok() { ".toml" } else { "" };
        Ok(Self { name: format!("{name}{ending}"), strings, lines })
    }

    /// What results call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of a file that would give the template its name.
    #[doc(hidden)]
    pub fn file_name(&self) -> String {
        format!("{}.toml", self.name.trim_end_matches(".toml").replace(['/', '\\'], "-"))
    }

    /// The content of a file that [`Self::parse`] reads as this template.
    #[doc(hidden)]
    pub fn to_toml(&self) -> String {
        // A JSON string is a TOML string too, once DEL is escaped.
        let quoted =
            |text: &str| serde_json::Value::from(text).to_string().replace('\x7f', r"\u007f");
        self.strings.each().map(|(key, text)| format!("{key} = {}\n", quoted(text))).collect()
    }

    /// Whether it has a system message.
    #[doc(hidden)]
    pub fn has_system(&self) -> bool {
        self.strings.system.is_some()
    }

    /// Whether it has `{context}`.
    #[doc(hidden)]
    pub fn places_context(&self) -> bool {
        self.wording().places_context()
    }

    /// A placeholder for a message, with its line if that is known.
    #[doc(hidden)]
    pub fn cite(&self, name: &str) -> String {
        match self.lines.iter().find(|(own, _)| own == name) {
            Some((_, line)) => format!("{{{name}}} on line {line}"),
            None => format!("{{{name}}}"),
        }
    }

    pub(crate) fn wording(&self) -> Wording<'_> {
        let Strings { system, prefix, option, suffix, answer } = &self.strings;
        let option = Some(option.as_str()).filter(|option| !option.is_empty());
        let system = system.as_deref();
        Wording { system, prefix, option, suffix, answer, is_tokenised_apart: false }
    }
}

/// Whether a text has `\n` as two characters, other than at the start of a word such as `\neq`.
fn has_written_line_break(text: &str) -> bool {
    text.split(r"\n").skip(1).any(|rest| !rest.starts_with(char::is_lowercase))
}

impl Strings {
    fn each(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let required = [&self.prefix, &self.option, &self.suffix, &self.answer].map(Some);
        let all = KEYS.into_iter().zip([self.system.as_ref()].into_iter().chain(required));
        all.filter_map(|(key, text)| Some((key, text?.as_str())))
    }

    fn check(&self) -> Result<(), Mistake<'_>> {
        for (key, pattern) in self.each() {
            segments(pattern).try_for_each(|segment| check_segment(key, segment))?;
        }
        let shows = |pattern: &str, name: &str| names(pattern).any(|own| own == name);
        let is_label_unseen =
            |label: &&str| shows(&self.answer, label) && !shows(&self.option, label);
        let rules = [
            (
                "prefix",
                self.each().any(|(_, pattern)| shows(pattern, QUESTION)),
                "the template never shows the question; write {question}, in single braces",
            ),
            (
                "option",
                self.option.is_empty() || shows(&self.option, OPTION),
                "`option` must show {option}, or be empty to show no options",
            ),
            (
                "suffix",
                !self.suffix.is_empty(),
                "`suffix` cannot be empty: the answer would be read at the end of whichever option is last",
            ),
            (
                "answer",
                names(&self.answer).any(|name| name == OPTION || LABELS.contains(&name)),
                "`answer` is the same for every option; it needs {option}, {letter} or {number}",
            ),
            (
                "answer",
                !LABELS.iter().any(is_label_unseen),
                "`answer` has a letter or number that `option` does not show",
            ),
        ];
        match rules.into_iter().find(|(_, holds, _)| !holds) {
            Some((key, _, reason)) => Err(Mistake { key, near: "", reason: reason.into() }),
            None => Ok(()),
        }
    }
}

fn check_segment<'a>(key: &'static str, segment: Segment<'a>) -> Result<(), Mistake<'a>> {
    let is_per_option = ["option", "answer"].contains(&key);
    let (near, reason) = match segment {
        Segment::Stray(line) => {
            let shown = &line[..line.floor_char_boundary(24)];
            let advice = "write a name as in {question}, or double a brace to show it";
            (
                line.split('"').next().unwrap_or(line),
                format!("`{shown}` is no placeholder; {advice}"),
            )
        }
        Segment::Placeholder { name, .. } => match name {
            "answer" => (name, "{answer} would show the model the right answer".into()),
            "options" | "choices" => {
                (name, format!("{{{name}}} would fix the order; `option` is written once for each"))
            }
            _ if !is_per_option && (name == OPTION || LABELS.contains(&name)) => (
                name,
                format!(
                    "`{key}` is written once, so only `option` and `answer` can show {{{name}}}"
                ),
            ),
            _ => return Ok(()),
        },
        Segment::Text(_) => return Ok(()),
    };
    Err(Mistake { key, near, reason })
}

impl PartialEq for CustomTemplate {
    fn eq(&self, other: &Self) -> bool {
        self.strings == other.strings
    }
}

impl TryFrom<Stored> for CustomTemplate {
    type Error = String;

    fn try_from(stored: Stored) -> Result<Self, String> {
        let Stored { name, system, prefix, option, suffix, answer } = stored;
        let strings = Strings { system, prefix, option, suffix, answer };
        strings.check().map_err(|mistake| format!("the template {name}: {}", mistake.reason))?;
        Ok(Self { name, strings, lines: Vec::new() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOUND: [&str; 4] = [
        r#"prefix = "Q: {question}""#,
        r#"option = "\n- {option}""#,
        r#"suffix = "\nA:""#,
        r#"answer = " {option}""#,
    ];

    #[test]
    fn a_mistake_is_named_by_its_line() {
        let cases = [
            (0, r#"prefix = "Q: {{question}}""#, "line 1: the template never shows the question"),
            (0, r#"prefix = "Q: {question""#, "line 1: `{question` is no placeholder"),
            (0, "prefix = \"\"\"\n{question}\n{letter}\"\"\"", "line 3: `prefix` is written once"),
            (0, r#"prefix = "{question} {answer}""#, "line 1: {answer} would show the model"),
            (1, r#"option = "\n- {opton}""#, "line 2: `option` must show {option}"),
            (1, r"option = '\n- {option}'", r"line 2: between single quotes, \n is no line break"),
            (2, r#"sufix = "A:""#, "line 3: there is no key `sufix`"),
            (2, r#"suffix = """#, "line 3: `suffix` cannot be empty"),
            (2, "suffix = A:", "line 3: "),
            (2, "suffix = 3", "line 3: "),
            (2, "", "the template lacks the string `suffix`"),
            (3, r#"answer = " {letter}""#, "line 4: `answer` has a letter or number that"),
            (3, r#"answer = " yes""#, "line 4: `answer` is the same for every option"),
        ];
        for (index, line, expected) in cases {
            let mut lines = SOUND;
            lines[index] = line;
            let error = CustomTemplate::parse("t", lines.join("\r\n").as_bytes()).unwrap_err();
            assert!(error.to_string().starts_with(expected), "{line}: {error}");
        }
    }

    #[test]
    fn a_template_survives_its_own_toml_and_json() {
        let file = format!("system = \"Be \\\"brief\\\" \\\\ \\u007f 猫\"\n{}", SOUND.join("\n"));
        let template = CustomTemplate::parse("t", file.as_bytes()).unwrap();
        assert_eq!(CustomTemplate::parse("t", template.to_toml().as_bytes()).unwrap(), template);
        let mut stored = serde_json::json!(template);
        assert_eq!(CustomTemplate::deserialize(&stored).unwrap(), template);
        stored["suffix"] = "".into();
        assert!(CustomTemplate::deserialize(&stored).is_err());
    }
}
