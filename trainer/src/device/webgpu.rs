//! Finding the adapter that burn's default wgpu device will use.

use anyhow::{Context, Result};
use burn_wgpu::graphics::{AutoGraphicsApi, GraphicsApi};

#[derive(Clone)]
pub struct Adapter {
    pub name: String,
    pub driver: String,
    pub is_software: bool,
}

/// Requests the adapter as burn will, since burn would panic where there is none.
pub fn find() -> Result<Adapter> {
    let backend = AutoGraphicsApi::backend();
    let options = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::HighPerformance,
        ..Default::default()
    };
    let adapter = (pollster::block_on(instance().request_adapter(&options)).ok()).with_context(|| {
        format!("wgpu found no {backend} adapter; install your GPU's {backend} driver, or use `--device cpu`")
    })?;
    let info = adapter.get_info();
    Ok(Adapter {
        is_software: info.device_type == wgpu::DeviceType::Cpu,
        driver: format!("{} {}", info.driver, info.driver_info).trim().into(),
        name: info.name,
    })
}

pub fn discrete_gpus() -> usize {
    let adapters = pollster::block_on(instance().enumerate_adapters(wgpu::Backends::all()));
    let kinds = adapters.iter().map(|adapter| adapter.get_info().device_type);
    kinds.filter(|&kind| kind == wgpu::DeviceType::DiscreteGpu).count()
}

fn instance() -> wgpu::Instance {
    wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends: AutoGraphicsApi::backend().into(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    })
}
