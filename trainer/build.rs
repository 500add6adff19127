//! Puts the web app that trunk last built into the binary. Without one the binary carries none, and
//! `serve` and `share` name the command that builds it.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let variable = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    let folder = variable("CARGO_MANIFEST_DIR").with_file_name("web").join("dist");
    println!("cargo::rerun-if-changed={}", folder.display());
    // While a watched folder is missing, cargo would compile the crate on every build. Sources that
    // cannot be written to are built only once anyway.
    let _ = fs::create_dir(&folder);
    let mut paths: Vec<_> =
        fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    let entries = paths.iter().filter(|path| path.is_file()).map(|path| {
        format!("({:?}, include_bytes!({path:?})),", path.file_name().unwrap_or_default())
    });
    fs::write(variable("OUT_DIR").join("web_app.rs"), format!("&[{}]", String::from_iter(entries)))
}
