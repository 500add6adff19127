//! Fetching files into blobs, which the browser holds outside wasm's memory.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyorder_shared::site::{Part, SiteFile};
use anyorder_shared::{Error, LazyFile};
use anyorder_web::browser::{self, Result, cause, settled};
use anyorder_web::cache::{self, Downloads};
use anyorder_web::message::Reply;
use js_sys::{Array, Uint8Array};
use sha2::{Digest, Sha256};
use wasm_bindgen::prelude::*;
use web_sys::{
    AbortController, Blob, FileReaderSync, Headers, ReadableStreamDefaultReader,
    ReadableStreamReadResult, RequestCache, RequestInit, Url,
};

use crate::{post, scope};

/// Chunks are handed to the browser, which may put them on disk, when there are this many.
const MAX_LOOSE_CHUNKS: u32 = 256;

/// What has arrived, by cache key. A download that stopped goes on from here.
#[derive(Default)]
pub struct Files(HashMap<String, PartDownload>);

/// One part of a file, as far as it has been downloaded.
#[derive(Default)]
struct PartDownload {
    chunks: Array,
    bytes: u64,
    hash: Sha256,
    /// The whole part, once its size and hash have been checked.
    blob: Option<Blob>,
}

/// A downloaded file, which is read a range at a time.
pub struct File(pub Blob);

impl Files {
    /// Fetches `files` from the cache or the network. Each comes with its label in the cache, or
    /// with none if it is not to be kept. `progress` is told how many bytes have arrived, of those
    /// that were missing.
    pub async fn fetch(
        &mut self,
        files: &[(Option<&str>, &SiteFile)],
        mut progress: impl FnMut(u64, u64),
    ) -> Result<()> {
        let is_wanted = files.iter().any(|(label, _)| label.is_some());
        let cache = if is_wanted { Downloads::open().await.map_err(uncached).ok() } else { None };
        let (mut unstored, mut seen, mut total) = (Vec::new(), HashSet::new(), 0);
        for &(label, file) in files {
            for part in file.parts.iter().filter(|part| seen.insert(cache::key(part))) {
                let download = self.0.entry(cache::key(part)).or_default();
                if let Some(cache) = &cache
                    && let Some(stored) = cache.get(part).await
                {
                    download.blob = Some(stored);
                } else {
                    total += download.missing(part);
                    unstored.push((label, file, part));
                }
            }
        }

        let (mut before, mut reported) = (0, 0);
        progress(0, total);
        for (label, file, part) in unstored {
            let download = self.0.entry(cache::key(part)).or_default();
            let missing = download.missing(part);
            let report = |received: u64| {
                let done = before + (missing + received.min(part.bytes)).saturating_sub(part.bytes);
                if done.abs_diff(reported) > total / 200 {
                    reported = done;
                    progress(done, total);
                }
            };
            // A part that has arrived is stored again if the cache has been cleared since.
            let blob = match download.blob.clone() {
                Some(blob) => blob,
                None => (download.complete(part, report).await)
                    .map_err(|cause| format!("cannot download {}: {cause}", file.name))?,
            };
            if let Some((cache, label)) = cache.as_ref().zip(label) {
                cache.put(part, &blob, label).await.unwrap_or_else(uncached);
                post(&Reply::Stored);
            }
            before += missing;
        }
        Ok(())
    }

    pub fn get(&self, file: &SiteFile) -> Result<File> {
        let blob = |part| self.0.get(&cache::key(part))?.blob.clone();
        let parts: Option<Array> = file.parts.iter().map(blob).collect();
        let parts = parts.ok_or_else(|| format!("{} has not arrived", file.name))?;
        Blob::new_with_blob_sequence(&parts).map(File).map_err(cause)
    }

    pub fn bytes(&self, file: &SiteFile) -> Result<Vec<u8>> {
        let file = self.get(file)?;
        file.read(0..file.size()).map_err(|error| error.to_string())
    }
}

fn uncached(cause: String) {
    post(&Reply::Notice(format!("Downloads are not kept for your next visit: {cause}.")))
}

impl PartDownload {
    fn missing(&self, part: &Part) -> u64 {
        if self.blob.is_some() { 0 } else { part.bytes.saturating_sub(self.bytes) }
    }

    async fn complete(&mut self, part: &Part, progress: impl FnMut(u64)) -> Result<Blob> {
        if self.bytes < part.bytes {
            self.receive(part, progress).await?;
        }
        if self.bytes < part.bytes {
            return Err(format!("only {} of {} bytes arrived", self.bytes, part.bytes));
        }
        let Self { chunks, bytes, hash, .. } = std::mem::take(self);
        let hash = format!("{:x}", hash.finalize());
        if bytes > part.bytes || part.sha256.as_ref().is_some_and(|expected| *expected != hash) {
            return Err("what arrived is not the file that was published".into());
        }
        Ok(self.blob.insert(Blob::new_with_blob_sequence(&chunks).map_err(cause)?).clone())
    }

    async fn receive(&mut self, part: &Part, mut progress: impl FnMut(u64)) -> Result<()> {
        let (options, headers) = (RequestInit::new(), Headers::new().map_err(cause)?);
        if self.bytes > 0 {
            headers.set("range", &format!("bytes={}-", self.bytes)).map_err(cause)?;
        }
        let connection = AbortOnDrop(AbortController::new().map_err(cause)?);
        options.set_headers(&headers);
        options.set_signal(Some(&connection.0.signal()));
        // The browser's own cache would keep a second copy, and a bad one too.
        options.set_cache(RequestCache::NoStore);
        // The page gives this worker its own address as a name, and the site's paths start there.
        let url = Url::new_with_base(&part.url, &scope().name()).map_err(cause)?;
        let response = browser::fetch(&url.href(), &options).await?;
        let kind = response.headers().get("content-type").ok().flatten();
        if kind.is_some_and(|kind| kind.starts_with("text/html")) {
            return Err("the server sent a web page in its place".into());
        }
        if response.status() != 206 {
            *self = Self::default();
        }
        let reader: ReadableStreamDefaultReader =
            response.body().ok_or("the reply is empty")?.get_reader().unchecked_into();
        while self.bytes <= part.bytes {
            let read: ReadableStreamReadResult = (settled(reader.read()).await)
                .map_err(|cause| format!("the connection broke ({cause})"))?;
            let Ok(chunk) = read.get_value().dyn_into::<Uint8Array>() else { break };
            self.hash.update(chunk.to_vec());
            self.bytes += u64::from(chunk.length());
            if self.chunks.push(&chunk) > MAX_LOOSE_CHUNKS {
                let joined = Blob::new_with_blob_sequence(&self.chunks).map_err(cause)?;
                self.chunks = Array::of1(&joined);
            }
            progress(self.bytes);
        }
        Ok(())
    }
}

struct AbortOnDrop(AbortController);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl LazyFile for File {
    fn size(&self) -> u64 {
        self.0.size() as u64
    }

    fn read(&self, range: Range<u64>) -> anyorder_shared::Result<Vec<u8>> {
        let slice = self.0.slice_with_f64_and_f64(range.start as f64, range.end as f64);
        let buffer = slice.and_then(|slice| FileReaderSync::new()?.read_as_array_buffer(&slice));
        buffer.map(|buffer| Uint8Array::new(&buffer).to_vec()).map_err(|error| {
            Error::Weights(format!("the browser cannot read back its download ({})", cause(error)))
        })
    }
}
