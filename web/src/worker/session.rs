//! The site's model, from its download to its answers.

use anyorder_shared::site::{Outcome, Site, SiteAdapter, SiteScorer, Writing};
use anyorder_shared::{Cpu, Error, Fitted, Model, ModelConfig, RunSpec, Tokenizer};
use anyorder_web::browser::Result;
use anyorder_web::message::{Device, Job, Reply, Status, Timing, json};
use burn_wgpu::Wgpu;

use crate::checkpoint::Checkpoint;
use crate::download::Files;
use crate::partner::Partner;
use crate::{adapter, device, give_up, post, scope};

/// How far a sound GPU's log-probabilities may be from the CPU's. Rounding stays far below this.
const KNOWN_ANSWER_TOLERANCE: f64 = 0.02;

/// How the page wants the model to run. `Request::Load` describes the fields.
pub struct Placement {
    pub device: Option<String>,
    pub fast: bool,
    pub cores: Option<u8>,
}

/// The worker's downloads, and the model once it has loaded.
#[derive(Default)]
pub struct Session {
    files: Files,
    loaded: Option<(SiteScorer, Device)>,
    /// The site that was loaded last, whose adapters are fetched when they are first used.
    site: Option<Site>,
}

impl Session {
    pub fn status(&self) -> Status {
        self.loaded.as_ref().map_or(Status::Idle, |(_, device)| Status::Ready(device.clone()))
    }

    pub async fn download(&mut self, site: &Site) -> Result<()> {
        site.model.refusal().map_or(Ok(()), Err)?;
        let (mut wanted, name) = (Vec::new(), Some(site.model.name.as_str()));
        if self.loaded.is_none() {
            if site.model.known_answer.is_none() {
                // The config comes first, so that an unsupported model is refused before its
                // weights are fetched.
                self.files.fetch(&[(name, &site.model.config)], |_, _| ()).await?;
                ModelConfig::parse(&self.files.bytes(&site.model.config)?).map_err(text)?;
            }
            wanted.extend(site.model.files().map(|file| (name, file)));
            let fitted = site.fitted.iter().flat_map(|fitted| fitted.files());
            wanted.extend(fitted.map(|file| (Some("Selectors and priors"), file)));
        }
        // The page stores the visitor's own adapters, so they need no label.
        let own = self.new_own_adapters(site).into_iter().flat_map(SiteAdapter::files);
        wanted.extend(own.map(|file| (None, file)));
        let progress = |done, total| post(&Reply::Status(Status::Downloading { done, total }));
        self.files.fetch(&wanted, progress).await
    }

    /// Loads the model and the visitor's adapters, which [`Self::download`] has fetched.
    pub async fn load(&mut self, site: &Site, placement: Placement) -> Result<()> {
        post(&Reply::Status(Status::Loading));
        let (files, new_adapters) = (std::mem::take(&mut self.files), self.new_own_adapters(site));
        let (scorer, _) = match &mut self.loaded {
            Some(loaded) => loaded,
            empty => empty.insert(start(site, &files, placement).await?),
        };
        scorer.keep_adapters(&site.adapters);
        for source in new_adapters {
            if let Err(cause) = add_adapter(scorer, source, site, &files) {
                post(&Reply::AdapterRefused { name: source.name.clone(), cause });
            }
        }
        self.site = Some(site.clone());
        Ok(())
    }

    /// Downloads and loads the adapter of `spec`, if this is its first use.
    pub async fn fetch_adapter(&mut self, spec: &RunSpec) -> Result<()> {
        let (Some((scorer, _)), Some(site)) = (&mut self.loaded, &self.site) else { return Ok(()) };
        let wanted = spec.adapter.as_deref().and_then(|name| site.adapter(name));
        let Some(source) = wanted.filter(|source| !scorer.has_adapter(source)) else {
            return Ok(());
        };
        let files = source.files().map(|file| (Some("Adapters"), file));
        (self.files.fetch(&files, |_, _| ()).await)
            .map_err(|cause| format!("it needs the adapter {}, and {cause}", source.name))?;
        add_adapter(scorer, source, site, &std::mem::take(&mut self.files))
    }

    pub async fn work(&self, job: &Job) -> Result<(Vec<Outcome>, Timing)> {
        let started = js_sys::Date::now();
        let answered = self.scorer()?.answer(&job.spec, &job.questions).await;
        let (outcomes, passes) = answered.map_err(|error| self.refusal(error))?;
        let milliseconds = js_sys::Date::now() - started;
        Ok((outcomes, Timing { questions: job.questions.len(), passes, milliseconds }))
    }

    /// Gives the text as JSON.
    pub async fn write(&self, writing: &Writing) -> Result<String> {
        let written = self.scorer()?.write(writing, |piece| post(&Reply::Piece(piece.into())));
        let written = written.await.map_err(text)?;
        match written.fault {
            None | Some(Error::TooLong { .. }) => Ok(json(&written.text)),
            Some(fault) => Err(self.refusal(fault)),
        }
    }

    fn scorer(&self) -> Result<&SiteScorer> {
        Ok(&self.loaded.as_ref().ok_or("the model is not running")?.0)
    }

    /// The words for a failed pass. If the GPU may be at fault, the page is told to leave it.
    fn refusal(&self, error: Error) -> String {
        let is_on_gpu = matches!(self.loaded, Some((_, Device::WebGpu)));
        if is_on_gpu && matches!(error, Error::Device(_) | Error::NotFinite) {
            give_up(&error.to_string());
        }
        error.to_string()
    }

    fn new_own_adapters<'a>(&self, site: &'a Site) -> Vec<&'a SiteAdapter> {
        let has =
            |adapter| self.loaded.as_ref().is_some_and(|(scorer, _)| scorer.has_adapter(adapter));
        site.adapters.iter().filter(|adapter| !adapter.is_published() && !has(adapter)).collect()
    }
}

async fn start(site: &Site, files: &Files, wanted: Placement) -> Result<(SiteScorer, Device)> {
    let (source, device) = (&site.model, device::choose(wanted.device.as_deref()).await);
    let checkpoint = Checkpoint::new(source, files, wanted.fast && device != Device::WebGpu)?;
    let config = checkpoint.config().map_err(text)?;
    let scorer_of = |model: anyorder_shared::Result<Model>| -> Result<SiteScorer> {
        let tokenizer = Tokenizer::parse(&files.bytes(&source.tokenizer)?).map_err(text)?;
        Ok(SiteScorer::new(config.clone(), tokenizer, model.map_err(text)?))
    };

    let mut scorer = match device {
        Device::Cpu { .. } => scorer_of(on_cpu(&checkpoint, wanted.cores).await)?,
        Device::WebGpu => {
            let expected = match &source.known_answer {
                Some(recorded) => recorded.clone(),
                None => scorer_of(on_cpu(&checkpoint, Some(1)).await)?
                    .known_answer()
                    .await
                    .map_err(text)?,
            };
            let gpu = device::open_gpu().await;
            let model =
                checkpoint.load(|config, weights| Model::load::<Wgpu>(config, weights, &gpu));
            checked(scorer_of(model), &expected).await.inspect_err(|cause| give_up(cause))?
        }
    };
    for source in &site.fitted {
        let weights = source.weights.as_ref().map(|file| files.bytes(file)).transpose()?;
        let fitted = Fitted::parse(&files.bytes(&source.manifest)?, weights.as_deref());
        scorer.add_fitted(source, fitted.map_err(text)?);
    }
    Ok((scorer, device))
}

/// Splits the model between two workers wherever there is a second core for one.
async fn on_cpu(checkpoint: &Checkpoint, cores: Option<u8>) -> anyorder_shared::Result<Model> {
    let cores = cores.map_or(scope().navigator().hardware_concurrency(), f64::from);
    let Some(partner) = (if cores >= 2.0 { Partner::start().await } else { None }) else {
        return checkpoint
            .load(|config, weights| Model::load::<Cpu>(config, weights, &Default::default()));
    };
    let first_half = partner.load(checkpoint);
    let model = checkpoint
        .load(|config, weights| Model::load_second_half(config, weights, Box::new(partner)))?;
    first_half.await.map(|_| model)
}

async fn checked(scorer: Result<SiteScorer>, expected: &[f64]) -> Result<SiteScorer> {
    let scorer = scorer?;
    let actual = scorer.known_answer().await.map_err(text)?;
    let agrees = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= KNOWN_ANSWER_TOLERANCE);
    if agrees { Ok(scorer) } else { Err("it got a question with a known answer wrong".into()) }
}

fn add_adapter(
    scorer: &mut SiteScorer,
    source: &SiteAdapter,
    site: &Site,
    files: &Files,
) -> Result<()> {
    let (adapter, _) = adapter::parse(source, &site.model, scorer.config(), files)?;
    if scorer.keeps_old_rule(source) {
        post(&Reply::Notice(format!(
            "{} was trained under the first release's tokenising rule, and is scored under it.",
            source.name
        )));
    }
    scorer.add_adapter(source, adapter).map_err(text)
}

pub fn text(error: Error) -> String {
    error.to_string()
}
