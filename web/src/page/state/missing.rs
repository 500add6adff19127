//! How much of the model is still to be fetched.

use anyorder_shared::site::{Site, SiteFitted};
use anyorder_web::cache::{self, Downloads};

/// The bytes that the browser lacks to start the model. Adapters are fetched later, as they are used,
/// and a file that two fitted methods have in common counts once.
pub async fn missing_bytes(site: &Site) -> u64 {
    let (cache, mut seen, mut bytes) = (Downloads::open().await.ok(), Vec::new(), 0);
    let files = site.model.files().chain(site.fitted.iter().flat_map(SiteFitted::files));
    for part in files.flat_map(|file| &file.parts) {
        let key = cache::key(part);
        let is_here = match &cache {
            _ if seen.contains(&key) => true,
            Some(cache) => cache.get(part).await.is_some(),
            None => false,
        };
        bytes += if is_here { 0 } else { part.bytes };
        seen.push(key);
    }
    bytes
}
