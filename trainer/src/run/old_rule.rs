//! What was stored under the tokenising rule of format version 1 goes on under it.

use anyorder_shared::progress::Progress;
use anyorder_shared::{RunSpec, Tokenising};

use crate::store::model::ModelFiles;

/// Keeps the old rule, with a notice, only where it matters. Elsewhere runs of any age are alike.
pub fn settle(spec: &mut RunSpec, files: &ModelFiles, progress: &Progress) {
    if spec.needs_old_rule(&files.config, &files.tokenizer) {
        progress.notice_once(
            "what was stored in format version 1 is scored under its old tokenising rule, which \
             takes each piece as a text of its own. With this tokenizer that differs from the \
             whole text's tokens; train, fit or evaluate anew for today's rule",
        );
    } else {
        spec.framing.tokenising = Tokenising::Running;
    }
}

/// Moves on to today's rule. Where that changes the prompts of an old adapter, the notice ends with
/// `consequence`.
pub fn leave(spec: &mut RunSpec, files: &ModelFiles, progress: &Progress, consequence: &str) {
    if spec.needs_old_rule(&files.config, &files.tokenizer) {
        progress.notice(format_args!(
            "the adapter was trained under the old tokenising rule of format version 1{consequence}"
        ));
    }
    spec.framing.tokenising = Tokenising::Running;
}
