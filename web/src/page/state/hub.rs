//! Looking up a model that the visitor names.

use anyorder_shared::Permutation;
use anyorder_shared::backend::generation::end_tokens;
use anyorder_shared::site::{SiteFile, SiteModel};
use anyorder_web::browser::{Result, fetch_json};
use serde::Deserialize;

#[derive(Deserialize)]
struct Commit {
    sha: String,
    /// `false`, or how access is granted.
    #[serde(default)]
    gated: serde_json::Value,
}

#[derive(Deserialize)]
struct TreeEntry {
    path: String,
    size: u64,
    lfs: Option<LfsInfo>,
}

#[derive(Deserialize)]
struct LfsInfo {
    #[serde(rename = "oid")]
    sha256: String,
}

/// Describes a model on the hub from its listing and config, without fetching its weights.
pub async fn look_up(hub: &str, id: &str) -> Result<SiteModel> {
    if !SiteModel::is_hub_id(id) {
        return Err("a model's name looks like HuggingFaceTB/SmolLM2-360M-Instruct".into());
    }
    let url = format!("{}/api/models/{id}", hub.trim_end_matches('/'));
    let Commit { sha, gated } = (fetch_json(&url).await)
        .map_err(|cause| format!("{cause}; it must be a public model that needs no login"))?;
    if gated.is_string() || gated == true {
        return Err(format!(
            "it is gated, so the hub gives its files only to those who log in, which this page cannot do. \
             Accept its terms on the hub, and run `anyorder serve --model {id}` with your token in HF_TOKEN"
        ));
    }
    let listing: Vec<TreeEntry> = fetch_json(&format!("{url}/tree/{sha}")).await?;
    let file = |name: &str| {
        let entry = listing.iter().find(|entry| entry.path == name);
        let entry = entry.ok_or_else(|| format!("it has no {name}"))?;
        let sha256 = entry.lfs.as_ref().map(|lfs| lfs.sha256.clone());
        let url = SiteFile::hub_url(hub, id, &sha, name);
        Ok::<_, String>(SiteFile::whole(name, url, entry.size, sha256))
    };
    let (config, tokenizer) = (file("config.json")?, file("tokenizer.json")?);
    let description: serde_json::Value = fetch_json(&config.parts[0].url).await?;
    anyorder_shared::ModelConfig::check_kind(&description).map_err(|error| error.to_string())?;

    let mut ends = Vec::from_iter(end_tokens(&description));
    if let Ok(settings) = file("generation_config.json") {
        ends.extend(end_tokens(&fetch_json(&settings.parts[0].url).await?));
    }
    let shards = match (file("model.safetensors"), file("model.safetensors.index.json")) {
        (Err(_), Ok(index)) => {
            let index: serde_json::Value = fetch_json(&index.parts[0].url).await?;
            let names = index["weight_map"].as_object().into_iter().flat_map(|map| map.values());
            let names = Vec::from_iter(names.filter_map(|name| name.as_str()));
            let mut names = Permutation::sorting(&names).arrange(&names);
            names.dedup();
            names.into_iter().map(file).collect::<Result<_>>()?
        }
        (single, _) => vec![single?],
    };
    let model = SiteModel {
        name: id.into(),
        is_from_hub: true,
        is_eight_bit: false,
        config,
        tokenizer,
        weight_bytes: shards.iter().map(|shard| shard.parts[0].bytes).sum(),
        shards,
        known_answer: None,
        identity: None,
        end_tokens: ends,
        chat: None,
    };
    model.refusal().map_or(Ok(model), Err)
}
