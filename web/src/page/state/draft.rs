//! The question as it is being edited.

use std::collections::BTreeMap;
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
    pub context: String,
    pub text: String,
    pub options: Vec<DraftOption>,
    /// The values that a template shows, by their names.
    pub columns: BTreeMap<String, String>,
}

/// One option. It carries the mark of the right answer, so that the mark moves with it.
#[derive(Clone, Default, PartialEq)]
pub struct DraftOption {
    pub text: String,
    pub is_right: bool,
    /// A pinned option stays in its slot, and the others move around it.
    pub is_pinned: bool,
}

impl DraftOption {
    pub fn list(texts: &[String], answer: Option<usize>, pinned: &[usize]) -> Vec<Self> {
        let entry = |(slot, text): (usize, &String)| Self {
            text: text.clone(),
            is_right: Some(slot) == answer,
            is_pinned: pinned.contains(&slot),
        };
        texts.iter().enumerate().map(entry).collect()
    }
}

impl Draft {
    pub fn new(question: &Question, answer: Option<usize>) -> Self {
        Self {
            context: question.context().unwrap_or_default().into(),
            text: question.text().into(),
            options: DraftOption::list(question.options(), answer, question.pinned()),
            columns: question.columns().clone(),
        }
    }

    pub fn of_example(example: &SiteExample) -> Self {
        Self::new(&example.question, example.answer)
    }

    pub fn right(&self) -> Option<&str> {
        let entry = self.options.iter().find(|entry| entry.is_right)?;
        Some(entry.text.trim()).filter(|text| !text.is_empty())
    }

    pub fn is_movable(&self, slot: usize) -> bool {
        self.options.get(slot).is_some_and(|entry| !entry.is_pinned)
    }

    /// The nearest slot above or below `slot` that an option can move to.
    pub fn neighbour(&self, slot: usize, is_above: bool) -> Option<usize> {
        match is_above {
            true => (0..slot).rfind(|&other| self.is_movable(other)),
            false => (slot + 1..self.options.len()).find(|&other| self.is_movable(other)),
        }
    }

    pub fn move_option(&mut self, from: usize, to: usize) {
        if self.is_movable(from) && self.is_movable(to) {
            let rank = |slot: usize| (0..slot).filter(|&other| self.is_movable(other)).count();
            let (from, to, mut movable) = (rank(from), rank(to), self.movable());
            let entry = movable.remove(from);
            movable.insert(to, entry);
            self.place(movable);
        }
    }

    /// Takes the order and the pins of `shown`, which must have this question's options.
    pub fn arrange_as(&mut self, shown: &Question) {
        let answer = shown.options().iter().position(|option| Some(&**option) == self.right());
        self.options = DraftOption::list(shown.options(), answer, shown.pinned());
    }

    pub fn reverse(&mut self) {
        let mut movable = self.movable();
        movable.reverse();
        self.place(movable);
    }

    /// Shuffles until the order differs, since otherwise the button would look broken.
    pub fn shuffle(&mut self) {
        let mut random = fastrand::Rng::with_seed(js_sys::Math::random().to_bits());
        let (before, mut movable) = (self.movable(), self.movable());
        while movable == before && before.iter().any(|entry| *entry != before[0]) {
            random.shuffle(&mut movable);
        }
        self.place(movable);
    }

    fn movable(&self) -> Vec<DraftOption> {
        self.options.iter().filter(|entry| !entry.is_pinned).cloned().collect()
    }

    /// Fills the slots that are not pinned.
    fn place(&mut self, movable: Vec<DraftOption>) {
        let slots = self.options.iter_mut().filter(|entry| !entry.is_pinned);
        slots.zip(movable).for_each(|(slot, entry)| *slot = entry);
    }

    /// The draft as a valid question, without the options that are still blank.
    fn question(&self) -> anyorder_shared::Result<Question> {
        let filled = || self.options.iter().filter(|entry| !entry.text.trim().is_empty());
        let mut question = Question::new(&self.text, filled().map(|entry| &entry.text))?;
        for (name, value) in &self.columns {
            question = question.with_column(name, value);
        }
        let pinned = filled().enumerate().filter(|(_, entry)| entry.is_pinned);
        question.with_context(&self.context).with_pinned(pinned.map(|(slot, _)| slot))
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
            question: Memo::new(move |_| {
                draft.read().question().map_err(|error| error.to_string())
            }),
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
