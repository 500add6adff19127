//! The library as another front end would use it: no arguments, and a sink of its own.

use std::path::Path;
use std::sync::mpsc::{Sender, channel};

use anyorder::backend::LocalModel;
use anyorder::device::Device;
use anyorder::run::LoadedSpec;
use anyorder::run::eval::{Entry, Evaluation, Shard};
use anyorder::store::questions::Reader;
use anyorder_shared::Method;
use anyorder_shared::progress::{Event, Progress, Sink};

struct Recorder(Sender<String>);

impl Sink for Recorder {
    fn show(&self, event: Event) -> Result<(), String> {
        self.0.send(format!("{event:?}")).map_err(|error| error.to_string())
    }
}

#[test]
fn an_evaluation_reports_to_the_callers_sink() -> anyhow::Result<()> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures");
    let (sender, events) = channel();
    let progress = &Progress::new(Recorder(sender));

    let folder = fixtures.join("models/llama");
    let model = LocalModel::open(&folder.to_string_lossy(), None, Device::CPU, progress)?;
    let questions = Reader::new(progress).read(&[fixtures.join("stored/v1/data.jsonl")])?;
    let specs = [Method::Standard, Method::Sbp].map(|method| LoadedSpec::new(method, None, None));
    let entries = &Entry::named(specs.into())?;
    let evaluation = Evaluation {
        model: &model,
        questions: &questions,
        entries,
        orders: 24,
        seed: 0,
        view: &Default::default(),
        progress,
    };
    let summary = evaluation.run(tempfile::tempdir()?.path(), Shard::WHOLE)?.unwrap().summary;

    let flips = |key| summary.metrics(key).unwrap().rate("flip_rate").unwrap().value;
    assert!(flips("standard") > 0.0 && flips("sbp") == 0.0);
    let events = Vec::from_iter(events.try_iter().filter(|event| !event.starts_with("Notice")));
    assert_eq!(events[0], r#"Started { label: "Evaluating", unit: Items, done: 0, total: 8 }"#);
    assert_eq!(events[events.len() - 2..], ["Advanced(8)", "Finished"]);
    Ok(())
}
