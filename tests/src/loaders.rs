//! Fuzzing of what loads adapters and fitted methods. Damage is refused, or gives finite scores.

use std::fs;
use std::path::Path;

use anyorder_shared::{Adapter, Fitted, Manifest, Prompter, Prompting, Question, Result, Scores};
use proptest::prelude::any;

use crate::support::*;

/// `load` takes the files of `folder` that are named, first whole and then with one damaged.
fn survives<const N: usize>(
    folder: &Path,
    names: [&str; N],
    load: impl Fn(&[Vec<u8>; N]) -> Result<Vec<Scores>>,
) {
    let whole = names.map(|name| fs::read(folder.join(name)).unwrap());
    load(&whole).unwrap();
    holds((0..N, any::<u64>()), |(index, seed)| {
        let (mut files, mut random) = (whole.clone(), fastrand::Rng::with_seed(seed));
        files[index] = match names[index].ends_with(".safetensors") && random.bool() {
            true => with_damaged_header(&files[index], &mut random),
            false => damaged(&files[index], &mut random),
        };
        for result in load(&files).unwrap_or_default() {
            assert!((result.probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-6, "{result:?}");
        }
    });
}

/// With its stated length mended, so that the damage gets past that.
fn with_damaged_header(file: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let (length, rest) = file.split_first_chunk().unwrap();
    let (header, values) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let header = damaged(header, random);
    [&(header.len() as u64).to_le_bytes(), &header[..], values].concat()
}

fn question() -> Question {
    Question::new("Which?", ["a", "b", "c", "d"]).unwrap()
}

#[test]
fn adapters() {
    let score = |name: &str, settings: &[u8], weights: &[u8], prompting| {
        let TinyModel { config, tokenizer, model } = TinyModel::load(name);
        let model = model.with_adapter(&Adapter::from_peft(&config, settings, weights)?)?;
        let prompt = Prompter::new(&config, &tokenizer, prompting).prompt(&question())?;
        pollster::block_on(model.score(&[prompt], |_| ()))
    };
    let peft = [Adapter::CONFIG_FILE, Adapter::WEIGHTS_FILE];
    for name in ["llama-unusual", "gpt2"] {
        survives(&tiny(name).join("adapter"), peft, |[settings, weights]| {
            score(name, settings, weights, Prompting::default())
        });
    }
    survives(
        &stored("adapter"),
        [peft[0], peft[1], Manifest::FILE],
        |[settings, weights, manifest]| {
            let manifest = Manifest::parse(manifest)?;
            score("llama", settings, weights, Prompting::new(manifest.method, manifest.template)?)
        },
    );
}

#[test]
fn selectors_and_the_other_fitted_methods() {
    // It has the shape of `llama`, and the places that the stored UniBias edits.
    let TinyModel { config, tokenizer, model } = TinyModel::load("../remedies/biased");
    let score = |manifest: &[u8], weights: Option<&[u8]>| {
        let mut fitted = Fitted::parse(manifest, weights)?;
        fitted.base_fingerprint = None;
        let prompter =
            Prompter::new(&config, &tokenizer, Prompting::new(fitted.method(), fitted.template)?);
        let prompt = pollster::block_on(fitted.prompt(
            &prompter.framed(&fitted.framing),
            &model,
            &question(),
        ))?;
        pollster::block_on(model.score(&[prompt], |_| ()))
    };
    // The record of the run is most of a manifest, and nothing reads it.
    let essential = |name: &str| {
        let copy = copy_of(&stored(name));
        edit_json(&copy.path().join(Fitted::MANIFEST_FILE), serde_json::json!({"fitting": {}}));
        copy
    };
    for name in ["ember", "ember/control"] {
        let files = [Fitted::MANIFEST_FILE, Fitted::WEIGHTS_FILE];
        survives(essential(name).path(), files, |[manifest, weights]| {
            score(manifest, Some(weights))
        });
    }
    for name in ["calibration", "pride", "unibias"] {
        survives(essential(name).path(), [Fitted::MANIFEST_FILE], |[manifest]| {
            score(manifest, None)
        });
    }
}
