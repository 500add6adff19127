//! What the page and the worker say to each other, as JSON text.

use anyorder_shared::{Method, Question, Scores};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use wasm_bindgen::JsValue;
use web_sys::MessageEvent;

/// The page's only request. A reply repeats it, so a late one cannot be taken for another's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Query {
    pub question: Question,
    pub setting: Setting,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub method: Method,
    pub variant: Variant,
    pub keep_order: bool,
}

/// What the model is asked with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Variant {
    Base,
    Adapted,
    /// The site's fitted method of this index, with its own adapter and template.
    Fitted(usize),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub scores: Scores,
    /// 0 if the model had already seen this very layout.
    pub passes: usize,
    pub milliseconds: f64,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Names(Names),
    Status(Status),
    /// The error is why the question cannot be asked.
    Answered(Query, Result<Outcome, String>),
    /// The GPU is of no use, but the CPU may be.
    GpuFailed(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Names {
    pub model: String,
    pub adapter: Option<String>,
    pub fitted: Vec<FittedNames>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FittedNames {
    pub method: Method,
    pub name: String,
    pub adapter: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Status {
    Starting,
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

pub fn encode(message: &impl Serialize) -> JsValue {
    serde_json::to_string(message).expect("messages have only string keys").into()
}

pub fn decode<T: DeserializeOwned>(event: &MessageEvent) -> Option<T> {
    serde_json::from_str(&event.data().as_string()?).ok()
}
