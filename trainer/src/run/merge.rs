//! Folding an adapter into its model.

use std::path::Path;

use anyhow::Result;
use anyorder_shared::RunSpec;
use anyorder_shared::progress::Progress;
use anyorder_shared::text::shell_command;

use super::old_rule;
use crate::backend::LocalModel;
use crate::store::adapter::AdapterFiles;
use crate::store::merged;

/// Writes the merged model to `out`, and gives notice of what the adapter knew and a model cannot.
pub fn merge(
    model: &LocalModel,
    adapter: &AdapterFiles,
    out: &Path,
    progress: &Progress,
) -> Result<()> {
    // Loading is what checks that the adapter was made for these very weights.
    model.under(Some(adapter))?;
    model.unload();
    merged::write(&model.files, adapter, out)?;
    progress.status(format_args!("Wrote the model to {}", out.display()));

    let Some(manifest) = &adapter.manifest else { return Ok(()) };
    let is_framed = !manifest.framing.shots.is_empty() || manifest.framing.chat.is_some();
    let template = match &manifest.framing.template {
        Some(own) => shell_command([&*out.join(own.file_name()).to_string_lossy()]),
        None => manifest.template.to_string(),
    };
    progress.notice(format_args!(
        "a model does not bring its prompt: score it with `--method {} --template {template}`{}",
        manifest.method,
        if is_framed { ", and the adapter's `--shots` or `--chat`" } else { "" },
    ));
    let mut spec = RunSpec::new(manifest.method, Some(manifest), None);
    old_rule::leave(
        &mut spec,
        &model.files,
        progress,
        ", and a merged model is scored under today's",
    );
    Ok(())
}
