//! Downloading the site's model and adapter.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, ensure};
use anyorder_shared::site::{Site, SiteFile};
use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{ReadableStreamDefaultReader, ReadableStreamReadResult, Response};

use super::{post, scope};
use crate::message::{FittedNames, Names, Reply, Status};

/// The weights may double in size as f32, and both copies must fit in wasm's 4 GiB.
const MAX_BYTES: u64 = 1_300_000_000;

pub struct Files {
    pub site: Site,
    by_path: HashMap<String, Vec<u8>>,
}

impl Files {
    pub fn bytes(&self, file: &SiteFile) -> &[u8] {
        &self.by_path[&file.path]
    }
}

pub async fn site() -> Result<Files> {
    let description = download(Site::FILE, 0, |_| ()).await;
    let site: Site = (description.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)))
        .context("this site has no model; start it with `anyorder serve`")?;
    let adapter = site.adapter.as_ref().map(|adapter| adapter.name.clone());
    let fitted = site.fitted.iter().map(|own| FittedNames {
        method: own.method,
        name: own.name.clone(),
        adapter: own.adapter.as_ref().map(|adapter| adapter.name.clone()),
    });
    post(&Reply::Names(Names {
        model: site.model.name.clone(),
        adapter,
        fitted: fitted.collect(),
    }));

    let total: u64 = site.files().map(|file| file.bytes).sum();
    ensure!(
        total <= MAX_BYTES,
        "the model's {} MB do not fit in a browser's memory; use `anyorder score`",
        total / 1_000_000
    );
    let (mut done, mut announced) = (0, 0);
    let mut by_path = HashMap::new();
    for file in site.files() {
        let progress = |received| {
            done += received;
            if done - announced > total / 200 {
                announced = done;
                post(&Reply::Status(Status::Downloading { done, total }));
            }
        };
        let bytes = download(&file.path, file.bytes as usize, progress)
            .await
            .with_context(|| format!("cannot download {}", file.path))?;
        ensure!(
            bytes.len() as u64 == file.bytes,
            "{} arrived with {} bytes in place of {}; reload the page",
            file.path,
            bytes.len(),
            file.bytes
        );
        by_path.insert(file.path.clone(), bytes);
    }
    Ok(Files { site, by_path })
}

async fn download(path: &str, expected: usize, mut progress: impl FnMut(u64)) -> Result<Vec<u8>> {
    let response: Response = settled(scope().fetch_with_str(path)).await?;
    ensure!(response.ok(), "the server answered HTTP {}", response.status());
    let reader: ReadableStreamDefaultReader =
        response.body().context("the reply is empty")?.get_reader().unchecked_into();
    let mut bytes = Vec::with_capacity(expected);
    loop {
        let read: ReadableStreamReadResult = settled(reader.read()).await?;
        let Ok(chunk) = read.get_value().dyn_into::<Uint8Array>() else {
            return Ok(bytes);
        };
        let start = bytes.len();
        bytes.resize(start + chunk.length() as usize, 0);
        chunk.copy_to(&mut bytes[start..]);
        progress(chunk.length().into());
    }
}

async fn settled<T: JsCast>(promise: js_sys::Promise) -> Result<T> {
    let cause = |error: JsValue| String::from(error.unchecked_into::<js_sys::Object>().to_string());
    JsFuture::from(promise).await.map(JsCast::unchecked_into).map_err(|error| anyhow!(cause(error)))
}
