//! The page's side of the worker.

use anyorder_shared::site::{Recording, Site, SiteModel, Writing};
use anyorder_shared::{Question, RunSpec};
use anyorder_web::browser::{Result, fetch_json};
use anyorder_web::errand::Errand;
use anyorder_web::message::{self, Device, Job, Reply, Request, Status, json};
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::de::DeserializeOwned;
use web_sys::UrlSearchParams;

use super::adapters::OwnAdapter;
use super::answers::{Answer, AnswerCache};
use super::edition::Edition;
use super::missing::missing_bytes;
use super::port::Port;
use crate::lazy::{self, Rest};

const NO_WORKER: &str = "this browser starts no web worker";

/// Sends the worker its jobs, and keeps its status and answers as signals.
#[derive(Clone, Copy)]
pub struct Engine {
    /// The site as it was published.
    pub published_site: StoredValue<Site>,
    pub edition: Edition,
    /// The site with any model and adapters that the visitor has added.
    pub site: RwSignal<Site>,
    /// The visitor's adapters, for this model and for others.
    pub own_adapters: RwSignal<Vec<OwnAdapter>>,
    pub status: RwSignal<Status>,
    pub notices: RwSignal<Vec<String>>,
    /// Why the page gave up on the GPU, if it did.
    pub gpu_failure: RwSignal<Option<String>>,
    /// Whether the CPU multiplies as `--precision fast` does.
    wants_fast: RwSignal<bool>,
    /// Whether the model was on the CPU when it was last ready.
    pub is_on_cpu: RwSignal<bool>,
    /// Whether the site will open without a network, once that is known.
    pub offline: RwSignal<Option<Result<()>>>,
    /// Fires when the cache of downloads has changed.
    pub downloads: Trigger,
    /// The bytes that the cache lacks, once they have been counted.
    uncached: RwSignal<Option<u64>>,
    /// The bytes that a download lacked when it stopped. The worker still has the others.
    undelivered: RwSignal<Option<u64>>,
    pub live: RwSignal<AnswerCache>,
    /// The text that the worker has written so far.
    pub written: RwSignal<String>,
    pub has_recordings: RwSignal<bool>,
    /// The part of the page's program that is fetched after the recordings.
    pub rest: RwSignal<Option<Rest>>,
    recorded: RwSignal<AnswerCache>,
    job: StoredValue<Option<Job>>,
    port: StoredValue<Port, LocalStorage>,
}

impl Engine {
    pub fn new(site: Site, edition: Edition) -> Self {
        Self {
            published_site: StoredValue::new(site.clone()),
            edition,
            site: RwSignal::new(site),
            own_adapters: RwSignal::default(),
            status: RwSignal::new(Status::Idle),
            notices: RwSignal::default(),
            gpu_failure: RwSignal::default(),
            is_on_cpu: RwSignal::default(),
            wants_fast: RwSignal::new(setting("precision").is_some_and(|name| name == "fast")),
            offline: RwSignal::default(),
            downloads: Trigger::new(),
            uncached: RwSignal::default(),
            undelivered: RwSignal::default(),
            live: RwSignal::default(),
            written: RwSignal::default(),
            has_recordings: RwSignal::default(),
            rest: RwSignal::default(),
            recorded: RwSignal::default(),
            job: StoredValue::default(),
            port: StoredValue::new_local(Port::default()),
        }
    }

    /// Fetches the recordings, starts the model if it is cached, and stores the offline copy, in
    /// the order that the visitor needs them.
    pub fn open(self) {
        Effect::new(move || {
            self.downloads.track();
            self.site.track();
            if matches!(*self.status.read(), Status::Idle | Status::Failed(_)) {
                spawn_local(self.count_uncached());
            }
        });
        spawn_local(async move {
            for example in self.published_site.get_value().examples {
                match fetch_json::<Recording>(&example.recording).await {
                    Ok(recording) => self.recorded.write().add_recording(recording),
                    Err(cause) => self.notify(format!("Cannot read a recorded example: {cause}.")),
                }
            }
            self.has_recordings.set(true);
            let rest = lazy::rest().await;
            match &rest {
                Ok(rest) => {
                    self.rest.set(Some(*rest));
                    (rest.restore_adapters)(self).await;
                }
                Err(cause) => {
                    self.notify(format!("Some controls are missing, since {cause}. Reload it."))
                }
            }
            self.start_if_cached().await;
            self.offline.set(Some(async { (rest?.keep_offline)(self).await }.await));
        });
    }

    /// How many bytes starting the model would fetch, once that is known.
    pub fn bytes_to_fetch(self) -> Option<u64> {
        self.uncached.get().map(|bytes| bytes.min(self.undelivered.get().unwrap_or(bytes)))
    }

    pub fn has_site_model(self) -> bool {
        self.site.read().model == self.published_site.read_value().model
    }

    pub fn is_ready(self) -> bool {
        matches!(*self.status.read(), Status::Ready(_))
    }

    /// Why there are no live results yet, as the end of a sentence such as "Scoring it …".
    pub fn wait_reason(self) -> &'static str {
        match *self.status.read() {
            _ if self.site.read().model.refusal().is_some() => {
                "needs the model, which is too large for a browser."
            }
            Status::Idle => "needs the model: choose “Run it live” above.",
            Status::Failed(_) => "needs the model, which is not running.",
            _ => "begins when the model has loaded.",
        }
    }

    /// Looks up answers that are all live or all recorded. Devices round differently, so a mix
    /// would look like an effect of the order.
    pub fn answers(self, spec: &RunSpec, questions: &[Question]) -> Option<Result<Vec<Answer>>> {
        let recorded =
            || self.recorded.read().get(spec, questions).filter(|_| self.has_site_model());
        self.live.read().get(spec, questions).or_else(recorded)
    }

    /// Gives the worker the first of `jobs` that is not done, in place of any other that it is
    /// running.
    pub fn schedule(self, jobs: impl IntoIterator<Item = Job>) {
        if !self.is_ready() {
            return;
        }
        let live = self.live.read();
        let next = jobs.into_iter().find(|job| live.get(&job.spec, &job.questions).is_none());
        if next != *self.job.read_value() {
            self.job.set_value(next.clone());
            self.send(&Request::Work(next));
        }
    }

    pub fn load(self) {
        let site = self.site.get_untracked();
        if site.model.refusal().is_some() {
            return;
        }
        let device =
            (self.gpu_failure.get_untracked().map(|_| "cpu".into())).or_else(|| setting("device"));
        let (fast, cores) = (
            self.wants_fast.get_untracked(),
            setting("cores").and_then(|cores| cores.parse().ok()),
        );
        let total = untrack(|| self.bytes_to_fetch()).unwrap_or(0);
        self.status.set(Status::Downloading { done: 0, total });
        self.send(&Request::Load { site: Box::new(site), device, fast, cores });
    }

    /// Whether the live scores are those of the fast arithmetic.
    pub fn is_fast(self) -> bool {
        self.wants_fast.get() && self.is_on_cpu.get()
    }

    /// Starts the model again, since its weights are laid out for one arithmetic.
    pub fn set_fast(self, is_fast: bool) {
        self.wants_fast.set(is_fast);
        self.stop();
        self.load();
    }

    pub fn cancel(self) {
        self.send(&Request::CancelDownload);
    }

    /// Stops any job or writing.
    pub fn interrupt(self) {
        if untrack(|| self.is_ready()) {
            self.job.set_value(None);
            self.send(&Request::Work(None));
        }
    }

    pub async fn ask<T: DeserializeOwned>(self, errand: &Errand) -> Result<T> {
        self.answer_to(|number| Request::Errand(number, json(errand))).await
    }

    /// Has the model continue a prompt. Meanwhile the text grows in `written`.
    pub async fn write(self, writing: &Writing) -> Result<String> {
        self.written.set(String::new());
        self.answer_to(|number| Request::Write(number, json(writing))).await
    }

    /// Switches to `model`, or back to the site's for `None`.
    pub fn use_model(self, model: Option<SiteModel>) {
        self.stop();
        self.gpu_failure.set(None);
        self.compose_site(model.unwrap_or_else(|| self.published_site.get_value().model));
        spawn_local(self.start_if_cached());
    }

    /// Changes the visitor's adapters. All answers go, since a name may now mean another adapter.
    pub fn change_adapters(self, change: impl FnOnce(&mut Vec<OwnAdapter>)) {
        self.own_adapters.update(change);
        self.compose_site(self.site.get_untracked().model);
        self.live.set(AnswerCache::default());
        if self.has_started() {
            self.load();
        }
    }

    /// Only the site's model has the site's adapters and fitted methods, and one that it offers has
    /// the adapter of that offer.
    fn compose_site(self, model: SiteModel) {
        let mut site = self.published_site.get_value();
        if site.model != model {
            let offers = site.offers.iter().filter(|offer| offer.model == model.name).cloned();
            let (adapters, measured) = offers.map(|offer| (offer.adapter, offer.measured)).unzip();
            site = Site { model, adapters, fitted: Vec::new(), measured, ..site };
        }
        let own = self.own_adapters.get_untracked().into_iter();
        site.adapters.extend(own.filter(|own| own.model == site.model.name).map(|own| own.adapter));
        self.site.set(site);
    }

    /// Drops a download that is not finished, so that none of it is stored afterwards.
    pub fn discard_download(self) {
        if !matches!(*self.status.read_untracked(), Status::Loading | Status::Ready(_)) {
            self.stop();
        }
    }

    pub fn notify(self, notice: String) {
        if !self.notices.read_untracked().contains(&notice) {
            self.notices.write().push(notice);
        }
    }

    fn has_started(self) -> bool {
        !matches!(*self.status.read_untracked(), Status::Idle | Status::Failed(_))
    }

    async fn count_uncached(self) {
        let site = self.site.get_untracked();
        let bytes = missing_bytes(&site).await;
        if *self.site.read_untracked() == site {
            self.uncached.set(Some(bytes));
        }
    }

    async fn start_if_cached(self) {
        let site = self.site.get_untracked();
        let is_cached = missing_bytes(&site).await == 0;
        if is_cached
            && self.status.get_untracked() == Status::Idle
            && *self.site.read_untracked() == site
        {
            self.load();
        }
    }

    /// Ends the worker. A new one takes over any errands.
    fn stop(self) {
        self.port.write_value().stop();
        self.live.set(AnswerCache::default());
        self.undelivered.set(None);
        self.status.set(Status::Idle);
        if self.port.read_value().has_errands() {
            self.start_worker();
        }
    }

    fn start_worker(self) -> bool {
        let has_started = self.port.write_value().start(move |reply| self.receive(reply));
        if !has_started {
            self.status.set(Status::Failed(NO_WORKER.into()));
        }
        has_started
    }

    fn send(self, request: &Request) {
        if self.start_worker() {
            self.port.write_value().post(message::encode(request));
        }
    }

    async fn answer_to<T: DeserializeOwned>(
        self,
        numbered: impl FnOnce(u32) -> Request,
    ) -> Result<T> {
        self.start_worker().then_some(()).ok_or(NO_WORKER)?;
        let answered = self.port.write_value().begin_errand(numbered);
        let answer = answered.await.map_err(|error| error.to_string())??;
        serde_json::from_slice(answer.as_bytes()).map_err(|error| error.to_string())
    }

    /// A file may be missing only because the site has been published again.
    fn fail(self, cause: String) {
        self.status.set(Status::Failed(cause));
        spawn_local(self.edition.check());
    }

    fn receive(self, reply: Reply) {
        match reply {
            Reply::Listening => self.port.write_value().flush(),
            Reply::Status(Status::Failed(cause)) => {
                // What had arrived of a damaged part is gone.
                self.undelivered.set(None);
                self.fail(cause);
            }
            Reply::Status(status) => {
                self.job.set_value(None);
                match &status {
                    Status::Downloading { done, total } => self.undelivered.set(Some(total - done)),
                    Status::Ready(device) => {
                        self.is_on_cpu.set(*device != Device::WebGpu);
                        self.live.write().forget_refusals();
                    }
                    _ => {}
                }
                self.status.set(status);
            }
            Reply::Stored => self.downloads.notify(),
            Reply::Notice(notice) => self.notify(notice),
            Reply::AdapterRefused { name, cause } => {
                self.site.write().adapters.retain(|adapter| adapter.name != name);
                self.notify(format!("Cannot use the adapter {name}: {cause}."));
            }
            Reply::Done(job, result) => {
                self.live.write().add(&job, result);
                self.job.write_value().take_if(|running| *running == job);
            }
            Reply::Piece(piece) => self.written.write().push_str(&piece),
            Reply::Errand(number, result) => self.port.write_value().end_errand(number, result),
            Reply::DamagedUpload => {
                let had_started = self.has_started();
                self.port.write_value().fail_errands("the file is damaged: it contradicts itself");
                self.stop();
                if had_started {
                    self.load();
                }
            }
            Reply::Broken { cause, was_on_gpu } => {
                if !was_on_gpu {
                    self.port.write_value().fail_errands(&cause);
                }
                self.stop();
                if was_on_gpu {
                    self.gpu_failure.set(Some(cause));
                    self.load();
                } else {
                    self.fail(cause);
                }
            }
        }
    }
}

/// A setting in the query of the page's address.
fn setting(name: &str) -> Option<String> {
    UrlSearchParams::new_with_str(&location().search().ok()?).ok()?.get(name)
}
