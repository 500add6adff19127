//! The examples' results, which the page shows before it has a model.

use anyhow::Result;
use anyorder_shared::site::{self, Recording, Setting, SiteExample};
use anyorder_shared::{Error, Example, Method, format};

use super::Builder;
use crate::terminal::{self, Progress};

const TITLE_WIDTH: usize = 32;
/// A vote over more is not a by-product of the other orders.
const MOST_OPTIONS_FOR_VOTE: usize = 4;

pub fn bundled_examples() -> Result<Vec<Example>> {
    let file = format::read(include_bytes!("../../../static/examples.jsonl"), &Default::default())?;
    Ok(file.rows.into_iter().map(|row| row.example).collect())
}

impl Builder<'_> {
    pub(super) fn record(&mut self, examples: &[Example]) -> Result<()> {
        let mut progress = Progress::new("Recording the examples", examples.len());
        for (number, example) in (1..).zip(examples) {
            let question = example.question();
            let title = terminal::clipped(
                example.subject.as_deref().unwrap_or(question.text()),
                TITLE_WIDTH,
            );
            let recording = serde_json::to_vec(&self.recording(example, &title)?)?;
            self.site.examples.push(SiteExample {
                title,
                question: question.clone(),
                answer: example.answer(),
                recording: self.files.add_page(&format!("recorded/{number}.json"), recording),
            });
            progress.advance(1);
        }
        Ok(())
    }

    /// Under all that the lesson and the playground show at first.
    fn recording(&self, example: &Example, title: &str) -> Result<Recording> {
        let question = example.question();
        let mut questions = site::orders(question);
        questions.extend(Some(question.clone()).filter(|given| !questions.contains(given)));
        let vote = (question.options().len() <= MOST_OPTIONS_FOR_VOTE).then_some(Method::Vote);
        let untuned = [Method::Standard, Method::Sbp].into_iter().chain(vote);
        let tuned = self.site.adapters.iter().filter(|adapter| adapter.suits_sbp());
        let settings = (untuned.map(|method| Setting::new(method, None)))
            .chain(tuned.map(|adapter| Setting::new(Method::Sbp, Some(adapter))))
            .chain(self.site.fitted.iter().map(|fitted| fitted.setting.clone()));

        let mut outcomes = Vec::new();
        for setting in settings {
            match pollster::block_on(self.answerer.answer(&setting, &questions)) {
                Ok((own, _)) => outcomes.push((setting, own)),
                Err(
                    refusal @ (Error::TooLong { .. } | Error::TooLarge { .. } | Error::Question(_)),
                ) => terminal::notice(format_args!(
                    "\"{title}\" is not recorded under {}: {refusal}",
                    setting.method
                )),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Recording { questions, outcomes })
    }
}
