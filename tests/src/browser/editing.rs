//! Changing the question, and links to it.

use serde_json::json;

use super::*;
use crate::support::page::panel;

const LINK: &str = "#v=1&view=playground&q=Why%3F&o=b&o=a+a&answer=1&method=vote&adapter=adapter&template=paper&method=sbp&adapter=gone&keep-order=1";

#[tokio::test]
async fn the_right_answer_follows_its_option_through_drags_undo_and_a_link() {
    let host = Host::of(adapted("llama", "share"));
    let page = playground(&host, "").await;
    page.run_live().await;
    page.enter("Is 1 & 2 = #3?", &["a+b", "50%", "c"]).await;
    page.click("#options li:nth-child(1) .right").await;
    page.drag(1, 3, "mouse").await;
    assert_eq!(page.texts(OPTIONS).await, ["50%", "c", "a+b"]);
    page.drag(3, 2, "touch").await;
    page.click("#options li:nth-child(3) .up").await;
    assert_eq!(page.texts(OPTIONS).await, ["50%", "c", "a+b"]);
    page.click("#shuffle").await;
    assert_ne!(page.texts(OPTIONS).await, ["50%", "c", "a+b"]);
    assert_eq!(page.texts(RIGHT).await, ["a+b"]);
    for _ in 0..2 {
        page.click("#undo").await;
    }
    assert_eq!(page.texts(OPTIONS).await, ["50%", "a+b", "c"]);
    page.click("#keep-order").await;
    page.choose(&format!("{} .template", panel(1)), "letters template").await;
    page.click("#copy-link").await;

    let other = Page::open(&page.text("#link").await).await;
    other.run_live().await;
    assert_eq!(other.texts(RIGHT).await, ["a+b"]);
    for panel in [1, 2] {
        assert_eq!(other.result(panel).await, page.result(panel).await);
    }
    check_panel(&other, 1, on("llama", "score --method standard --template letters"), 1e-4).await;
    assert!(!host.behaviour.lock().unwrap().has_heard_more);
}

/// Links are kept by their users: this one must open for ever.
#[tokio::test]
async fn a_link_of_format_1_opens_and_a_damaged_one_is_explained() {
    let host = Host::of(adapted("llama", "share"));
    let page = Page::open(&(host.url.clone() + LINK)).await;
    page.run_live().await;
    let shown = check_panel(
        &page,
        1,
        adapted("llama", "score --method vote --template paper --keep-order"),
        1e-4,
    )
    .await;
    assert_eq!(
        (&shown["options"], page.texts(RIGHT).await),
        (&json!(["b", "a a"]), vec!["a a".into()])
    );
    page.wait_for_text(&format!("{} [data-origin=refused]", panel(2)), "there is no adapter gone")
        .await;

    for (fragment, cause) in [
        ("#v=2&q=x", "needs a newer anyorder"),
        ("#q=x&o=a&answer=1", "none of its options"),
        ("#q=x&o=a&o=b&pin=2", "one of its pins"),
        ("#method=sbp&template={}", "its template is damaged"),
        ("#method=magic", "there is no method `magic`"),
        ("#step=0", "there is no step `0`"),
    ] {
        page.client.goto(&(host.url.clone() + fragment)).await.unwrap();
        page.wait_for_text(".notice", cause).await;
        assert_eq!(page.texts(".notice").await.len(), 1);
        assert_eq!(page.text("#question").await, "Why?");
    }
}

#[tokio::test]
async fn no_damaged_link_stops_the_page() {
    let host = Host::of(adapted("llama", "share"));
    let page = playground(&host, "").await;
    page.run_live().await;
    let mut random = fastrand::Rng::with_seed(0);
    let views = [
        "playground",
        "lesson&step=2",
        "lesson&step=7&present=1",
        "text&text=a",
        "quiz",
        "results",
    ];
    let whole = views.map(|view| LINK[1..].replace("playground", view));
    let mut links: Vec<_> = (whole.iter().cycle().take(400))
        .map(|link| String::from_utf8_lossy(&damaged(link.as_bytes(), &mut random)).into_owned())
        .filter(|link| !link.trim().is_empty())
        .collect();
    for view in views {
        let many =
            ["&o=a".repeat(300), "&method=sbp".repeat(50), "".into(), "&o=&o=&answer=0".into()];
        links.extend(many.map(|fields| format!("view={view}&q=x{fields}")));
    }
    let script = format!(
        "const faults = [];
        addEventListener('error', event => faults.push(location.hash + event.message));
        return (async () => {{
            for (const link of {}) {{
                history.replaceState(null, '', '#');
                location.hash = link;
                if (!location.hash) faults.push('the browser dropped ' + link);
                await new Promise(done => setTimeout(done, 10));
            }}
            return faults;
        }})();",
        json!(links)
    );
    assert_eq!(page.run(&script).await, json!([]));
    page.run("location.hash = 'view=playground&q=Why&o=a&o=b&method=standard'").await;
    page.wait_for_text("#question", "Why").await;
    check_panel(&page, 1, on("llama", "score --method standard"), 1e-4).await;
}

#[tokio::test]
async fn a_question_that_cannot_be_asked_is_explained_and_the_page_goes_on() {
    let page = Page::serving(on("llama", "serve"), "").await;
    page.enter("q", &["only"]).await;
    page.wait_for_text("[data-origin=refused]", "at least two options").await;
    page.enter(&"~".repeat(300), &["a", "b"]).await;
    page.wait_for_text("[data-origin=refused]", "the limit for this model is 256").await;
    page.enter("q", &["a", "b", "c", "d", "e"]).await;
    check_panel(&page, 1, on("llama", "score --method standard"), 1e-4).await;
    page.wait_for_text(".verdict", "a fixed sample of 24 of the 5! orders").await;
}

#[tokio::test]
async fn a_late_reply_is_never_shown_for_another_question() {
    const SABOTAGE: &str = "
        const post = postMessage;
        self.postMessage = message => message.includes('slow') ? setTimeout(post, 1500, message) : post(message);";
    let host = Host::of(on("llama", "share"));
    host.sabotage(SABOTAGE);
    let page = playground(&host, "").await;
    page.run_live().await;
    page.enter("slow", &["a", "b"]).await;
    tokio::time::sleep(std::time::Duration::from_millis(600)).await;
    page.type_in("#question", "quick").await;
    let before = check_panel(&page, 1, on("llama", "score --method standard"), 1e-4).await;
    tokio::time::sleep(std::time::Duration::from_millis(1500)).await;
    assert_eq!(page.result(1).await, before);
}

#[tokio::test]
async fn markup_and_formulas_stay_text() {
    const MARKUP: &str = "<script>self.ran=1</script><img src=x onerror=self.ran=1>";
    let page = Page::serving(on("llama", "serve"), "").await;
    page.enter(MARKUP, &["<i>a", "]]>&"]).await;
    assert_eq!(page.result(1).await["options"], json!(["<i>a", "]]>&"]));
    let figure = page.save("#save-figure", "anyorder.svg").await;
    page.click("#to-lesson").await;
    page.click(".steps li:nth-child(2) button").await;
    for svg in [figure, page.save("#save-diagram", "attention.svg").await] {
        let parsed = format!(
            "const svg = new DOMParser().parseFromString({}, 'image/svg+xml');
             return [svg.querySelectorAll('parsererror, script, img, i').length, svg.documentElement.textContent.includes(']]>&')]",
            json!(svg)
        );
        assert_eq!(page.run(&parsed).await, json!([0, true]));
    }

    page.click("#to-quiz").await;
    page.type_in("#pasted", &format!("=1+1,@a,-b,A\n{MARKUP},a,b,B")).await;
    page.click("#check").await;
    page.find("#quiz-summary[data-done=true]").await;
    assert!(page.save("#save-csv", "quiz-check.csv").await.contains("1,'=1+1,'@a,'"));
    assert_eq!(
        page.run("return [self.ran, document.querySelectorAll('main :is(script, img, i)').length]")
            .await,
        json!([null, 0])
    );
    // Were some markup to get in, the site's policy would still keep its script from running.
    let inline = "const script = document.createElement('script');
        script.textContent = 'self.ran = 1';
        document.body.append(script);
        return self.ran";
    assert_eq!(page.run(inline).await, json!(null));
}

#[tokio::test]
async fn links_that_follow_each_other_quickly_leave_the_page_and_the_gpu_working() {
    let host = Host::of(adapted("llama", "share"));
    let page = playground(&host, "?device=webgpu").await;
    page.run_live().await;
    let hurry = "return (async () => {
        for (let round = 0; round < 40; round++) {
          const view = ['playground', 'lesson', 'lesson', 'playground', 'quiz'][round % 5];
          const methods = '&method=standard'.repeat(1 + round % 3);
          location.hash = `#view=${view}&step=${1 + round % 6}&q=q${round >> 1}&o=a&o=b&o=c${methods}`;
          await new Promise(done => setTimeout(done, round * 10));
        }
        location.hash = '#view=playground&q=last&o=a&o=b&method=sbp';
    })()";
    page.run(hurry).await;
    page.wait_for_text(".command", "last").await;
    check_panel(&page, 1, on("llama", "score"), 1e-4).await;
    assert!(page.status().await.ends_with("on WebGPU"));
}

#[tokio::test]
async fn undo_takes_back_exactly_one_edit_of_any_kind() {
    let host = Host::of(on("llama", "share"));
    let page = playground(&host, "").await;
    let state = async || {
        json!([
            page.text("#question").await,
            page.texts(OPTIONS).await,
            page.texts(RIGHT).await,
            page.texts(".pinned textarea").await
        ])
    };
    let mut states = vec![state().await];
    let slowly = async |field: &str, text: &str| {
        for letter in text.chars() {
            page.find(field).await.send_keys(&letter.to_string()).await.unwrap();
            tokio::time::sleep(std::time::Duration::from_millis(400)).await;
        }
    };
    slowly("#question", "ab").await;
    states.push(state().await);
    // These follow each other far faster than anyone could type.
    let quickly = "const [first, second] = document.querySelectorAll('#options textarea');
        const type = (field, text) => { field.value = text; field.dispatchEvent(new Event('input', {bubbles: true})); };
        type(first, 'one');
        type(second, 'two');
        document.querySelector('#options .right').click();
        type(second, 'three');";
    page.run(quickly).await;
    let question = &states[1][0].clone();
    let stages: [(_, &[&str]); 4] =
        [("dog", &[]), ("two", &[]), ("two", &["one"]), ("three", &["one"])];
    states.extend(
        stages.map(|(second, right)| json!([question, ["one", second, "hen", "horse"], right, []])),
    );
    for button in ["#add", "#options .remove", "#options .pin", "#reverse", "#new-question"] {
        page.click(button).await;
        states.push(state().await);
    }
    page.choose("#examples", "Ice").await;

    while let Some(earlier) = states.pop() {
        page.click("#undo").await;
        assert_eq!(state().await, earlier, "{} edits from the start", states.len());
    }
    page.find("#undo:disabled").await;
}
