//! The browser's functions that a window and a worker both have.

use js_sys::{Object, Promise, Reflect, Uint8Array};
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, RequestInit, Response};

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
        false => Err(format!("the server answered HTTP {}", response.status())),
    }
}

pub async fn fetch_json<T: DeserializeOwned>(url: &str) -> Result<T> {
    json(&fetch(url, &RequestInit::new()).await?).await
}

pub async fn json<T: DeserializeOwned>(response: &Response) -> Result<T> {
    serde_json::from_slice(&bytes(&body(response).await?).await?)
        .map_err(|error| format!("the server sent something else ({error})"))
}

pub async fn body(response: &Response) -> Result<Blob> {
    settled(response.blob().map_err(cause)?).await
}

pub async fn bytes(blob: &Blob) -> Result<Vec<u8>> {
    Ok(Uint8Array::new(&settled(blob.array_buffer()).await?).to_vec())
}
