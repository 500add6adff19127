//! Finding the paper's data sets in a folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::store::file;

/// How many levels below the folder are searched.
const DEPTH: usize = 3;

pub struct Inputs {
    pub train: Vec<PathBuf>,
    /// Each with its name in the results.
    pub tests: Vec<(String, PathBuf)>,
    pub text: PathBuf,
}

impl Inputs {
    /// What is not given is the paper's, under the name that its authors publish it by.
    pub fn gather(
        folder: Option<&Path>,
        train: &[PathBuf],
        tests: &[PathBuf],
        text: Option<&Path>,
    ) -> Result<Self> {
        let all = folder.map(|folder| files_in(folder, DEPTH)).transpose()?;
        let find = |set: &str, pattern: &str, flag: &str| {
            let all = all.as_ref().with_context(|| {
                format!(
                    "give `--data DIR`, a folder that holds {set} ({pattern}), or `{flag} FILE`"
                )
            })?;
            let found: Vec<_> = all.iter().filter(|path| matches(path, pattern)).cloned().collect();
            ensure!(
                !found.is_empty(),
                "the `--data` folder lacks {set} ({pattern}); put it there, or give `{flag} FILE`"
            );
            Ok(found)
        };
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

fn files_in(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let (folders, mut files): (Vec<_>, Vec<_>) =
        file::list(folder)?.into_iter().partition(|path| path.is_dir());
    for folder in folders.iter().filter(|_| depth > 0) {
        files.extend(files_in(folder, depth - 1)?);
    }
    Ok(files)
}

/// `pattern` is a file's name, or `*` and the end of one. Hidden files are no match: macOS puts
/// one beside each file that it copies.
fn matches(path: &Path, pattern: &str) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let by_ending = |ending| name.ends_with(ending) && !name.starts_with('.');
    pattern.strip_prefix('*').map_or(name == pattern, by_ending)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}
