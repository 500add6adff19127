//! `anyorder serve`, without a browser.

use std::fs;

use crate::support::*;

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
    assert_eq!(body("model/config.json"), fs::read(tiny("llama").join("config.json")).unwrap());
    for path in ["../private", "model/expected.json", "absent.js"] {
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
