//! What this machine offers.

use anyhow::Result;
use anyorder_shared::Precision;
use serde::Serialize;

use super::proof::{self, Proof};
use super::{Device, Kind};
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
    /// Its agreement with the CPU, if that was measured just now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Proof>,
    /// Whether it was found, and then failed the check or could not run it.
    #[serde(skip)]
    pub has_failed: bool,
}

/// With `check`, each GPU proves itself anew. Without, only a remembered failure counts.
pub fn survey(check: bool) -> [Offer; 3] {
    // CUDA is set up before wgpu's driver starts threads.
    let (cuda, wgpu) = (Kind::cuda(), Kind::wgpu());
    let is_real_wgpu = wgpu.as_ref().is_ok_and(|kind| !kind.is_software());
    let mut offers = [("cpu", Ok(Kind::Cpu)), ("wgpu", wgpu), ("cuda", cuda)]
        .map(|(name, kind)| Offer::of(name, kind, check));
    let is_chosen =
        |offer: &&mut Offer| offer.available && (offer.device != "wgpu" || is_real_wgpu);
    if let Some(best) = offers.iter_mut().rfind(is_chosen) {
        best.auto = true;
    }
    offers
}

impl Offer {
    fn of(name: &'static str, kind: Result<Kind>, checks: bool) -> Self {
        let (is_found, mut check) = (kind.is_ok(), None);
        let detail = kind.and_then(|kind| {
            let device = Device { kind, precision: Precision::F32 };
            match checks && !device.is_cpu() {
                true => check.insert(Proof::take(&device)?).verdict(&device)?,
                false => proof::known_refusal(&device)?,
            }
            Ok(detail(&device.kind))
        });
        Self {
            device: name,
            available: detail.is_ok(),
            auto: false,
            has_failed: is_found && detail.is_err(),
            detail: detail.unwrap_or_else(|error| format!("{error:#}")),
            check,
        }
    }
}

fn detail(kind: &Kind) -> String {
    let name = kind.gpu().map_or_else(|| count(rayon::current_num_threads(), "thread"), Into::into);
    let software = kind.software().filter(|own| !own.is_empty()).map(|own| format!("; {own}"));
    let what = match kind.gpu_count() {
        _ if kind.is_software() => format!("{name}, a software adapter"),
        Some(gpus @ 2..) => format!("{name}, the first of {gpus} GPUs"),
        _ => name,
    };
    what + &software.unwrap_or_default()
}
