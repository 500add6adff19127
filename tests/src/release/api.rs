//! The documented surface of `anyorder-shared` 0.1.0, used as a program of that time would use it.
//!
//! Most of this is checked by being compiled, and is never called. If it stops compiling, restore
//! the name or the signature in the library, and leave this file as it is.

#![allow(deprecated, dead_code, clippy::type_complexity)]

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::Range;
use std::str::FromStr;

use anyorder_shared::format::{self, Format, Numbers, QuestionFile, Row, Settings, Skipped};
use anyorder_shared::{
    Adapter, Chat, Cpu, Difference, DistantFile, Error, Example, Fitted, Framing, Kernels, Layout,
    Manifest, Method, Model, ModelConfig, Objective, Permutation, Precision, Prompt, Prompter,
    Prompting, Question, Reading, Result, Scores, Selector, SelectorSettings, Shot, Template,
    Token, Tokenizer, Weights,
};
use serde_json::{Value, from_value, json, to_string, to_value};

/// A function becomes a pointer only if it has exactly the pointer's signature.
fn signatures() {
    let _: fn(&ModelConfig, &[u8], &[u8]) -> Result<Adapter> = Adapter::from_peft;
    let _: fn(Adapter, &Manifest) -> Adapter = Adapter::bound_to;
    let _: fn(&Adapter) -> &[f32] = Adapter::values;
    let _: fn(&mut Adapter) -> &mut [f32] = Adapter::values_mut;
    let _: fn(&Adapter) -> Option<&str> = Adapter::base_model;
    let _: fn(&Adapter, &str, f64) -> String = Adapter::peft_config;
    let _: fn(&Adapter) -> Result<Vec<u8>> = Adapter::peft_weights;

    let _: fn(Question, Option<usize>) -> Result<Example> = Example::new;
    let _: fn(&Example) -> &Question = Example::question;
    let _: fn(&Example) -> Option<usize> = Example::answer;
    let _: fn(&Example, usize) -> Option<bool> = Example::is_right;

    let _: fn(Selector, &Prompter, &Model) -> Fitted = Fitted::of_selector;
    let _: fn(&[u8], Option<&[u8]>) -> Result<Fitted> = Fitted::parse;
    let _: fn(&Fitted) -> Method = Fitted::method;
    let _: fn(&Fitted) -> Option<&Selector> = Fitted::selector;
    let _: fn(&Fitted, &Model) -> Result<()> = Fitted::check;
    let _: fn(&Fitted) -> Result<Option<Vec<u8>>> = Fitted::weights;

    let _: fn(&[u8], &Settings) -> Result<QuestionFile> = format::read;

    let _: fn(&Layout) -> &[Token] = Layout::tokens;

    let _: fn(&str, Method, Template, Value) -> Manifest = Manifest::new;
    let _: fn(&[u8]) -> Result<Manifest> = Manifest::parse;

    let _: fn(Method) -> &'static str = Method::name;
    let _: fn(Method) -> &'static str = Method::summary;
    let _: fn(Method) -> bool = Method::is_invariant;
    let _: fn(Method) -> bool = Method::is_trainable;
    let _: fn(Method) -> bool = Method::is_fitted;
    let _: fn(Method) -> bool = Method::needs_letters;
    let _: fn(Method) -> Template = Method::default_template;

    let _: fn(&Model, &Adapter) -> Result<Model> = Model::with_adapter;
    let _: fn(Model) -> Model = Model::remembering;
    let _: fn(&Model) -> &str = Model::fingerprint;

    let _: fn(&[u8]) -> Result<ModelConfig> = ModelConfig::parse;
    let _: fn(ModelConfig, Precision) -> ModelConfig = ModelConfig::with_precision;

    let _: fn(usize) -> Permutation = Permutation::identity;
    let _: fn(usize, usize, u64) -> Vec<Permutation> = Permutation::survey;
    let _: fn(&Permutation) -> &[usize] = Permutation::option_in_slot;

    let _: fn(&Prompt) -> &Question = Prompt::question;
    let _: fn(&Prompt) -> usize = Prompt::token_count;
    let _: fn(&[Prompt]) -> usize = Prompt::distinct_tokens;

    let _: fn(Method, Template) -> Result<Prompting> = Prompting::new;
    let _: fn(Prompting, bool) -> Prompting = Prompting::keep_order;
    let _: fn(Prompting, u64) -> Prompting = Prompting::seed;
    let _: fn(Prompting) -> Method = Prompting::method;
    let _: fn(Prompting) -> Template = Prompting::template;
    let _: fn(Prompting) -> bool = Prompting::keeps_order;

    let _: fn(&Question) -> &str = Question::text;
    let _: fn(&Question) -> &[String] = Question::options;
    let _: fn(&Question) -> bool = Question::depends_on_position;
    let _: fn(&Question, &Permutation) -> Question = Question::reordered;

    let _: fn(&Reading) -> usize = Reading::tokens;

    let _: fn(Method, &ModelConfig, SelectorSettings, u64) -> Result<Selector> =
        Selector::untrained;
    let _: fn(&Selector) -> &[f32] = Selector::values;
    let _: fn(&mut Selector) -> &mut [f32] = Selector::values_mut;
    let _: fn(&Selector, &Reading) -> Result<Vec<f32>> = Selector::rate;
    let _: fn(&Selector, &Reading, &[f32]) -> usize = Selector::best;
    let _: fn(&Selector, &Reading, &[f32], &[f32], Objective) -> Result<(f64, Vec<f64>)> =
        Selector::cross_entropy;
    let _: fn(&Selector, &Reading, &[f32], Objective) -> Result<(f64, Vec<f32>)> =
        Selector::gradient;

    let _: fn(&SelectorSettings) -> Result<()> = SelectorSettings::check;

    let _: fn(&Example) -> Result<Shot> = Shot::new;
    let _: fn(&Shot) -> &Question = Shot::question;

    let _: fn(Template) -> &'static str = Template::name;
    let _: fn(Template) -> &'static str = Template::summary;

    let _: fn(&[u8]) -> Result<Tokenizer> = Tokenizer::parse;
    let _: fn(&Tokenizer, &[u32]) -> Result<String> = Tokenizer::decode;
}

fn signatures_of_a_prompter<'a>(prompter: Prompter<'a>, framing: &'a Framing) -> Prompter<'a> {
    let _: fn(&'a ModelConfig, &'a Tokenizer, Prompting) -> Prompter<'a> = Prompter::new;
    let _: fn(&Prompter<'a>, &Question) -> Result<Prompt> = Prompter::prompt;
    let _: fn(&Prompter<'a>, &str) -> Result<Layout> = Prompter::tagged;
    let _: fn(&Prompter<'a>, &str) -> Result<Option<Layout>> = Prompter::line;
    let framed: fn(Prompter<'a>, &'a Framing) -> Prompter<'a> = Prompter::framed;
    framed(prompter, framing)
}

/// These are generic or return an unnamed type, so each is called from a copy of its signature.
mod calls {
    use super::*;

    fn factor_ranges(adapter: &Adapter) -> impl Iterator<Item = (String, Range<usize>)> {
        Adapter::factor_ranges(adapter)
    }

    fn merged<'a>(
        adapter: &'a Adapter,
        config: &ModelConfig,
        weights: &Weights<'a>,
        name: &str,
    ) -> Result<Option<impl Fn() -> Vec<f32> + use<'a>>> {
        Adapter::merged(adapter, config, weights, name)
    }

    async fn prompt(
        fitted: &Fitted,
        prompter: &Prompter<'_>,
        model: &Model,
        question: &Question,
    ) -> Result<Prompt> {
        Fitted::prompt(fitted, prompter, model, question).await
    }

    async fn calibration(
        prompter: &Prompter<'_>,
        model: &Model,
        progress: impl FnMut(f64),
    ) -> Result<Fitted> {
        Fitted::calibration(prompter, model, progress).await
    }

    async fn pride(
        prompter: &Prompter<'_>,
        model: &Model,
        questions: &[Question],
        progress: impl FnMut(f64),
    ) -> Result<Fitted> {
        Fitted::pride(prompter, model, questions, progress).await
    }

    async fn unibias(
        prompter: &Prompter<'_>,
        model: &Model,
        examples: &[Example],
        progress: impl FnMut(),
    ) -> Result<Fitted> {
        Fitted::unibias(prompter, model, examples, progress).await
    }

    fn load<K: Kernels>(
        config: &ModelConfig,
        weights: &Weights,
        device: &K::Device,
    ) -> Result<Model> {
        Model::load::<K>(config, weights, device)
    }

    fn load_on_the_cpu(config: &ModelConfig, weights: &Weights) -> Result<Model> {
        Model::load::<Cpu>(config, weights, &Default::default())
    }

    async fn score(
        model: &Model,
        prompts: &[Prompt],
        progress: impl FnMut(f64),
    ) -> Result<Vec<Scores>> {
        Model::score(model, prompts, progress).await
    }

    async fn log_probs(model: &Model, layouts: &[Layout]) -> Result<Vec<Vec<f32>>> {
        Model::log_probs(model, layouts).await
    }

    async fn generate(
        model: &Model,
        prompt: &Layout,
        choose: impl FnMut(&[f32]) -> Option<u32>,
    ) -> Result<()> {
        Model::generate(model, prompt, choose).await
    }

    fn sorting<T: Ord>(items: &[T]) -> Permutation {
        Permutation::sorting::<T>(items)
    }

    fn all(count: usize) -> impl Iterator<Item = Permutation> {
        Permutation::all(count)
    }

    fn arrange<T: Clone>(order: &Permutation, by_option: &[T]) -> Vec<T> {
        Permutation::arrange::<T>(order, by_option)
    }

    fn restore<T: Clone>(order: &Permutation, by_slot: &[T]) -> Vec<T> {
        Permutation::restore::<T>(order, by_slot)
    }

    fn layouts(prompt: &Prompt) -> impl Iterator<Item = &Layout> {
        Prompt::layouts(prompt)
    }

    fn question(
        text: &str,
        options: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Question> {
        Question::new(text, options)
    }

    async fn read(
        selector: &Selector,
        tokenizer: &Tokenizer,
        model: &Model,
        questions: &[Question],
    ) -> Result<Vec<Reading>> {
        Selector::read(selector, tokenizer, model, questions).await
    }

    fn weights<'a, 'n>(
        files: impl IntoIterator<Item = (&'n str, &'a [u8])>,
    ) -> Result<Weights<'a>> {
        Weights::parse(files)
    }
}

/// Each function takes every public field out of a value.
mod fields {
    use super::*;

    /// This is the one type that a caller could write out and take apart without `..`.
    fn chat(before: String, after: String) -> (String, String) {
        let chat = Chat { before, after };
        let Chat { before, after } = chat;
        (before, after)
    }

    fn example(own: Example) -> (Option<Value>, Option<String>) {
        (own.id, own.subject)
    }

    fn fitted(own: Fitted) -> (Option<String>, Option<String>, Template, Framing, Value) {
        (own.base_fingerprint, own.adapter_sha256, own.template, own.framing, own.fitting)
    }

    fn framing(own: Framing) -> (Vec<Shot>, Option<Chat>) {
        (own.shots, own.chat)
    }

    fn manifest(own: Manifest) -> (String, Method, Template, Framing, Value) {
        (own.base_fingerprint, own.method, own.template, own.framing, own.training)
    }

    fn objective(own: Objective) -> (bool, f64) {
        (own.smooth, own.divergence)
    }

    fn question_file(own: QuestionFile) -> (String, Vec<Row>, Vec<Skipped>, Vec<String>) {
        (own.description, own.rows, own.skipped, own.notices)
    }

    fn row(own: Row) -> (usize, Example) {
        (own.line, own.example)
    }

    fn scores(
        own: Scores,
    ) -> (Vec<f64>, Vec<f64>, Vec<usize>, Vec<f64>, usize, Option<Vec<usize>>) {
        (own.scores, own.sums, own.token_counts, own.probabilities, own.choice, own.order)
    }

    fn selector_settings(own: SelectorSettings) -> (usize, usize, usize, f64, Difference) {
        (own.width, own.option_tokens, own.question_tokens, own.decay, own.difference)
    }

    fn settings_of_a_file(own: Settings) -> (Option<Format>, Option<String>, Option<String>) {
        (own.format, own.encoding, own.sheet)
    }

    fn settings_of_columns(
        own: Settings,
    ) -> (Option<String>, Vec<String>, Option<String>, Option<Numbers>) {
        (own.question_column, own.option_columns, own.answer_column, own.answer_numbers)
    }

    fn skipped(own: Skipped) -> (usize, &'static str) {
        (own.line, own.reason)
    }

    fn token(own: Token) -> (u32, usize, usize, usize) {
        (own.id, own.position, own.set, own.branch)
    }
}

fn errors(length: usize, limit: usize, line: usize, reason: String) -> [Error; 3] {
    let _: fn(String) -> Error = Error::Question;
    let _: fn(String) -> Error = Error::Prompting;
    let _: fn(String) -> Error = Error::Format;
    let _: fn(String) -> Error = Error::Config;
    let _: fn(String) -> Error = Error::Tokenizer;
    let _: fn(String) -> Error = Error::Weights;
    let _: fn(String) -> Error = Error::Adapter;
    let _: fn(String) -> Error = Error::Fitted;
    let _: fn(String) -> Error = Error::Device;
    [Error::TooLong { length, limit }, Error::Row { line, reason }, Error::NotFinite]
}

fn results(
    own: Result<u8>,
    other: Result<u8, String>,
) -> (std::result::Result<u8, Error>, std::result::Result<u8, String>) {
    (own, other)
}

struct InMemory(Vec<u8>);

impl DistantFile for InMemory {
    fn size(&self) -> u64 {
        self.0.len() as u64
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        Ok(self.0[range.start as usize..range.end as usize].to_vec())
    }
}

fn distant(file: &InMemory) -> &dyn DistantFile {
    file
}

fn traits() {
    fn is_data<T: Debug + Clone + Send + Sync + 'static>() {}
    is_data::<Adapter>();
    is_data::<ModelConfig>();
    is_data::<Prompt>();
    is_data::<Row>();
    is_data::<Selector>();

    fn is_comparable_data<T: PartialEq + Debug + Clone + Send + Sync + 'static>() {}
    is_comparable_data::<Chat>();
    is_comparable_data::<Error>();
    is_comparable_data::<Example>();
    is_comparable_data::<Framing>();
    is_comparable_data::<Manifest>();
    is_comparable_data::<Objective>();
    is_comparable_data::<Reading>();
    is_comparable_data::<Scores>();
    is_comparable_data::<SelectorSettings>();
    is_comparable_data::<Settings>();
    is_comparable_data::<Shot>();
    is_comparable_data::<Skipped>();

    fn is_exact_data<T: Eq + Debug + Clone + Send + Sync + 'static>() {}
    is_exact_data::<Difference>();
    is_exact_data::<Format>();
    is_exact_data::<Layout>();
    is_exact_data::<Method>();
    is_exact_data::<Numbers>();
    is_exact_data::<Permutation>();
    is_exact_data::<Precision>();
    is_exact_data::<Prompting>();
    is_exact_data::<Question>();
    is_exact_data::<Template>();
    is_exact_data::<Token>();

    fn is_copy<T: Copy>() {}
    is_copy::<Difference>();
    is_copy::<Format>();
    is_copy::<Method>();
    is_copy::<Numbers>();
    is_copy::<Objective>();
    is_copy::<Precision>();
    is_copy::<Prompter>();
    is_copy::<Prompting>();
    is_copy::<SelectorSettings>();
    is_copy::<Template>();
    is_copy::<Token>();

    fn has_default<T: Default>() {}
    has_default::<Framing>();
    has_default::<Layout>();
    has_default::<Method>();
    has_default::<Objective>();
    has_default::<Precision>();
    has_default::<Prompting>();
    has_default::<QuestionFile>();
    has_default::<SelectorSettings>();
    has_default::<Settings>();
    has_default::<Template>();
    has_default::<Weights>();

    fn is_hashable<T: Hash>() {}
    is_hashable::<Layout>();
    is_hashable::<Token>();

    fn is_clone<T: Clone>() {}
    is_clone::<Fitted>();
    is_clone::<Model>();
    is_clone::<Tokenizer>();

    fn is_debug_and_send<T: Debug + Send>() {}
    is_debug_and_send::<Fitted>();
    is_debug_and_send::<QuestionFile>();

    fn is_shared_by_threads<T: Send + Sync>() {}
    is_shared_by_threads::<Prompter>();
    is_shared_by_threads::<QuestionFile>();
    is_shared_by_threads::<Tokenizer>();

    fn is_named<T: Display + FromStr<Err = Error>>() {}
    is_named::<Method>();
    is_named::<Template>();

    fn is_error<T: std::error::Error>() {}
    is_error::<Error>();
}

/// Naming `to_string` for a type needs `Serialize`, and naming `from_value` needs `Deserialize`.
fn serde_traits() {
    let _ = (to_string::<Chat>, from_value::<Chat>);
    let _ = (to_string::<Difference>, from_value::<Difference>);
    let _ = (to_string::<Fitted>, from_value::<Fitted>);
    let _ = (to_string::<Framing>, from_value::<Framing>);
    let _ = (to_string::<Manifest>, from_value::<Manifest>);
    let _ = (to_string::<Method>, from_value::<Method>);
    let _ = (to_string::<Question>, from_value::<Question>);
    let _ = (to_string::<Scores>, from_value::<Scores>);
    let _ = (to_string::<Selector>, from_value::<Selector>);
    let _ = (to_string::<SelectorSettings>, from_value::<SelectorSettings>);
    let _ = (to_string::<Shot>, from_value::<Shot>);
    let _ = (to_string::<Template>, from_value::<Template>);
    let _ = to_string::<Example>;
    let _ = to_string::<Format>;
    let _ = to_string::<Numbers>;
    let _ = to_string::<Objective>;
    let _ = to_string::<Settings>;
}

#[test]
fn constants_keep_their_values() {
    let files: [&'static str; 5] = [
        Adapter::CONFIG_FILE,
        Adapter::WEIGHTS_FILE,
        Manifest::FILE,
        Fitted::MANIFEST_FILE,
        Fitted::WEIGHTS_FILE,
    ];
    assert_eq!(
        files,
        [
            "adapter_config.json",
            "adapter_model.safetensors",
            "anyorder.json",
            "fitted.json",
            "selector.safetensors"
        ]
    );
    // A limit may be raised, since whatever passed it still does.
    let limits: [usize; 2] = [Selector::MAX_OPTIONS, format::MAX_FILE_BYTES];
    assert!(limits[0] >= 6 && limits[1] >= 200_000_000, "{limits:?}");
}

#[test]
fn methods_keep_their_names_and_numbers() {
    let all: &'static [Method] = Method::ALL;
    let released = [
        (Method::Standard, "standard"),
        (Method::Sbp, "sbp"),
        (Method::Cloze, "cloze"),
        (Method::Sorted, "sorted"),
        (Method::Vote, "vote"),
        (Method::Cyclic, "cyclic"),
        (Method::SetLlm, "set-llm"),
        (Method::Pine, "pine"),
        (Method::Ember, "ember"),
        (Method::Direct, "direct"),
        (Method::Calibration, "calibration"),
        (Method::Pride, "pride"),
        (Method::Unibias, "unibias"),
    ];
    for (number, (method, name)) in released.into_iter().enumerate() {
        assert!(all.contains(&method), "{name}");
        assert_eq!((method as usize, method.name()), (number, name));
        assert_eq!(method.to_string(), name);
        assert_eq!(name.parse::<Method>().unwrap(), method);
        assert_eq!(to_value(method).unwrap(), json!(name));
        assert_eq!(from_value::<Method>(json!(name)).unwrap(), method);
    }
    assert!(matches!(Method::default(), Method::Sbp));
}

#[test]
fn templates_keep_their_names_and_numbers() {
    let all: &'static [Template] = Template::ALL;
    let released =
        [(Template::List, "list"), (Template::Paper, "paper"), (Template::Letters, "letters")];
    for (number, (template, name)) in released.into_iter().enumerate() {
        assert!(all.contains(&template), "{name}");
        assert_eq!((template as usize, template.name()), (number, name));
        assert_eq!(template.to_string(), name);
        assert_eq!(name.parse::<Template>().unwrap(), template);
        assert_eq!(to_value(template).unwrap(), json!(name));
        assert_eq!(from_value::<Template>(json!(name)).unwrap(), template);
    }
    assert!(matches!(Template::default(), Template::List));
}

#[test]
fn the_other_enums_keep_their_names_and_numbers() {
    let precisions = [Precision::F32, Precision::Bf16, Precision::Int8];
    assert_eq!(precisions.map(|own| own as usize), [0, 1, 2]);
    assert!(matches!(Precision::default(), Precision::F32));

    let differences = [Difference::CrossAttention, Difference::Subtraction];
    assert_eq!(differences.map(|own| own as usize), [0, 1]);
    assert_eq!(to_value(differences).unwrap(), json!(["cross-attention", "subtraction"]));

    let numbers = [Numbers::FromZero, Numbers::FromOne, Numbers::Text];
    assert_eq!(numbers.map(|own| own as usize), [0, 1, 2]);
    assert_eq!(to_value(numbers).unwrap(), json!(["from-0", "from-1", "text"]));

    let formats = [
        Format::Json,
        Format::Csv,
        Format::Tsv,
        Format::Mmlu,
        Format::Xlsx,
        Format::Parquet,
        Format::Aiken,
        Format::Gift,
    ];
    assert_eq!(formats.map(|own| own as usize), [0, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(
        to_value(formats).unwrap(),
        json!(["json", "csv", "tsv", "mmlu", "xlsx", "parquet", "aiken", "gift"])
    );
}
