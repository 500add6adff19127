//! The archive of `scripts/package`, unpacked far from the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::*;

/// The path of the page's wasm file, which has the app's hash in it.
fn page_program(site: &Path) -> String {
    let mut names = files_in(site).into_iter().map(|(path, _)| path.display().to_string());
    let is_program = |name: &String| name.ends_with("page_bg.wasm");
    names.find(is_program).unwrap()
}

#[test]
#[cfg_attr(not(has_package), ignore = "needs ANYORDER_PACKAGE, which scripts/test sets")]
fn its_one_binary_scores_trains_serves_and_shares() {
    let archive = prerequisite("ANYORDER_PACKAGE", "the archive of scripts/package");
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
    let name = page_program(&folder.path().join("site"));
    let served = ureq::get(server.text_after("Serving at ") + &name).call();
    let page = served.unwrap().body_mut().read_to_vec().unwrap();
    assert!(
        page.starts_with(b"\0asm")
            && page == fs::read(folder.path().join("site").join(name)).unwrap()
    );
    // Without this, the app could have come from the checkout, which is still there.
    let program = fs::read(folder.path().join("anyorder")).unwrap();
    assert!(program.windows(page.len()).any(|window| window[..8] == page[..8] && window == page));
}
