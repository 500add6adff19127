//! Taking files from the visitor, by dropping or by choosing.

use std::rc::Rc;

use anyorder_web::browser::{Result, cause, settled};
use js_sys::{Array, Promise};
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::prelude::*;
use web_sys::{
    Blob, DataTransfer, DragEvent, File, FileList, FileSystemDirectoryEntry, FileSystemFileEntry,
    HtmlInputElement,
};

/// Some files, or those that lie directly in one folder.
pub struct Given {
    pub files: Vec<File>,
    pub folder: Option<String>,
}

impl Given {
    pub fn only(&self) -> Result<&File> {
        match &self.files[..] {
            [file] => Ok(file),
            _ => Err("drop one file at a time".into()),
        }
    }

    /// What an `<input type="file">` holds. It is emptied, so that choosing the same file again,
    /// once it is mended, counts as a change.
    pub fn chosen_in(input: &HtmlInputElement) -> Self {
        let mut files = listed(input.files());
        input.set_value("");
        let path = |file: &File| {
            js_sys::Reflect::get(file, &"webkitRelativePath".into()).ok()?.as_string()
        };
        let folder =
            files.first().and_then(path).and_then(|path| Some(path.split_once('/')?.0.into()));
        files.retain(|file| path(file).is_none_or(|path| path.matches('/').count() <= 1));
        Self { files, folder }
    }
}

#[component]
pub fn FileDrop(
    id: &'static str,
    invitation: &'static str,
    multiple: bool,
    take: impl Fn(Given) + Copy + 'static,
) -> impl IntoView {
    drop_zone(id, invitation, multiple, Rc::new(take))
}

/// A copy in memory, since the file on disk may be rewritten while the page still needs it.
pub async fn copy_of(file: &File) -> Result<Blob> {
    Blob::new_with_blob_sequence(&Array::of1(&settled(file.array_buffer()).await?)).map_err(cause)
}

/// This is not generic, so that the page carries its code once.
fn drop_zone(
    id: &'static str,
    invitation: &'static str,
    multiple: bool,
    take: Rc<dyn Fn(Given)>,
) -> impl IntoView {
    let is_over = RwSignal::new(false);
    let take_dropped = take.clone();
    let hover = move |event: DragEvent| {
        event.prevent_default();
        is_over.set(true);
    };
    let dropped = move |event: DragEvent| {
        event.prevent_default();
        is_over.set(false);
        let Some(transfer) = event.data_transfer() else { return };
        let (take, files) = (take_dropped.clone(), listed(transfer.files()));
        match dropped_folder(&transfer) {
            Some(folder) => spawn_local(async move {
                // A folder that cannot be read is reported as one that lacks the files.
                let files = files_in(&folder).await.unwrap_or_default();
                take(Given { files, folder: Some(folder.name()) })
            }),
            None if files.is_empty() => {}
            None => take(Given { files, folder: None }),
        }
    };
    let chosen = move |event| {
        let given = Given::chosen_in(&event_target(&event));
        if !given.files.is_empty() {
            take(given);
        }
    };
    view! {
        <label class="drop" class:over=is_over on:dragover=hover on:dragleave=move |_| is_over.set(false) on:drop=dropped>
            {invitation}
            <input id=id class="unseen" type="file" multiple=multiple on:change=chosen />
        </label>
    }
}

fn listed(list: Option<FileList>) -> Vec<File> {
    list.iter().flat_map(|list| (0..list.length()).filter_map(|index| list.get(index))).collect()
}

/// The folder, if that is all that was dropped.
fn dropped_folder(transfer: &DataTransfer) -> Option<FileSystemDirectoryEntry> {
    let only = transfer.items().get(0).filter(|_| transfer.items().length() == 1)?;
    only.webkit_get_as_entry()
        .ok()?
        .filter(|entry| entry.is_directory())
        .map(JsCast::unchecked_into)
}

async fn files_in(folder: &FileSystemDirectoryEntry) -> Result<Vec<File>> {
    let (reader, mut files) = (folder.create_reader(), Vec::new());
    loop {
        let batch = Promise::new(&mut |resolve, reject| {
            drop(reader.read_entries_with_callback_and_callback(&resolve, &reject))
        });
        // A browser hands over a folder's entries in batches, and ends with an empty one.
        let entries: Array = settled(batch).await?;
        if entries.length() == 0 {
            return Ok(files);
        }
        let entries = entries.into_iter().map(FileSystemFileEntry::unchecked_from_js);
        for entry in entries.filter(|entry| entry.is_file()) {
            let file = Promise::new(&mut |resolve, reject| {
                entry.file_with_callback_and_callback(&resolve, &reject)
            });
            files.push(settled(file).await?);
        }
    }
}
