//! The pieces that the tabs are made of.

pub mod columns;
pub mod editor;
pub mod files;
pub mod grid;
pub mod marks;
pub mod panel;
pub mod picker;
pub mod status;
pub mod template;
mod worst;

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

pub fn bar(percent: f64) -> impl IntoView {
    view! { <span class="bar"><span style:width=format!("{percent}%") /></span> }
}

/// A paragraph that takes no room while there is no text.
pub fn remark(
    class: &'static str,
    text: impl Fn() -> Option<String> + Send + Sync + 'static,
) -> AnyView {
    let text = Memo::new(move |_| text());
    let text = move || text.try_get().flatten();
    view! { <p class=class hidden=move || text().is_none()>{text}</p> }.into_any()
}

pub fn focus(selector: &str) {
    if let Ok(Some(element)) = document().query_selector(selector) {
        let _ = element.unchecked_into::<HtmlElement>().focus();
    }
}

pub fn megabytes(bytes: u64) -> String {
    match bytes as f64 / 1e6 {
        small if small < 10.0 => format!("{small:.1} MB"),
        large => format!("{large:.0} MB"),
    }
}
