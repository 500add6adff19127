//! The examples' results, which the page shows before it has a model.

use anyhow::Result;
use anyorder_shared::metrics::surveyed_orders;
use anyorder_shared::site::{Recording, SiteExample};
use anyorder_shared::{Error, Example, Method, RunSpec, format};

use super::Builder;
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
        for (number, example) in (1..).zip(examples) {
            let question = example.question();
            let title = clipped(example.subject.as_deref().unwrap_or(question.text()), TITLE_WIDTH);
            let recording = serde_json::to_vec(&self.recording(example, &title)?)?;
            self.site.examples.push(SiteExample {
                title,
                question: question.clone(),
                answer: example.answer(),
                recording: self.files.add_page(&format!("recorded/{number}.json"), recording),
            });
            task.advance(1);
        }
        Ok(())
    }

    /// Scores an example under all that the lesson and the playground show at first.
    fn recording(&self, example: &Example, title: &str) -> Result<Recording> {
        let question = example.question();
        let mut questions = surveyed_orders(question);
        questions.extend(Some(question.clone()).filter(|given| !questions.contains(given)));
        let vote = (question.options().len() <= MOST_OPTIONS_FOR_VOTE).then_some(Method::Vote);
        let untuned = [Method::Standard, Method::Sbp].into_iter().chain(vote);
        let tuned = self.site.adapters.iter().filter(|adapter| adapter.suits_sbp());
        let specs = (untuned.map(|method| RunSpec::new(method, None, None)))
            .chain(tuned.map(|adapter| adapter.spec(Method::Sbp)))
            .chain(self.site.fitted.iter().map(|fitted| fitted.spec.clone()));

        let mut outcomes = Vec::new();
        for spec in specs {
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
