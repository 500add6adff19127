//! The paper's data sets, or those that take their place.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::run::reproduce::search::Search;
use crate::store::questions::{Questions, Reader};

/// The paper's test sets, each with its name in the results, on the hub, and in a folder.
const TESTS: [(&str, &str, &str); 2] = [
    ("arc-challenge", "arc-challenge:test", "ARC-Challenge-Test.jsonl"),
    ("csqa", "csqa:validation", "dev_rand_split.jsonl"),
];

pub struct Inputs {
    pub train: Questions,
    /// The test sets, each with its name in the results.
    pub tests: Vec<(String, Questions)>,
    pub text: PathBuf,
}

impl Inputs {
    /// Reads the files that are given, and the paper's in place of those that are not.
    pub fn gather(
        reader: &Reader,
        folder: Option<&Path>,
        train: &[PathBuf],
        tests: &[PathBuf],
        text: Option<&Path>,
    ) -> Result<Self> {
        let search = Search::new(folder)?;
        let find = |set, pattern, flag| search.find(set, pattern, Some(flag));
        let papers = reader.for_known_sets();
        let train = match train {
            [] => papers.read(&find("mmlu:test", "*_test.csv", "--train")?)?,
            given => reader.read(given)?,
        };
        let tests: Result<_> = match tests {
            [] => (TESTS.into_iter())
                .map(|(name, on_hub, file)| {
                    Ok((name.into(), papers.read(&find(on_hub, file, "--test")?[..1])?))
                })
                .collect(),
            given => given.iter().map(|path| Ok((stem(path), reader.read(&[path])?))).collect(),
        };
        let tests = tests?;
        let text = match text {
            None => find("wikitext:test", "wiki.test.raw", "--text")?.remove(0),
            Some(given) => given.into(),
        };
        Ok(Self { train, tests, text })
    }
}

/// A test set's name. It also names a folder, and not every system allows a colon in one.
fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().replace(':', "-")
}
