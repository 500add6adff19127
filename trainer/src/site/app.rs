//! Where the built web app comes from.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::files::content_name;
use crate::store::file;

/// The app's files by name. It is empty if the app was not built before this program.
const CARRIED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/web_app.rs"));
const FRONT_PAGE: &str = "index.html";
/// These keep their addresses in every publication. All others go into a folder named by content.
const FIXED: [&str; 4] = [FRONT_PAGE, "icon.svg", "offline.js", "start-page.js"];

/// The page may run no script but the site's own files. The policy is added to a site and not to
/// the app's source, because `trunk serve` reloads a page by a script that it writes into it.
const POLICY: &str = r#"<meta http-equiv="Content-Security-Policy" content="default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; connect-src * blob:" />"#;

/// The files that trunk built, each with its name.
pub struct App {
    files: Vec<(String, Vec<u8>)>,
}

impl App {
    /// The files as a site has them.
    pub(super) fn pages(&self) -> impl Iterator<Item = (String, Vec<u8>)> {
        let named = self.files.iter().map(|(name, content)| (name.as_str(), content.as_slice()));
        let folder = format!("app/{}", content_name(&Vec::from_iter(named)));
        self.files.iter().cloned().map(move |(name, content)| match name.as_str() {
            FRONT_PAGE => {
                // The links to the files that move are those that begin with `./`.
                let page = String::from_utf8_lossy(&content)
                    .replace("\"./", &format!("\"./{folder}/"))
                    .replacen("<head>", &format!("<head>{POLICY}"), 1);
                (name, page.into())
            }
            fixed if FIXED.contains(&fixed) => (name, content),
            _ => (format!("{folder}/{name}"), content),
        })
    }

    /// The app in `folder`, or else the one that this program carries.
    pub fn find(folder: Option<&Path>) -> Result<Self> {
        match folder {
            Some(folder) => Self::read(folder),
            None if CARRIED.iter().any(|&(name, _)| name == FRONT_PAGE) => {
                let files = CARRIED.iter().map(|&(name, content)| (name.into(), content.into()));
                Ok(Self { files: files.collect() })
            }
            None => Self::beside_sources(Path::new(env!("CARGO_MANIFEST_DIR")).parent()),
        }
    }

    /// Cargo keeps the sources of what it installs, so the app can be built there later.
    fn beside_sources(sources: Option<&Path>) -> Result<Self> {
        const LACK: &str = "this program was built without the web app";
        let Some(sources) = sources.filter(|folder| folder.join("scripts/build-web").is_file())
        else {
            bail!("{LACK}; in a clone of anyorder, run `scripts/install`");
        };
        let (folder, script) = (sources.join("web/dist"), sources.join("scripts/build-web"));
        ensure!(
            folder.join(FRONT_PAGE).is_file(),
            "{LACK}; this command builds it, and fetches the tools for that: {}",
            script.display()
        );
        Self::read(&folder)
    }

    fn read(folder: &Path) -> Result<Self> {
        ensure!(
            folder.join(FRONT_PAGE).is_file(),
            "{} has no {FRONT_PAGE}; `--site` names a folder that scripts/build-web filled",
            folder.display()
        );
        let mut files = Vec::new();
        for path in file::list(folder)?.into_iter().filter(|path| path.is_file()) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if !name.starts_with('.') {
                files.push((name.into(), file::read(&path)?));
            }
        }
        Ok(Self { files })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::App;

    #[test]
    fn without_a_carried_app_one_command_is_named_and_its_result_is_found() {
        let sources = tempfile::tempdir().unwrap();
        let find = || App::beside_sources(Some(sources.path())).map_err(|error| error.to_string());
        let add = |name| {
            let path = sources.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, "").unwrap();
            path.display().to_string()
        };
        assert!(find().err().unwrap().contains("scripts/install"));
        let script = add("scripts/build-web");
        assert!(find().err().unwrap().ends_with(&script));
        add("web/dist/index.html");
        assert_eq!(find().unwrap().files.len(), 1);
    }
}
