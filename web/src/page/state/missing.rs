//! How much of the model is still to be fetched.

use anyorder_shared::site::Site;
use anyorder_web::cache::{self, Downloads};

/// The bytes of the site's downloads that the browser does not have. A file that two adapters have
/// in common counts once.
pub async fn missing_bytes(site: &Site) -> u64 {
    let (cache, mut seen, mut bytes) = (Downloads::open().await.ok(), Vec::new(), 0);
    for part in site.files().flat_map(|file| &file.parts) {
        let key = cache::key(part);
        let is_here = match &cache {
            _ if part.url.starts_with("blob:") || seen.contains(&key) => true,
            Some(cache) => cache.get(part).await.is_some(),
            None => false,
        };
        bytes += if is_here { 0 } else { part.bytes };
        seen.push(key);
    }
    bytes
}
