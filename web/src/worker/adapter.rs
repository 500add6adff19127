//! Reading an adapter, and checking that it is for the model.

use anyorder_shared::site::{SiteAdapter, SiteModel};
use anyorder_shared::{Adapter, ModelConfig};
use anyorder_web::browser::Result;

use crate::download::Files;
use crate::session::text;

/// Returns the adapter, and a notice if it may have been made for another model.
pub fn parse(
    source: &SiteAdapter,
    model: &SiteModel,
    config: &ModelConfig,
    files: &Files,
) -> Result<(Adapter, Option<String>)> {
    let [peft_config, weights] = source.files().map(|file| files.bytes(file));
    let adapter = Adapter::from_peft(config, &peft_config?, &weights?).map_err(text)?;
    let adapter = source.manifest.iter().fold(adapter, Adapter::bound_to);
    if let Some(identity) = &model.identity {
        adapter.check_base(config, identity).map_err(text)?;
    }
    // The site's own adapters were checked when it was made.
    let is_checked = source.is_published() || source.manifest.is_some() && model.identity.is_some();
    let name = &model.name;
    let Some(base) = adapter.other_base_than(name).filter(|_| !is_checked) else {
        return Ok((adapter, None));
    };
    if model.is_from_hub && SiteModel::is_hub_id(base) && !adapter.names_a_repackaged_base() {
        return Err(format!("it was made for {base}, not for {name}"));
    }
    let doubt =
        format!("{} was made for {base}; make sure that {name} is that model.", source.name);
    Ok((adapter, Some(doubt)))
}
