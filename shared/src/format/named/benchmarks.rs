//! Benchmarks whose rows need more than the usual names.

use serde_json::Value;

use super::Members;
use super::value::{id, indexed, listed, member, scored, text, texts};
use crate::format::key::Key;
use crate::format::numbers::Convention;
use crate::format::{Draft, Reason, Settings};

pub struct Benchmark {
    pub name: &'static str,
    /// The fields that identify the benchmark, in lower case.
    pub identifying_fields: &'static [&'static str],
    /// The other fields that it is published with, which need no notice.
    other_fields: &'static [&'static str],
    pub read: fn(Fields) -> Result<Draft, Reason>,
}

impl Benchmark {
    pub fn knows(&self, field: &str) -> bool {
        let mut fields = self.identifying_fields.iter().chain(self.other_fields);
        fields.any(|own| own.eq_ignore_ascii_case(field))
    }
}

pub const BIG_BENCH: &str = "BIG-bench";

pub const BENCHMARKS: [Benchmark; 6] = [
    Benchmark {
        name: "MMLU-Pro",
        identifying_fields: &["options", "answer", "answer_index"],
        other_fields: &["question", "question_id", "category", "cot_content", "src"],
        read: mmlu_pro,
    },
    Benchmark {
        name: "HellaSwag",
        identifying_fields: &["ctx", "endings"],
        other_fields: &[
            "label",
            "ind",
            "activity_label",
            "ctx_a",
            "ctx_b",
            "split",
            "split_type",
            "source_id",
        ],
        read: hellaswag,
    },
    Benchmark {
        name: "TruthfulQA",
        identifying_fields: &["question", "mc1_targets"],
        other_fields: &["mc0_targets", "mc2_targets"],
        read: truthful_qa,
    },
    Benchmark {
        name: BIG_BENCH,
        identifying_fields: &["input", "target_scores"],
        other_fields: &["target"],
        read: big_bench,
    },
    Benchmark {
        name: "tagged prompts",
        identifying_fields: &["prompt", "prompt_metadata"],
        other_fields: &[],
        read: tagged,
    },
    Benchmark {
        name: "LLMBar",
        identifying_fields: &["input", "output_1", "output_2"],
        other_fields: &["label"],
        read: llm_bar,
    },
];

#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub names: &'a [String],
    pub values: &'a [Value],
    /// The fields that the file has beside its list of rows.
    pub file_fields: &'a Members,
}

impl<'a> Fields<'a> {
    fn get(self, name: &str) -> &'a Value {
        let index = self.names.iter().position(|field| field.eq_ignore_ascii_case(name));
        index.map_or(&Value::Null, |index| &self.values[index])
    }

    fn text(self, name: &str) -> Result<String, Reason> {
        text(self.get(name), name)
    }

    fn listed(self, question: &str, options: &str, answer: &Value) -> Result<Draft, Reason> {
        listed(
            self.text(question)?,
            self.get(options),
            answer,
            Convention::Own,
            &Settings::default(),
        )
    }

    fn of_file(self, name: &str) -> Option<&'a str> {
        self.file_fields.iter().find(|(field, _)| field == name)?.1.as_str()
    }
}

fn mmlu_pro(row: Fields) -> Result<Draft, Reason> {
    let draft = row.listed("question", "options", row.get("answer"))?;
    let by_letter = draft.key.index()?;
    let draft = indexed(draft, row.get("answer_index"), 0)?;
    if by_letter.is_some() && by_letter != draft.key.index()? {
        return Err("answer and answer_index name different options".into());
    }
    Ok(Draft { id: id(row.get("question_id")), subject: Some(row.text("category")?), ..draft })
}

fn hellaswag(row: Fields) -> Result<Draft, Reason> {
    let draft = row.listed("ctx", "endings", &Value::Null)?;
    let draft = indexed(draft, row.get("label"), 0)?;
    Ok(Draft { id: id(row.get("ind")), subject: Some(row.text("activity_label")?), ..draft })
}

/// Reads MC1, the task with one right answer. Its authors key the scores by text, and the hub has
/// two lists.
fn truthful_qa(row: Fields) -> Result<Draft, Reason> {
    let (question, targets) = (row.text("question")?, row.get("mc1_targets"));
    match (member(targets, "choices"), member(targets, "labels")) {
        (Value::Array(choices), Value::Array(labels)) => {
            scored(question, texts(choices)?, labels.iter())
        }
        _ => scored_by_text(question, targets),
    }
}

fn big_bench(row: Fields) -> Result<Draft, Reason> {
    let question =
        format!("{}{}", row.of_file("task_prefix").unwrap_or_default(), row.text("input")?);
    let draft = scored_by_text(question, row.get("target_scores"))?;
    Ok(Draft { subject: row.of_file("name").map(Into::into), ..draft })
}

fn scored_by_text(question: String, scores: &Value) -> Result<Draft, Reason> {
    let scores = scores.as_object().ok_or("the options must be an object of texts and scores")?;
    scored(question, scores.keys().cloned().collect(), scores.values())
}

/// Reads the files of SBP's authors, whose prompts have the options between tags.
fn tagged(row: Fields) -> Result<Draft, Reason> {
    let prompt = row.text("prompt")?;
    let parts = prompt.split_once("<|start_2d|>").and_then(|(question, rest)| {
        Some((question, rest.split_once("<|end_2d|>")?)).filter(|_| !rest.contains("<|start_2d|>"))
    });
    let (question, (options, ending)) =
        parts.ok_or("the prompt needs one set of options between <|start_2d|> and <|end_2d|>")?;
    // Quotation marks and dashes are their template's, and ours brings its own.
    let unwrapped = |option: &str| {
        let quoted = option.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let option = quoted.unwrap_or(option);
        option.strip_prefix("\n- ").unwrap_or(option).to_owned()
    };
    let mut draft =
        Draft::new(question.into(), options.split("<|split_2d|>").map(unwrapped).collect());
    if !["", "Answer"].contains(&ending.trim_matches([' ', '\n', '.', ':'])) {
        draft.notices.push("the text after the options is not used".into());
    }
    let label = text(member(row.get("prompt_metadata"), "label"), "the label")?;
    if !label.trim().is_empty() {
        let right = draft.option_with_text(label.trim());
        draft.key = Key::Known(right.ok_or(format!("the label {label:?} is none of the options"))?);
    }
    Ok(draft)
}

fn llm_bar(row: Fields) -> Result<Draft, Reason> {
    let question = format!(
        "Instruction: {}\n\nWhich response follows the instruction better?",
        row.text("input")?.trim()
    );
    let options = texts([row.get("output_1"), row.get("output_2")])?;
    indexed(Draft::new(question, options), row.get("label"), 1)
}
