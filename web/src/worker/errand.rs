//! Running the page's errands, none of which needs the model.

use anyorder_shared::ModelConfig;
use anyorder_web::browser::{Result, fetch_bytes};
use anyorder_web::errand::Errand;
use anyorder_web::message::json;

use crate::download::Files;
use crate::session::text;
use crate::{adapter, upload};

/// Takes an [`Errand`] as JSON, and gives its answer as JSON.
pub async fn run(errand: &str) -> Result<String> {
    let mut files = Files::default();
    Ok(match serde_json::from_str(errand).map_err(|error| error.to_string())? {
        Errand::ReadQuiz { name, url, columns, reading } => {
            json(&upload::quiz(&name, &fetch_bytes(&url).await?, columns, reading))
        }
        Errand::ReadTemplate { name, bytes } => json(&upload::template(&name, &bytes)?),
        Errand::CheckAdapter(model, source) => {
            let wanted = [&model.config, &source.config, &source.weights].map(|file| (None, file));
            files.fetch(&wanted, |_, _| ()).await?;
            let config = ModelConfig::parse(&files.bytes(&model.config)?).map_err(text)?;
            json(&adapter::parse(&source, &model, &config, &files)?.1)
        }
        Errand::Audit(published) => {
            files.fetch(&[(Some("Records of results"), &published.records)], |_, _| ()).await?;
            json(&published.audit(&files.bytes(&published.records)?).map_err(text)?)
        }
    })
}
