//! A reviewer's walk: every order, with and without sorting, and the same from the command line.

use super::*;
use crate::support::page::panel;

#[tokio::test]
async fn the_grid_shows_every_order_as_the_command_line_gives_it() {
    let selector = fit("ember --template letters", &tiny("llama"), &sums(8));
    let host = Host::of(adapted("llama", "share").path("--fitted", &selector));
    let page = playground(&host, "").await;
    page.run_live().await;
    page.enter("What's $2 `plus` 7?", &["9", "it's \"5\"", "-2", "13"]).await;
    page.click("#options .right").await;
    let verdict =
        async |number| page.text(&format!("{} .verdict[data-origin=live]", panel(number))).await;
    assert!(
        verdict(2)
            .await
            .contains("One answer in all 24 orders. The scores are identical to the bit.")
    );

    verdict(1).await;
    let cells = page.texts(&format!("{} .cells button > .unseen", panel(1))).await;
    let rows = cells.iter().map(|cell| {
        let options = Vec::from_iter(cell.split_once(": ").unwrap().0.split(", "));
        serde_json::json!({"question": "What's $2 `plus` 7?", "options": options})
    });
    let native =
        on("llama", "score --method standard").rows("--data", &Vec::from_iter(rows)).json();
    let slot =
        |row: &Value, text| texts(&row["options"]).iter().position(|&own| own == text).unwrap();
    let of = |row: &Value, field: &str, text| row[field][slot(row, text)].as_f64().unwrap();
    assert_eq!(std::collections::HashSet::<_>::from_iter(&cells).len(), 24);
    for (cell, row) in cells.iter().zip(&native) {
        assert_eq!(slot(row, cell.split_once(": answers ").unwrap().1), row["choice"]);
    }
    let spread = |text| {
        native
            .iter()
            .flat_map(|a| native.iter().map(|b| of(a, "scores", text) - of(b, "scores", text)))
            .fold(0.0, f64::max)
    };
    let largest = texts(&native[0]["options"]).into_iter().map(spread).fold(0.0, f64::max);
    assert!(verdict(1).await.contains(&format!("up to {largest:.2}.")));

    page.click(&format!("{} .worst", panel(1))).await;
    let standing = |row: &Value| {
        of(row, "probabilities", "9") + f64::from(u8::from(row["choice"] == slot(row, "9")))
    };
    let worst = native.iter().min_by(|a, b| standing(a).total_cmp(&standing(b))).unwrap();
    assert_eq!(page.result(1).await["options"], worst["options"]);

    page.click("#keep-order").await;
    let unsorted = verdict(2).await;
    let difference = unsorted.split_once("up to ").unwrap().1.trim_end_matches('.');
    assert!(
        unsorted.starts_with("One answer") && difference.parse::<f64>().unwrap() < 1e-4,
        "{unsorted}"
    );
    let figure = page.save("#save-figure", "anyorder.svg").await;
    assert!(
        figure.contains("Set-Based Prompting") && figure.contains(&format!("up to {largest:.2}."))
    );

    // Where the folders are, the commands run as they stand.
    let folder = scratch();
    for source in [tiny("llama"), tiny("llama").join("adapter"), selector.path().into()] {
        let place = folder.path().join(source.file_name().unwrap());
        std::fs::rename(copy_of(&source).keep(), place).unwrap();
    }
    check_commands(&page, folder.path()).await;
}
