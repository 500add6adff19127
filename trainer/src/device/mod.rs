//! Choosing a device at run time. These are the only places where the model is instantiated.

#[cfg(feature = "cuda")]
mod cuda;
mod kind;
mod survey;
#[cfg(feature = "wgpu")]
mod webgpu;

use std::fmt;

use anyhow::{Result, ensure};
use anyorder_shared::{Cpu, Learner, Model, ModelConfig, Precision, Weights};

use kind::Kind;
pub use survey::{Offer, survey};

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
    /// The weights as an 8-bit site ships them, multiplied in f32
    Int8,
}

pub struct Device {
    kind: Kind,
    precision: Precision,
}

impl Device {
    pub const CPU: Self = Self { kind: Kind::Cpu, precision: Precision::F32 };

    pub fn open(choice: Choice, rounding: Rounding) -> Result<Self> {
        let precision = match rounding {
            Rounding::F32 => Precision::F32,
            Rounding::Bf16 => Precision::Bf16,
            Rounding::Int8 => Precision::Int8,
        };
        let runs_anywhere = rounding != Rounding::Bf16;
        ensure!(
            runs_anywhere || matches!(choice, Choice::Auto | Choice::Cuda),
            "`--precision bf16` runs on `--device cuda` only"
        );
        let kind = match choice {
            Choice::Auto if runs_anywhere => Kind::auto(),
            Choice::Cpu => Kind::Cpu,
            Choice::Wgpu => Kind::wgpu()?,
            Choice::Auto | Choice::Cuda => Kind::cuda()?,
        };
        let device = Self { kind, precision };
        if device.kind.is_software() {
            crate::terminal::notice(format_args!(
                "{device} is a software adapter; `--device cpu` is much faster"
            ));
        }
        if !device.is_cpu() {
            crate::terminal::notice(format_args!(
                "the first pass on {device} compiles its kernels, and takes longer"
            ));
            report_panics_as_failures(device.to_string());
        }
        Ok(device)
    }

    pub fn precision(&self) -> &'static str {
        match self.precision {
            Precision::Bf16 => "bf16",
            Precision::Int8 => "int8",
            _ => "f32",
        }
    }

    pub fn is_cpu(&self) -> bool {
        matches!(self.kind, Kind::Cpu)
    }

    /// Questions are scored and recorded together until their prompts have this many tokens, counting
    /// what they share each time. That fills the passes, and a killed run loses little.
    pub fn tokens_at_once(&self) -> usize {
        if self.is_cpu() { 8_192 } else { 32_768 }
    }

    /// Fails unless there is a device of this kind for each of `count` replicas.
    pub fn check_replicas(&self, count: usize) -> Result<()> {
        let available = self.kind.gpu_count()?.unwrap_or(usize::MAX);
        ensure!(count <= available, "{count} replicas need a GPU each, and there are {available}");
        Ok(())
    }

    pub fn load_model(
        &self,
        config: &ModelConfig,
        weights: &Weights,
    ) -> anyorder_shared::Result<Model> {
        let config = &config.clone().with_precision(self.precision);
        match self.kind {
            Kind::Cpu => Model::load::<Cpu>(config, weights, &Default::default()),
            #[cfg(feature = "wgpu")]
            Kind::Wgpu(_) => Model::load::<burn_wgpu::Wgpu>(config, weights, &Default::default()),
            #[cfg(feature = "cuda")]
            Kind::Cuda(_) => Model::load::<burn_cuda::Cuda>(config, weights, &Default::default()),
        }
    }

    /// Each replica has a GPU of its own.
    pub fn load_learner(
        &self,
        config: &ModelConfig,
        weights: &Weights,
        [index, count]: [usize; 2],
    ) -> anyorder_shared::Result<Learner> {
        let config = &config.clone().with_precision(self.precision);
        let learner = match self.kind {
            Kind::Cpu => Learner::load::<Cpu>(config, weights, &Default::default()),
            #[cfg(feature = "wgpu")]
            Kind::Wgpu(_) => {
                let own = (count > 1).then_some(burn_wgpu::WgpuDevice::DiscreteGpu(index));
                Learner::load::<burn_wgpu::Wgpu>(config, weights, &own.unwrap_or_default())
            }
            #[cfg(feature = "cuda")]
            Kind::Cuda(_) => Learner::load::<burn_cuda::Cuda>(
                config,
                weights,
                &burn_cuda::CudaDevice::new(index),
            ),
        };
        Ok(learner?.replica(index, count))
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.kind.name())?;
        self.kind.gpu().map_or(Ok(()), |name| write!(formatter, " ({name})"))?;
        match self.precision {
            Precision::F32 => Ok(()),
            _ => write!(formatter, " in {}", self.precision()),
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
