//! Making, reading and changing files.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

pub fn scratch() -> TempDir {
    tempfile::tempdir().unwrap()
}

/// A scratch file of JSON Lines.
pub fn file_of(rows: &[Value]) -> NamedTempFile {
    file_with(rows.iter().map(|row| format!("{row}\n")).collect::<String>())
}

pub fn file_with(content: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    file
}

/// At any depth, each with its path within `folder`, and its content.
pub fn files_in(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap().flatten() {
        let name = PathBuf::from(entry.file_name());
        match entry.path().is_dir() {
            true => files.extend(
                files_in(&entry.path()).into_iter().map(|(path, own)| (name.join(path), own)),
            ),
            false => files.push((name, fs::read(entry.path()).unwrap())),
        }
    }
    files.sort();
    files
}

/// The first file in `site` that has this path, in which `*` stands for a name that content gave.
/// A folder lists its entries in any order, and not each of them has the rest of the path.
#[track_caller]
pub fn site_file(site: &Path, pattern: &str) -> PathBuf {
    let Some((parent, rest)) = pattern.split_once("/*") else { return site.join(pattern) };
    let entries = fs::read_dir(site.join(parent)).unwrap().map(|entry| entry.unwrap().path());
    let named = entries.filter(|path| path.file_stem().unwrap().len() == 16);
    let whole =
        named.map(|path| rest.strip_prefix('/').map_or(path.clone(), |rest| path.join(rest)));
    whole.min_by_key(|path| (!path.exists(), path.clone())).unwrap()
}

/// A scratch copy of `folder`, to change or to damage.
pub fn copy_of(folder: &Path) -> TempDir {
    let copy = scratch();
    for (name, content) in files_in(folder) {
        let path = copy.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    copy
}

pub fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn read_json_lines(path: &Path) -> Vec<Value> {
    json_lines(&fs::read_to_string(path).unwrap())
}

/// Sets the fields of `changes` in a JSON file.
pub fn edit_json(path: &Path, changes: Value) {
    let mut content = read_json(path);
    content.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    fs::write(path, content.to_string()).unwrap();
}

/// Stores each tensor of a safetensors file under the names that `names` gives it.
pub fn rename_tensors(path: &Path, names: impl Fn(&str) -> Vec<String>) {
    let bytes = fs::read(path).unwrap();
    let tensors = safetensors::SafeTensors::deserialize(&bytes).unwrap().tensors();
    let renamed = tensors
        .iter()
        .flat_map(|(name, view)| names(name).into_iter().map(move |name| (name, view)));
    fs::write(path, safetensors::serialize(renamed, None).unwrap()).unwrap();
}
