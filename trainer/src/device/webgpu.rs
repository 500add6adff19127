//! Finding the adapter that burn's default wgpu device will use.

use anyhow::{Context, Result, ensure};
use burn_wgpu::graphics::{AutoGraphicsApi, GraphicsApi};

/// The adapter's name. burn would panic where there is none, so this asks first, as burn asks.
pub fn find(allow_software: bool) -> Result<String> {
    let backend = AutoGraphicsApi::backend();
    let options = wgpu::RequestAdapterOptions {
        power_preference: wgpu::PowerPreference::HighPerformance,
        ..Default::default()
    };
    let adapter = (pollster::block_on(instance().request_adapter(&options)).ok()).with_context(|| {
        format!("wgpu found no {backend} adapter; install your GPU's {backend} driver, or use `--device cpu`")
    })?;
    let info = adapter.get_info();
    if info.device_type == wgpu::DeviceType::Cpu {
        ensure!(allow_software, "{} is a software adapter", info.name);
        crate::terminal::notice(format_args!(
            "{} is a software adapter; `--device cpu` is much faster",
            info.name
        ));
    }
    Ok(info.name)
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
