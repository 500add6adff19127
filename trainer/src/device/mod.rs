//! Choosing a device at run time. These are the only places where the model is instantiated.

#[cfg(feature = "cuda")]
mod cuda;
#[cfg(feature = "wgpu")]
mod webgpu;

use std::fmt;

use anyhow::{Result, ensure};
use anyorder_shared::{Cpu, Learner, Model, ModelConfig, Precision, Weights};

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Choice {
    /// A real GPU where there is one, else the CPU
    Auto,
    /// Threads and SIMD
    Cpu,
    /// Vulkan or Metal
    Wgpu,
    /// An NVIDIA GPU
    Cuda,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Rounding {
    /// Single precision; CUDA's tensor cores multiply it as TF32
    F32,
    /// Half the memory for the weights, and coarser scores; CUDA only
    Bf16,
}

pub enum Device {
    Cpu,
    #[cfg(feature = "wgpu")]
    Wgpu(String),
    #[cfg(feature = "cuda")]
    Cuda(String, Precision),
}

impl Device {
    pub fn open(choice: Choice, rounding: Rounding) -> Result<Self> {
        let is_f32 = rounding == Rounding::F32;
        let precision = if is_f32 { Precision::F32 } else { Precision::Bf16 };
        ensure!(
            is_f32 || matches!(choice, Choice::Auto | Choice::Cuda),
            "`--precision bf16` runs on `--device cuda` only"
        );
        let device = match choice {
            Choice::Auto if is_f32 => {
                Self::cuda(precision).or_else(|_| Self::wgpu(false)).unwrap_or(Self::Cpu)
            }
            Choice::Cpu => Self::Cpu,
            Choice::Wgpu => Self::wgpu(true)?,
            Choice::Auto | Choice::Cuda => Self::cuda(precision)?,
        };
        if !device.is_cpu() {
            crate::terminal::notice(format_args!(
                "the first pass on {device} compiles its kernels, and takes longer"
            ));
            report_panics_as_failures(device.to_string());
        }
        Ok(device)
    }

    #[cfg(feature = "wgpu")]
    fn wgpu(allow_software: bool) -> Result<Self> {
        webgpu::find(allow_software).map(Self::Wgpu)
    }

    #[cfg(not(feature = "wgpu"))]
    fn wgpu(_allow_software: bool) -> Result<Self> {
        anyhow::bail!("this anyorder was built without the `wgpu` feature")
    }

    #[cfg(feature = "cuda")]
    fn cuda(precision: Precision) -> Result<Self> {
        cuda::find().map(|name| Self::Cuda(name, precision))
    }

    #[cfg(not(feature = "cuda"))]
    fn cuda(_precision: Precision) -> Result<Self> {
        anyhow::bail!("this anyorder was built without the `cuda` feature")
    }

    pub fn precision(&self) -> &'static str {
        match self {
            #[cfg(feature = "cuda")]
            Self::Cuda(_, Precision::Bf16) => "bf16",
            _ => "f32",
        }
    }

    pub fn is_cpu(&self) -> bool {
        matches!(self, Self::Cpu)
    }

    /// Questions are scored and recorded together until their prompts have this many tokens, counting
    /// what they share each time. That fills the passes, and a killed run loses little.
    pub fn tokens_at_once(&self) -> usize {
        if self.is_cpu() { 8_192 } else { 32_768 }
    }

    /// Fails unless there is a device of this kind for each of `count` replicas.
    pub fn check_replicas(&self, count: usize) -> Result<()> {
        let available = match self {
            Self::Cpu => usize::MAX,
            #[cfg(feature = "wgpu")]
            Self::Wgpu(_) => webgpu::discrete_gpus().max(1),
            #[cfg(feature = "cuda")]
            Self::Cuda(..) => cuda::count()?,
        };
        ensure!(count <= available, "{count} replicas need a GPU each, and there are {available}");
        Ok(())
    }

    pub fn load_model(
        &self,
        config: &ModelConfig,
        weights: &Weights,
    ) -> anyorder_shared::Result<Model> {
        match self {
            Self::Cpu => Model::load::<Cpu>(config, weights, &Default::default()),
            #[cfg(feature = "wgpu")]
            Self::Wgpu(_) => Model::load::<burn_wgpu::Wgpu>(config, weights, &Default::default()),
            #[cfg(feature = "cuda")]
            Self::Cuda(_, precision) => Model::load::<burn_cuda::Cuda>(
                &config.clone().with_precision(*precision),
                weights,
                &Default::default(),
            ),
        }
    }

    /// Each replica has a GPU of its own.
    pub fn load_learner(
        &self,
        config: &ModelConfig,
        weights: &Weights,
        [index, count]: [usize; 2],
    ) -> anyorder_shared::Result<Learner> {
        let learner = match self {
            Self::Cpu => Learner::load::<Cpu>(config, weights, &Default::default()),
            #[cfg(feature = "wgpu")]
            Self::Wgpu(_) => {
                let own = (count > 1).then_some(burn_wgpu::WgpuDevice::DiscreteGpu(index));
                Learner::load::<burn_wgpu::Wgpu>(config, weights, &own.unwrap_or_default())
            }
            #[cfg(feature = "cuda")]
            Self::Cuda(_, precision) => Learner::load::<burn_cuda::Cuda>(
                &config.clone().with_precision(*precision),
                weights,
                &burn_cuda::CudaDevice::new(index),
            ),
        };
        Ok(learner?.replica(index, count))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu => formatter.write_str("cpu"),
            #[cfg(feature = "wgpu")]
            Self::Wgpu(name) => write!(formatter, "wgpu ({name})"),
            #[cfg(feature = "cuda")]
            Self::Cuda(name, Precision::Bf16) => write!(formatter, "cuda ({name}) in bf16"),
            #[cfg(feature = "cuda")]
            Self::Cuda(name, _) => write!(formatter, "cuda ({name})"),
        }
    }
}

/// burn's GPU runtimes report a lost device or a full memory by panicking, often on a thread of
/// their own. Everything that we write is written atomically, so leaving at once loses nothing.
fn report_panics_as_failures(device: String) {
    std::panic::set_hook(Box::new(move |panic| {
        let cause = panic.payload_as_str().unwrap_or("no cause was given");
        crate::terminal::error(format_args!(
            "{device} failed: {cause}. `--device cpu` runs without it"
        ));
        std::process::exit(1);
    }));
}
