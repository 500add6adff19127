//! The visitor's own quiz and adapters, kept between visits. IndexedDB holds them, since browsers
//! offer it over plain HTTP too.
//!
//! Visitors keep these for years: docs/formats.md has the format.

use anyorder_web::browser::{Result, cause, settled};
use anyorder_web::message::json;
use js_sys::{Array, Promise};
use leptos::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, IdbDatabase, IdbObjectStore, IdbRequest, IdbTransactionMode};

use crate::state::edition::site_folder;

const VERSION: u32 = 1;

/// One object store. Each of its values is a list of a JSON text and the bytes of any files, which
/// are not blobs because Safari's private windows refuse those.
#[derive(Clone, Copy)]
pub struct Store(&'static str);

pub const QUIZ: Store = Store("quiz");
pub const ADAPTERS: Store = Store("adapters");

impl Store {
    pub async fn put(self, key: &str, value: &impl Serialize, files: &[Blob]) -> Result<()> {
        let entry = Array::of1(&json(value).into());
        for file in files {
            entry.push(&settled(file.array_buffer()).await?);
        }
        self.run(&|store| store.put_with_key(&entry, &key.into())).await.map(drop)
    }

    /// An error means that the entry is there and cannot be read.
    pub async fn get<T: DeserializeOwned>(self, key: &str) -> Option<Result<(T, Vec<Blob>)>> {
        let entry = self.run(&|store| store.get(&key.into())).await;
        entry.ok().filter(JsValue::is_truthy).map(unpack)
    }

    pub async fn all<T: DeserializeOwned>(self) -> Vec<Result<(T, Vec<Blob>)>> {
        let entries = self.run(&IdbObjectStore::get_all).await.map(|all| Array::from(&all));
        entries.into_iter().flatten().map(unpack).collect()
    }

    pub async fn delete(self, key: &str) -> Result<()> {
        self.run(&|store| store.delete(&key.into())).await.map(drop)
    }

    /// Makes one request, and waits until its transaction has been written.
    async fn run(
        self,
        request: &dyn Fn(&IdbObjectStore) -> Result<IdbRequest, JsValue>,
    ) -> Result<JsValue> {
        let database = open().await?;
        let transaction =
            database.transaction_with_str_and_mode(self.0, IdbTransactionMode::Readwrite);
        let transaction = transaction.map_err(cause)?;
        let request = transaction.object_store(self.0).and_then(|store| request(&store));
        let ended = Promise::new(&mut |resolve, _| {
            transaction.set_oncomplete(Some(&resolve));
            transaction.set_onabort(Some(&resolve));
        });
        settled::<JsValue>(ended).await?;
        database.close();
        match transaction.error() {
            Some(error) => Err(cause(error.into())),
            None => request.and_then(|request| request.result()).map_err(cause),
        }
    }
}

/// Each site has a database of its own, since several may share one origin.
async fn open() -> Result<IdbDatabase> {
    let factory = window().indexed_db().map_err(cause)?.ok_or("this browser offers no storage")?;
    let name = format!("anyorder-visitor:{}", site_folder());
    let request = factory.open_with_u32(&name, VERSION).map_err(cause)?;
    let upgrading = request.clone();
    let create = Closure::once_into_js(move || {
        if let Ok(database) = upgrading.result().map(IdbDatabase::unchecked_from_js) {
            [QUIZ, ADAPTERS].iter().for_each(|store| drop(database.create_object_store(store.0)));
        }
    });
    request.set_onupgradeneeded(Some(create.unchecked_ref()));
    let ended = Promise::new(&mut |resolve, _| {
        request.set_onsuccess(Some(&resolve));
        request.set_onerror(Some(&resolve));
    });
    settled::<JsValue>(ended).await?;
    match request.error().map_err(cause)? {
        Some(error) => Err(cause(error.into())),
        None => request.result().map(JsCast::unchecked_into).map_err(cause),
    }
}

fn unpack<T: DeserializeOwned>(entry: JsValue) -> Result<(T, Vec<Blob>)> {
    let mut items = Array::from(&entry).into_iter();
    let text = items.next().and_then(|text| text.as_string()).unwrap_or_default();
    let value = serde_json::from_slice(text.as_bytes()).map_err(|error| error.to_string())?;
    let file = |bytes| Blob::new_with_blob_sequence(&Array::of1(&bytes)).map_err(cause);
    Ok((value, items.map(file).collect::<Result<_>>()?))
}
