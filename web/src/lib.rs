//! The web app, which shows option-order bias with a model that runs in the visitor's browser.
//!
//! The crate is two WebAssembly programs, and this library is what they share. The *page* draws the
//! tabs with Leptos. The *worker* downloads the model and runs it, on WebGPU or the CPU, so that the
//! page stays small and never freezes. trunk builds both from `index.html`, and `anyorder serve`
//! supplies `site.json` and the model's files.
//!
//! The page sends a [`message::Request`] and never waits for the [`message::Reply`]. A tab lists the
//! [`message::Job`]s that it wants, the worker is given the first that is not done, and views look
//! their answers up by spec and question. So no reply can be stale. Errors are strings, written as
//! sentences for the visitor.
//!
//! # Finding your way in the source
//!
//! | In `src/` | Holds |
//! |---|---|
//! | `page/state/` | The question being edited, the link, the page's side of the worker, and all answers |
//! | `page/view/` | A module for each tab |
//! | `page/lazy.rs` | Where the page is cut into what the first paint needs and what follows |
//! | `page/part/` | The components that the tabs share |
//! | `page/export/` | SVG, CSV and command lines |
//! | `worker/` | Downloads, the device, the model, and the parsers of the visitor's files |
//! | [`message`], [`errand`] | What the page and the worker say to each other |
//! | [`browser`], [`cache`] | The browser's functions and the cache of downloads, which both use |

pub mod browser;
pub mod cache;
pub mod errand;
pub mod message;
