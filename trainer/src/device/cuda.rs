//! Finding a usable CUDA device.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig, cache::CacheConfig};
use cudarc::driver::result as driver;

use crate::store::file;

/// The first GPU's name. burn would panic on each of the faults that are checked here.
pub fn find() -> Result<String> {
    // SAFETY: both only try to load NVIDIA's own libraries, as burn is about to.
    let (has_driver, has_compiler) = unsafe {
        (cudarc::driver::sys::is_culib_present(), cudarc::nvrtc::sys::is_culib_present())
    };
    ensure!(has_driver, "no CUDA driver was found; install NVIDIA's, or use `--device cpu`");
    let name =
        (driver::init().and_then(|()| driver::device::get(0)).and_then(driver::device::get_name))
            .context("the CUDA driver found no usable GPU")?;
    let has_headers =
        cubecl::cuda::install::cuda_path().is_some_and(|path| path.join("include").is_dir());
    ensure!(
        has_compiler && has_headers,
        "CUDA kernels are compiled at run time, with the toolkit's NVRTC library and headers; \
         install the CUDA toolkit and set CUDA_PATH, or use `--device wgpu`"
    );
    keep_compiled_kernels(&name);
    Ok(name)
}

pub fn count() -> Result<usize> {
    Ok(driver::device::get_count().context("the CUDA driver cannot count its GPUs")? as usize)
}

/// NVRTC takes about a second a kernel, so each is compiled once and kept in the user's cache.
fn keep_compiled_kernels(gpu: &str) {
    if let Some(folder) =
        kernel_folder(gpu).filter(|folder| std::fs::create_dir_all(folder).is_ok())
    {
        let mut config = CubeClRuntimeConfig::from_current_dir().override_from_env();
        config.compilation.cache.get_or_insert(CacheConfig::File(folder));
        CubeClRuntimeConfig::set(config);
    }
}

/// CubeCL finds a kernel by its name, whatever its code or the GPU, so each build of this program
/// has a folder for each GPU.
fn kernel_folder(gpu: &str) -> Option<PathBuf> {
    let program = std::env::current_exe().ok()?.metadata().ok()?;
    let identity = format!("{gpu} {} {:?}", program.len(), program.modified().ok()?);
    let name = &file::sha256(identity.as_bytes())[..16];
    Some(dirs::cache_dir()?.join("anyorder").join("kernels").join(name))
}
