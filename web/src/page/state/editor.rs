//! Edits of the question, and taking them back.

use std::time::Duration;

use anyorder_shared::Question;
use anyorder_web::browser::Result;
use leptos::prelude::*;

use super::draft::{Draft, Field};

/// How long after a keystroke the model is asked.
const TYPING_PAUSE: Duration = Duration::from_millis(350);

/// The draft, the question that it amounts to, and its undo history.
#[derive(Clone, Copy)]
pub struct EditorState {
    pub draft: RwSignal<Draft>,
    pub question: Memo<Result<Question>>,
    /// The text of the right option, if one is marked.
    pub right: Memo<Option<String>>,
    past: RwSignal<Vec<Draft>>,
    /// The field whose typing is the latest edit, and can still go on.
    open_field: StoredValue<Option<Field>>,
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
            open_field: StoredValue::default(),
            recent_keystrokes: RwSignal::default(),
        }
    }

    /// Changes the draft as one step of the undo history.
    pub fn change(self, change: impl FnOnce(&mut Draft)) {
        self.end_typing();
        let before = self.draft.get_untracked();
        self.draft.update(change);
        if *self.draft.read_untracked() != before {
            self.past.write().push(before);
        }
    }

    /// Sets a field's text. All typing in a field is one edit, until the visitor leaves the field
    /// or does something else.
    pub fn type_in(self, field: Field, text: String) {
        if self.open_field.read_value().as_ref() != Some(&field) {
            self.past.write().push(self.draft.get_untracked());
        }
        self.draft.write().set_text(&field, text);
        self.open_field.set_value(Some(field));
        *self.recent_keystrokes.write() += 1;
        set_timeout(move || *self.recent_keystrokes.write() -= 1, TYPING_PAUSE);
    }

    pub fn is_being_typed(self) -> bool {
        self.recent_keystrokes.get() > 0
    }

    pub fn end_typing(self) {
        self.open_field.set_value(None);
    }

    pub fn can_undo(self) -> bool {
        let draft = self.draft.read();
        self.past.read().iter().any(|earlier| !earlier.looks_like(&draft))
    }

    /// An edit that left no trace, such as a drag back to the same place, is passed over.
    pub fn undo(self) {
        self.end_typing();
        let current = self.draft.get_untracked();
        let earlier =
            std::iter::from_fn(|| self.past.write().pop()).find(|own| !own.looks_like(&current));
        earlier.into_iter().for_each(|draft| self.draft.set(draft));
    }
}
