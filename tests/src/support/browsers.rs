//! Starting each browser's WebDriver.

use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tokio::net::TcpSocket;

use super::{Running, wait_until};

/// It leads to loopback, but Chromium does not trust it as it does `localhost`.
pub const CLASSROOM: &str = "classroom.test";

#[derive(Clone, Copy)]
pub enum Browser {
    /// It has WebGPU on a software adapter.
    Chromium,
    Firefox,
    WebKit,
}

impl Browser {
    /// Returns the driver and what it needs, and the driver's port.
    ///
    /// With `--port=0` chromedriver takes a port that is free for IPv6, and exits if the same number
    /// is taken for IPv4, where the other tests listen. So the port is chosen for IPv4.
    pub(super) fn start_driver(self) -> (Vec<Running>, u16) {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind(SocketAddr::from((Ipv4Addr::LOCALHOST, 0))).unwrap();
        let port = socket.local_addr().unwrap().port();
        // Linux hands a bound port to nobody who asks for a free one, yet lets the driver listen on
        // it. Other systems may refuse the driver too, so there the socket is closed first.
        let _reservation = cfg!(target_os = "linux").then_some(socket);
        let mut processes = Vec::new();
        let mut driver = match self {
            Self::Chromium => Command::new("chromedriver"),
            Self::Firefox => {
                let mut driver = Command::new("geckodriver");
                driver.args(["--log", "fatal"]);
                driver
            }
            Self::WebKit => {
                // WebKitGTK has no headless mode.
                let mut screen = Running::start(Command::new("Xvfb").args([
                    "-displayfd",
                    "1",
                    "-screen",
                    "0",
                    "1280x1000x24",
                ]));
                let mut driver = Command::new("WebKitWebDriver");
                driver.env("DISPLAY", format!(":{}", screen.text_after("")));
                processes.push(screen);
                driver
            }
        };
        processes.insert(0, Running::start(driver.arg(format!("--port={port}"))));
        wait_until(|| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok());
        (processes, port)
    }

    /// The name and the value of its own capability.
    pub(super) fn options(self, downloads: &Path) -> (&'static str, Value) {
        match self {
            Self::Chromium => (
                "goog:chromeOptions",
                json!({"args": chromium_flags(), "prefs": {"download.default_directory": downloads}}),
            ),
            Self::Firefox => (
                "moz:firefoxOptions",
                json!({"args": ["-headless", "-width=1280", "-height=1000"], "prefs": {"network.proxy.type": 0}}),
            ),
            Self::WebKit => ("browserName", json!("MiniBrowser")),
        }
    }
}

fn chromium_flags() -> Value {
    let hosts = format!(
        "--host-resolver-rules=MAP {CLASSROOM} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    );
    let mut flags = vec![
        "--headless",
        "--enable-unsafe-webgpu",
        "--use-webgpu-adapter=swiftshader",
        "--window-size=1280,1000",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-quic",
        // Otherwise it drops all but 200 links in ten seconds.
        "--disable-ipc-flooding-protection",
        "--no-proxy-server",
        &hosts,
    ];
    if Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n") {
        flags.push("--no-sandbox");
    }
    json!(flags)
}
