//! The parts of the page that are fetched apart, so that a first result needs only its own tab.
//!
//! scripts/split-page moves all that only a `wasm_split` function reaches into a file of its own. So
//! one part must reach another through this module alone, or both end up in the same file.

use anyorder_shared::site::SiteModel;
use anyorder_web::browser::Result;
use futures::future::LocalBoxFuture;
use leptos::prelude::*;
use wasm_split_helpers::{SplitLoaderError, wasm_split};

use crate::offline;
use crate::part::panel::MethodResult;
use crate::state::engine::Engine;
use crate::state::{State, Tab, adapters, hub};
use crate::view::{free_text, lesson, models, playground, quiz, results};

pub type TabView = fn(State) -> AnyView;
type Task<T> = LocalBoxFuture<'static, T>;

/// All that neither the lesson nor the playground needs in order to appear.
#[derive(Clone, Copy)]
pub struct Rest {
    view: fn(Tab) -> TabView,
    pub look_up_model: fn(String, String) -> Task<Result<SiteModel>>,
    pub restore_adapters: fn(Engine) -> Task<()>,
    pub keep_offline: fn(Engine) -> Task<Result<()>>,
    pub playground_tools: fn(State) -> AnyView,
    pub panel_details: fn(MethodResult) -> AnyView,
}

pub async fn view(tab: Tab) -> Result<TabView> {
    match tab {
        Tab::Lesson => lesson_part().await.map_err(unfetched),
        Tab::Playground => playground_part().await.map_err(unfetched),
        other => Ok((rest().await?.view)(other)),
    }
}

pub async fn rest() -> Result<Rest> {
    rest_part().await.map_err(unfetched)
}

/// Draws a piece of the rest, once that has been fetched.
pub fn later(engine: Engine, draw: impl Fn(Rest) -> AnyView + Send + Sync + 'static) -> AnyView {
    (move || engine.rest.get().map(|rest| untrack(|| draw(rest)))).into_any()
}

#[wasm_split(lesson, fallible)]
fn lesson_part() -> Result<TabView, SplitLoaderError> {
    Ok(lesson::view)
}

#[wasm_split(playground, fallible)]
fn playground_part() -> Result<TabView, SplitLoaderError> {
    Ok(playground::view)
}

#[wasm_split(rest, fallible)]
fn rest_part() -> Result<Rest, SplitLoaderError> {
    Ok(Rest {
        view: |tab| match tab {
            Tab::Text => free_text::view,
            Tab::Quiz => quiz::view,
            Tab::Results => results::view,
            _ => models::view,
        },
        look_up_model: |hub, id| Box::pin(async move { hub::look_up(&hub, &id).await }),
        restore_adapters: |engine| Box::pin(adapters::restore(engine)),
        keep_offline: |engine| Box::pin(offline::keep(engine)),
        playground_tools: playground::tools::view,
        panel_details: playground::details::view,
    })
}

fn unfetched(_: SplitLoaderError) -> String {
    "a part of this page could not be fetched".into()
}
