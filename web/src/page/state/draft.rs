//! The question as it is being edited.

use std::time::Duration;

use anyorder_shared::Question;
use anyorder_shared::site::SiteExample;
use anyorder_web::browser::Result;
use leptos::prelude::*;

/// How long after a keystroke the model is asked.
const TYPING_PAUSE: Duration = Duration::from_millis(350);

#[derive(Clone, Default, PartialEq)]
pub struct Draft {
    pub text: String,
    pub options: Vec<Entry>,
}

/// An option. Being right is part of it, and so goes wherever it is moved.
#[derive(Clone, Default, PartialEq)]
pub struct Entry {
    pub text: String,
    pub is_right: bool,
}

impl Draft {
    pub fn new(text: &str, options: &[String], answer: Option<usize>) -> Self {
        let entry = |(slot, text): (_, &String)| Entry {
            text: text.clone(),
            is_right: Some(slot) == answer,
        };
        Self { text: text.into(), options: options.iter().enumerate().map(entry).collect() }
    }

    pub fn of_example(SiteExample { question, answer, .. }: &SiteExample) -> Self {
        Self::new(question.text(), question.options(), *answer)
    }

    pub fn right(&self) -> Option<&str> {
        let entry = self.options.iter().find(|entry| entry.is_right)?;
        Some(entry.text.trim()).filter(|text| !text.is_empty())
    }

    pub fn move_option(&mut self, from: usize, to: usize) {
        if from.max(to) < self.options.len() {
            let entry = self.options.remove(from);
            self.options.insert(to, entry);
        }
    }

    /// `shown` is this question in another order.
    pub fn arrange_as(&mut self, shown: &Question) {
        let answer = shown.options().iter().position(|option| Some(&**option) == self.right());
        *self = Self::new(&self.text, shown.options(), answer);
    }

    /// Never leaves the order as it was: the button would look broken.
    pub fn shuffle(&mut self) {
        let mut random = fastrand::Rng::with_seed(js_sys::Math::random().to_bits());
        let before = self.options.clone();
        while self.options == before && before.iter().any(|entry| *entry != before[0]) {
            random.shuffle(&mut self.options);
        }
    }

    /// Options that are still blank are left out.
    fn question(&self) -> Result<Question> {
        let options = self.options.iter().map(|entry| &entry.text);
        Question::new(&self.text, options.filter(|text| !text.trim().is_empty()))
            .map_err(|error| error.to_string())
    }
}

/// A draft and its history.
#[derive(Clone, Copy)]
pub struct Desk {
    pub draft: RwSignal<Draft>,
    pub question: Memo<Result<Question>>,
    /// The text of the right option, if one is marked.
    pub right: Memo<Option<String>>,
    past: RwSignal<Vec<Draft>>,
    recent_keystrokes: RwSignal<u32>,
}

impl Desk {
    pub fn new(draft: Draft) -> Self {
        let draft = RwSignal::new(draft);
        Self {
            draft,
            question: Memo::new(move |_| draft.read().question()),
            right: Memo::new(move |_| draft.read().right().map(Into::into)),
            past: RwSignal::default(),
            recent_keystrokes: RwSignal::default(),
        }
    }

    /// One step of the history.
    pub fn change(self, change: impl FnOnce(&mut Draft)) {
        let before = self.draft.get_untracked();
        self.draft.update(change);
        if *self.draft.read_untracked() != before {
            self.past.write().push(before);
        }
    }

    /// Keystrokes without a pause between them are one step.
    pub fn type_in(self, change: impl FnOnce(&mut Draft)) {
        match self.recent_keystrokes.get_untracked() {
            0 => self.change(change),
            _ => self.draft.update(change),
        }
        *self.recent_keystrokes.write() += 1;
        set_timeout(move || *self.recent_keystrokes.write() -= 1, TYPING_PAUSE);
    }

    pub fn is_being_typed(self) -> bool {
        self.recent_keystrokes.get() > 0
    }

    pub fn can_undo(self) -> bool {
        !self.past.read().is_empty()
    }

    pub fn undo(self) {
        let earlier = self.past.write().pop();
        earlier.into_iter().for_each(|draft| self.draft.set(draft));
    }
}
