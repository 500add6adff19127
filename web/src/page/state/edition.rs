//! Which publication of the site this page is of, and whether a newer one has replaced it.

use std::time::Duration;

use anyorder_shared::site::Site;
use anyorder_web::browser::{Result, content, fetch_current};
use leptos::prelude::*;
use leptos::task::spawn_local;

const TIME_BETWEEN_CHECKS: Duration = Duration::from_secs(120);

/// `site.json` names every file by its content, so its bytes stand for the whole publication.
#[derive(Clone, Copy)]
pub struct Edition {
    bytes: StoredValue<Vec<u8>>,
    pub has_changed: RwSignal<bool>,
}

impl Edition {
    pub fn new(bytes: Vec<u8>) -> Self {
        let edition = Self { bytes: StoredValue::new(bytes), has_changed: RwSignal::default() };
        let check_if_seen = move || {
            if !document().hidden() {
                spawn_local(edition.check());
            }
        };
        window_event_listener_untyped("visibilitychange", move |_| check_if_seen());
        set_interval(check_if_seen, TIME_BETWEEN_CHECKS);
        edition
    }

    pub fn bytes(self) -> Vec<u8> {
        self.bytes.get_value()
    }

    /// Asks the host. A host that fails, or that answers with a login page, changes nothing.
    pub async fn check(self) {
        if let Ok(current) = fetch().await
            && current.starts_with(b"{")
        {
            self.has_changed.set(current != *self.bytes.read_value());
        }
    }
}

/// The bytes of `site.json`, as the host has it now.
pub async fn fetch() -> Result<Vec<u8>> {
    content(&fetch_current(Site::FILE).await?).await
}

/// The site's path on its host, without a slash at the end.
pub fn site_folder() -> String {
    parent(&location().pathname().unwrap_or_default())
}

/// The address of the folder that this page's program came from, without a slash at the end.
pub fn app_folder() -> String {
    let module = document().get_element_by_id("page-module");
    parent(&module.and_then(|link| link.get_attribute("href")).unwrap_or_default())
}

fn parent(path: &str) -> String {
    path.rsplit_once('/').unwrap_or_default().0.into()
}
