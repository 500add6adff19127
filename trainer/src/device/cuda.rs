//! Finding a usable CUDA device.

use anyhow::{Context, Result, ensure};
use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig, cache::CacheConfig};
use cudarc::driver::result as driver;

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
    keep_compiled_kernels();
    Ok(name)
}

/// NVRTC takes about a second a kernel, so each is compiled once and kept in the user's cache.
fn keep_compiled_kernels() {
    let Some(folder) = dirs::cache_dir().map(|cache| cache.join("anyorder").join("kernels")) else {
        return;
    };
    if std::fs::create_dir_all(&folder).is_ok() {
        let mut config = CubeClRuntimeConfig::from_current_dir().override_from_env();
        config.compilation.cache.get_or_insert(CacheConfig::File(folder));
        CubeClRuntimeConfig::set(config);
    }
}
