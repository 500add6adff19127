//! A copy of the site, from which `offline.js` answers when the network does not.

use anyorder_shared::site::Site;
use anyorder_web::browser::{Result, cause, field, json, settled};
use anyorder_web::cache;
use js_sys::Array;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{Cache, Request, RequestCache, RequestInit, Response};

/// The cache's name has the site's path in it, since several sites may share one origin.
fn cache_name() -> String {
    let path = location().pathname().unwrap_or_default();
    format!("anyorder-site:{}", path.rsplit_once('/').unwrap_or_default().0)
}

/// Brings the copy up to date, whole or not at all.
pub async fn keep(site: &Site) -> Result<()> {
    let cache: Cache = settled(cache::storage()?.open(&cache_name())).await?;
    let navigator = window().navigator();
    field(&navigator, "serviceWorker").ok_or("this browser has no service workers")?;
    if kept_site(&cache).await.as_ref() != Some(site) {
        let options = RequestInit::new();
        options.set_cache(RequestCache::NoCache);
        let urls = ["./", Site::FILE].into_iter().chain(site.offline.iter().map(|part| &*part.url));
        let requests = urls.map(|url| Request::new_with_str_and_init(url, &options).map_err(cause));
        let requests: Array = requests.collect::<Result<_>>()?;
        settled::<JsValue>(cache.add_all_with_request_sequence(&requests)).await?;
    }
    settled::<JsValue>(navigator.service_worker().register("offline.js")).await?;
    settled::<JsValue>(navigator.service_worker().ready().map_err(cause)?).await.map(drop)
}

pub async fn forget() -> Result<()> {
    settled::<JsValue>(cache::storage()?.delete(&cache_name())).await.map(drop)
}

async fn kept_site(cache: &Cache) -> Option<Site> {
    let found: JsValue = settled(cache.match_with_str(Site::FILE)).await.ok()?;
    json(&found.dyn_into::<Response>().ok()?).await.ok()
}
