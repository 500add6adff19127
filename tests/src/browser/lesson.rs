//! The lesson on a question of one's own, on a phone and on a projector.

use super::*;

const LEFT_KEY: &str = "\u{e012}";
const RIGHT_KEY: &str = "\u{e014}";
const ESCAPE: &str = "\u{e00c}";

fn choice_of(score: Anyorder, question: &str, options: &[impl AsRef<str>]) -> String {
    let native =
        &score.arguments([question]).arguments(options.iter().map(AsRef::as_ref)).json()[0];
    options[native["choice"].as_u64().unwrap() as usize].as_ref().into()
}

#[tokio::test]
async fn only_the_visitor_marks_the_answer_to_their_own_question() {
    let host = Host::of(on("llama", "share"));
    let page = Page::open(&host.url).await;
    for field in ["#question", "#options li:nth-child(3) textarea", OPTIONS] {
        page.wait_for_text(RIGHT, "hen").await;
        page.type_in(field, "Mine").await;
        assert_eq!(page.texts(RIGHT).await, [""; 0], "{field}");
        page.choose("#examples", "Eggs").await;
    }
    page.click("#reverse").await;
    page.choose("#examples", "Eggs").await;
    assert_eq!(page.texts(OPTIONS).await, ["cow", "dog", "hen", "horse"]);

    page.click("#new-question").await;
    assert_eq!((page.texts(OPTIONS).await.concat(), page.texts(RIGHT).await.len()), ("".into(), 0));
    page.press("Mine").await;
    page.click("#options .right").await;
    page.type_in(OPTIONS, "yes").await;
    page.type_in("#question", &(page.text("#question").await + "?")).await;
    assert_eq!([page.text("#question").await, page.text(RIGHT).await], ["Mine?", "yes"]);
}

#[tokio::test]
async fn what_is_said_of_tuning_is_true_of_the_question_and_of_the_measurement() {
    let results = scratch();
    let methods = format!("sbp,sbp+{}", tiny("llama/adapter").display());
    let eval = on("llama", "eval").words("--method").arguments([methods]).rows("--data", &sums(9));
    let summary = eval.path("--out", &results).json().remove(0);
    let host = Host::of(adapted("llama", "share").path("--results", &results));
    let page = Page::open(&(host.url.clone() + "#step=4")).await;
    let percent = |entry: &Value| 100.0 * entry["accuracy"].as_f64().unwrap();
    let accuracies = Vec::from_iter(summary["methods"].as_object().unwrap().values().map(percent));
    let general = format!(
        "right in {:.1}% without the adapter and in {:.1}% with it",
        accuracies[0], accuracies[1]
    );
    page.wait_for_text(".in-general", &general).await;

    page.run_live().await;
    let (options, mut changes) = (["7", "x", "Mars"], Vec::new());
    for question in ["q", "Why?", "1+1", "Which planet?", "zzz", "A"] {
        let [before, after] =
            [on, adapted].map(|score| choice_of(score("llama", "score"), question, &options));
        changes.push(before != after);
        for (slot, right) in options.iter().enumerate() {
            follow(
                &page,
                &format!("step=4&q={}&o=7&o=x&o=Mars&answer={slot}", question.replace('+', "%2B")),
            )
            .await;
            page.wait_for_text(RIGHT, right).await;
            let words = match (before == *right, after == *right) {
                (true, true) => "is right with and without",
                (false, true) => "into the right one",
                (true, false) => "into a wrong one",
                (false, false) => "is wrong with and without",
            };
            assert!(page.text(".here:not([hidden])").await.contains(words), "{question}, {right}");
        }
    }
    assert!(changes.contains(&true) && changes.contains(&false), "not every case was met");
    page.click("#options li:nth-child(3) .right").await;
    page.wait_for_text(".here", "Mark the right option").await;
}

#[tokio::test]
async fn on_a_phone_next_shows_the_text_and_the_diagram_can_be_read() {
    let host = Host::of(on("llama", "share"));
    let page = Page::open(&(host.url.clone() + "#q=猫が好き&o=はい&o=否")).await;
    page.emulate([360, 640], "light");
    page.run_live().await;
    for step in 2..=7 {
        page.click("#next").await;
        page.find(&format!(".steps li:nth-child({step}) [aria-current]")).await;
        let is_seen = "const box = document.querySelector('.story p').getBoundingClientRect();
            return box.top >= 0 && box.bottom <= innerHeight";
        assert_eq!(page.run(is_seen).await, true, "step {step}");
    }
    go_to_step(&page, 2).await;
    let smallest = "Math.min(...[...document.querySelectorAll('#diagram text')].map(own => own.getAttribute('font-size') * own.getScreenCTM().a))";
    page.find("#diagram text").await;
    page.wait_for(&format!("{smallest} >= 11.5")).await;
    let labels = page.texts("#diagram text").await;
    assert!(!labels.concat().contains(char::REPLACEMENT_CHARACTER), "{labels:?}");
    // The tiny model has a token for each of this character's three bytes.
    assert!(labels.windows(5).any(|own| own[0] == "猫 1/3" && own[4] == "猫 3/3"), "{labels:?}");
}

#[tokio::test]
async fn a_presenter_has_large_type_and_arrow_keys() {
    let host = Host::of(on("llama", "share"));
    let page = Page::open(&host.url).await;
    let size = async || {
        page.run("return parseFloat(getComputedStyle(document.querySelector('.story p')).fontSize)")
            .await
            .as_f64()
            .unwrap()
    };
    let step = async || page.text(".steps [aria-current] b").await;
    page.find(".story p").await;
    page.press(RIGHT_KEY).await;
    let usual = size().await;
    page.click("#present").await;
    assert!(size().await > 1.3 * usual);
    page.press(&[LEFT_KEY, RIGHT_KEY, RIGHT_KEY, RIGHT_KEY, LEFT_KEY].concat()).await;
    assert_eq!(step().await, "3");
    page.click("#question").await;
    page.press(LEFT_KEY).await;
    page.client.refresh().await.unwrap();
    page.find(".presenting").await;
    assert_eq!(step().await, "3");
    page.press(ESCAPE).await;
    assert_eq!(size().await, usual);
}

#[tokio::test]
async fn a_prediction_is_judged_by_the_models_own_answers() {
    let host = Host::of(on("llama", "share"));
    let page = Page::open(&(host.url.clone() + "#step=7")).await;
    let (mut outcomes, mut rounds) = (Vec::new(), 0);
    while !(outcomes.contains(&true) && outcomes.contains(&false)) {
        page.find(".actions:not([hidden]) #predict-flip").await;
        assert_eq!(page.texts(".orders .badge").await.len(), 1, "the second answer must be hidden");
        let (question, mut choices) = (page.text("#question").await, Vec::new());
        for number in [1, 2] {
            let options = page.texts(&format!(".orders > :nth-child({number}) .text")).await;
            choices.push(choice_of(on("llama", "score --method standard"), &question, &options));
        }
        page.click("#predict-flip").await;
        let (outcome, flips) =
            (page.wait_for_text("#outcome", "It ").await, choices[0] != choices[1]);
        assert_eq!(page.texts(".orders .chosen .text").await, choices);
        assert_eq!(
            [outcome.contains("Well predicted"), outcome.contains("It flipped")],
            [flips; 2]
        );
        outcomes.push(flips);
        rounds += 1;
        let right = outcomes.iter().filter(|&&flips| flips).count();
        assert_eq!(page.text(".tally").await, format!("Right predictions: {right} of {rounds}"));
        assert!(rounds < 80, "only one outcome ever comes up");
        page.click(["#another-order", "#next-example"][rounds % 2]).await;
    }
}
