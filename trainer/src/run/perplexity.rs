//! How well a model predicts plain text.

use std::path::Path;

use anyhow::{Result, ensure};
use anyorder_shared::progress::Progress;
use anyorder_shared::text::count;
use anyorder_shared::{Model, Prompter, Prompting, split_off_sample};

use crate::store::data_file;
use crate::store::model::ModelFiles;

const LINES_AT_ONCE: usize = 32;

/// The lines of a file that are not blank. Each is scored alone.
pub struct Text {
    pub lines: Vec<String>,
}

/// For each line that has something to predict, its summed loss and its number of tokens.
pub struct Losses(Vec<(f64, usize)>);

impl Text {
    /// Keeps a seeded sample of `limit` lines.
    pub fn read(path: &Path, limit: Option<usize>, seed: u64, progress: &Progress) -> Result<Self> {
        let (shown, text) = (path.display(), data_file::prose(path, progress)?);
        let mut lines =
            text.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect();
        if let Some(limit) = limit {
            lines = split_off_sample(&mut lines, limit, seed);
        }
        ensure!(!lines.is_empty(), "{shown} has no text");
        Ok(Self { lines })
    }

    pub fn losses(&self, files: &ModelFiles, model: &Model, progress: &Progress) -> Result<Losses> {
        let prompter = Prompter::new(&files.config, &files.tokenizer, Prompting::default());
        let mut task = progress.items("Reading lines", self.lines.len());
        let (mut losses, mut cut) = (Vec::new(), 0);
        for lines in self.lines.chunks(LINES_AT_ONCE) {
            let mut layouts = Vec::new();
            for line in lines {
                let Some(layout) = prompter.line(line)? else { continue };
                // Only a line that fills the limit is tokenised again. Its last token is not fed.
                let is_full = layout.tokens().len() + 1 == prompter.line_limit();
                cut += usize::from(is_full && prompter.cuts(line)?);
                layouts.push(layout);
            }
            for log_probs in pollster::block_on(model.log_probs(&layouts))? {
                losses.push((
                    -log_probs.iter().copied().map(f64::from).sum::<f64>(),
                    log_probs.len(),
                ));
            }
            task.advance(lines.len());
        }
        drop(task);
        if cut > 0 {
            progress.notice_once(format_args!(
                "cut {} at {} tokens; the rest of each is not scored",
                count(cut, "line"),
                prompter.line_limit()
            ));
        }
        ensure!(!losses.is_empty(), "no line has two tokens, so there is nothing to predict");
        Ok(Losses(losses))
    }
}

impl Losses {
    pub fn lines(&self) -> usize {
        self.0.len()
    }

    pub fn tokens(&self) -> usize {
        self.0.iter().map(|&(_, tokens)| tokens).sum()
    }

    pub fn perplexity(&self) -> f64 {
        self.perplexity_of(0..self.lines())
    }

    pub fn perplexity_of(&self, lines: impl Iterator<Item = usize>) -> f64 {
        let add = |(loss, tokens), line: usize| (loss + self.0[line].0, tokens + self.0[line].1);
        let (loss, tokens) = lines.fold((0.0, 0), add);
        (loss / tokens as f64).exp()
    }
}
