//! `anyorder eval`

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use anyorder_shared::{Method, Prompting, Template};

use super::options::{BaseModel, Limit, RunOptions, one_of};
use super::prompt::FramingOptions;
use crate::eval::{Entry, Evaluation, Finished, Shard};
use crate::store::adapter::AdapterFiles;
use crate::store::model::ModelFiles;
use crate::store::questions::Questions;
use crate::{report, terminal};

/// Compare methods and adapters across the orders of the options
///
/// Every method runs with every adapter and template. A run that was stopped goes on when the same
/// command is given again.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder eval --data quiz.jsonl --method standard,sbp,vote --out results
  anyorder eval --data quiz.jsonl --method standard+none,sbp+my-adapter --out results
  anyorder eval --data mmlu/test/*.csv --shard $SLURM_ARRAY_TASK_ID/8 --out results")]
pub struct Eval {
    /// Question files
    #[arg(long, value_name = "FILE", num_args = 1.., required = true)]
    data: Vec<PathBuf>,

    /// The folder for the records, the summary and the report
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    #[arg(long, value_name = "A,B,...", value_delimiter = ',', default_value = "standard,sbp")]
    #[arg(value_parser = Wanted::parse, help = Wanted::help())]
    method: Vec<Wanted>,

    /// PEFT folders, `bundled` or `none`
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', default_value = "none")]
    adapter: Vec<PathBuf>,

    /// The prompt's wordings [default: each adapter's own, else list]
    #[arg(long, value_name = "A,B,...", value_delimiter = ',')]
    #[arg(value_parser = one_of(Template::ALL, Template::name, Template::summary))]
    template: Vec<Template>,

    /// The most orders of a question: the given one, its reverse, and a seeded sample
    #[arg(long, value_name = "N", default_value_t = 24)]
    #[arg(value_parser = clap::value_parser!(u16).range(2..=720))]
    orders: u16,

    /// Do part I of N; number the parts from 0 or from 1. Parts with one `--out` merge by
    /// themselves, and `anyorder report` merges others
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    /// Do not sort the options first, to show that an invariant method needs no sorting
    #[arg(long)]
    keep_order: bool,

    /// Changes nothing, since a run always resumes; taken for those who know it from `train`
    #[arg(long, hide = true)]
    resume: bool,

    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    model: BaseModel,
    #[command(flatten)]
    framing: FramingOptions,
    #[command(flatten)]
    run: RunOptions,
}

/// `METHOD[+ADAPTER][@TEMPLATE]`
#[derive(Clone)]
struct Wanted {
    method: Method,
    adapter: Option<PathBuf>,
    template: Option<Template>,
}

impl Wanted {
    fn help() -> String {
        let names: Vec<_> = Method::ALL.iter().map(|method| method.name()).collect();
        format!("Any of {}. METHOD+ADAPTER@TEMPLATE fixes either for one method", names.join(", "))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let ending =
            text.rsplit_once('@').and_then(|(start, end)| Some((start, end.parse().ok()?)));
        let (text, template) = ending.map_or((text, None), |(start, end)| (start, Some(end)));
        let (method, adapter) =
            text.split_once('+').map_or((text, None), |(method, path)| (method, Some(path.into())));
        let method = method.trim().parse().map_err(|error| format!("{error}. {}", Self::help()))?;
        Ok(Self { method, adapter, template })
    }
}

impl Eval {
    pub fn run(self) -> Result<()> {
        let questions = self.limit.questions(&self.data, self.run.seed)?;
        let mut entries = self.entries()?;
        notice_training_data(&entries, &questions);
        let device = self.run.device()?;
        let files = self.model.open()?;
        self.frame(&mut entries, &files)?;
        let evaluation = Evaluation {
            files: &files,
            device: &device,
            base: &files.load_model(&device, None)?,
            questions: &questions,
            entries: &entries,
            orders: self.orders.into(),
            seed: self.run.seed,
        };
        match evaluation.run(&self.out, self.shard.unwrap_or(Shard::WHOLE))? {
            Some(finished) => show(&finished, &self.out, self.run.json),
            None => Ok(()),
        }
    }

    fn entries(&self) -> Result<Vec<Entry>> {
        let mut adapters = HashMap::new();
        let mut entries = Vec::new();
        for Wanted { method, adapter, template } in &self.method {
            for path in adapter.as_ref().map_or(&self.adapter[..], std::slice::from_ref) {
                if !adapters.contains_key(path) {
                    adapters.insert(path, AdapterFiles::named(path)?.map(Rc::new));
                }
                let adapter = &adapters[path];
                let own =
                    adapter.as_ref().and_then(|files| Some(files.manifest.as_ref()?.template));
                let templates = match (template, &self.template[..]) {
                    (Some(template), _) => vec![*template],
                    (None, []) => vec![own.unwrap_or_default()],
                    (None, several) => several.to_vec(),
                };
                for &template in &templates {
                    match Prompting::new(*method, template) {
                        Err(error) if templates.len() > 1 => terminal::notice(error),
                        prompting => entries.push(Entry {
                            key: String::new(),
                            prompting: prompting?.keep_order(self.keep_order).seed(self.run.seed),
                            framing: Default::default(),
                            adapter: adapter.clone(),
                        }),
                    }
                }
            }
        }
        anyhow::ensure!(!entries.is_empty(), "no method goes with any of these templates");
        Ok(Entry::named(entries))
    }

    fn frame(&self, entries: &mut [Entry], files: &ModelFiles) -> Result<()> {
        let asked = self.framing.resolve(files, self.run.seed)?;
        entries.iter_mut().for_each(|entry| entry.framing = asked.over(entry.adapter.as_deref()));
        Ok(())
    }
}

fn notice_training_data(entries: &[Entry], questions: &Questions) {
    let mut notices = BTreeSet::new();
    for adapter in entries.iter().filter_map(|entry| entry.adapter.as_ref()) {
        let seen = questions.sources.iter().filter(|source| adapter.was_trained_on(source));
        notices.extend(seen.map(|source| {
            format!("{} was trained on {}, so this is no test of it", adapter.name, source.name)
        }));
    }
    notices.into_iter().for_each(terminal::notice);
}

pub fn show(finished: &Finished, out: &Path, json: bool) -> Result<()> {
    let summary = &finished.summary;
    match json {
        true => terminal::print(serde_json::to_string(summary)?)?,
        false => terminal::print(report::tables::overview(summary).terminal())?,
    }
    terminal::status(format_args!(
        "{}; rates in percent, accuracy with its 95% interval. The report is {}",
        terminal::count(summary.questions, "question"),
        out.join(report::PAGE).display()
    ));
    Ok(())
}
