//! The browser's functions that a window and a worker both have.

use js_sys::{Object, Promise, Reflect, Uint8Array};
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, RequestCache, RequestInit, Response};

pub type Result<T, E = String> = std::result::Result<T, E>;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = fetch)]
    fn global_fetch(url: &str, options: &RequestInit) -> Promise;
}

/// The message of a JavaScript error.
pub fn cause(error: JsValue) -> String {
    let message = field(&error, "message").unwrap_or(error.clone()).as_string();
    message.unwrap_or_else(|| Object::from(error).to_string().into())
}

/// Awaits a promise, and casts its value to `T` without checking.
pub async fn settled<T: JsCast>(promise: Promise) -> Result<T> {
    JsFuture::from(promise).await.map(JsCast::unchecked_into).map_err(cause)
}

/// Reads a property of `object`, or gives `None` if it is absent or falsy.
pub fn field(object: &JsValue, name: &str) -> Option<JsValue> {
    Reflect::get(object, &name.into()).ok().filter(JsValue::is_truthy)
}

/// Whether this is a secure context. Browsers withhold WebGPU and their caches from a page that
/// came over plain HTTP.
pub fn is_secure() -> bool {
    field(&js_sys::global(), "isSecureContext").is_some()
}

pub async fn fetch(url: &str, options: &RequestInit) -> Result<Response> {
    let response: Response = (settled(global_fetch(url, options)).await)
        .map_err(|cause| format!("the server cannot be reached ({cause})"))?;
    match response.ok() {
        true => Ok(response),
        false => Err(match response.status() {
            status @ (401 | 403) => format!("the server wants a login (HTTP {status})"),
            status => format!("the server answered HTTP {status}"),
        }),
    }
}

/// Fetches a file, and asks the host whether a copy in the browser's cache is still current.
pub async fn fetch_current(url: &str) -> Result<Response> {
    let options = RequestInit::new();
    options.set_cache(RequestCache::NoCache);
    fetch(url, &options).await
}

pub async fn fetch_bytes(url: &str) -> Result<Vec<u8>> {
    content(&fetch(url, &RequestInit::new()).await?).await
}

pub async fn fetch_json<T: DeserializeOwned>(url: &str) -> Result<T> {
    serde_json::from_slice(&fetch_bytes(url).await?)
        .map_err(|error| format!("the server sent something else ({error})"))
}

pub async fn content(response: &Response) -> Result<Vec<u8>> {
    bytes(&body(response).await?).await
}

pub async fn body(response: &Response) -> Result<Blob> {
    settled(response.blob().map_err(cause)?).await
}

pub async fn bytes(blob: &Blob) -> Result<Vec<u8>> {
    Ok(Uint8Array::new(&settled(blob.array_buffer()).await?).to_vec())
}
