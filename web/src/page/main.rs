//! The page. `state` holds what it knows, `part` the pieces that it is drawn from, and `view` a
//! file for each tab.

mod app;
mod export;
mod offline;
mod part;
mod state;
mod view;

use anyorder_shared::site::Site;
use anyorder_web::browser::fetch_json;
use leptos::prelude::*;

use app::App;

fn main() {
    console_error_panic_hook::set_once();
    wasm_bindgen_futures::spawn_local(async {
        let site = fetch_json::<Site>(Site::FILE).await;
        let Some(placeholder) = document().get_element_by_id("opening") else { return };
        match site {
            Ok(site) => {
                placeholder.remove();
                mount_to_body(move || view! { <App site /> });
            }
            Err(cause) => placeholder.set_text_content(Some(&format!(
                "Cannot read {}: {cause}. This page needs `anyorder serve`, or a site from `anyorder share`.",
                Site::FILE
            ))),
        }
    });
}
