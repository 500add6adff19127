//! What was stored under the tokenising rule of format version 1 goes on under it.

use anyorder_shared::{Framing, Method, Prompter, Prompting, Tokenising};

use crate::store::model::ModelFiles;
use crate::terminal;

/// Whether the rule changes what the model, or a selector, is shown.
pub fn matters(files: &ModelFiles, prompting: Prompting, framing: &Framing) -> bool {
    let prompter = |prompting| Prompter::new(&files.config, &files.tokenizer, prompting);
    // A selector reads each option as the default wording has its answers, whatever the template.
    let has_selector = matches!(prompting.method(), Method::Ember | Method::Direct);
    prompter(prompting).framed(framing).rules_differ()
        || has_selector && prompter(Prompting::default()).rules_differ()
}

/// Keeps the old rule, with a notice, only where it matters. Elsewhere runs of any age are alike.
pub fn settle(files: &ModelFiles, prompting: Prompting, framing: &mut Framing) {
    if framing.tokenising != Tokenising::Isolated {
        return;
    }
    if matters(files, prompting, framing) {
        terminal::notice_once(
            "what was stored in format version 1 is scored under its old tokenising rule, which \
             takes each piece as a text of its own. With this tokenizer that differs from the \
             whole text's tokens; train, fit or evaluate anew for today's rule",
        );
    } else {
        framing.tokenising = Tokenising::Running;
    }
}
