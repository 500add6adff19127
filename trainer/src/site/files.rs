//! A site as a fixed table of files.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use anyorder_shared::site::{Part, SiteFile};

use super::App;
use crate::store::file;

/// The largest part of a file. It is below what static hosts allow, and a broken download loses no
/// more than this.
const PART_BYTES: usize = 24_000_000;

/// A site's files, by their paths within it. A request is only ever looked up here, so it can reach
/// nothing else.
#[derive(Default)]
pub struct SiteFiles {
    pages: BTreeMap<String, Vec<u8>>,
    /// What a visitor fetches only on request.
    downloads: BTreeMap<String, Vec<u8>>,
}

impl SiteFiles {
    pub(super) fn of_app(app: &App) -> Self {
        Self { pages: app.pages().collect(), ..Self::default() }
    }

    /// Adds a file that belongs to the offline copy, and returns its path.
    pub fn add_page(&mut self, path: &str, content: Vec<u8>) -> String {
        self.pages.insert(path.into(), content);
        path.into()
    }

    /// Adds a file that the app never fetches, for others to link to.
    pub(super) fn add_link_target(&mut self, path: String, content: Vec<u8>) {
        self.downloads.insert(path, content);
    }

    /// Adds files that are fetched on request, in a folder of `parent` that their content names.
    pub(super) fn add_downloads(&mut self, parent: &str, files: &[(&str, &[u8])]) -> Vec<SiteFile> {
        let folder = format!("{parent}/{}", content_name(files));
        files.iter().map(|(name, content)| self.add_download(&folder, name, content)).collect()
    }

    /// A large file is cut into parts, which `cat` joins again.
    fn add_download(&mut self, folder: &str, name: &str, content: &[u8]) -> SiteFile {
        let add = |(number, piece): (usize, &[u8])| {
            let url = match content.len() > PART_BYTES {
                true => format!("{folder}/{name}.part{number:03}"),
                false => format!("{folder}/{name}"),
            };
            self.downloads.insert(url.clone(), piece.into());
            described(url, piece)
        };
        SiteFile {
            name: name.into(),
            parts: (1..).zip(content.chunks(PART_BYTES)).map(add).collect(),
        }
    }

    pub(super) fn offline(&self) -> Vec<Part> {
        self.pages.iter().map(|(path, content)| described(path.clone(), content)).collect()
    }

    pub fn get(&self, path: &str) -> Option<&[u8]> {
        self.pages.get(path).or(self.downloads.get(path)).map(Vec::as_slice)
    }

    pub fn bytes(&self) -> usize {
        self.pages.values().chain(self.downloads.values()).map(Vec::len).sum()
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        for (path, content) in self.pages.iter().chain(&self.downloads) {
            let path = folder.join(path);
            file::create_folder(path.parent().unwrap_or(folder))?;
            file::write_atomically(&path, content)?;
        }
        Ok(())
    }
}

pub(super) fn described(url: String, content: &[u8]) -> Part {
    Part { url, bytes: content.len() as u64, sha256: Some(file::sha256(content)) }
}

/// A name that changes whenever one of `files` does, so that no cache can mix two publications.
/// `web/js/offline.js` knows such a name by its 16 hexadecimal digits.
pub(super) fn content_name(files: &[(&str, &[u8])]) -> String {
    let hashes = files.iter().map(|(name, content)| format!("{name} {}\n", file::sha256(content)));
    file::sha256(String::from_iter(hashes).as_bytes())[..16].into()
}
