//! How much each question of a quiz depends on the order of its options.

use anyorder_shared::site::{self, Setting};
use anyorder_shared::{Method, Question};
use anyorder_web::browser::Result;
use anyorder_web::message::{Job, QuizRow};
use leptos::prelude::*;

use super::answers::Answer;
use super::column::Column;
use super::engine::Engine;
use super::survey::Survey;

/// With more options than this, only neighbours are swapped.
const MOST_OPTIONS_FOR_ALL_SWAPS: usize = 8;

#[derive(Clone, Copy)]
pub struct Check {
    pub pasted: RwSignal<String>,
    pub column: RwSignal<Column>,
    pub is_paused: RwSignal<bool>,
    /// For the quiz's first rows. The error is why a row cannot be asked.
    pub findings: RwSignal<Vec<(QuizRow, Result<Finding>)>>,
    pub setting: Memo<Result<Setting>>,
}

#[derive(Clone, PartialEq)]
pub struct Finding {
    pub instability: f64,
    pub orders: usize,
    pub different_answers: usize,
    pub as_given: String,
    pub flip: Option<Flip>,
}

#[derive(Clone, PartialEq)]
pub struct Flip {
    /// Pairs of slots, exchanged one after another.
    pub swaps: Vec<[usize; 2]>,
    pub shown: Question,
    pub answer: String,
}

impl Check {
    pub fn new(engine: Engine) -> Self {
        let column = RwSignal::new(Column::plain(Method::Standard));
        let setting = Memo::new(move |_| column.read().setting(&engine.site.read(), false));
        let (findings, is_paused) = (RwSignal::new(Vec::new()), RwSignal::new(false));
        let model = Memo::new(move |_| engine.site.read().model.clone());
        Effect::new(move || {
            model.track();
            setting.track();
            engine.quiz.track();
            findings.set(Vec::new());
            is_paused.set(false);
        });
        Self { pasted: RwSignal::default(), column, is_paused, findings, setting }
    }

    /// Takes the findings of the next rows that have their answers, and asks for those of the one after.
    pub fn advance(self, engine: Engine) {
        let (quiz, live, done) =
            (engine.quiz.read(), engine.live.read(), self.findings.read().len());
        let (Some(Ok(quiz)), Ok(setting), false) =
            (&*quiz, self.setting.get(), self.is_paused.get())
        else {
            return engine.pursue(None);
        };
        let (mut new, mut wanted) = (Vec::new(), None);
        for row in quiz.rows.iter().skip(done) {
            let survey = site::orders(&row.question);
            let surveyed = survey.len();
            let questions =
                [survey, single_swaps(&row.question), vec![row.question.clone()]].concat();
            let Some(answers) = live.get(&setting, &questions) else {
                wanted = Some(Job { setting, questions });
                break;
            };
            new.push((row.clone(), answers.map(|answers| Finding::new(&answers, surveyed))));
        }
        if !new.is_empty() {
            self.findings.write().extend(new);
        }
        engine.pursue(wanted);
    }

    /// The least steady first.
    pub fn ranked(self) -> Vec<(QuizRow, Result<Finding>)> {
        let mut all = self.findings.get();
        let instability =
            |finding: &Result<Finding>| finding.as_ref().map_or(-1.0, |own| own.instability);
        all.sort_by(|(_, a), (_, b)| instability(b).total_cmp(&instability(a)));
        all
    }
}

impl Finding {
    /// The first `surveyed` of `answers` are a survey, and the last is the question as given.
    fn new(answers: &[Answer], surveyed: usize) -> Self {
        let (given, survey) = (&answers[answers.len() - 1], Survey(answers[..surveyed].into()));
        let flips =
            answers.iter().filter(|answer| answer.choice() != given.choice()).map(|answer| Flip {
                swaps: swaps(given.question.options(), answer.question.options()),
                shown: answer.question.clone(),
                answer: answer.choice().into(),
            });
        let size =
            |flip: &Flip| (flip.swaps.len(), flip.swaps.iter().map(|[a, b]| b - a).sum::<usize>());
        Self {
            instability: survey.instability(),
            orders: surveyed,
            different_answers: survey.tally().len(),
            as_given: given.choice().into(),
            flip: flips.min_by_key(size),
        }
    }
}

impl Flip {
    pub fn instruction(&self) -> String {
        let pairs = self.swaps.iter().map(|[a, b]| format!("{} and {}", a + 1, b + 1));
        format!("Swap options {}", Vec::from_iter(pairs).join("; then "))
    }
}

/// A sample of the orders could miss them.
fn single_swaps(question: &Question) -> Vec<Question> {
    let count = question.options().len();
    let pairs = (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b)));
    let swapped = |(a, b)| {
        let mut options = question.options().to_vec();
        options.swap(a, b);
        Question::new(question.text(), options).ok()
    };
    pairs
        .filter(|(a, b)| count <= MOST_OPTIONS_FOR_ALL_SWAPS || b - a == 1)
        .filter_map(swapped)
        .collect()
}

/// The fewest exchanges that turn one order into another.
fn swaps(from: &[String], to: &[String]) -> Vec<[usize; 2]> {
    let (mut order, mut swaps) = (from.to_vec(), Vec::new());
    for slot in 0..order.len() {
        let is_source = |&other: &usize| order[other] == to[slot] && order[other] != to[other];
        if order[slot] != to[slot]
            && let Some(other) = (slot + 1..order.len()).find(is_source)
        {
            order.swap(slot, other);
            swaps.push([slot, other]);
        }
    }
    swaps
}
