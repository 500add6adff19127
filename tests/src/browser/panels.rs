//! The playground's panels: what they say of each other, and what can be had from them.

use serde_json::json;

use super::*;
use crate::support::page::panel;

async fn shown_in(page: &Page, number: usize, class: &str) -> String {
    page.texts(&format!("{} .{class}:not([hidden])", panel(number))).await.concat()
}

#[tokio::test]
async fn the_first_panels_are_alike_and_any_other_says_how_it_differs() {
    let folder = scratch();
    let tuned = folder.path().join("tuned");
    on("llama", "train --holdout 0").rows("--data", &sums(2)).path("--out", &tuned).succeeds();
    let selector = fit("ember --template letters", &tiny("llama"), &sums(8));
    let host = Host::of(on("llama", "share").path("--adapter", &tuned).path("--fitted", &selector));
    let page = Page::open(&(host.url.clone() + "#view=playground")).await;
    page.result_from("recorded", 2).await;
    assert_eq!(page.texts(".conditions").await, ["untuned · list template"; 2]);
    assert_eq!(page.texts(".caution:not([hidden])").await, [""; 0]);

    page.click("#remedies button").await;
    page.click("#remedies button").await;
    page.find(&format!("{} .cells", panel(5))).await;
    assert_eq!(
        shown_in(&page, 3, "contrast").await,
        "This differs from panel 1 in its adapter, and not only in its method."
    );
    assert_eq!(
        shown_in(&page, 4, "contrast").await,
        "This differs from panel 1 in its template. Compare it with panel 5."
    );
    // EMBER chose among the orders of standard prompting with letters, and of nothing else.
    let order = page.text(".order .unseen").await;
    for number in 1..=5 {
        let marked = page.texts(&format!("{} .cells button:has(.ember)", panel(number))).await;
        assert_eq!(
            marked.iter().filter(|cell| cell.starts_with(&order)).count(),
            usize::from(number > 3)
        );
    }

    assert_eq!(shown_in(&page, 3, "mismatch").await, "");
    page.choose(&format!("{} .template", panel(3)), "paper template").await;
    page.choose(&format!("{} .adapter", panel(1)), "tuned").await;
    let command = Anyorder::at(&binary(), folder.path())
        .words("score --adapter tuned --template paper q a b");
    let warning = "the adapter \"tuned\" was trained for sbp with the list template";
    assert!(command.path("--model", tiny("llama")).succeeds().stderr.contains(warning));
    for number in [1, 3] {
        assert_eq!(shown_in(&page, number, "mismatch").await, format!("Note: {warning}."));
    }
}

#[tokio::test]
async fn adapters_that_were_trained_alike_open_side_by_side() {
    let folder = scratch();
    let trained = |name: &str, words| {
        let out = folder.path().join(name);
        let train = on("llama", "train --holdout 0").words(words).rows("--data", &sums(2));
        train.path("--out", &out).succeeds();
        out
    };
    let adapters = [
        trained("longer", "--method standard --epochs 3"),
        trained("treatment", "--method sbp"),
        trained("control", "--method standard"),
    ];
    let share =
        adapters.iter().fold(on("llama", "share"), |share, own| share.path("--adapter", own));
    let host = Host::of(share);
    let page = Page::open(&(host.url.clone() + "#view=playground")).await;
    let shown = page.result_from("recorded", 1).await;
    let control = on("llama", "score --method standard").path("--adapter", &adapters[2]);
    check_shown(&page, &shown, control, 1e-5).await;
    assert_eq!(
        page.texts(".conditions").await,
        ["adapter: control · list template", "adapter: treatment · list template"]
    );
    assert_eq!(page.texts(".caution:not([hidden])").await, [""; 0]);
    assert!(shown_in(&page, 2, "parity").await.contains("trained just like this one"));

    page.choose(&format!("{} .adapter", panel(1)), "longer").await;
    page.wait_for_text(".contrast:not([hidden])", "differs from panel 1 in its adapter").await;
    assert_eq!(shown_in(&page, 2, "parity").await, "");
}

#[tokio::test]
async fn the_worst_of_five_options_is_the_worst_of_all_120_orders() {
    let page = Page::serving(on("llama", "serve"), "").await;
    let (options, worst) = (["a", "bb", "7", "Mars", "x y"], format!("{} .worst", panel(1)));
    let slots = |number: usize| Vec::from_iter((0..5).map(|digit| number / 5_usize.pow(digit) % 5));
    let orders =
        (0..5_usize.pow(5)).map(slots).filter(|order| (0..5).all(|own| order.contains(&own)));
    let rows = orders.map(|order| json!({"question": "q", "options": Vec::from_iter(order.iter().map(|&own| options[own]))}));
    let native =
        on("llama", "score --method standard").rows("--data", &Vec::from_iter(rows)).json();
    let mut were_in_grid = Vec::new();
    for (answer, right) in options.iter().enumerate().take(3) {
        follow(&page, &format!("view=playground&q=q&o={}&answer={answer}", options.join("&o=")))
            .await;
        page.wait_for_text(RIGHT, right).await;
        page.click(&format!("{worst}:enabled")).await;
        page.wait_for_text(".search", "This is the worst of all 120 orders.").await;
        let standing = |row: &Value| {
            let slot = texts(&row["options"]).iter().position(|own| own == right).unwrap();
            row["probabilities"][slot].as_f64().unwrap()
                + f64::from(u8::from(row["choice"] == slot))
        };
        let expected = native.iter().min_by(|a, b| standing(a).total_cmp(&standing(b))).unwrap();
        assert_eq!(json!(page.texts(OPTIONS).await), expected["options"]);
        were_in_grid.push(!page.texts(".cells [aria-current=true]").await.is_empty());
    }
    assert!(were_in_grid.contains(&false), "the sample would have done");

    follow(&page, &format!("view=playground&q={}&o=a&o=b&o=c&o=d&o=e&o=f", "long ".repeat(30)))
        .await;
    page.wait_for_text(".verdict", "6! orders").await;
    page.click(&format!("{worst}:enabled")).await;
    page.wait_for_text(".search", "of 720 orders").await;
    follow(&page, "view=playground&q=q&o=a&o=b&o=c&o=d&o=e&o=f&o=g").await;
    page.wait_for_text(&worst, "Worst of the sample").await;
}

#[tokio::test]
async fn the_figure_has_every_panel_word_and_score_within_its_bounds() {
    let page = Page::serving(on("llama", "serve"), "").await;
    let (long, unbroken) = ("an option that is a good deal longer than one line", "W".repeat(25));
    let methods = "&method=standard&method=sbp&method=cloze&method=sbp&adapter=gone&method=sorted";
    follow(
        &page,
        &format!("view=playground&q=Which?&context=Ann ran.&o={long}&o={unbroken}{methods}"),
    )
    .await;
    page.wait_for_text("#question", "Which?").await;
    let figure = page.save("#save-figure", "anyorder.svg").await;
    let drawn = format!(
        "const svg = new DOMParser().parseFromString({}, 'image/svg+xml').documentElement;
         document.body.append(svg);
         const texts = [...svg.querySelectorAll('text')], boxes = texts.map(own => own.getBBox());
         const isInside = box => box.x >= 0 && box.x + box.width <= svg.width.baseVal.value && box.y + box.height <= svg.height.baseVal.value;
         const meet = (a, b) => a != b && a.x + 1 < b.x + b.width && b.x + 1 < a.x + a.width && a.y + 3 < b.y + b.height && b.y + 3 < a.y + a.height;
         return [texts.map(own => own.textContent).join(''), boxes.every(isInside), boxes.some(a => boxes.some(b => meet(a, b)))];",
        json!(figure)
    );
    let drawn = page.run(&drawn).await;
    assert_eq!([&drawn[1], &drawn[2]], [true, false], "inside, and overlapping");
    let words = drawn[0].as_str().unwrap();
    assert_eq!([long, &unbroken].map(|option| words.matches(option).count()), [4, 4], "{words}");
    assert!(words.contains("Ann ran.") && words.contains("there is no adapter gone"), "{words}");
    for number in [1, 2, 3, 5] {
        for score in page.result(number).await["scores"].as_array().unwrap() {
            assert!(
                words.contains(&format!("−{:.3}", -score.as_f64().unwrap())),
                "{number}: {words}"
            );
        }
    }
}

#[tokio::test]
async fn the_exact_prompt_is_the_templates_text() {
    let page = Page::serving(on("llama", "serve"), "").await;
    follow(&page, "view=playground&q=Why?&o=b&o=a&method=standard&template=letters&method=sbp")
        .await;
    page.wait_for_text(".prompt pre", "Why?").await;
    page.result(2).await;
    let wanted = [
        "Question: Why?\nOptions:\nA. b\nB. a\nAnswer:",
        "Question: Why?\nOptions:\n- a\n- b\nAnswer:",
    ];
    assert_eq!(page.texts(".prompt pre").await, wanted);
    let notes = [
        r#"It scores " A", " B"."#,
        r#"The shaded parts start at the same position. It scores " a", " b"."#,
    ];
    assert_eq!(page.texts(".prompt .source").await, notes);
}

#[tokio::test]
async fn free_text_is_what_generate_writes_in_both_orders_and_under_sbp() {
    let tagged =
        |first, second| format!("Of<|start_2d|>{first}<|split_2d|>{second}<|end_2d|>, take");
    let (given, turned) = (tagged(" dogs", " 12 cats"), tagged(" 12 cats", " dogs"));
    let runs = [("standard", &given), ("standard", &turned), ("sbp", &turned)];
    let native = runs.map(|(method, prompt)| {
        let generate = adapted("llama", "generate --max-tokens 24")
            .words("--method")
            .arguments([method, prompt]);
        generate.json()[0]["text"].as_str().unwrap().to_owned()
    });
    assert_ne!(native[0], native[1]);
    let host = Host::of(adapted("llama", "share"));
    for query in ["?cores=1", "?cores=2"] {
        let page = Page::open(&format!("{}{query}#view=text", host.url)).await;
        page.run_live().await;
        page.type_in("#text", "a<|start_2d|>b").await;
        page.wait_for_text("#text-verdict", "needs its <|end_2d|>").await;
        page.type_in("#text", &given).await;
        page.choose("#text-adapter", "adapter").await;
        page.client.refresh().await.unwrap();
        page.click("#write:enabled").await;
        page.find(".card:nth-child(3) .written[data-state=done]").await;
        assert_eq!(page.texts(".written").await, native);
        page.choose("#text-examples", "Summarise: an island").await;
        assert_eq!(page.texts(".written").await, [""; 3]);
        page.click("#write").await;
        page.wait_for_text(".written", "the limit for this model is 256").await;
    }
}
