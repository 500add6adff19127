//! NVRTC and the headers that it needs, from a CUDA toolkit or from NVIDIA's Python packages.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use cudarc::nvrtc::sys as nvrtc;

use super::{Gpu, Version};
use crate::device::cache_path;

/// The headers that CubeCL's kernels include. In NVIDIA's Python packages, each comes from a
/// different one.
const HEADERS: [&[&str]; 3] =
    [&["cuda_runtime.h"], &["crt/mma.h"], &["cccl/nv/target", "nv/target"]];

/// One installation, which may be incomplete.
struct Toolkit {
    library: Option<PathBuf>,
    includes: Vec<PathBuf>,
}

/// Loads NVRTC for cudarc, and points CubeCL at the headers. Returns NVRTC's version.
pub fn load(driver: Option<Version>) -> Result<Version> {
    let newest = driver.map_or(13, |Version(major, _)| major.min(13));
    // Incomplete toolkits are kept, since looking again would start Python again.
    let (mut complete, mut incomplete) = (None, Vec::new());
    for toolkit in roots().map(|root| Toolkit::in_folder(&root, newest)) {
        if toolkit.library.is_some() && toolkit.missing_header().is_none() {
            complete = Some(toolkit);
            break;
        }
        incomplete.push(toolkit);
    }
    if let Some(library) = complete.as_ref().and_then(|toolkit| toolkit.library.as_ref()) {
        preload(library)?;
    }
    let remedy =
        format!("run `{}`, or install the CUDA toolkit and set CUDA_PATH", pip_command(driver));
    // SAFETY: it only tries to load NVIDIA's own library, as burn is about to.
    let is_loadable = unsafe { nvrtc::is_culib_present() };
    let usable = complete.as_ref().or_else(|| {
        incomplete.iter().find(|toolkit| is_loadable && toolkit.missing_header().is_none())
    });
    let Some(toolkit) = usable else {
        let partial = incomplete.iter().find(|toolkit| toolkit.library.is_some());
        ensure!(
            is_loadable || partial.is_some(),
            "CUDA's kernels are compiled by NVRTC, which was not found; {remedy}"
        );
        let header = partial.and_then(|toolkit| toolkit.missing_header()).unwrap_or(HEADERS[0][0]);
        bail!("NVRTC needs CUDA's headers, and {header} was not found; {remedy}");
    };
    ensure!(is_loadable, "this NVRTC is of a version that anyorder cannot load; {remedy}");
    let root = toolkit.root_for_headers()?;
    // SAFETY: the only other threads so far wait for work or for a signal, and read no variable.
    unsafe { env::set_var("CUDA_PATH", root) };
    let (mut major, mut minor) = (0, 0);
    // SAFETY: both pointers are to integers that outlive the call.
    unsafe { nvrtc::nvrtcVersion(&mut major, &mut minor) }
        .result()
        .context("NVRTC does not tell its version")?;
    Ok(Version(major, minor))
}

/// A driver runs no code from a newer compiler, and a compiler knows only some GPUs.
pub fn check_support(compiler: Version, driver: Option<Version>, gpu: &Gpu) -> Result<()> {
    if let Some(driver) = driver.filter(|&driver| driver < compiler) {
        bail!(
            "NVRTC is of CUDA {compiler}, and the driver runs CUDA {driver} at most; update the driver, or run `{}`",
            pip_command(Some(driver))
        );
    }
    let mut count = 0;
    // SAFETY: the pointer is to an integer that outlives the call.
    unsafe { nvrtc::nvrtcGetNumSupportedArchs(&mut count) }.result()?;
    let mut known = vec![0; count as usize];
    // SAFETY: the list has room for as many as NVRTC has just counted.
    unsafe { nvrtc::nvrtcGetSupportedArchs(known.as_mut_ptr()) }.result()?;
    let arch = 10 * gpu.capability.0 + gpu.capability.1;
    ensure!(
        known.contains(&arch),
        "NVRTC {compiler} cannot compile for {}, whose compute capability is {}; install {} one, or use `--device wgpu`",
        gpu.name,
        gpu.capability,
        if known.iter().all(|&other| other > arch) { "CUDA 12's or an older" } else { "a newer" }
    );
    Ok(())
}

fn pip_command(driver: Option<Version>) -> String {
    let packages = match driver {
        Some(Version(..13, _)) => ["nvrtc-cu12", "runtime-cu12", "nvcc-cu12", "cccl-cu12"],
        _ => ["nvrtc", "runtime", "crt", "cccl"],
    };
    let named = packages.map(|package| match driver.filter(|driver| driver.0 >= 12) {
        Some(driver) => format!("'nvidia-cuda-{package}<{}.{}'", driver.0, driver.1 + 1),
        None => format!("nvidia-cuda-{package}"),
    });
    format!("pip install {}", named.join(" "))
}

/// Where a toolkit may be, with what the user has named first. Python is asked only if it comes to that.
fn roots() -> impl Iterator<Item = PathBuf> {
    let named = |names: &[&str]| {
        Vec::from_iter(
            names.iter().filter_map(env::var_os).filter(|path| !path.is_empty()).map(PathBuf::from),
        )
    };
    let libraries = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let beside_libraries: Vec<_> =
        env::split_paths(&libraries).filter_map(|path| Some(path.parent()?.into())).collect();
    let environments = named(&["VIRTUAL_ENV", "CONDA_PREFIX"]);
    let in_environments: Vec<_> = (environments.iter())
        .flat_map(|root| matching(root, &["lib/python3*/site-packages", "Lib/site-packages"]))
        .collect();
    let packages = in_environments.into_iter().chain(std::iter::once_with(python_paths).flatten());
    (named(&["CUDA_PATH", "CUDA_HOME"]).into_iter())
        .chain(beside_libraries)
        .chain(
            packages.flat_map(|folder| ["nvidia/cu13", "nvidia"].map(|within| folder.join(within))),
        )
        .chain(environments)
        .chain(["/usr/local/cuda", "/opt/cuda", "/usr"].map(PathBuf::from))
        .filter(|root| !root.as_os_str().is_empty())
}

/// The folders where the user's `pip` may have installed packages.
fn python_paths() -> Vec<PathBuf> {
    let ask = |python| {
        Command::new(python).args(["-c", "import sys; print(*sys.path, sep='\\n')"]).output().ok()
    };
    let listed = ["python3", "python"].into_iter().find_map(ask).map(|output| output.stdout);
    let listed = String::from_utf8_lossy(listed.as_deref().unwrap_or_default());
    listed.lines().map(PathBuf::from).filter(|path| path.is_absolute()).collect()
}

impl Toolkit {
    /// Finds NVRTC and the headers under `root`. CUDA 12's Python packages have a folder each, such
    /// as `cuda_nvrtc`.
    fn in_folder(root: &Path, newest: i32) -> Self {
        let folders = matching(
            root,
            &[
                "lib64",
                "lib",
                "lib/*-linux-gnu",
                "targets/*/lib",
                "cuda_nvrtc/lib",
                "bin",
                "bin/*64",
                "cuda_nvrtc/bin",
            ],
        );
        let library = (12..=newest).rev().find_map(|major| {
            let names = [format!("libnvrtc.so.{major}"), format!("nvrtc64_{major}0_0.dll")];
            let mut paths =
                folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
            paths.find(|path| path.is_file())
        });
        let mut includes = matching(root, &["include", "targets/*/include", "cuda_*/include"]);
        if let Some(whole) =
            includes.iter().find(|&folder| missing_header(std::slice::from_ref(folder)).is_none())
        {
            includes = vec![whole.clone()];
        }
        Self { library, includes }
    }

    fn missing_header(&self) -> Option<&'static str> {
        missing_header(&self.includes)
    }

    /// CubeCL takes one folder, so headers that lie in several are linked into one.
    fn root_for_headers(&self) -> Result<PathBuf> {
        if let [only] = &self.includes[..] {
            return Ok(only.parent().unwrap_or(only).into());
        }
        let root = cache_path("headers", &format!("{:?}", self.includes))
            .context("there is no cache folder to gather CUDA's headers in; set XDG_CACHE_HOME")?;
        let gathered = root.join("include");
        crate::store::file::create_folder(&gathered)?;
        for entry in self.includes.iter().flat_map(|folder| matching(folder, &["*"])) {
            // The first package's entry of a name stands, as does one that another run has made.
            let _ = link(&entry, gathered.join(entry.file_name().unwrap_or_default()));
        }
        match missing_header(&[gathered]) {
            Some(header) => {
                bail!("cannot link {header} into {}; install the CUDA toolkit", root.display())
            }
            None => Ok(root),
        }
    }
}

fn missing_header(includes: &[PathBuf]) -> Option<&'static str> {
    let is_there = |name: &&str| includes.iter().any(|folder| folder.join(name).is_file());
    HEADERS.iter().find(|names| !names.iter().any(is_there)).map(|names| names[0])
}

#[cfg(unix)]
use std::os::unix::fs::symlink as link;

#[cfg(not(unix))]
fn link(_: &Path, _: PathBuf) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}

/// A library that is loaded is found by its name, wherever it lies. So cudarc finds NVRTC, and
/// NVRTC its built-ins.
fn preload(library: &Path) -> Result<()> {
    let builtins = matching(
        library.parent().unwrap_or(library),
        &["libnvrtc-builtins.so.*", "nvrtc-builtins64_*.dll"],
    );
    for path in builtins.iter().map(PathBuf::as_path).chain([library]) {
        // SAFETY: it is NVIDIA's library, from a folder that the user has installed it in.
        let loaded = unsafe { libloading::Library::new(path) };
        std::mem::forget(loaded.with_context(|| format!("cannot load {}", path.display()))?);
    }
    Ok(())
}

fn matching(folder: &Path, patterns: &[&str]) -> Vec<PathBuf> {
    let folder = glob::Pattern::escape(&folder.to_string_lossy());
    let found =
        patterns.iter().filter_map(|pattern| glob::glob(&format!("{folder}/{pattern}")).ok());
    found.flatten().flatten().collect()
}
