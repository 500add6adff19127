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

use leptos::prelude::*;

pub fn bar(percent: f64) -> impl IntoView {
    view! { <span class="bar"><span style:width=format!("{percent}%") /></span> }
}

pub fn megabytes(bytes: u64) -> String {
    match bytes as f64 / 1e6 {
        small if small < 10.0 => format!("{small:.1} MB"),
        large => format!("{large:.0} MB"),
    }
}
