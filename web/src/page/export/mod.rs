//! What visitors can save or copy: figures, tables and command lines.

pub mod command;
pub mod diagram;
pub mod figure;
mod ruler;
mod svg;
pub mod table;

use std::time::Duration;

use anyorder_web::browser::{Result, cause, field, settled};
use js_sys::Array;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, BlobPropertyBag, HtmlAnchorElement, Url};

pub fn save(name: &str, media_type: &str, content: &str) -> Result<()> {
    let options = BlobPropertyBag::new();
    options.set_type(media_type);
    let blob = Blob::new_with_str_sequence_and_options(&Array::of1(&content.into()), &options);
    let url = blob.and_then(|blob| Url::create_object_url_with_blob(&blob)).map_err(cause)?;
    let anchor: HtmlAnchorElement = document().create_element("a").map_err(cause)?.unchecked_into();
    anchor.set_href(&url);
    anchor.set_download(name);
    anchor.click();
    set_timeout(move || drop(Url::revoke_object_url(&url)), Duration::from_secs(60));
    Ok(())
}

pub async fn copy(text: &str) -> Result<()> {
    let navigator = window().navigator();
    field(&navigator, "clipboard").ok_or("this page has no clipboard")?;
    settled::<JsValue>(navigator.clipboard().write_text(text)).await.map(drop)
}
