//! The real page in a real browser.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use fantoccini::{Client, ClientBuilder, Locator, elements::Element};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::browsers::Browser;
use super::{Anyorder, Running, scratch, wait_until};

/// A software GPU compiles slowly, on a machine that runs other tests too.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Page {
    pub client: Client,
    session_url: String,
    downloads: TempDir,
    processes: Vec<Running>,
}

impl Page {
    /// `serve` is the command, with its model. The page shows [`with_remedies`], with the model running.
    pub async fn serving(serve: Anyorder, query: &str) -> Self {
        let mut server = serve.words("--port 0").start();
        let address = server.text_after("Serving at ");
        let mut page = Self::open(&format!("{address}{query}{}", with_remedies(&address))).await;
        page.processes.push(server);
        page.run_live().await;
        page
    }

    /// In a new Chromium.
    pub async fn open(url: &str) -> Self {
        Self::open_in(Browser::Chromium, url).await
    }

    pub async fn open_in(browser: Browser, url: &str) -> Self {
        let (processes, port) = browser.start_driver();
        let driver_url = format!("http://127.0.0.1:{port}");

        let downloads = scratch();
        let capabilities = [
            browser.options(downloads.path()),
            ("timeouts", json!({"script": PATIENCE.as_millis(), "pageLoad": PATIENCE.as_millis()})),
        ];
        let client = ClientBuilder::new(HttpConnector::new())
            .capabilities(
                capabilities.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            )
            .connect(&driver_url)
            .await
            .unwrap();
        let session_url =
            format!("{driver_url}/session/{}", client.session_id().await.unwrap().unwrap());
        let page = Self { client, session_url, downloads, processes };
        page.client.goto(url).await.unwrap();
        page
    }

    /// Waits for the element to appear.
    pub async fn find(&self, selector: &str) -> Element {
        let waiting = self.client.wait().at_most(PATIENCE).every(Duration::from_millis(50));
        match waiting.for_element(Locator::Css(selector)).await {
            Ok(element) => element,
            Err(error) => {
                panic!("{selector}: {error}\n{}", self.run("return document.body.innerText").await)
            }
        }
    }

    pub async fn click(&self, selector: &str) {
        self.find(selector).await.click().await.unwrap();
    }

    pub async fn choose(&self, selector: &str, label: &str) {
        self.find(selector).await.select_by_label(label).await.unwrap();
    }

    pub async fn type_in(&self, selector: &str, text: &str) {
        let field = self.find(selector).await;
        field.clear().await.unwrap();
        field.send_keys(text).await.unwrap();
    }

    pub async fn give_files(&self, selector: &str, files: &[PathBuf]) {
        let paths = Vec::from_iter(files.iter().map(|path| path.to_str().unwrap()));
        self.find(selector).await.send_keys(&paths.join("\n")).await.unwrap();
    }

    /// Of all that match, as they are now.
    pub async fn texts(&self, selector: &str) -> Vec<String> {
        let script = format!(
            "return [...document.querySelectorAll({})].map(own => own.value || own.textContent)",
            json!(selector)
        );
        serde_json::from_value(self.run(&script).await).unwrap()
    }

    pub async fn text(&self, selector: &str) -> String {
        self.wait_for_text(selector, "").await
    }

    /// Returns the whole text.
    pub async fn wait_for_text(&self, selector: &str, part: &str) -> String {
        let started = Instant::now();
        loop {
            let texts = self.texts(selector).await;
            if let Some(text) = texts.iter().find(|text| text.contains(part)) {
                return text.clone();
            }
            assert!(started.elapsed() < PATIENCE, "{selector} lacks `{part}`: {texts:?}");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// Waits until a JavaScript expression is true.
    pub async fn wait_for(&self, condition: &str) {
        let started = Instant::now();
        while self.run(&format!("return Boolean({condition})")).await != true {
            assert!(started.elapsed() < PATIENCE, "never true: {condition}");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// Presses keys wherever the focus is.
    pub async fn press(&self, keys: &str) {
        let strokes = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        self.act(json!({"type": "key", "id": "keyboard", "actions": Vec::from_iter(strokes)}));
    }

    /// Gives the page a window of this size, and the light or the dark colour scheme.
    pub fn emulate(&self, [width, height]: [u32; 2], scheme: &str) {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.devtools("Emulation.setEmulatedMedia", features);
        let metrics =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", metrics);
    }

    fn act(&self, source: Value) {
        let actions = json!({"actions": [source]}).to_string();
        let request = ureq::post(format!("{}/actions", self.session_url));
        request.content_type("application/json").send(actions).unwrap();
    }

    pub async fn run(&self, script: &str) -> Value {
        self.client.execute(script, vec![]).await.unwrap()
    }

    /// A command of Chromium's own protocol.
    pub fn devtools(&self, command: &str, parameters: Value) -> Value {
        let body = json!({"cmd": command, "params": parameters}).to_string();
        let mut reply =
            ureq::post(format!("{}/goog/cdp/execute", self.session_url)).send(body).unwrap();
        serde_json::from_reader::<_, Value>(reply.body_mut().as_reader()).unwrap()["value"].take()
    }

    /// Asks for the model, and returns what the page then says about it.
    pub async fn run_live(&self) -> String {
        self.click("#run").await;
        self.status().await
    }

    pub async fn status(&self) -> String {
        self.text("#engine:is([data-state=cpu], [data-state=webgpu], [data-state=failed]) #status")
            .await
    }

    /// Replaces the question and its options, by keyboard and mouse.
    pub async fn enter(&self, question: &str, options: &[&str]) {
        self.type_in("#question", question).await;
        for _ in self.texts("#options li").await {
            self.click("#options .remove").await;
        }
        for (number, option) in (1..).zip(options) {
            self.click("#add").await;
            self.type_in(&format!("#options li:nth-child({number}) textarea"), option).await;
        }
    }

    /// Slots count from 1. `pointer` is `mouse` or `touch`.
    pub async fn drag(&self, from: usize, to: usize, pointer: &str) {
        self.find("#options").await;
        let places = format!(
            "document.getElementById('options').scrollIntoView({{block: 'nearest'}});
             return [{from}, {to}].map(slot => {{
               const box = document.querySelector(`#options li:nth-child(${{slot}}) .handle`).getBoundingClientRect();
               return {{type: 'pointerMove', duration: 50, x: Math.round(box.x + 10), y: Math.round(box.y + box.height / 2)}};
             }})"
        );
        let places = self.run(&places).await;
        let button = |kind: &str| json!({"type": kind, "button": 0});
        let actions = json!([places[0], button("pointerDown"), places[1], button("pointerUp")]);
        self.act(json!({"type": "pointer", "id": pointer, "parameters": {"pointerType": pointer}, "actions": actions}));
    }

    /// Waits for the live result of a panel, which count from 1.
    pub async fn result(&self, panel: usize) -> Value {
        self.result_from("live", panel).await
    }

    /// `options`, `scores`, and `choice` as text.
    pub async fn result_from(&self, origin: &str, panel: usize) -> Value {
        let bars = format!("{} .bars[data-origin={origin}]", self::panel(panel));
        let found = self.find(&format!("{bars}, #engine[data-state=failed]")).await;
        let id = found.attr("id").await.unwrap();
        assert_ne!(id.as_deref(), Some("engine"), "{}", self.status().await);
        self.run(&format!(
            "const rows = [...document.querySelectorAll('{bars} li')];
             const text = row => row.querySelector('.text').textContent;
             return {{
               options: rows.map(text),
               scores: rows.map(row => Number(row.dataset.score)),
               choice: text(rows.find(row => row.matches('.chosen'))),
             }};"
        ))
        .await
    }

    /// Clicks a button, and returns the file that the browser then saves.
    pub async fn save(&self, button: &str, name: &str) -> String {
        self.click(&format!("{button}:enabled")).await;
        let path = self.downloads.path().join(name);
        wait_until(|| path.metadata().is_ok_and(|file| file.len() > 0));
        let content = std::fs::read_to_string(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        content
    }
}

/// A link to the playground with standard prompting, SBP under the site's first adapter if it has
/// one, and its first fitted method if it has one.
pub fn with_remedies(site: &str) -> String {
    let mut reply = ureq::get(format!("{site}site.json")).call().unwrap();
    let site: Value = serde_json::from_reader(reply.body_mut().as_reader()).unwrap();
    let fitted = &site["fitted"][0]["setting"];
    let fields = [
        ("adapter", &site["adapters"][0]["name"]),
        ("method", &fitted["method"]),
        ("fitted", &fitted["fitted"]),
    ];
    let fields =
        fields.iter().filter_map(|(name, value)| Some(format!("&{name}={}", value.as_str()?)));
    format!("#view=playground&method=standard&method=sbp{}", String::from_iter(fields))
}

pub fn panel(number: usize) -> String {
    format!(":nth-child({number} of .panel)")
}

impl Drop for Page {
    /// Killing the driver alone would leave the browser running.
    fn drop(&mut self) {
        let _ = ureq::delete(&self.session_url).call();
    }
}
