//! Properties of orders and layouts, for any question.

use std::collections::{BTreeMap, HashSet};

use anyorder_shared::{Layout, Method, Permutation, Prompter, Prompting, Question, Template};
use proptest::prelude::*;

use crate::support::*;

/// A question, and another order for it.
fn questions() -> impl Strategy<Value = (Question, Permutation)> {
    let text = || r"[ab猫☕]([ab é\n\-]|<\|split_2d\|>|<\|endoftext\|>){0,2}";
    (text(), prop::collection::vec((text(), any::<u8>()), 2..6)).prop_map(|(text, options)| {
        let (options, keys): (Vec<_>, Vec<_>) = options.into_iter().unzip();
        (Question::new(&text, options).unwrap(), Permutation::sorting(&keys))
    })
}

/// By set, the ids and positions of each branch, whichever branch it is.
fn sets(layout: &Layout) -> BTreeMap<usize, Vec<Vec<(u32, usize)>>> {
    let mut sets = BTreeMap::<_, Vec<_>>::new();
    for branch in layout.tokens().chunk_by(|a, b| (a.set, a.branch) == (b.set, b.branch)) {
        let tokens = branch.iter().map(|token| (token.id, token.position)).collect();
        sets.entry(branch[0].set).or_default().push(tokens);
    }
    sets.values_mut().for_each(|branches| branches.sort());
    sets
}

#[test]
fn restoring_undoes_arranging_and_a_survey_has_distinct_orders() {
    holds((2..14usize, 2..40usize, any::<u64>()), |(count, size, seed)| {
        let (items, survey) = (Vec::from_iter(0..count), Permutation::survey(count, size, seed));
        let shown: HashSet<_> = survey.iter().map(|order| order.arrange(&items)).collect();
        assert_eq!([shown.len(), survey.len()], [size.min((1..=count).product()); 2]);
        for order in survey {
            let shown = order.arrange(&items);
            assert_eq!(order.restore(&shown), items);
            assert_eq!(Permutation::sorting(&shown).arrange(&shown), items);
        }
    });
}

#[test]
fn an_invariant_method_has_the_same_layouts_in_every_order() {
    let TinyModel { config, tokenizer, .. } = TinyModel::load("llama");
    holds(questions(), |(question, order)| {
        for &method in Method::ALL.iter().filter(|own| own.is_invariant() && !own.is_fitted()) {
            let prompter =
                Prompter::new(&config, &tokenizer, Prompting::new(method, Template::List).unwrap());
            let layouts = |question: &Question| {
                prompter.prompt(question).map(|prompt| Vec::from_iter(prompt.layouts().cloned()))
            };
            assert_eq!(layouts(&question), layouts(&question.reordered(&order)), "{method}");
        }
    });
}

#[test]
fn unsorted_sbp_only_trades_branches_that_start_together() {
    let TinyModel { config, tokenizer, .. } = TinyModel::load("llama");
    let prompter = Prompter::new(&config, &tokenizer, Prompting::default().keep_order(true));
    let layout =
        |question: &Question| sets(prompter.prompt(question).unwrap().layouts().next().unwrap());
    holds(questions(), |(question, order)| {
        let given = layout(&question);
        assert_eq!(given, layout(&question.reordered(&order)));
        // Tags within an option split nothing.
        assert_eq!(given[&1].len(), question.options().len());
        let mut start = 0;
        for branches in given.values() {
            assert!(
                branches
                    .iter()
                    .all(|own| own.iter().map(|token| token.1).eq(start..start + own.len()))
            );
            start += branches.iter().map(Vec::len).max().unwrap();
        }
    });
}
