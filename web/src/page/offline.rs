//! A copy of the site, from which `offline.js` answers when the host does not.

use anyorder_shared::site::{Part, Site};
use anyorder_web::browser::{Result, body, cause, content, fetch, fetch_current, field, settled};
use anyorder_web::cache;
use js_sys::Array;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{Cache, CacheQueryOptions, Headers, Request, RequestInit, Response, ResponseInit};

use crate::state::edition::site_folder;
use crate::state::engine::Engine;

const FRONT_PAGE: &str = "index.html";

/// The cache's name has the site's path in it, since several sites may share one origin.
fn cache_name() -> String {
    format!("anyorder-site:{}", site_folder())
}

/// Brings the copy up to date. The files that name all others are replaced last, so the copy is of
/// one publication even if this stops halfway.
pub async fn keep(engine: Engine) -> Result<()> {
    let cache: Cache = settled(cache::storage()?.open(&cache_name())).await?;
    let navigator = window().navigator();
    field(&navigator, "serviceWorker").ok_or("this browser has no service workers")?;
    let (parts, bytes) = (engine.published_site.get_value().offline, engine.edition.bytes());
    if kept_site(&cache).await.as_ref() != Some(&bytes) {
        for part in parts.iter().filter(|part| part.url != FRONT_PAGE) {
            store(&cache, &part.url, &fetch_whole(part).await?).await?;
        }
        let (front, site) = (fetch_current("./").await?, fetch_current(Site::FILE).await?);
        if content(&site.clone().map_err(cause)?).await? != bytes {
            return Err("it has been published again".into());
        }
        store(&cache, "./", &front).await?;
        store(&cache, Site::FILE, &site).await?;
        drop_outdated(&cache, &parts).await?;
    }
    settled::<JsValue>(navigator.service_worker().register("offline.js")).await?;
    settled::<JsValue>(navigator.service_worker().ready().map_err(cause)?).await.map(drop)
}

pub async fn forget() -> Result<()> {
    settled::<JsValue>(cache::storage()?.delete(&cache_name())).await.map(drop)
}

/// A wrong file under a name that never changes would stay for good. Only a page's size may differ,
/// since some hosts add to those.
async fn fetch_whole(part: &Part) -> Result<Response> {
    let response = match part.url.contains('/') {
        true => fetch(&part.url, &RequestInit::new()).await?,
        false => fetch_current(&part.url).await?,
    };
    let size = body(&response.clone().map_err(cause)?).await?.size() as u64;
    match size == part.bytes || part.url.ends_with(".html") {
        true => Ok(response),
        false => Err(format!("{} is not the file that was published", part.url)),
    }
}

/// Stores the body and its type alone. A host's `Vary` or redirect would keep it from being used.
async fn store(cache: &Cache, url: &str, response: &Response) -> Result<()> {
    let (options, headers) = (ResponseInit::new(), Headers::new().map_err(cause)?);
    if let Ok(Some(kind)) = response.headers().get("content-type") {
        headers.set("content-type", &kind).map_err(cause)?;
    }
    options.set_headers(&headers);
    let plain = Response::new_with_opt_blob_and_init(Some(&body(response).await?), &options);
    settled::<JsValue>(cache.put_with_str(url, &plain.map_err(cause)?)).await.map(drop)
}

async fn drop_outdated(cache: &Cache, parts: &[Part]) -> Result<()> {
    let current = ["", Site::FILE].into_iter().chain(parts.iter().map(|part| &*part.url));
    let current = Vec::from_iter(current.map(|path| format!("{}/{path}", site_folder())));
    for request in settled::<Array>(cache.keys()).await? {
        let request: Request = request.unchecked_into();
        let url = request.url();
        if !current.iter().any(|path| url == location().origin().unwrap_or_default() + path) {
            settled::<JsValue>(cache.delete_with_request(&request)).await?;
        }
    }
    Ok(())
}

async fn kept_site(cache: &Cache) -> Option<Vec<u8>> {
    let options = CacheQueryOptions::new();
    options.set_ignore_vary(true);
    let found: JsValue =
        settled(cache.match_with_str_and_options(Site::FILE, &options)).await.ok()?;
    content(&found.dyn_into::<Response>().ok()?).await.ok()
}
