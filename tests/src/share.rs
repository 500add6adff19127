//! `anyorder share`, without a browser.

use std::fs;
use std::path::PathBuf;

use crate::support::*;

fn share(model: &str) -> Anyorder {
    anyorder("share").path("--model", tiny(model))
}

#[test]
fn an_export_in_eight_bits_scores_as_that_precision_does_and_keeps_its_adapters() {
    for model in TINY_MODELS {
        let site = scratch();
        share(model).words("--weights int8").path("--out", &site).succeeds();
        let scores = |command: Anyorder| {
            let adapted = command.path("--adapter", tiny(model).join("adapter"));
            column(&adapted.path("--data", questions()).json(), "scores")
        };
        let shipped = scores(anyorder("score").path("--model", site_file(site.path(), "model/*")));
        assert_eq!(
            shipped,
            scores(anyorder("score --precision int8").path("--model", tiny(model)))
        );
        let gap = largest_gap(&shipped, &scores(anyorder("score").path("--model", tiny(model))));
        assert!(0.0 < gap && gap < 0.5, "{model}: {gap}");
    }
}

#[test]
fn the_site_names_no_folder_of_this_machine_and_has_no_large_file() {
    let (site, example) = (scratch(), file_of(&sums(1)));
    anyorder("share").path("--examples", &example).path("--out", &site).succeeds();
    let parts = Vec::from_iter(
        fs::read_dir(site_file(site.path(), "model/*"))
            .unwrap()
            .map(|own| own.unwrap().metadata().unwrap().len()),
    );
    assert!(
        parts.iter().sum::<u64>() > 269_000_000 && parts.iter().all(|&bytes| bytes < 25_000_000)
    );
    let listed = read_json(&site.path().join("site.json"));
    assert_eq!(listed["offers"][0]["adapter"]["name"], "bundled-sbp-360m");
    assert_eq!(listed["results"][0]["name"], "bundled");

    let (site, selector) = (scratch(), fit("ember", &tiny("llama"), &sums(8)));
    let with_all =
        share("llama").path("--adapter", tiny("llama").join("adapter")).path("--fitted", &selector);
    with_all.path("--out", &site).succeeds();
    for name in ["site.json", "fitted/*/fitted.json", "recorded/*"] {
        let content = fs::read_to_string(site_file(site.path(), name)).unwrap();
        assert!(
            !content.contains("fixtures") && !content.contains(selector.path().to_str().unwrap()),
            "{name}"
        );
    }
}

#[test]
fn what_cannot_be_shared_is_refused_and_leaves_nothing() {
    let (folder, results, many) = (scratch(), scratch(), file_of(&sums(31)));
    let out = folder.path().join("site");
    let adapter = tiny("llama").join("adapter");
    let eval =
        anyorder("eval --method sbp").path("--model", tiny("llama")).path("--adapter", &adapter);
    eval.path("--data", questions()).path("--out", &results).succeeds();
    for (command, cause) in [
        (share("llama").path("--results", &results), "add it with `--adapter`"),
        (share("qwen2").path("--results", &results), "they are of another model"),
        (share("llama").path("--results", &adapter), "holds no evaluation"),
        (share("gpt2").path("--adapter", &adapter), "does not fit this model"),
        (share("llama").words("--weights hub"), "needs `--model` to be a hub id"),
        (share("llama").path("--examples", &many), "30 examples at most"),
    ] {
        command.path("--out", &out).fails_with(cause);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }
    share("llama").path("--out", &results).fails_with("is not empty");
}

#[test]
fn a_path_has_the_same_content_in_every_publication_unless_it_names_the_others() {
    let sites = ["llama", "qwen2"].map(|model| {
        let (site, results) = (scratch(), scratch());
        let eval =
            anyorder("eval --method sbp").path("--model", tiny(model)).rows("--data", &sums(2));
        eval.path("--out", &results).succeeds();
        let with_all =
            share(model).path("--adapter", tiny(model).join("adapter")).path("--results", &results);
        with_all.path("--out", &site).succeeds();
        site
    });
    let differs = |(path, content): &(PathBuf, Vec<u8>)| {
        fs::read(sites[1].path().join(path)).is_ok_and(|other| other != *content)
    };
    let changed = files_in(sites[0].path()).into_iter().filter(differs);
    let changed = Vec::from_iter(changed.map(|(path, _)| path.display().to_string()));
    assert_eq!(changed, ["results/1/report.html", "site.json"]);
}

/// The lesson quotes these figures, and the docs say how they were measured.
#[test]
fn the_bundled_accuracies_are_those_of_the_docs() {
    let measured = read_json(&checkout().join("static/measured.json"));
    let percent = |value: &serde_json::Value| format!("{:.1}", 100.0 * value.as_f64().unwrap());
    let untuned = percent(&measured["untuned"]);
    for (name, accuracy) in measured["tuned"].as_object().unwrap() {
        let card = format!("static/adapters/{}/README.md", name.strip_prefix("bundled-").unwrap());
        let card = fs::read_to_string(checkout().join(card)).unwrap();
        let row = card.lines().find(|line| line.starts_with("| ARC-Challenge test | 1,172 |"));
        assert!(row.unwrap().ends_with(&format!("| {}% |", percent(accuracy))), "{name}");
    }
    let [ember, direct] = ["ember", "direct"].map(|name| percent(&measured["fitted"][name]));
    for (doc, row) in [
        ("static/adapters/sbp/README.md", format!("| ARC-Challenge test | 1,172 | {untuned}% |")),
        ("docs/results.md", format!("(../static/selector/README.md)) | {ember} (")),
        ("docs/results.md", format!("| `direct`, with the same seeds | {direct},")),
    ] {
        assert!(fs::read_to_string(checkout().join(doc)).unwrap().contains(&row), "{row}");
    }
}
