//! Finding a usable CUDA device. burn would panic, or fail late, on each fault that is checked here.

mod driver;
mod toolkit;

use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig, cache::CacheConfig};

use super::cache_path;
pub use driver::{Gpu, is_present as has_driver};

#[derive(Clone)]
pub struct Cuda {
    /// The machine's first GPU.
    pub gpu: Gpu,
    /// The versions of the driver and of NVRTC.
    pub software: String,
}

/// Finds CUDA and sets the process up for it. That can be done only once, so the result is kept.
pub fn find() -> Result<Cuda> {
    static FOUND: OnceLock<Result<Cuda, String>> = OnceLock::new();
    let found = FOUND.get_or_init(|| set_up().map_err(|error| format!("{error:#}")));
    found.clone().map_err(|cause| anyhow!(cause))
}

fn set_up() -> Result<Cuda> {
    ensure!(has_driver(), "no CUDA driver was found; install NVIDIA's, or use `--device cpu`");
    let driver = driver::version();
    // The toolkit comes first, because loading it sets a variable, and the driver starts threads
    // that may read one.
    let compiler = toolkit::load(driver);
    let gpu = Gpu::first().context("the CUDA driver found no usable GPU")?;
    let compiler = compiler?;
    toolkit::check_support(compiler, driver, &gpu)?;
    driver::sleep_while_waiting(gpu.count);
    let driver =
        driver.map_or("of an unknown version".into(), |version| format!("for CUDA {version}"));
    let cuda = Cuda { gpu, software: format!("driver {driver}, NVRTC {compiler}") };
    keep_compiled_kernels(&cuda);
    Ok(cuda)
}

/// NVRTC takes about a second a kernel, so each is compiled once and kept in the user's cache.
/// CubeCL finds a kernel by its name alone, so the folder stands for all else that decides its code.
fn keep_compiled_kernels(Cuda { gpu, software }: &Cuda) {
    let folder = cache_path("kernels", &format!("{} {} {software}", gpu.name, gpu.capability));
    if let Some(folder) = folder.filter(|folder| std::fs::create_dir_all(folder).is_ok()) {
        let mut config = CubeClRuntimeConfig::from_current_dir().override_from_env();
        config.compilation.cache.get_or_insert(CacheConfig::File(folder));
        CubeClRuntimeConfig::set(config);
    }
}

/// A major and a minor version, of CUDA or of a GPU's compute capability.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Version(pub i32, pub i32);

impl std::fmt::Display for Version {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}.{}", self.0, self.1)
    }
}
