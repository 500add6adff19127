//! The backends that this program was built with, and the device that each finds.

use anyhow::Result;

#[cfg(feature = "cuda")]
use super::cuda;
#[cfg(feature = "wgpu")]
use super::webgpu;

pub enum Kind {
    Cpu,
    #[cfg(feature = "wgpu")]
    Wgpu(webgpu::Adapter),
    #[cfg(feature = "cuda")]
    Cuda(String),
}

impl Kind {
    pub fn auto() -> Self {
        let real_wgpu = || Self::wgpu().ok().filter(|kind| !kind.is_software());
        Self::cuda().ok().or_else(real_wgpu).unwrap_or(Self::Cpu)
    }

    #[cfg(feature = "wgpu")]
    pub fn wgpu() -> Result<Self> {
        webgpu::find().map(Self::Wgpu)
    }

    #[cfg(not(feature = "wgpu"))]
    pub fn wgpu() -> Result<Self> {
        anyhow::bail!("this anyorder was built without the `wgpu` feature")
    }

    #[cfg(feature = "cuda")]
    pub fn cuda() -> Result<Self> {
        cuda::find().map(Self::Cuda)
    }

    #[cfg(not(feature = "cuda"))]
    pub fn cuda() -> Result<Self> {
        anyhow::bail!("this anyorder was built without the `cuda` feature")
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            #[cfg(feature = "wgpu")]
            Self::Wgpu(_) => "wgpu",
            #[cfg(feature = "cuda")]
            Self::Cuda(_) => "cuda",
        }
    }

    pub fn gpu(&self) -> Option<&str> {
        match self {
            Self::Cpu => None,
            #[cfg(feature = "wgpu")]
            Self::Wgpu(adapter) => Some(&adapter.name),
            #[cfg(feature = "cuda")]
            Self::Cuda(name) => Some(name),
        }
    }

    pub fn gpu_count(&self) -> Result<Option<usize>> {
        Ok(match self {
            Self::Cpu => None,
            #[cfg(feature = "wgpu")]
            Self::Wgpu(_) => Some(webgpu::discrete_gpus().max(1)),
            #[cfg(feature = "cuda")]
            Self::Cuda(_) => Some(cuda::count()?),
        })
    }

    pub fn is_software(&self) -> bool {
        match self {
            #[cfg(feature = "wgpu")]
            Self::Wgpu(adapter) => adapter.is_software,
            _ => false,
        }
    }
}
