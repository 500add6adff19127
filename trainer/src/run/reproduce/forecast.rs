//! How long an experiment will take, judged by timing a little of each kind of its work.

use std::time::Instant;

use anyhow::Result;
use anyorder_shared::progress::Progress;
use anyorder_shared::text::count;
use anyorder_shared::{Method, Prompt};

use crate::backend::LocalModel;
use crate::run::LoadedSpec;
use crate::store::questions::Row;

/// Questions are timed until they have this many tokens, which fills a pass on the CPU.
const TIMED_TOKENS: usize = 512;

/// The seconds that it takes to ask `rows` under `method`, each in up to `orders` orders.
pub fn scoring(
    model: &LocalModel,
    spec: &LoadedSpec,
    method: Method,
    rows: &[&Row],
    orders: usize,
) -> Result<f64> {
    let spec = spec.with(method, spec.adapter_files.clone(), None)?;
    let prompter = spec.prompter(&model.files.config, &model.files.tokenizer)?;
    let (mut timed, mut timed_tokens, mut all_tokens) = (Vec::new(), 0, 0);
    for question in rows.iter().map(|row| row.example.question()) {
        // A question that is too long will be skipped, and so takes no time.
        let Ok(prompt) = prompter.prompt(question) else { continue };
        all_tokens += prompt.token_count();
        if timed.is_empty() || Prompt::distinct_tokens(&timed) < TIMED_TOKENS {
            timed_tokens += prompt.token_count();
            let orders = question.survey(orders, spec.seed);
            timed.extend(
                orders.iter().flat_map(|order| prompter.prompt(&question.reordered(order))),
            );
        }
    }
    let model = model.under(spec.adapter_files.as_deref())?;
    // A GPU compiles its kernels during the first pass.
    pollster::block_on(model.score(&timed[..timed.len().min(1)], |_| ()))?;
    let started = Instant::now();
    pollster::block_on(model.score(&timed, |_| ()))?;
    Ok(started.elapsed().as_secs_f64() * all_tokens as f64 / timed_tokens.max(1) as f64)
}

pub fn announce(seconds: f64, progress: &Progress) {
    progress.status(format_args!("A whole run should take {} on this machine.", in_words(seconds)));
}

fn in_words(seconds: f64) -> String {
    match (seconds / 60.0).round() as usize {
        0 => "less than a minute".into(),
        minutes @ ..90 => format!("about {}", count(minutes, "minute")),
        _ => format!("about {:.1} hours", seconds / 3600.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_has_the_unit_that_suits_it() {
        assert_eq!(
            [10.0, 70.0, 2040.0, 7560.0].map(in_words),
            ["less than a minute", "about 1 minute", "about 34 minutes", "about 2.1 hours"]
        );
    }
}
