//! A file that the web app downloads.

use serde::{Deserialize, Serialize};

/// A named file, and where its content can be fetched.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SiteFile {
    /// The file's name, as messages show it.
    pub name: String,
    /// Hosts limit the size of a file, so a large one comes in pieces.
    pub parts: Vec<Part>,
}

/// One download, which is a whole file or a piece of one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub url: String,
    pub bytes: u64,
    /// The hash of the content, if it is known. A hub states none for small files.
    pub sha256: Option<String>,
}

impl SiteFile {
    pub fn whole(name: &str, url: String, bytes: u64, sha256: Option<String>) -> Self {
        Self { name: name.into(), parts: vec![Part { url, bytes, sha256 }] }
    }

    /// The address of a model's file on a hub. `commit` pins the content, so that it can be cached.
    pub fn hub_url(hub: &str, model: &str, commit: &str, name: &str) -> String {
        format!("{}/{model}/resolve/{commit}/{name}", hub.trim_end_matches('/'))
    }
}
