//! `anyorder serve`, without a browser.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::support::*;

fn config_path(address: &str) -> String {
    let mut reply = ureq::get(format!("{address}site.json")).call().unwrap();
    let site: serde_json::Value = serde_json::from_reader(reply.body_mut().as_reader()).unwrap();
    site["model"]["config"]["parts"][0]["url"].as_str().unwrap().into()
}

#[test]
fn only_the_site_and_the_models_files_are_served() {
    let folder = scratch();
    let site = folder.path().join("site");
    let serve = || anyorder("serve").path("--model", tiny("llama")).path("--site", &site);
    serve().words("--port 0").fails_with("has no index.html");
    fs::create_dir(&site).unwrap();
    fs::write(site.join("index.html"), "the page").unwrap();
    fs::write(folder.path().join("private"), "not the page").unwrap();

    let mut server = serve().words("--port 0").start();
    let address = server.text_after("Serving at ");
    let port = address.strip_prefix("http://127.0.0.1:").unwrap().trim_end_matches('/');
    let get = |path: &str| ureq::get(format!("{address}{path}"));
    let body = |path: &str| get(path).call().unwrap().body_mut().read_to_vec().unwrap();
    assert_eq!(body("?device=cpu"), b"the page");
    assert_eq!(body(&config_path(&address)), fs::read(tiny("llama").join("config.json")).unwrap());
    for path in ["../private", &config_path(&address).replace("config", "expected"), "absent.js"] {
        assert!(matches!(get(path).call(), Err(ureq::Error::StatusCode(404))), "{path}");
    }
    assert!(matches!(
        get("").header("host", "elsewhere.example").call(),
        Err(ureq::Error::StatusCode(403))
    ));
    serve().words(&format!("--port {port}")).fails_with("choose another with `--port`");
}

/// All of 127.0.0.0/8 is this machine, and only a server that listens everywhere has all of it.
#[test]
#[cfg(target_os = "linux")]
fn only_loopback_is_listened_on_unless_told_otherwise() {
    for (words, is_open) in [("", false), ("--host 0.0.0.0", true)] {
        let mut server =
            anyorder("serve --port 0").words(words).path("--model", tiny("llama")).start();
        let address = server.text_after("Serving at ");
        let port = address.rsplit(':').next().unwrap();
        let reply =
            ureq::get(format!("http://127.0.0.2:{port}")).header("host", "classroom.test").call();
        assert_eq!(reply.is_ok(), is_open);
        assert_eq!(matches!(reply, Err(ureq::Error::Io(_))), !is_open);
    }
}

#[test]
fn a_range_is_honoured_and_a_stalled_client_is_dropped() {
    let mut server = anyorder("serve --port 0").path("--model", tiny("llama")).start();
    let address = server.text_after("Serving at ");
    let mut stalled = TcpStream::connect(address["http://".len()..].trim_end_matches('/')).unwrap();
    stalled.write_all(b"GET / HTTP/1.1\r\nHost: loc").unwrap();

    let whole = fs::read(tiny("llama/config.json")).unwrap();
    let (size, last) = (whole.len(), whole.len() - 1);
    let cases = [
        ("bytes=2-5", 206, format!("bytes 2-5/{size}"), &whole[2..=5]),
        ("bytes=10-", 206, format!("bytes 10-{last}/{size}"), &whole[10..]),
        ("bytes=10-99999", 206, format!("bytes 10-{last}/{size}"), &whole[10..]),
        ("bytes=-3", 206, format!("bytes {}-{last}/{size}", size - 3), &whole[size - 3..]),
        ("bytes=99999-", 416, format!("bytes */{size}"), &[]),
        ("lines=1-2", 200, String::new(), &whole),
    ];
    for (range, status, stated, body) in cases {
        let request = ureq::get(address.clone() + &config_path(&address)).header("range", range);
        let mut reply = request.config().http_status_as_error(false).build().call().unwrap();
        let header = reply.headers().get("content-range").map_or("", |own| own.to_str().unwrap());
        assert_eq!((reply.status().as_u16(), header), (status, &*stated), "{range}");
        assert_eq!(reply.body_mut().read_to_vec().unwrap(), body, "{range}");
    }

    stalled.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stalled.read_to_end(&mut Vec::new()).expect("the server should have hung up");
}
