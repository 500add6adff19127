//! The page's side of the worker.

use anyorder_shared::Question;
use anyorder_shared::site::{Recording, Setting, Site, SiteAdapter, SiteModel};
use anyorder_web::browser::{Result, fetch_json};
use anyorder_web::cache::Downloads;
use anyorder_web::message::{self, Job, Quiz, Reply, Request, Status};
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::prelude::*;
use web_sys::{MessageEvent, UrlSearchParams, Worker, WorkerOptions, WorkerType};

use super::answers::{Answer, Answers};
use crate::offline;

#[derive(Clone, Copy)]
pub struct Engine {
    /// As it was published.
    pub own_site: StoredValue<Site>,
    /// With the visitor's model and adapters.
    pub site: RwSignal<Site>,
    pub status: RwSignal<Status>,
    pub notices: RwSignal<Vec<String>>,
    /// Why the page gave up on the GPU, if it did.
    pub gpu_failure: RwSignal<Option<String>>,
    /// Whether the site will open without a network, once that is known.
    pub offline: RwSignal<Option<Result<()>>>,
    pub live: RwSignal<Answers>,
    pub quiz: RwSignal<Option<Result<Quiz>>>,
    pub is_reading_quiz: RwSignal<bool>,
    pub has_recordings: RwSignal<bool>,
    recorded: RwSignal<Answers>,
    job: StoredValue<Option<Job>>,
    line: StoredValue<Option<Line>, LocalStorage>,
}

struct Line {
    worker: Worker,
    /// Until the worker listens.
    held_back: Option<Vec<JsValue>>,
}

impl Engine {
    pub fn new(site: Site) -> Self {
        Self {
            own_site: StoredValue::new(site.clone()),
            site: RwSignal::new(site),
            status: RwSignal::new(Status::Idle),
            notices: RwSignal::default(),
            gpu_failure: RwSignal::default(),
            offline: RwSignal::default(),
            live: RwSignal::default(),
            quiz: RwSignal::default(),
            is_reading_quiz: RwSignal::default(),
            has_recordings: RwSignal::default(),
            recorded: RwSignal::default(),
            job: StoredValue::default(),
            line: StoredValue::new_local(None),
        }
    }

    /// What the visitor sees first comes first.
    pub fn open(self) {
        spawn_local(async move {
            let site = self.own_site.get_value();
            for example in &site.examples {
                match fetch_json::<Recording>(&example.recording).await {
                    Ok(recording) => self.recorded.write().add_recording(recording),
                    Err(cause) => self.notify(format!("Cannot read a recorded example: {cause}.")),
                }
            }
            self.has_recordings.set(true);
            self.start_if_cached().await;
            self.offline.set(Some(offline::keep(&site).await));
        });
    }

    pub fn has_own_model(self) -> bool {
        self.site.read().model == self.own_site.read_value().model
    }

    pub fn is_ready(self) -> bool {
        matches!(*self.status.read(), Status::Ready(_))
    }

    /// What stands between the visitor and live results.
    pub fn hindrance(self) -> &'static str {
        match *self.status.read() {
            _ if self.site.read().model.refusal().is_some() => {
                "needs the model, which is too large for a browser."
            }
            Status::Idle => "needs the model: choose “Run it live” above.",
            Status::Failed(_) => "needs the model, which is not running.",
            _ => "begins when the model has loaded.",
        }
    }

    /// All live or all recorded: devices round differently, which would pass for an effect of the order.
    pub fn answers(self, setting: &Setting, questions: &[Question]) -> Option<Result<Vec<Answer>>> {
        let recorded =
            || self.recorded.read().get(setting, questions).filter(|_| self.has_own_model());
        self.live.read().get(setting, questions).or_else(recorded)
    }

    /// Has the worker drop what it is doing, unless that is the first of `jobs` that is not done.
    pub fn pursue(self, jobs: impl IntoIterator<Item = Job>) {
        if !self.is_ready() {
            return;
        }
        let live = self.live.read();
        let next = jobs.into_iter().find(|job| live.get(&job.setting, &job.questions).is_none());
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
        let query = UrlSearchParams::new_with_str(&location().search().unwrap_or_default());
        let device = (self.gpu_failure.get_untracked().map(|_| "cpu".into()))
            .or_else(|| query.ok()?.get("device"));
        self.status.set(Status::Downloading { done: 0, total: download_size(&site) });
        self.send(&Request::Load { site: Box::new(site), device });
    }

    pub fn cancel(self) {
        self.send(&Request::CancelDownload);
    }

    pub fn read_quiz(self, bytes: Vec<u8>) {
        self.is_reading_quiz.set(true);
        self.send(&Request::Read(bytes));
    }

    pub fn add_adapter(self, adapter: SiteAdapter) {
        self.site.write().adapters.push(adapter);
        if !matches!(*self.status.read_untracked(), Status::Idle | Status::Failed(_)) {
            self.load();
        }
    }

    /// `None` is the site's own. Adapters and fitted methods belong to that alone.
    pub fn use_model(self, model: Option<SiteModel>) {
        let mut site = self.own_site.get_value();
        if let Some(model) = model {
            site = Site { model, adapters: Vec::new(), fitted: Vec::new(), ..site };
        }
        self.stop();
        self.gpu_failure.set(None);
        self.site.set(site);
        spawn_local(self.start_if_cached());
    }

    pub fn notify(self, notice: String) {
        if !self.notices.read_untracked().contains(&notice) {
            self.notices.write().push(notice);
        }
    }

    async fn start_if_cached(self) {
        let Ok(cache) = Downloads::open().await else { return };
        let site = self.site.get_untracked();
        for part in site.files().flat_map(|file| &file.parts) {
            if cache.get(part).await.is_none() {
                return;
            }
        }
        if self.status.get_untracked() == Status::Idle && *self.site.read_untracked() == site {
            self.load();
        }
    }

    fn stop(self) {
        if let Some(Line { worker, .. }) = self.line.write_value().take() {
            worker.set_onmessage(None);
            worker.set_onerror(None);
            worker.terminate();
        }
        if self.is_reading_quiz.get_untracked() {
            self.receive(Reply::Read(Err("the engine stopped; try again".into())));
        }
        self.live.set(Answers::default());
        self.status.set(Status::Idle);
    }

    fn send(self, request: &Request) {
        if self.line.read_value().is_none() {
            self.line.set_value(self.spawn());
        }
        let message = message::encode(request);
        match &mut *self.line.write_value() {
            Some(Line { held_back: Some(held_back), .. }) => held_back.push(message),
            Some(Line { worker, .. }) => drop(worker.post_message(&message)),
            None => self.status.set(Status::Failed("this browser starts no web worker".into())),
        }
    }

    fn spawn(self) -> Option<Line> {
        let options = WorkerOptions::new();
        options.set_type(WorkerType::Module);
        let worker = Worker::new_with_options("start-worker.js", &options).ok()?;
        let on_message = Closure::<dyn Fn(MessageEvent)>::new(move |event| {
            message::decode(&event).into_iter().for_each(|reply| self.receive(reply));
        });
        let on_error = Closure::<dyn Fn()>::new(move || {
            let cause = "the engine stopped, or could not be fetched".into();
            self.receive(Reply::Broken { cause, was_on_gpu: false });
        });
        worker.set_onmessage(Some(on_message.into_js_value().unchecked_ref()));
        worker.set_onerror(Some(on_error.into_js_value().unchecked_ref()));
        Some(Line { worker, held_back: Some(Vec::new()) })
    }

    fn receive(self, reply: Reply) {
        match reply {
            Reply::Listening => {
                if let Some(Line { worker, held_back }) = &mut *self.line.write_value() {
                    held_back
                        .take()
                        .iter()
                        .flatten()
                        .for_each(|own| drop(worker.post_message(own)));
                }
            }
            Reply::Status(status) => {
                self.job.set_value(None);
                if matches!(status, Status::Ready(_)) {
                    self.live.write().forget_refusals();
                }
                self.status.set(status);
            }
            Reply::Notice(notice) => self.notify(notice),
            Reply::AdapterRefused { name, cause } => {
                self.site.write().adapters.retain(|adapter| adapter.name != name);
                self.notify(format!("Cannot use the adapter {name}: {cause}."));
            }
            Reply::Done(job, result) => {
                self.live.write().add(&job, result);
                self.job.write_value().take_if(|own| *own == job);
            }
            Reply::Read(quiz) => {
                self.is_reading_quiz.set(false);
                self.quiz.set(Some(quiz));
            }
            Reply::Broken { cause, was_on_gpu } => {
                self.stop();
                if was_on_gpu {
                    self.gpu_failure.set(Some(cause));
                    self.load();
                } else {
                    self.status.set(Status::Failed(cause));
                }
            }
        }
    }
}

pub fn download_size(site: &Site) -> u64 {
    site.files().flat_map(|file| &file.parts).map(|part| part.bytes).sum()
}
