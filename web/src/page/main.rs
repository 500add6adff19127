//! The page. `state` holds what it knows, `part` the pieces that it is drawn from, and `view` a
//! module for each tab.
//!
//! A Leptos view misses the change of a memo if it has first read another memo that depends on it
//! and stays the same. So a view reads the earlier memo first, or does all its reading in a memo.

mod app;
mod export;
mod kept;
mod lazy;
mod offline;
mod part;
mod state;
mod view;

use anyorder_shared::site::Site;
use leptos::prelude::*;

use app::App;
use state::edition;

fn main() {
    console_error_panic_hook::set_once();
    wasm_bindgen_futures::spawn_local(async {
        let opened = edition::fetch().await.and_then(|bytes| Ok((Site::parse(&bytes)?, bytes)));
        let Some(placeholder) = document().get_element_by_id("opening") else { return };
        match opened {
            Ok((site, bytes)) => {
                placeholder.remove();
                mount_to_body(move || view! { <App site bytes /> });
            }
            Err(cause) => placeholder.set_text_content(Some(&format!(
                "Cannot read {}: {cause}. This page needs `anyorder serve`, or a site from `anyorder share`.",
                Site::FILE
            ))),
        }
    });
}
