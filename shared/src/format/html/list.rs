//! The marks before a list's items, by which options such as `I and III` refer to them.

/// A word in the name of a CSS list style, and the `type` of an `<ol>` that looks the same.
const STYLES: [(&str, &str); 6] = [
    ("lower-alpha", "a"),
    ("lower-latin", "a"),
    ("upper-alpha", "A"),
    ("upper-latin", "A"),
    ("lower-roman", "i"),
    ("upper-roman", "I"),
];

pub struct List {
    /// The mark of a first item, in lower or upper case.
    kind: &'static str,
    next: i64,
}

impl List {
    /// `style` and `kind` are the attributes `style` and `type`.
    pub fn new(is_ordered: bool, style: &str, kind: &str, start: Option<i64>) -> Self {
        let by_style = STYLES.into_iter().find(|&(word, _)| style.contains(word));
        let found = by_style.or(STYLES.into_iter().find(|&(_, own)| own == kind));
        let usual = if is_ordered { "1" } else { "-" };
        Self { kind: found.map_or(usual, |(_, kind)| kind), next: start.unwrap_or(1) }
    }

    /// The next item's mark. An item may have a `value` of its own.
    pub fn mark(&mut self, value: Option<i64>) -> String {
        let number = value.unwrap_or(self.next);
        self.next = number.saturating_add(1);
        let mark = match (self.kind, number) {
            ("-", _) => return "- ".into(),
            ("a" | "A", 1..=26) => char::from(b'a' + number as u8 - 1).to_string(),
            ("i" | "I", 1..=39) => {
                let ones = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"];
                "x".repeat(number as usize / 10) + ones[number as usize % 10]
            }
            _ => number.to_string(),
        };
        format!("{}. ", if matches!(self.kind, "A" | "I") { mark.to_uppercase() } else { mark })
    }
}
