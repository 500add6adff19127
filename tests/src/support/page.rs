//! The real page in headless Chromium, served by `anyorder serve`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use fantoccini::{Client, ClientBuilder, Locator, elements::Element};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};

use super::{Anyorder, Running, checkout};

/// A software GPU compiles slowly, on a machine that runs other tests too.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Page {
    client: Client,
    driver_url: String,
    session: String,
    _processes: [Running; 2],
}

impl Page {
    /// `serve` is the command, with its model. The browser has WebGPU, on a software adapter.
    pub async fn open(serve: Anyorder, query: &str) -> Self {
        Self::open_site(serve, &checkout().join("web/dist"), query).await
    }

    pub async fn open_site(serve: Anyorder, site: &Path, query: &str) -> Self {
        let mut server = serve.words("--port 0").path("--site", site).start();
        let address = server.text_after("Serving at ");
        let mut driver = Running::start(Command::new("chromedriver").arg("--port=0"));
        let port = driver.text_after("started successfully on port ");
        let driver_url = format!("http://127.0.0.1:{}", port.trim_end_matches('.'));

        let mut flags = vec![
            "--headless",
            "--enable-unsafe-webgpu",
            "--use-webgpu-adapter=swiftshader",
            "--window-size=1280,900",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-quic",
        ];
        if Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n") {
            flags.push("--no-sandbox");
        }
        let capabilities =
            [("goog:chromeOptions".to_owned(), json!({"args": flags}))].into_iter().collect();
        let client = ClientBuilder::new(HttpConnector::new())
            .capabilities(capabilities)
            .connect(&driver_url)
            .await
            .unwrap();
        let session = client.session_id().await.unwrap().unwrap();
        let page = Self { client, driver_url, session, _processes: [server, driver] };
        page.client.goto(&format!("{address}{query}")).await.unwrap();
        page
    }

    /// Waits for the element to appear.
    pub async fn find(&self, selector: &str) -> Element {
        let waiting = self.client.wait().at_most(PATIENCE).every(Duration::from_millis(50));
        waiting.for_element(Locator::Css(selector)).await.unwrap()
    }

    pub async fn click(&self, selector: &str) {
        self.find(selector).await.click().await.unwrap();
    }

    pub async fn text(&self, selector: &str) -> String {
        self.find(selector).await.text().await.unwrap()
    }

    pub async fn run(&self, script: &str) -> Value {
        self.client.execute(script, vec![]).await.unwrap()
    }

    /// Waits for the model, and returns what the page says about it.
    pub async fn status(&self) -> String {
        self.text("#status:not([data-state=loading])").await
    }

    /// Replaces the question and its options, by keyboard and mouse.
    pub async fn enter(&self, question: &str, options: &[&str]) {
        let field = self.find("#question").await;
        field.clear().await.unwrap();
        field.send_keys(question).await.unwrap();
        for button in self.client.find_all(Locator::Css(".entries .remove")).await.unwrap() {
            button.click().await.unwrap();
        }
        for (number, option) in (1..).zip(options) {
            self.click("#add").await;
            self.find(&format!(".entries li:nth-child({number}) input"))
                .await
                .send_keys(option)
                .await
                .unwrap();
        }
    }

    /// Waits for a panel's result: `options`, `scores`, `choice` as text, and `adapter`.
    pub async fn result(&self, panel: &str) -> Value {
        let found = self
            .find(&format!("#{panel}[aria-busy=false] .chosen, #status[data-state=failed]"))
            .await;
        assert_eq!(found.tag_name().await.unwrap(), "li", "{}", self.status().await);
        self.run(&format!(
            "const panel = document.getElementById('{panel}');
             const rows = [...panel.querySelectorAll('li')];
             return {{
               options: rows.map(row => row.querySelector('.text').textContent),
               scores: rows.map(row => Number(row.dataset.score)),
               choice: panel.querySelector('.chosen .text').textContent,
               adapter: panel.querySelector('select')?.selectedOptions[0].textContent,
             }};"
        ))
        .await
    }
}

impl Drop for Page {
    /// Killing the driver alone would leave the browser running.
    fn drop(&mut self) {
        let _ = ureq::delete(format!("{}/session/{}", self.driver_url, self.session)).call();
    }
}
