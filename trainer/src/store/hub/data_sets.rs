//! The hub's data sets that have a short name here, as in `arc-easy:test`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use anyorder_shared::progress::Progress;

use super::{Kind, Repository};

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Questions,
    Prose,
}

struct Set {
    name: &'static str,
    repository: &'static str,
    /// The folder within the repository, which has a parquet file for each split.
    folder: &'static str,
    splits: &'static [&'static str],
    content: Content,
}

const USUAL_SPLITS: &[&str] = &["train", "validation", "test"];

const SETS: [Set; 5] = [
    Set::of_questions("arc-easy", "allenai/ai2_arc", "ARC-Easy"),
    Set::of_questions("arc-challenge", "allenai/ai2_arc", "ARC-Challenge"),
    Set::of_questions("csqa", "tau/commonsense_qa", "data"),
    Set {
        splits: &["auxiliary_train", "dev", "validation", "test"],
        ..Set::of_questions("mmlu", "cais/mmlu", "all")
    },
    Set {
        content: Content::Prose,
        ..Set::of_questions("wikitext", "Salesforce/wikitext", "wikitext-2-raw-v1")
    },
];

impl Set {
    const fn of_questions(
        name: &'static str,
        repository: &'static str,
        folder: &'static str,
    ) -> Self {
        Self { name, repository, folder, splits: USUAL_SPLITS, content: Content::Questions }
    }

    /// The sets' authors say `dev` or `val` where the hub says `validation`.
    fn split(&self, given: &str) -> Result<&'static str> {
        let find = |name| self.splits.iter().copied().find(|&split| split == name);
        let found =
            find(given).or_else(|| find("validation").filter(|_| ["dev", "val"].contains(&given)));
        found.with_context(|| {
            format!("name one of its splits ({}), as in {}:test", self.splits.join(", "), self.name)
        })
    }
}

/// The file's path in the cache, after downloading it if need be. `None` if `name` means no set.
pub fn fetch(name: &str, content: Content, progress: &Progress) -> Result<Option<PathBuf>> {
    let (short, split) = name.split_once(':').unwrap_or((name, ""));
    let Some(set) = SETS.iter().find(|set| set.name.eq_ignore_ascii_case(short)) else {
        let names = SETS.map(|set| set.name).join(", ");
        ensure!(!USUAL_SPLITS.contains(&split), "there is no such file, and the sets are {names}");
        return Ok(None);
    };
    ensure!(
        set.content == content,
        match set.content {
            Content::Questions => "it holds questions, and plain text is needed",
            Content::Prose => "it is plain text, for `anyorder perplexity`, and has no questions",
        }
    );
    let file = format!("{}/{}-00000-of-00001.parquet", set.folder, set.split(split)?);
    let path = Repository::open(Kind::DataSet, set.repository, None, progress)?.fetch(&file)?;
    let absent = || {
        format!("the hub has no {file} in {}; download the set, and name its file", set.repository)
    };
    path.with_context(absent).map(Some)
}
