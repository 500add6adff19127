//! Puts the web app into the binary.
//!
//! In a checkout, `.cargo/config.toml` names the folder that `scripts/build-web` fills.
//! `cargo install --git` ignores that file, so the app is then built here, if its tools are present.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const APP_FOLDER: &str = "ANYORDER_WEB_APP";
/// What cargo says about this crate and this machine would mislead the build for wasm.
const NOT_INHERITED: [&str; 5] =
    ["CARGO_CFG_", "CARGO_FEATURE_", "CARGO_PKG_", "CARGO_ENCODED_RUSTFLAGS", "RUSTC"];

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    println!("cargo::rerun-if-env-changed={APP_FOLDER}");
    let folder = match env::var_os(APP_FOLDER).map(PathBuf::from) {
        Some(folder) => {
            println!("cargo::rerun-if-changed={}", folder.display());
            folder
        }
        None => build_app(&out),
    };
    // While a watched folder is missing, cargo would compile the crate on every build.
    fs::create_dir_all(&folder)?;
    let mut paths =
        fs::read_dir(&folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    let entries = paths.iter().filter(|path| path.is_file()).map(|path| {
        format!("({:?}, include_bytes!({path:?})),", path.file_name().unwrap_or_default())
    });
    fs::write(out.join("web_app.rs"), format!("&[{}]", entries.collect::<String>()))
}

/// The folder stays empty if the app cannot be built. Nothing is installed.
fn build_app(out: &Path) -> PathBuf {
    let folder = out.join("wasm/app");
    let mut script = Command::new("../scripts/build-web");
    for (name, _) in env::vars_os() {
        if NOT_INHERITED.iter().any(|start| name.to_string_lossy().starts_with(start)) {
            script.env_remove(name);
        }
    }
    script.env("CARGO_TARGET_DIR", out).env("ANYORDER_NO_INSTALL", "1");
    let failure = match script.output() {
        Ok(output) if output.status.success() => return folder,
        Ok(output) => String::from_utf8_lossy(&output.stderr).into_owned(),
        Err(error) => error.to_string(),
    };
    let cause = failure.lines().last().unwrap_or_default().trim_start_matches("error: ");
    println!(
        "cargo::warning=the web app is left out ({cause}); `anyorder serve` says how to add it"
    );
    folder
}
