//! Downloads, kept by content, so that all sites of one origin share a base model.

use anyorder_shared::site::Part;
use js_sys::Array;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, Cache, CacheStorage, Headers, Request, Response, ResponseInit};

use crate::browser::{self, Result, cause, field, settled};

/// Visitors have this cache from earlier visits, so its name and its keys must not change.
const NAME: &str = "anyorder-downloads";
const LABEL: &str = "x-anyorder-label";

/// The browser's cache of downloaded weights, tokenizers and configs.
pub struct Downloads(Cache);

pub fn storage() -> Result<CacheStorage> {
    match field(&js_sys::global(), "caches") {
        Some(storage) => Ok(storage.unchecked_into()),
        None if browser::is_secure() => Err("this browser offers no storage".into()),
        None => Err("browsers offer no storage to a page that comes over plain HTTP".into()),
    }
}

impl Downloads {
    pub async fn open() -> Result<Self> {
        settled(storage()?.open(NAME)).await.map(Self)
    }

    pub async fn clear() -> Result<()> {
        settled::<JsValue>(storage()?.delete(NAME)).await.map(drop)
    }

    pub async fn get(&self, part: &Part) -> Option<Blob> {
        let blob = content(settled(self.0.match_with_str(&key(part))).await.ok()?).await?.1;
        (blob.size() as u64 == part.bytes).then_some(blob)
    }

    /// Stores a part under a `label`, which is the name that the visitor sees in the list of
    /// downloads.
    pub async fn put(&self, part: &Part, blob: &Blob, label: &str) -> Result<()> {
        let (options, headers) = (ResponseInit::new(), Headers::new().map_err(cause)?);
        headers.set(LABEL, &String::from(js_sys::encode_uri_component(label))).map_err(cause)?;
        options.set_headers(&headers);
        let response = Response::new_with_opt_blob_and_init(Some(blob), &options).map_err(cause)?;
        settled::<JsValue>(self.0.put_with_str(&key(part), &response)).await.map(drop)
    }

    /// The label and the size of each entry.
    pub async fn list(&self) -> Result<Vec<(String, u64)>> {
        let mut entries = Vec::new();
        for request in settled::<Array>(self.0.keys()).await? {
            let found =
                settled(self.0.match_with_request(request.unchecked_ref::<Request>())).await?;
            entries.extend(content(found).await.map(|(label, blob)| (label, blob.size() as u64)));
        }
        Ok(entries)
    }
}

async fn content(found: JsValue) -> Option<(String, Blob)> {
    let response: Response = found.dyn_into().ok()?;
    let label = js_sys::decode_uri_component(&response.headers().get(LABEL).ok()??).ok()?;
    Some((label.into(), browser::body(&response).await.ok()?))
}

/// A part's key is its hash. One without a hash is keyed by its address, which names a commit.
pub fn key(part: &Part) -> String {
    part.sha256.as_ref().map_or(part.url.clone(), |sha256| format!("/anyorder/sha256/{sha256}"))
}
