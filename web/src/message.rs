//! What the page and the worker say to each other, as JSON text.

use anyorder_shared::site::{Outcome, Site};
use anyorder_shared::{Question, RunSpec};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use wasm_bindgen::JsValue;
use web_sys::MessageEvent;

use crate::browser::Result;

/// A message from the page to the worker.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Loads what the worker still lacks of the site. `device` is `cpu` or `webgpu`. The CPU
    /// multiplies as `--precision fast` does if `fast` is set, and uses at most `cores` cores.
    Load {
        site: Box<Site>,
        device: Option<String>,
        fast: bool,
        cores: Option<u8>,
    },
    CancelDownload,
    /// Replaces the job that the worker is running, if there is one.
    Work(Option<Job>),
    /// A [`Writing`](anyorder_shared::site::Writing), which replaces the running job too. It is
    /// numbered and answered as an errand is.
    Write(u32, String),
    /// The number of an [`Errand`](crate::errand::Errand), and the errand. It is JSON within JSON,
    /// so that the code that writes it and reads its answer need not be there for the first paint.
    Errand(u32, String),
}

/// Questions that are scored together. A reply repeats its job, so a late one cannot be taken for
/// another's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub spec: RunSpec,
    pub questions: Vec<Question>,
}

/// A message from the worker to the page.
#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// The worker has started. It would have missed any request sent before this.
    Listening,
    Status(Status),
    Notice(String),
    AdapterRefused {
        name: String,
        cause: String,
    },
    /// A job's outcomes, or the reason why its questions cannot be asked.
    Done(Job, Result<(Vec<Outcome>, Timing)>),
    /// A download has been added to the cache.
    Stored,
    /// The next piece of the text that is being written.
    Piece(String),
    /// The number of an errand, and its answer as JSON.
    Errand(u32, Result<String>),
    /// A parser panicked on an upload. This worker cannot go on, but a new one will work.
    DamagedUpload,
    /// This worker cannot go on. If it ran on a GPU, a new one on the CPU may still work.
    Broken {
        cause: String,
        was_on_gpu: bool,
    },
}

/// What a job cost.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub questions: usize,
    /// The number of forward passes, which is 0 if the model had already seen these layouts.
    pub passes: usize,
    pub milliseconds: f64,
}

/// How far the worker has come with loading the model.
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

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("messages have only string keys")
}

pub fn encode(message: &impl Serialize) -> JsValue {
    json(message).into()
}

pub fn decode<T: DeserializeOwned>(event: &MessageEvent) -> Option<T> {
    serde_json::from_slice(event.data().as_string()?.as_bytes()).ok()
}
