//! The question as it is being edited.

use std::collections::BTreeMap;

use anyorder_shared::Question;
use anyorder_shared::site::{Site, SiteExample};

const BLANK_OPTIONS: usize = 3;

/// A place in which the visitor types.
#[derive(Clone, PartialEq)]
pub enum Field {
    Passage,
    Question,
    Option(usize),
    Column(String),
}

/// The question as typed, which need not be a valid one yet.
#[derive(Clone, Default, PartialEq)]
pub struct Draft {
    pub context: String,
    pub text: String,
    pub options: Vec<DraftOption>,
    /// The values that a template shows, by their names.
    pub columns: BTreeMap<String, String>,
    /// Whether an example or a link marked the right answer, and not the visitor. Such a mark goes
    /// when the wording changes, since it may no longer be true.
    pub has_borrowed_key: bool,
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
            has_borrowed_key: false,
        }
    }

    pub fn of_example(example: &SiteExample) -> Self {
        Self { has_borrowed_key: true, ..Self::new(&example.question, example.answer) }
    }

    /// The question that a site opens with.
    pub fn first_of(site: &Site) -> Self {
        site.examples.first().map_or_else(Self::blank, Self::of_example)
    }

    pub fn blank() -> Self {
        Self { options: vec![DraftOption::default(); BLANK_OPTIONS], ..Self::default() }
    }

    /// Whether the two look the same on the page.
    pub fn looks_like(&self, other: &Self) -> bool {
        *self == Self { has_borrowed_key: self.has_borrowed_key, ..other.clone() }
    }

    /// Marks the option in `slot` as the right one, or takes its mark away.
    pub fn toggle_right(&mut self, slot: usize) {
        self.has_borrowed_key = false;
        for (index, option) in self.options.iter_mut().enumerate() {
            option.is_right = index == slot && !option.is_right;
        }
    }

    pub fn set_text(&mut self, field: &Field, text: String) {
        match field {
            Field::Passage => self.context = text,
            Field::Question => self.text = text,
            Field::Option(slot) => self
                .options
                .get_mut(*slot)
                .into_iter()
                .for_each(|option| option.text = text.clone()),
            Field::Column(name) => return drop(self.columns.insert(name.clone(), text)),
        }
        if std::mem::take(&mut self.has_borrowed_key) {
            self.options.iter_mut().for_each(|option| option.is_right = false);
        }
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
    pub fn question(&self) -> anyorder_shared::Result<Question> {
        let filled = || self.options.iter().filter(|entry| !entry.text.trim().is_empty());
        let mut question = Question::new(&self.text, filled().map(|entry| &entry.text))?;
        for (name, value) in &self.columns {
            question = question.with_column(name, value);
        }
        let pinned = filled().enumerate().filter(|(_, entry)| entry.is_pinned);
        question.with_context(&self.context).with_pinned(pinned.map(|(slot, _)| slot))
    }
}
