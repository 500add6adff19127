//! The paper's data sets, or those that take their place.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::reproduce::search::Search;

pub struct Inputs {
    pub train: Vec<PathBuf>,
    /// Each with its name in the results.
    pub tests: Vec<(String, PathBuf)>,
    pub text: PathBuf,
}

impl Inputs {
    /// What is not given is the paper's.
    pub fn gather(
        folder: Option<&Path>,
        train: &[PathBuf],
        tests: &[PathBuf],
        text: Option<&Path>,
    ) -> Result<Self> {
        let search = Search::new(folder)?;
        let find = |set, pattern, flag| search.find(set, pattern, Some(flag));
        let train = match train {
            [] => find("MMLU", "*_test.csv", "--train")?,
            given => given.to_vec(),
        };
        let tests = match tests {
            [] => [
                ("arc-challenge", "ARC-Challenge", "ARC-Challenge-Test.jsonl"),
                ("csqa", "CommonsenseQA", "dev_rand_split.jsonl"),
            ]
            .into_iter()
            .map(|(name, set, pattern)| Ok((name.into(), find(set, pattern, "--test")?.remove(0))))
            .collect::<Result<_>>()?,
            given => given.iter().map(|path| (stem(path), path.clone())).collect(),
        };
        let text = match text {
            None => find("WikiText", "wiki.test.raw", "--text")?.remove(0),
            Some(given) => given.into(),
        };
        Ok(Self { train, tests, text })
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}
