//! The question as it is being edited.

use std::time::Duration;

use anyorder_shared::Question;
use leptos::prelude::*;

/// Chosen because reversing it changes the default model's answer.
const EXAMPLE: (&str, [&str; 4]) =
    ("What do plants need to make their food?", ["sunlight", "darkness", "sand", "plastic"]);

/// How long after a keystroke the model is asked.
const TYPING_PAUSE: Duration = Duration::from_millis(350);

#[derive(Clone, Copy)]
pub struct Draft {
    pub text: RwSignal<String>,
    pub options: RwSignal<Vec<Entry>>,
    next_key: StoredValue<u32>,
    recent_keystrokes: RwSignal<u32>,
}

/// An option. Its key stays with it wherever it is moved.
#[derive(Clone)]
pub struct Entry {
    pub key: u32,
    pub text: ArcRwSignal<String>,
}

impl Draft {
    pub fn example() -> Self {
        let draft = Self {
            text: RwSignal::new(EXAMPLE.0.into()),
            options: RwSignal::default(),
            next_key: StoredValue::new(0),
            recent_keystrokes: RwSignal::new(0),
        };
        EXAMPLE.1.into_iter().for_each(|option| draft.add(option));
        draft
    }

    /// Options that are still blank are left out. The error is for the user.
    pub fn question(self) -> Result<Question, String> {
        let options = self.options.get().into_iter().map(|entry| entry.text.get());
        Question::new(&self.text.get(), options.filter(|text| !text.trim().is_empty()))
            .map_err(|error| error.to_string())
    }

    pub fn note_keystroke(self) {
        *self.recent_keystrokes.write() += 1;
        set_timeout(move || *self.recent_keystrokes.write() -= 1, TYPING_PAUSE);
    }

    pub fn is_being_typed(self) -> bool {
        self.recent_keystrokes.get() > 0
    }

    pub fn add(self, text: &str) {
        let key = self.next_key.get_value();
        self.next_key.set_value(key + 1);
        self.options.write().push(Entry { key, text: ArcRwSignal::new(text.into()) });
    }

    pub fn remove(self, key: u32) {
        self.options.write().retain(|entry| entry.key != key);
    }

    pub fn slot(self, key: u32) -> Option<usize> {
        self.options.read().iter().position(|entry| entry.key == key)
    }

    pub fn move_to(self, key: u32, slot: usize) {
        if let Some(from) = untrack(|| self.slot(key)) {
            let mut options = self.options.write();
            let entry = options.remove(from);
            let slot = slot.min(options.len());
            options.insert(slot, entry);
        }
    }

    pub fn reverse(self) {
        self.options.write().reverse();
    }

    /// Never leaves the order as it was: the button would look broken.
    pub fn shuffle(self) {
        let mut random = fastrand::Rng::with_seed(js_sys::Math::random().to_bits());
        let mut options = self.options.write();
        let keys = |options: &[Entry]| options.iter().map(|entry| entry.key).collect::<Vec<_>>();
        let before = keys(&options);
        while options.len() > 1 && keys(&options) == before {
            random.shuffle(&mut options);
        }
    }
}
