//! Options that refer to other options by their place, and so change their meaning with the order.

/// The words that can open a phrase such as `all of the above`.
const QUANTIFIERS: [&str; 10] =
    ["all", "none", "both", "any", "neither", "either", "each", "one", "two", "some"];
const PLACES: [&str; 5] = ["above", "preceding", "foregoing", "previous", "below"];
const NOUNS: [&str; 6] = ["option", "options", "choice", "choices", "answer", "answers"];
/// The words that can join labels, as in `A and B`.
const JOINS: [&str; 5] = ["and", "or", "nor", "&", "but"];
/// The other words that may occur in an option that only names others.
const FILLERS: [&str; 13] = [
    "both", "neither", "either", "all", "of", "only", "not", "is", "are", "correct", "true",
    "false", "same",
];

/// Whether an option points to a place in the list, as `None of the above` does.
pub fn is_pointer(option: &str) -> bool {
    points_to_a_place(&words(option))
}

/// Whether an option speaks of the others as a whole, by their place or as `None of these`.
pub fn is_catch_all(option: &str) -> bool {
    let words = words(option);
    let is_of_these = match &Vec::from_iter(words.iter().map(String::as_str))[..] {
        [first, "of", "these" | "them"] => QUANTIFIERS.contains(first),
        [first, "of", "these" | "the", noun] => QUANTIFIERS.contains(first) && NOUNS.contains(noun),
        _ => false,
    };
    is_of_these || points_to_a_place(&words)
}

/// Whether an option names others by their labels, as `Both A and B` does.
pub fn any_names_others(options: &[String]) -> bool {
    let words: Vec<_> = options.iter().map(|option| words(option)).collect();
    let is_letter = |word: &str| matches!(word.as_bytes(), &[letter @ b'a'..=b'z'] if usize::from(letter - b'a') < options.len());
    // Beside the options `A` and `B`, `A and B` is about things with those names.
    let letters_are_things = words.iter().any(|option| {
        matches!(&option.iter().filter(|word| *word != "only").collect::<Vec<_>>()[..], [only] if is_letter(only))
    });
    let names_others = |words: &[String]| {
        let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
        let is_number =
            |word: &str| word.parse().is_ok_and(|number: usize| number <= options.len());
        let is_label = |word: &&String| is_letter(word) || (has(&NOUNS) && is_number(word));
        let (labels, others): (Vec<_>, Vec<_>) = words.iter().partition(is_label);
        let is_glue = |word: &&String| {
            [&JOINS[..], &FILLERS, &NOUNS, &["above"]]
                .iter()
                .any(|list| list.contains(&word.as_str()))
        };
        labels.len() >= 2
            && has(&JOINS)
            && others.iter().all(is_glue)
            && (has(&NOUNS) || !letters_are_things)
    };
    words.iter().any(|words| names_others(words))
}

/// Splits an option into lower-case words. Symbols stay within their words, so that `A+B` is no
/// label.
fn words(option: &str) -> Vec<String> {
    let is_gap = |letter: char| letter.is_whitespace() || ",.;:()!\"".contains(letter);
    let option = option.to_lowercase().replace("above-mentioned", "above");
    option.split(is_gap).filter(|word| !word.is_empty()).map(Into::into).collect()
}

fn points_to_a_place(words: &[String]) -> bool {
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let is_between = |word: &&&str| {
        ["of", "the", "three", "four", "statements"].contains(word) || NOUNS.contains(word)
    };
    (0..words.len()).filter(|&index| PLACES.contains(&words[index])).any(|index| {
        let before = words[..index].iter().rev().find(|word| !is_between(word));
        // Unlike in `all above 100` and `one of the previous kings`, no object follows the word.
        let ends_there = words.get(index + 1).is_none_or(|next| {
            is_between(&next) && *next != "the" && *next != "of"
                || [
                    "is", "are", "can", "could", "may", "will", "would", "apply", "except",
                    "reasons",
                ]
                .contains(next)
        });
        // In `the above` the word is a noun, whatever follows it.
        let is_noun = index > 0 && words[index - 1..=index] == ["the", "above"];
        before.is_some_and(|word| QUANTIFIERS.contains(word)) && (ends_there || is_noun)
    })
}

#[cfg(test)]
mod tests {
    fn refers(options: &[&str]) -> bool {
        let options: Vec<_> = ["iron", "zinc", "tin"]
            .iter()
            .chain(options)
            .map(|option| option.to_string())
            .collect();
        crate::Question::new("q", options).unwrap().depends_on_position()
    }

    #[test]
    fn only_references_to_other_options_count() {
        let references = [
            "All of the above",
            "none of the above.",
            "ALL THE ABOVE",
            "Both A and B",
            "Both A and B above",
            "All three of the above",
            "None of the above-mentioned",
            "none of the above; Cohen holds otherwise",
            "neither (a) nor (b)",
            "A, B, and C",
            "B & C only",
            "Options 1 and 2",
            "All of the above are correct.",
            "None of the answers above",
            "Both a and c are true",
        ];
        let others = [
            "Vitamins A and D",
            "All above 100 °C",
            "both above and below the line",
            "1 and 2",
            "I and II only",
            "A and B are independent.",
            "A+B",
            "x and y",
            "None of these",
            "one of the previous kings",
        ];
        for option in references {
            assert!(refers(&[option]), "{option}");
        }
        for option in others {
            assert!(!refers(&[option]), "{option}");
        }
        assert!(!refers(&["A only", "B only", "Both A and B"]));
    }
}
