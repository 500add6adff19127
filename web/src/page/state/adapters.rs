//! The visitor's own adapters, which stay in the browser with the model that they were added to.

use anyorder_shared::site::{SiteAdapter, SiteFile, free_name};
use anyorder_shared::{Adapter, Manifest};
use anyorder_web::browser::{self, Result, cause};
use anyorder_web::errand::Errand;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use web_sys::{Blob, File, Url};

use super::engine::Engine;
use crate::kept;
use crate::part::files::copy_of;

const MAX_NAME_LETTERS: usize = 60;

#[derive(Clone, PartialEq)]
pub struct OwnAdapter {
    /// Its key in the browser's storage, which stays when it is renamed.
    pub id: String,
    /// The name of the model that it was added to.
    pub model: String,
    pub adapter: SiteAdapter,
}

/// What is stored beside an adapter's two PEFT files.
#[derive(Serialize, Deserialize)]
struct Stored {
    id: String,
    model: String,
    name: String,
    /// The text of its `anyorder.json`, which has a format version of its own.
    manifest: Option<String>,
}

impl Stored {
    fn open(&self, files: &[Blob]) -> Result<OwnAdapter> {
        let [config, weights] = files else { return Err("its files are missing".into()) };
        let file = |name, blob: &Blob| -> Result<SiteFile> {
            let url = Url::create_object_url_with_blob(blob).map_err(cause)?;
            Ok(SiteFile::whole(name, url, blob.size() as u64, None))
        };
        let manifest = self.manifest.as_ref().map(|text| Manifest::parse(text.as_bytes()));
        let adapter = SiteAdapter {
            name: self.name.clone(),
            config: file(Adapter::CONFIG_FILE, config)?,
            weights: file(Adapter::WEIGHTS_FILE, weights)?,
            manifest: manifest.transpose().map_err(|error| error.to_string())?,
            recipe: None,
        };
        Ok(OwnAdapter { id: self.id.clone(), model: self.model.clone(), adapter })
    }
}

/// Adds those of earlier visits.
pub async fn restore(engine: Engine) {
    let mut restored: Vec<OwnAdapter> = Vec::new();
    let mut taken = taken_names(engine);
    for entry in kept::ADAPTERS.all::<Stored>().await {
        let opened = entry.and_then(|(stored, files)| {
            // The site may have been published again with an adapter of this name.
            Stored { name: free_name(&stored.name, &taken), ..stored }.open(&files)
        });
        match opened {
            Ok(own)
                if engine.own_adapters.read_untracked().iter().any(|known| known.id == own.id) => {}
            Ok(own) => taken.push(restored.push_mut(own).adapter.name.clone()),
            Err(cause) => {
                engine.notify(format!("Cannot open an adapter of an earlier visit: {cause}."))
            }
        }
    }
    if !restored.is_empty() {
        engine.change_adapters(|all| all.extend(restored));
    }
}

/// Adds the adapter that is among `files`, if it fits the current model.
pub async fn add(engine: Engine, files: &[File], wanted_name: &str) -> Result<SiteAdapter> {
    let named = |name: &str| files.iter().find(|file| file.name() == name);
    let mut copies = Vec::new();
    for name in [Adapter::CONFIG_FILE, Adapter::WEIGHTS_FILE] {
        let lack =
            || format!("{name} is not among these files; give the folder, or all that is in it");
        copies.push(copy_of(named(name).ok_or_else(lack)?).await?);
    }
    let manifest = match named(Manifest::FILE) {
        Some(file) => Some(String::from_utf8_lossy(&browser::bytes(file).await?).into_owned()),
        None => None,
    };
    let model = engine.site.get_untracked().model;
    let stored = Stored {
        id: js_sys::Date::now().to_string(),
        model: model.name.clone(),
        name: free_name(wanted_name, &taken_names(engine)),
        manifest,
    };
    let own = stored.open(&copies)?;
    let adapter = own.adapter.clone();
    let doubt: Option<String> =
        engine.ask(&Errand::CheckAdapter(model.into(), adapter.clone().into())).await?;
    doubt.into_iter().for_each(|doubt| engine.notify(doubt));
    if let Err(cause) = kept::ADAPTERS.put(&stored.id, &stored, &copies).await {
        engine.notify(format!("{} is not kept for your next visit: {cause}.", stored.name));
    }
    engine.change_adapters(|all| all.push(own));
    Ok(adapter)
}

pub async fn rename(engine: Engine, id: &str, name: &str) -> Result<()> {
    if name.is_empty() || name.chars().count() > MAX_NAME_LETTERS {
        return Err(format!("a name has 1 to {MAX_NAME_LETTERS} characters"));
    }
    if taken_names(engine).iter().any(|taken| taken == name) {
        return Err(format!("the name {name} is taken"));
    }
    if let Some((stored, files)) = kept::ADAPTERS.get::<Stored>(id).await.transpose()? {
        kept::ADAPTERS.put(id, &Stored { name: name.into(), ..stored }, &files).await?;
    }
    engine.change_adapters(|all| {
        all.iter_mut().filter(|own| own.id == id).for_each(|own| own.adapter.name = name.into())
    });
    Ok(())
}

pub async fn remove(engine: Engine, id: &str) -> Result<()> {
    let deleted = kept::ADAPTERS.delete(id).await;
    engine.change_adapters(|all| all.retain(|own| own.id != id));
    deleted
}

/// These include the two words to which `--adapter` gives a meaning of its own.
fn taken_names(engine: Engine) -> Vec<String> {
    let (site, own) = (engine.published_site.read_value(), engine.own_adapters.read_untracked());
    let offered = site.offers.iter().map(|offer| &offer.adapter);
    let adapters = site.adapters.iter().chain(offered).chain(own.iter().map(|own| &own.adapter));
    adapters.map(|adapter| &*adapter.name).chain(["none", "bundled"]).map(Into::into).collect()
}
