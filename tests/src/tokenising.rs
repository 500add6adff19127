//! Our pieces against transformers' ids of the whole text, for each common form of tokenizer.

use std::fs;

use anyorder_shared::{
    Framing, Method, ModelConfig, Prompter, Prompting, Question, Template, Tokenizer,
};
use serde_json::{Value, json};

use crate::support::*;

/// The prompt's ids, and then each answer's but for its last, which is not fed.
fn ids(prompter: Prompter, row: &Value) -> Vec<u32> {
    let question: Question = serde_json::from_value(row.clone()).unwrap();
    let prompt = prompter.prompt(&question).unwrap();
    prompt.layouts().next().unwrap().tokens().iter().map(|token| token.id).collect()
}

#[test]
fn every_form_gives_the_ids_of_the_whole_text() {
    let forms = checkout().join("tests/fixtures/tokenizers");
    let expected = read_json(&forms.join("expected.json"));
    let questions = expected["questions"].as_array().unwrap();
    for (form, cases) in expected["forms"].as_object().unwrap() {
        let model = scratch();
        write_llama(model.path(), [1, 128, 8, 1024]);
        for (name, content) in files_in(&forms.join(form)) {
            fs::write(model.path().join(name), content).unwrap();
        }
        let read = |name| fs::read(model.path().join(name)).unwrap();
        let config = ModelConfig::parse(&read("config.json")).unwrap();
        let tokenizer = Tokenizer::parse(&read("tokenizer.json")).unwrap();
        for (case, wanted) in cases.as_object().unwrap() {
            let (method, template) = match case.as_str() {
                "cloze" => (Method::Cloze, Template::List),
                "letters" => (Method::Standard, Template::Letters),
                _ => (Method::Standard, Template::List),
            };
            let run = |words: &str| {
                let command = anyorder(&format!("{words} --method {method} --template {template}"));
                let command = command.words(if case.contains("chat") { "--chat" } else { "" });
                let command = command.path("--model", &model).rows("--data", questions);
                match case.contains("shots") {
                    true => command.rows("--shots 1 --shots-from", &[expected["shot"].clone()]),
                    false => command,
                }
            };
            let summary = run("eval --orders 2").path("--out", scratch().path()).json();
            let framing = summary[0]["run"]["entries"][0]["framing"].clone();
            let framing: Framing = serde_json::from_value(framing).unwrap();
            let prompting = Prompting::new(method, template).unwrap().keep_order(true);
            let prompter = Prompter::new(&config, &tokenizer, prompting).framed(&framing);
            let scored = run("score").json();
            for ((row, wanted), scored) in
                questions.iter().zip(wanted.as_array().unwrap()).zip(scored)
            {
                let answers: Vec<Vec<u32>> =
                    serde_json::from_value(wanted["answers"].clone()).unwrap();
                let fed = answers.iter().flat_map(|ids| &ids[..ids.len() - 1]).map(|&id| json!(id));
                let whole: Vec<_> =
                    wanted["prompt"].as_array().unwrap().iter().cloned().chain(fed).collect();
                assert_eq!(json!(ids(prompter, row)), json!(whole), "{form}, {case}: {row}");
                let counts: Vec<_> = answers.iter().map(Vec::len).collect();
                assert_eq!(scored["token_counts"], json!(counts), "{form}, {case}: {row}");
            }
        }
    }
}
