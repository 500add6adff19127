//! Which model runs where, or how far it has loaded.

use anyorder_web::message::{Device, Status};
use leptos::prelude::*;

use super::megabytes;
use crate::state::engine::Engine;

#[component]
pub fn EngineBar(engine: Engine) -> impl IntoView {
    let refusal = Memo::new(move |_| engine.site.read().model.refusal());
    let phase = Memo::new(move |_| match *engine.status.read() {
        _ if refusal.read().is_some() => "refused",
        Status::Idle => "idle",
        Status::Downloading { .. } => "downloading",
        Status::Loading => "loading",
        Status::Ready(Device::WebGpu) => "webgpu",
        Status::Ready(Device::Cpu { .. }) => "cpu",
        Status::Failed(_) => "failed",
    });
    let text = Memo::new(move |_| {
        let model = engine.site.with(|site| {
            let name = site.model.name.rsplit('/').next().unwrap_or_default();
            format!("{name}{}", if site.model.is_eight_bit { " (8-bit)" } else { "" })
        });
        match (engine.status.get(), refusal.get()) {
            (_, Some(refusal)) => format!("Recorded results only: {refusal}"),
            (Status::Idle, _) if engine.has_site_model() => format!("Recorded results of {model}"),
            (Status::Idle, _) => format!("{model} is not downloaded yet"),
            (Status::Downloading { .. }, _) => format!("Downloading {model}"),
            (Status::Loading, _) => format!("Loading {model}…"),
            (Status::Ready(Device::WebGpu), _) => format!("{model} is running on WebGPU"),
            (Status::Ready(Device::Cpu { reason }), _) => {
                let failure =
                    engine.gpu_failure.get().map(|cause| format!("WebGPU failed ({cause})"));
                let because = failure.or(reason).map(|reason| format!(", because {reason}"));
                format!("{model} is running on the CPU{}", because.unwrap_or_default())
            }
            (Status::Failed(_), _) if engine.edition.has_changed.get() => {
                "The model is not running, since the site has changed".into()
            }
            (Status::Failed(cause), _) => format!("The model is not running: {cause}"),
        }
    });
    let progress = move || match engine.status.get() {
        Status::Downloading { done, total } => Some(view! {
            <progress aria-label="Download" value=done max=total />
            <span id="progress">{format!("{} of {}", megabytes(done), megabytes(total))}</span>
        }),
        _ => None,
    };
    // One button serves every phase, so that it keeps the keyboard's focus.
    let action = move || match phase.get() {
        "idle" => Some(match engine.bytes_to_fetch() {
            None | Some(0) => "Run it live".into(),
            Some(bytes) => format!("Run it live · {}", megabytes(bytes)),
        }),
        "downloading" => Some("Cancel".into()),
        "failed" if engine.edition.has_changed.get() => None,
        "failed" => Some("Try again".into()),
        _ => None,
    };
    let act = move |_| {
        if phase.get_untracked() == "downloading" { engine.cancel() } else { engine.load() }
    };
    view! {
        <div id="engine" data-state=phase>
            <p id="status" role="status">{text}</p>
            {progress}
            <label hidden=move || !engine.is_on_cpu.get() title="Quicker, with scores that differ by up to about 0.01">
                <input id="fast" type="checkbox" prop:checked=move || engine.is_fast() on:change=move |event| engine.set_fast(event_target_checked(&event)) />
                " Fast arithmetic"
            </label>
            <button id="run" class="primary" hidden=move || action().is_none() on:click=act>{action}</button>
        </div>
    }
}

#[component]
pub fn Notices(engine: Engine) -> impl IntoView {
    let notice = move |text: String| {
        let dismissed = text.clone();
        view! {
            <p class="notice">
                <span>{text}</span>
                <button class="icon" aria-label="Dismiss" on:click=move |_| engine.notices.write().retain(|other| *other != dismissed)>"×"</button>
            </p>
        }
    };
    view! {
        <div id="notices" role="status">
            <p id="changed" class="banner" hidden=move || !engine.edition.has_changed.get()>
                <span>"This site has been published again since you opened it. Your question and your quiz will stay."</span>
                <button id="reload" class="small primary" on:click=|_| drop(location().reload())>"Reload"</button>
            </p>
            {move || engine.notices.get().into_iter().map(notice).collect_view()}
        </div>
    }
}
