//! The examples' results, which the page shows before it has a model.

use anyhow::Result;
use anyorder_shared::metrics::surveyed_orders;
use anyorder_shared::site::{Recording, SiteExample, SiteFitted};
use anyorder_shared::{Error, Example, Method, RunSpec, format};

use super::Builder;
use super::files::content_name;
use crate::text::clipped;

const TITLE_WIDTH: usize = 32;
/// `vote` is recorded only up to this many options, where the surveyed orders already supply its
/// passes.
const MOST_OPTIONS_FOR_VOTE: usize = 4;

pub fn bundled_examples() -> Result<Vec<Example>> {
    let file = format::read(include_bytes!("../../../static/examples.jsonl"), &Default::default())?;
    Ok(file.rows.into_iter().map(|row| row.example).collect())
}

impl Builder<'_> {
    pub(super) fn record(&mut self, examples: &[Example]) -> Result<()> {
        let mut task = self.progress.items("Recording the examples", examples.len());
        for example in examples {
            let question = example.question();
            let title = clipped(example.subject.as_deref().unwrap_or(question.text()), TITLE_WIDTH);
            let recording = serde_json::to_vec(&self.recording(example, &title)?)?;
            let path = format!("recorded/{}.json", content_name(&[("", &recording)]));
            self.site.examples.push(SiteExample {
                title,
                question: question.clone(),
                answer: example.answer(),
                recording: self.files.add_page(&path, recording),
            });
            task.advance(1);
        }
        Ok(())
    }

    /// Scores an example under all that the lesson shows, and that the playground shows or suggests.
    fn recording(&self, example: &Example, title: &str) -> Result<Recording> {
        let question = example.question();
        let mut questions = surveyed_orders(question);
        questions.extend(Some(question.clone()).filter(|given| !questions.contains(given)));
        let vote = (question.options().len() <= MOST_OPTIONS_FOR_VOTE).then_some(Method::Vote);
        let untuned = [Method::Standard, Method::Sbp].into_iter().chain(vote);
        let tuned = self
            .site
            .adapters
            .iter()
            .filter(|own| [Method::Standard, Method::Sbp].contains(&own.layout()));
        let selector = self.site.fitted.iter().find(|fitted| fitted.spec.method == Method::Ember);
        let specs = (untuned.map(|method| RunSpec::new(method, None, None)))
            .chain(tuned.map(|adapter| adapter.spec(adapter.layout())))
            .chain(self.site.fitted.iter().map(|fitted| fitted.spec.clone()))
            .chain(selector.map(SiteFitted::baseline));

        let mut outcomes = Vec::new();
        for spec in specs {
            if outcomes.iter().any(|(done, _)| *done == spec) {
                continue;
            }
            match pollster::block_on(self.scorer.answer(&spec, &questions)) {
                Ok((answered, _)) => outcomes.push((spec, answered)),
                Err(
                    refusal @ (Error::TooLong { .. } | Error::TooLarge { .. } | Error::Question(_)),
                ) => self.progress.notice(format_args!(
                    "\"{title}\" is not recorded under {}: {refusal}",
                    spec.method
                )),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Recording { questions, outcomes })
    }
}
