//! Taking files from the visitor, by dropping or by choosing.

use std::rc::Rc;

use leptos::prelude::*;
use web_sys::{DragEvent, File, FileList, HtmlInputElement};

#[component]
pub fn FileDrop(
    id: &'static str,
    invitation: &'static str,
    multiple: bool,
    take: impl Fn(Vec<File>) + Copy + 'static,
) -> impl IntoView {
    drop_zone(id, invitation, multiple, Rc::new(take))
}

/// This is not generic, so that the page carries its code once.
fn drop_zone(
    id: &'static str,
    invitation: &'static str,
    multiple: bool,
    take: Rc<dyn Fn(Vec<File>)>,
) -> impl IntoView {
    let is_over = RwSignal::new(false);
    let take_list = move |list: Option<FileList>| {
        let files =
            list.map(|list| Vec::from_iter((0..list.length()).filter_map(|index| list.get(index))));
        if let Some(files) = files.filter(|files| !files.is_empty()) {
            take(files);
        }
    };
    let take_dropped = take_list.clone();
    let hover = move |event: DragEvent| {
        event.prevent_default();
        is_over.set(true);
    };
    let dropped = move |event: DragEvent| {
        event.prevent_default();
        is_over.set(false);
        take_dropped(event.data_transfer().and_then(|transfer| transfer.files()));
    };
    let chosen = move |event| {
        let input: HtmlInputElement = event_target(&event);
        take_list(input.files());
        // Choosing the same file again, once it is mended, should count as a change.
        input.set_value("");
    };
    view! {
        <label class="drop" class:over=is_over on:dragover=hover on:dragleave=move |_| is_over.set(false) on:drop=dropped>
            {invitation}
            <input id=id class="unseen" type="file" multiple=multiple on:change=chosen />
        </label>
    }
}
