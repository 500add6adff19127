//! Which model runs where, or how far it has loaded.

use leptos::prelude::*;

use super::link::Link;
use crate::message::{Device, Status};

#[component]
pub fn StatusLine(link: Link) -> impl IntoView {
    let state = move || match link.status.get() {
        Status::Ready(Device::WebGpu) => "webgpu",
        Status::Ready(Device::Cpu { .. }) => "cpu",
        Status::Failed(_) => "failed",
        _ => "loading",
    };
    let text = move || {
        let model = link.names.get().map_or_else(|| "the model".into(), |names| names.model);
        match link.status.get() {
            Status::Starting => "Starting…".into(),
            Status::Downloading { done, total } => {
                format!("Downloading {model}: {} of {} MB", done / 1_000_000, total / 1_000_000)
            }
            Status::Loading => format!("Loading {model}…"),
            Status::Ready(Device::WebGpu) => format!("{model} is running on WebGPU"),
            Status::Ready(Device::Cpu { reason }) => {
                let reason = link
                    .gpu_failure
                    .get()
                    .map(|cause| format!("WebGPU failed ({cause})"))
                    .or(reason);
                let because =
                    reason.map(|reason| format!(", because {reason}")).unwrap_or_default();
                format!("{model} is running on the CPU{because}")
            }
            Status::Failed(cause) => format!("The model is not running: {cause}"),
        }
    };
    let bar = move || match link.status.get() {
        Status::Downloading { done, total } => {
            Some(view! { <progress aria-label="Download" value=done max=total /> })
        }
        _ => None,
    };
    view! {
        <p id="status" role="status" data-state=state>
            <span>{text}</span>
            {bar}
        </p>
    }
}
