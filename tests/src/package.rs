//! The archive of `scripts/package`, unpacked far from the checkout.

use std::fs;
use std::process::Command;

use crate::support::*;

#[test]
fn its_one_binary_scores_trains_serves_and_shares() {
    let Some(archive) = std::env::var_os("ANYORDER_PACKAGE") else {
        return skip("it needs ANYORDER_PACKAGE, which scripts/test sets");
    };
    let folder = scratch();
    succeeds(
        Command::new("tar")
            .args(["--strip-components=1", "-xzf"])
            .arg(archive)
            .current_dir(&folder),
    );
    let unpacked =
        |words| Anyorder::at(&folder.path().join("anyorder"), folder.path()).words(words);

    let question = ["Which gas do plants take in?", "helium", "carbon dioxide"];
    assert_eq!(unpacked("score").arguments(question).json()[0]["choice"], 1);
    let train = unpacked("train --out adapter").path("--model", tiny("llama"));
    train.path("--data", questions()).succeeds();
    let site = |words| unpacked(words).words("--adapter adapter").path("--model", tiny("llama"));
    site("share --out site").succeeds();

    let mut server = site("serve --port 0").start();
    let served = ureq::get(server.text_after("Serving at ") + "page_bg.wasm").call();
    let page = served.unwrap().body_mut().read_to_vec().unwrap();
    assert!(
        page.starts_with(b"\0asm")
            && page == fs::read(folder.path().join("site/page_bg.wasm")).unwrap()
    );
    // Without this, the app could have come from the checkout, which is still there.
    let program = fs::read(folder.path().join("anyorder")).unwrap();
    assert!(program.windows(page.len()).any(|window| window[..8] == page[..8] && window == page));
}
