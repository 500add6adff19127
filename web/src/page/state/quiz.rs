//! Checking a quiz: its file, which row is asked next, and what has been found so far. The browser
//! keeps all of it until the visitor clears it.

use std::time::Duration;

use anyorder_shared::metrics::Finding;
use anyorder_shared::{Method, Permutation, RunSpec};
use anyorder_web::browser::{Result, cause};
use anyorder_web::errand::{Errand, Quiz, QuizRow, ReadFile, Reading};
use anyorder_web::message::{Job, json};
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::{Deserialize, Serialize};
use web_sys::{Blob, Url};

use super::choice::{MethodChoice, columns_of};
use super::engine::Engine;
use crate::kept;

/// The keys in the browser's storage.
const FILE: &str = "file";
const PROGRESS: &str = "progress";
/// Changes within this time are stored together.
const STORING_DELAY: Duration = Duration::from_millis(200);

pub type Checked = (QuizRow, Result<Finding>);

/// The state of "Check my quiz".
#[derive(Clone, Copy)]
pub struct QuizCheck {
    engine: Engine,
    pub pasted: RwSignal<String>,
    pub file: RwSignal<Option<QuizFile>>,
    pub reading: RwSignal<Reading>,
    pub choice: RwSignal<MethodChoice>,
    pub spec: Memo<Result<RunSpec>>,
    /// What the worker made of the file, or `None` while it is at work or there is no file.
    pub read: RwSignal<Option<Result<ReadFile>>>,
    pub is_paused: RwSignal<bool>,
    /// Whether the browser has stored the latest change.
    pub is_stored: RwSignal<bool>,
    found: RwSignal<Found>,
    /// All that a finding depends on, as one text.
    basis: Memo<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct QuizFile {
    /// Pasted text has an empty name.
    pub name: String,
    /// When the visitor gave it, which tells it from an earlier file of that name.
    given_at: f64,
    #[serde(skip)]
    url: String,
}

/// A finding for each row that has been checked, or the reason why it cannot be asked.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Found {
    basis: String,
    rows: Vec<Checked>,
}

#[derive(Serialize, Deserialize)]
struct Progress {
    pasted: String,
    reading: Reading,
    choice: MethodChoice,
    found: Found,
}

impl QuizCheck {
    pub fn new(engine: Engine) -> Self {
        let choice = RwSignal::new(MethodChoice::plain(Method::Standard));
        let spec = Memo::new(move |_| choice.read().spec(&engine.site.read(), false));
        let (file, reading) = (RwSignal::default(), RwSignal::default());
        let check = Self {
            engine,
            pasted: RwSignal::default(),
            file,
            reading,
            choice,
            spec,
            read: RwSignal::default(),
            is_paused: RwSignal::default(),
            is_stored: RwSignal::default(),
            found: RwSignal::default(),
            basis: Memo::new(move |_| {
                let weights = spec.get().ok().map(|spec| (weights_of(engine, &spec), spec));
                json(&(file.get(), reading.get(), weights))
            }),
        };
        check.follow_file();
        let owner = Owner::current().unwrap_or_default();
        spawn_local(async move {
            check.restore().await;
            owner.with(|| check.store_changes());
        });
        check
    }

    /// Takes a new file. What was said about another one is forgotten.
    pub async fn open(self, name: String, content: Blob) {
        let is_same = self.file.read_untracked().as_ref().is_some_and(|file| file.name == name);
        if !is_same {
            self.reading.set(Reading::default());
        }
        let file = QuizFile { name, given_at: js_sys::Date::now(), url: String::new() };
        self.show(file.clone(), &content);
        kept::QUIZ.put(FILE, &file, &[content]).await.unwrap_or_else(|cause| self.unkept(cause));
    }

    /// Shows why a file was not taken. The quiz before it stays in the browser's storage.
    pub fn refuse(self, cause: String) {
        self.read.set(Some(Err(cause)));
    }

    pub async fn clear(self) {
        self.file.set(None);
        self.read.set(None);
        self.pasted.set(String::new());
        self.reading.set(Reading::default());
        self.found.set(Found::default());
        if let Err(cause) = kept::QUIZ.delete(FILE).await.and(kept::QUIZ.delete(PROGRESS).await) {
            self.engine.notify(format!("Cannot clear the quiz: {cause}."));
        }
    }

    /// A part of the quiz that was read, or its default if none was.
    pub fn of_quiz<T: Default>(self, part: impl FnOnce(&Quiz) -> T) -> T {
        match &*self.read.read() {
            Some(Ok(ReadFile { quiz: Ok(quiz), .. })) => part(quiz),
            _ => T::default(),
        }
    }

    /// Looks at the findings so far for the quiz and the method that are on the screen.
    pub fn with_findings<T>(self, look: impl FnOnce(&[Checked]) -> T) -> T {
        let (found, basis) = (self.found.read(), self.basis.get());
        let holds = found.basis == basis
            && self.of_quiz(|quiz| {
                found.rows.len() <= quiz.rows.len()
                    && found.rows.iter().zip(&quiz.rows).all(|((checked, _), row)| checked == row)
            });
        look(if holds { &found.rows } else { &[] })
    }

    /// Takes the findings of the next rows that have their answers, and asks for those of the one after.
    pub fn advance(self) {
        let (Ok(spec), false) = (self.spec.get(), self.is_paused.get()) else {
            return self.engine.schedule(None);
        };
        let (done, mut new, mut wanted) = (self.with_findings(<[_]>::len), Vec::new(), None);
        self.of_quiz(|quiz| {
            for row in quiz.rows.iter().skip(done) {
                let questions = Finding::orders_to_ask(&row.question);
                let Some(answers) = self.engine.live.read().get(&spec, &questions) else {
                    wanted = Some(Job { spec, questions });
                    break;
                };
                new.push((row.clone(), answers.map(|answers| Finding::new(&answers))));
            }
        });
        if !new.is_empty() {
            let (basis, mut found) = (self.basis.get(), self.found.write());
            found.basis = basis;
            found.rows.splice(done.., new);
        }
        self.engine.schedule(wanted);
    }

    /// The findings so far, the least stable question first.
    pub fn ranked(self) -> Vec<Checked> {
        let instability = |finding: &Result<Finding>| {
            finding.as_ref().map_or(-1.0, |finding| finding.instability)
        };
        self.with_findings(|all| {
            let compare =
                |a: usize, b: usize| instability(&all[b].1).total_cmp(&instability(&all[a].1));
            Permutation::sorting_by(all.len(), &compare).arrange(all)
        })
    }

    fn show(self, file: QuizFile, content: &Blob) {
        match Url::create_object_url_with_blob(content) {
            Ok(url) => self.file.set(Some(QuizFile { url, ..file })),
            Err(error) => self.refuse(cause(error)),
        }
    }

    /// Has the file read whenever it, its settings or the template's columns change.
    fn follow_file(self) {
        let columns = Memo::new(move |_| columns_of(self.spec.get().ok().as_slice()));
        let latest = StoredValue::new(0);
        Effect::new(move || {
            let number = latest.get_value() + 1;
            latest.set_value(number);
            let Some(QuizFile { name, url, .. }) = self.file.get() else { return };
            let errand =
                Errand::ReadQuiz { name, url, columns: columns.get(), reading: self.reading.get() };
            self.read.set(None);
            self.is_paused.set(false);
            spawn_local(async move {
                let read = self.engine.ask(&errand).await;
                if latest.get_value() == number {
                    self.read.set(Some(read));
                }
            });
        });
    }

    async fn restore(self) {
        let unreadable =
            |cause| self.engine.notify(format!("Cannot open all of your last quiz: {cause}."));
        let progress =
            kept::QUIZ.get::<Progress>(PROGRESS).await.and_then(|own| own.map_err(unreadable).ok());
        let file =
            kept::QUIZ.get::<QuizFile>(FILE).await.and_then(|own| own.map_err(unreadable).ok());
        if self.file.read_untracked().is_some() || !self.pasted.read_untracked().is_empty() {
            return;
        }
        if let Some((Progress { pasted, reading, choice, found }, _)) = progress {
            self.pasted.set(pasted);
            self.reading.set(reading);
            self.choice.set(choice);
            self.found.set(found);
        }
        if let Some((file, content)) = file {
            content.iter().for_each(|content| self.show(file.clone(), content));
        }
    }

    fn store_changes(self) {
        let is_due = StoredValue::new(false);
        let store = move || async move {
            is_due.set_value(false);
            let progress = untrack(|| Progress {
                pasted: self.pasted.get(),
                reading: self.reading.get(),
                choice: self.choice.get(),
                found: self.found.get(),
            });
            if !progress.pasted.is_empty() || self.file.read_untracked().is_some() {
                kept::QUIZ
                    .put(PROGRESS, &progress, &[])
                    .await
                    .unwrap_or_else(|cause| self.unkept(cause));
            }
            self.is_stored.set(!is_due.get_value());
        };
        Effect::new(move || {
            self.pasted.track();
            self.choice.track();
            self.found.track();
            self.basis.track();
            self.is_stored.set(false);
            if !std::mem::replace(&mut *is_due.write_value(), true) {
                set_timeout(move || spawn_local(store()), STORING_DELAY);
            }
        });
    }

    fn unkept(self, cause: String) {
        self.engine.notify(format!("The quiz is not kept for your next visit: {cause}."));
    }
}

/// What tells the model, adapter and selector of `spec` from others that have had their names.
fn weights_of(engine: Engine, spec: &RunSpec) -> Vec<String> {
    let (site, own) = (engine.site.read(), engine.own_adapters.read());
    let adapter = spec.adapter.as_deref().and_then(|name| site.adapter(name));
    let fitted = site.fitted.iter().filter(|fitted| fitted.spec.fitted == spec.fitted);
    let files = (site.model.files())
        .chain(adapter.into_iter().flat_map(|adapter| adapter.files()))
        .chain(fitted.flat_map(|fitted| fitted.files()));
    let hashes = files.flat_map(|file| &file.parts).filter_map(|part| part.sha256.clone());
    let own = own.iter().filter(|own| Some(&own.adapter.name) == spec.adapter.as_ref());
    hashes.chain(own.map(|own| own.id.clone())).collect()
}
