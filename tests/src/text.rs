//! `anyorder generate` and `anyorder perplexity`.

use std::fs;

use serde_json::Value;

use crate::support::*;

fn generate(model: &str, prompt: &str, words: &str) -> Anyorder {
    anyorder("generate").arguments([prompt]).words(words).path("--model", tiny(model))
}

fn text(command: Anyorder) -> Value {
    command.json()[0]["text"].take()
}

pub fn check_generation(device: &str, model: &str) {
    let expected = &expected(model)["generation"];
    for method in ["standard", "sbp"] {
        let words = format!("--method {method} --max-tokens 12 --device {device}");
        let ours = text(generate(model, expected["prompt"].as_str().unwrap(), &words));
        assert_eq!(ours, expected[method], "{device}, {model}, {method}");
    }
}

#[test]
fn the_cache_gives_what_transformers_gives_without_one() {
    TINY_MODELS.iter().for_each(|model| check_generation("cpu", model));
}

#[test]
fn the_stream_is_the_same_text_without_control_characters() {
    for model in ["llama", "vicuna"] {
        let whole = text(generate(model, "Once upon", ""));
        let mut shown = whole.as_str().unwrap().to_owned() + "\n";
        shown.retain(|letter| !letter.is_control() || "\n\t".contains(letter));
        assert_eq!(generate(model, "Once upon", "").succeeds().stdout, shown);
    }
}

#[test]
fn sampling_follows_the_seed_and_a_narrow_nucleus_is_greedy() {
    let sample = |words| text(generate("llama", "Once", words));
    assert_eq!(sample("--temperature 1"), sample("--temperature 1"));
    assert_ne!(sample("--temperature 1"), sample("--temperature 1 --seed 1"));
    assert_eq!(sample("--top-p 0.0001"), sample(""));
}

#[test]
fn a_full_context_ends_the_text_with_a_notice() {
    let ended = generate("llama", &"~".repeat(250), "--max-tokens 99").succeeds();
    assert!(ended.stderr.contains("context of 256 tokens"), "{}", ended.stderr);
    generate("llama", &"~".repeat(300), "").fails_with("256");
}

#[test]
fn misplaced_tags_are_named() {
    let cases = [
        ("a<|split_2d|>b", "outside a set"),
        ("a<|start_2d|>b", "needs its <|end_2d|>"),
        ("a<|start_2d|>b<|start_2d|>c<|end_2d|>d<|end_2d|>e", "do not nest"),
        ("a<|start_2d|>b<|split_2d|>c<|end_2d|>", "needs text after its last"),
    ];
    for (prompt, cause) in cases {
        generate("llama", prompt, "").fails_with(cause);
    }
}

#[test]
fn perplexity_agrees_with_transformers() {
    for model in TINY_MODELS {
        let command = anyorder("perplexity").arguments([questions()]).path("--model", tiny(model));
        assert_perplexity(&command.json()[0], &expected(model)["perplexity"], 1e-4, model);
    }
}

#[test]
fn neither_encoding_nor_line_ends_change_perplexity() {
    let perplexity = |content: &[u8]| {
        let file = file_of(&[]);
        fs::write(&file, content).unwrap();
        anyorder("perplexity").arguments([file.path()]).path("--model", tiny("llama")).json()
    };
    let utf16: Vec<_> = "\u{feff}café\r\ntwo".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [&b"caf\xe9\rtwo"[..], &utf16] {
        assert_eq!(perplexity(content), perplexity("café\ntwo".as_bytes()));
    }
}

#[test]
fn a_file_without_text_has_no_perplexity() {
    let file = file_of(&[]);
    for (content, cause) in [(&b" \n\r\n"[..], "has no text"), (b"a\0b", "is not plain text")] {
        fs::write(&file, content).unwrap();
        anyorder("perplexity")
            .arguments([file.path()])
            .path("--model", tiny("llama"))
            .fails_with(cause);
    }
}

#[test]
#[cfg_attr(not(has_python), ignore = "needs ANYORDER_PYTHON, which scripts/test sets")]
fn the_summary_example_measures_each_group() {
    let [mut doctest, mut example] = [python(), python()];
    let script = checkout().join("examples/summary/summarise.py");
    succeeds(doctest.args(["-m", "doctest"]).arg(&script));

    let prompt = file_of(&[]);
    fs::write(&prompt, "Sum up:<|start_2d|> red fox<|split_2d|> blue whale<|end_2d|>\nSummary:")
        .unwrap();
    example.arg(&script).arg("--anyorder").arg(binary()).arg("--prompt").arg(prompt.path());
    let table = succeeds(example.args(["--", "--device", "cpu", "--model"]).arg(tiny("llama")));
    assert_eq!(table.lines().filter(|line| line.matches('%').count() == 3).count(), 3, "{table}");
}

#[test]
fn perplexity_says_how_many_lines_it_cut() {
    let said = |lengths: [usize; 2]| {
        let text = file_with(lengths.map(|length| "~".repeat(length)).join("\n"));
        anyorder("perplexity")
            .arguments([text.path()])
            .path("--model", tiny("llama"))
            .succeeds()
            .stderr
    };
    assert!(said([257, 256]).contains("cut 1 line at 256 tokens"));
    assert!(!said([256, 10]).contains("cut"));
}
