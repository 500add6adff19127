//! What the page and the worker say to each other, as JSON text.

use anyorder_shared::Question;
use anyorder_shared::site::{Outcome, Setting, Site};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use wasm_bindgen::JsValue;
use web_sys::MessageEvent;

use crate::browser::Result;

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Loads what the worker still lacks of the site. `device` is `cpu` or `webgpu`.
    Load {
        site: Box<Site>,
        device: Option<String>,
    },
    CancelDownload,
    /// Takes the place of the job in hand, if there is one.
    Work(Option<Job>),
    /// The content of a question file.
    Read(Vec<u8>),
}

/// Questions that share their passes. A reply repeats it, so a late one cannot be taken for another's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub setting: Setting,
    pub questions: Vec<Question>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// Anything sent before this is lost.
    Listening,
    Status(Status),
    Notice(String),
    AdapterRefused {
        name: String,
        cause: String,
    },
    /// The error is why the questions cannot be asked.
    Done(Job, Result<(Vec<Outcome>, Timing)>),
    Read(Result<Quiz>),
    /// This worker is of no more use. After a GPU, one on the CPU may be.
    Broken {
        cause: String,
        was_on_gpu: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub questions: usize,
    /// 0 if the model had already seen these very layouts.
    pub passes: usize,
    pub milliseconds: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Status {
    Idle,
    Downloading { done: u64, total: u64 },
    Loading,
    Ready(Device),
    Failed(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Device {
    WebGpu,
    Cpu { reason: Option<String> },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Quiz {
    pub rows: Vec<QuizRow>,
    pub notices: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QuizRow {
    pub line: usize,
    pub question: Question,
    pub answer: Option<usize>,
}

pub fn encode(message: &impl Serialize) -> JsValue {
    serde_json::to_string(message).expect("messages have only string keys").into()
}

pub fn decode<T: DeserializeOwned>(event: &MessageEvent) -> Option<T> {
    serde_json::from_slice(event.data().as_string()?.as_bytes()).ok()
}
