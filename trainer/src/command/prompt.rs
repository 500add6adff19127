//! Options on how a question is put to the model.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use anyorder_shared::{Fitted, Framing, Manifest, Method, Prompting, Shot, Template};
use clap::Args;
use jiff::civil::Date;

use super::options::one_of;
use crate::store::adapter::AdapterFiles;
use crate::store::begun::Begun;
use crate::store::chat;
use crate::store::model::ModelFiles;
use crate::store::questions::Reader;
use crate::{old_rule, terminal};

#[derive(Args)]
#[command(next_help_heading = "Prompt")]
pub struct PromptOptions {
    /// How the options are put to the model [default: sbp]
    #[arg(long, value_parser = one_of(Method::ALL, Method::name, Method::summary))]
    pub method: Option<Method>,

    /// The prompt's wording [default: the adapter's own, else list, or letters where the method needs them]
    #[arg(long, value_parser = one_of(Template::ALL, Template::name, Template::summary))]
    template: Option<Template>,

    /// Do not sort the options first; invariant methods then agree across orders only to rounding
    #[arg(long)]
    keep_order: bool,

    #[command(flatten)]
    pub framing: FramingOptions,
}

impl PromptOptions {
    pub fn prompting(
        &self,
        adapter: Option<&AdapterFiles>,
        fitted: Option<&Fitted>,
    ) -> Result<Prompting> {
        let method = self.method.or(fitted.map(Fitted::method)).unwrap_or_default();
        let manifest = adapter.and_then(|adapter| adapter.manifest.as_ref());
        let trained = manifest.map(|manifest| (manifest.method, manifest.template));
        let wanted = self.template.unwrap_or_else(|| default_template(method, adapter, fitted));
        let prompting = match (Prompting::new(method, wanted), trained) {
            (Err(error), Some((method, _))) if self.template.is_none() => {
                bail!(
                    "the adapter was trained with the {wanted} template, so give `--method {method}`: {error}"
                )
            }
            (prompting, _) => prompting?.keep_order(self.keep_order),
        };
        if prompting.template() != wanted {
            terminal::notice(format_args!(
                "{method} has its own wording, so the {wanted} template is not used"
            ));
        }
        if !method.is_fitted() {
            training_mismatch(adapter, method, prompting.template())
                .into_iter()
                .for_each(terminal::notice);
        }
        Ok(prompting)
    }
}

/// A notice, if the model has not learnt to read prompts of this layout and wording.
pub fn training_mismatch(
    adapter: Option<&AdapterFiles>,
    layout: Method,
    wording: Template,
) -> Option<String> {
    let Some(adapter) = adapter else {
        let lack = "set-llm needs an adapter from `anyorder train --method set-llm` to answer well";
        return (layout == Method::SetLlm).then(|| lack.into());
    };
    let (name, &Manifest { method, template, .. }) =
        (&adapter.short_name, adapter.manifest.as_ref()?);
    ((method, template) != (layout, wording)).then(|| {
        format!("the adapter \"{name}\" was trained for {method} with the {template} template")
    })
}

/// What was fitted decides where the method can take its template, and else the adapter.
pub fn default_template(
    method: Method,
    adapter: Option<&AdapterFiles>,
    fitted: Option<&Fitted>,
) -> Template {
    let trained = adapter.and_then(|adapter| Some(adapter.manifest.as_ref()?.template));
    (fitted.map(|fitted| fitted.template).filter(|&own| Prompting::new(method, own).is_ok()))
        .or(trained.filter(|_| !method.needs_letters()))
        .unwrap_or(method.default_template())
}

pub fn default_framing(adapter: Option<&AdapterFiles>, fitted: Option<&Fitted>) -> Framing {
    let trained = adapter.and_then(|adapter| Some(&adapter.manifest.as_ref()?.framing));
    fitted.map(|fitted| &fitted.framing).or(trained).cloned().unwrap_or_default()
}

#[derive(Args)]
#[command(next_help_heading = "Prompt")]
pub struct FramingOptions {
    /// Show N worked examples before each question [default: the adapter's own, else none]
    #[arg(long, value_name = "N")]
    shots: Option<usize>,

    /// Question files from which the examples are a seeded sample
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "shots")]
    shots_from: Vec<PathBuf>,

    /// Put the prompt into the adapter's or the model's chat template [default: as the adapter was trained]
    #[arg(long)]
    chat: bool,

    /// Leave out the chat template that the adapter was trained with
    #[arg(long, conflicts_with = "chat")]
    no_chat: bool,

    /// The day for a chat template that shows one [default: the adapter's or the run's own, else today]
    #[arg(long, value_name = "YYYY-MM-DD", requires = "chat")]
    chat_date: Option<Date>,
}

/// What the options ask for, and what an earlier start of the run has settled.
pub struct AskedFraming<'a> {
    options: &'a FramingOptions,
    files: &'a ModelFiles,
    /// `None` leaves them to the adapter.
    shots: Option<Vec<Shot>>,
    begun: Begun,
}

impl FramingOptions {
    pub fn resolve<'a>(
        &'a self,
        files: &'a ModelFiles,
        reader: &Reader,
        seed: u64,
        begun: Begun,
    ) -> Result<AskedFraming<'a>> {
        let shots = self.shots.map(|count| self.draw(count, reader, seed)).transpose()?;
        Ok(AskedFraming { options: self, files, shots, begun })
    }

    fn draw(&self, count: usize, reader: &Reader, seed: u64) -> Result<Vec<Shot>> {
        ensure!(
            count == 0 || !self.shots_from.is_empty(),
            "`--shots {count}` needs `--shots-from FILE`, with questions that are not tested on"
        );
        let rows = reader.read(&self.shots_from)?.sample(Some(count), seed).rows;
        ensure!(
            rows.len() == count,
            "`--shots-from` has only {}",
            terminal::count(rows.len(), "row")
        );
        rows.into_iter().map(|row| Shot::new(&row.example).context(row.origin)).collect()
    }
}

impl AskedFraming<'_> {
    /// Changes the framing that the adapter, or what was fitted, came with.
    pub fn over(
        &self,
        mut framing: Framing,
        adapter: Option<&AdapterFiles>,
        prompting: Prompting,
    ) -> Result<Framing> {
        let (FramingOptions { chat, no_chat, chat_date, .. }, files) = (self.options, self.files);
        self.begun.hand_down(&mut framing);
        if let Some(shots) = &self.shots {
            framing.shots = shots.clone();
        }
        // A template rendered anew could differ from what a run began with, or an adapter learned.
        let trained = adapter.and_then(|own| own.manifest.as_ref()).map(|own| &own.framing);
        let trained = trained.filter(|own| own.chat.is_some() && own.chat == framing.chat);
        let kept = self.begun.in_chat().or(trained).filter(|_| chat_date.is_none());
        match kept {
            Some(kept) if *chat => take_chat(&mut framing, kept),
            None if *chat => {
                framing.chat_date = chat_date.map(|date| date.to_string()).or(framing.chat_date);
                files.frame_as_chat(adapter, &mut framing)?;
                framing.chat.iter_mut().for_each(chat::close_thinking);
            }
            _ if *no_chat || framing.chat.is_none() => take_chat(&mut framing, &Framing::default()),
            _ => {}
        }
        if framing.chat.as_ref().is_some_and(chat::leaves_thinking_open) {
            terminal::notice_once(
                "the stored chat turn leaves <think> open, so answers are scored inside the model's thoughts; a new run closes it",
            );
        }
        old_rule::settle(files, prompting, &mut framing);
        Ok(framing)
    }
}

fn take_chat(framing: &mut Framing, from: &Framing) {
    framing.chat.clone_from(&from.chat);
    framing.chat_date.clone_from(&from.chat_date);
    framing.space_after_special = from.space_after_special;
}
