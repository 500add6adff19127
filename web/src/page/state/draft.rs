//! The question as it is being edited.

use std::time::Duration;

use anyorder_shared::Question;
use anyorder_shared::site::SiteExample;
use anyorder_web::browser::Result;
use leptos::prelude::*;

/// How long after a keystroke the model is asked.
const TYPING_PAUSE: Duration = Duration::from_millis(350);

/// The question as typed, which need not be a valid one yet.
#[derive(Clone, Default, PartialEq)]
pub struct Draft {
    pub text: String,
    pub options: Vec<DraftOption>,
}

/// One option. It carries the mark of the right answer, so that the mark moves with it.
#[derive(Clone, Default, PartialEq)]
pub struct DraftOption {
    pub text: String,
    pub is_right: bool,
}

impl Draft {
    pub fn new(text: &str, options: &[String], answer: Option<usize>) -> Self {
        let entry = |(slot, text): (_, &String)| DraftOption {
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

    /// Puts the options in the order of `shown`, which must be this same question.
    pub fn arrange_as(&mut self, shown: &Question) {
        let answer = shown.options().iter().position(|option| Some(&**option) == self.right());
        *self = Self::new(&self.text, shown.options(), answer);
    }

    /// Shuffles until the order differs, since otherwise the button would look broken.
    pub fn shuffle(&mut self) {
        let mut random = fastrand::Rng::with_seed(js_sys::Math::random().to_bits());
        let before = self.options.clone();
        while self.options == before && before.iter().any(|entry| *entry != before[0]) {
            random.shuffle(&mut self.options);
        }
    }

    /// The draft as a valid question, without the options that are still blank.
    fn question(&self) -> Result<Question> {
        let options = self.options.iter().map(|entry| &entry.text);
        Question::new(&self.text, options.filter(|text| !text.trim().is_empty()))
            .map_err(|error| error.to_string())
    }
}

/// The draft, the question that it amounts to, and its undo history.
#[derive(Clone, Copy)]
pub struct EditorState {
    pub draft: RwSignal<Draft>,
    pub question: Memo<Result<Question>>,
    /// The text of the right option, if one is marked.
    pub right: Memo<Option<String>>,
    past: RwSignal<Vec<Draft>>,
    recent_keystrokes: RwSignal<u32>,
}

impl EditorState {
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

    /// Changes the draft as one step of the undo history.
    pub fn change(self, change: impl FnOnce(&mut Draft)) {
        let before = self.draft.get_untracked();
        self.draft.update(change);
        if *self.draft.read_untracked() != before {
            self.past.write().push(before);
        }
    }

    /// Changes the draft by a keystroke. Keystrokes without a pause between them are undone
    /// together.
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
