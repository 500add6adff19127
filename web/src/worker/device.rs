//! WebGPU where there is a real GPU, and the CPU otherwise.

use js_sys::{Function, Object, Promise, Reflect};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::UrlSearchParams;

use super::scope;
use crate::message::Device;

/// `?device=cpu` and `?device=webgpu` override the choice; the latter takes a software adapter too.
pub async fn choose() -> Device {
    let wanted = UrlSearchParams::new_with_str(&scope().location().search())
        .ok()
        .and_then(|query| query.get("device"));
    let cpu = |reason: &str| Device::Cpu { reason: Some(reason.into()) };
    if wanted.as_deref() == Some("cpu") {
        return Device::Cpu { reason: None };
    }
    match adapter().await {
        None => cpu("this browser offers no WebGPU"),
        Some(adapter) if is_software(&adapter) && wanted.as_deref() != Some("webgpu") => {
            cpu("this browser's WebGPU has no real GPU behind it")
        }
        Some(_) => Device::WebGpu,
    }
}

/// The adapter that burn will get. web-sys has WebGPU only behind a compiler flag, hence `Reflect`.
async fn adapter() -> Option<JsValue> {
    let gpu = field(&scope().navigator(), "gpu")?;
    let options = Object::new();
    Reflect::set(&options, &"powerPreference".into(), &"high-performance".into()).ok()?;
    let request: Function = field(&gpu, "requestAdapter")?.dyn_into().ok()?;
    let promise: Promise = request.call1(&gpu, &options).ok()?.dyn_into().ok()?;
    JsFuture::from(promise).await.ok().filter(JsValue::is_truthy)
}

fn is_software(adapter: &JsValue) -> bool {
    let info = field(adapter, "info").unwrap_or_default();
    let names = ["architecture", "description"]
        .map(|name| field(&info, name).and_then(|text| text.as_string()));
    let is_emulator = |name: &String| {
        ["swiftshader", "llvmpipe"].iter().any(|known| name.to_lowercase().contains(known))
    };
    [adapter, &info].iter().any(|holder| field(holder, "isFallbackAdapter").is_some())
        || names.iter().flatten().any(is_emulator)
}

/// `None` where the field is absent or false.
fn field(object: &JsValue, name: &str) -> Option<JsValue> {
    Reflect::get(object, &name.into()).ok().filter(JsValue::is_truthy)
}
