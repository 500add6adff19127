//! WebGPU where there is a real GPU, and the CPU otherwise.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyorder_web::browser::{field, is_secure, settled};
use anyorder_web::message::Device;
use burn_wgpu::{WgpuDevice, graphics::WebGpu};
use js_sys::{Function, Object, Reflect};
use wasm_bindgen::prelude::*;

use crate::{IS_ON_GPU, give_up, scope};

/// Chooses the device. `wanted` may force `cpu` or `webgpu`, and the latter accepts a software
/// adapter too.
pub async fn choose(wanted: Option<&str>) -> Device {
    let cpu = |reason: &str| Device::Cpu { reason: Some(reason.into()) };
    if wanted == Some("cpu") {
        return Device::Cpu { reason: None };
    }
    match adapter().await {
        None if is_secure() => cpu("this browser offers no WebGPU"),
        None => cpu("browsers offer no WebGPU to a page that comes over plain HTTP"),
        Some(adapter) if is_software(&adapter) && wanted != Some("webgpu") => {
            cpu("this browser's WebGPU has no real GPU behind it")
        }
        // burn's runtime does not start without timestamp queries.
        Some(adapter) if !has_feature(&adapter, "timestamp-query") => {
            cpu("this browser's WebGPU has no timestamp queries")
        }
        Some(_) => Device::WebGpu,
    }
}

pub async fn open_gpu() -> WgpuDevice {
    IS_ON_GPU.store(true, Ordering::Relaxed);
    let gpu = WgpuDevice::default();
    let setup = burn_wgpu::init_setup_async::<WebGpu>(&gpu, Default::default()).await;
    // After an error or a lost device, burn would go on and read stale numbers.
    setup.device.on_uncaptured_error(Arc::new(|error: wgpu::Error| give_up(&error.to_string())));
    setup.device.set_device_lost_callback(|_, _| give_up("the device was lost"));
    gpu
}

/// The adapter that burn will get. web-sys has WebGPU only behind a compiler flag, hence `Reflect`.
async fn adapter() -> Option<JsValue> {
    let gpu = field(&scope().navigator(), "gpu")?;
    let options = Object::new();
    Reflect::set(&options, &"powerPreference".into(), &"high-performance".into()).ok()?;
    let request: Function = field(&gpu, "requestAdapter")?.dyn_into().ok()?;
    let promise = request.call1(&gpu, &options).ok()?.dyn_into().ok()?;
    settled(promise).await.ok().filter(JsValue::is_truthy)
}

fn has_feature(adapter: &JsValue, name: &str) -> bool {
    field(adapter, "features")
        .is_some_and(|all| js_sys::Array::from(&all).includes(&name.into(), 0))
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
