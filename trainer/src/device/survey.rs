//! What this machine offers.

use anyhow::Result;
use serde::Serialize;

use super::Kind;
use crate::terminal::count;

#[derive(Serialize)]
pub struct Offer {
    /// As `--device` names it.
    pub device: &'static str,
    pub available: bool,
    /// Whether `--device auto` takes it.
    pub auto: bool,
    /// What it is, or why it is not available.
    pub detail: String,
}

pub fn survey() -> [Offer; 3] {
    let auto = Kind::auto().name();
    let offer = |device, kind: Result<Kind>| Offer {
        device,
        available: kind.is_ok(),
        auto: device == auto,
        detail: kind.and_then(|kind| detail(&kind)).unwrap_or_else(|error| format!("{error:#}")),
    };
    [offer("cpu", Ok(Kind::Cpu)), offer("wgpu", Kind::wgpu()), offer("cuda", Kind::cuda())]
}

fn detail(kind: &Kind) -> Result<String> {
    let name = kind.gpu().map_or_else(|| count(rayon::current_num_threads(), "thread"), Into::into);
    Ok(match kind.gpu_count()? {
        _ if kind.is_software() => format!("{name}, a software adapter"),
        Some(gpus @ 2..) => format!("{name}, the first of {gpus} GPUs"),
        _ => name,
    })
}
