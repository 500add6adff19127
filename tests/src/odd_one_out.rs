//! The task of examples/odd-one-out.

use std::collections::{BTreeSet, HashMap};

use crate::support::*;

#[test]
#[cfg_attr(not(has_python), ignore = "needs ANYORDER_PYTHON, which scripts/test sets")]
fn its_test_items_are_unseen_and_no_word_gives_the_answer_away() {
    let out = scratch();
    let script = checkout().join("examples/odd-one-out/make.py");
    succeeds(python().arg(script).arg("--out").arg(out.path()));
    let read = |name: &str| {
        let rows = anyorder("data").arguments([out.path().join(name)]).json().into_iter();
        Vec::from_iter(rows.map(|row| {
            let options: Vec<String> = serde_json::from_value(row["options"].clone()).unwrap();
            (
                options[row["answer"].as_u64().unwrap() as usize].clone(),
                BTreeSet::from_iter(options),
            )
        }))
    };
    let [train, test] = ["train.jsonl", "test.jsonl"].map(read);
    assert_eq!(BTreeSet::from_iter(train.iter().chain(&test)).len(), 3400);

    // How often a word was the odd one in training must say nothing about the test items.
    let mut counts = HashMap::<&String, [f64; 2]>::new();
    for (odd, words) in &train {
        for word in words {
            counts.entry(word).or_default()[usize::from(word == odd)] += 1.0;
        }
    }
    let odds = |word: &String| counts[word][1] / counts[word][0];
    let is_found = |(odd, words): &&(String, BTreeSet<String>)| {
        words.iter().all(|word| odds(word) <= odds(odd))
    };
    let found = test.iter().filter(is_found).count();
    assert!((210..290).contains(&found), "{found} of 1000, where guessing gets 250");
}
