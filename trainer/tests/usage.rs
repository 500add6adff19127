//! Wrong usage. Being here, it also has `cargo test` build the binary that `tests/` drives.

use std::process::{Command, Output};

use anyorder_shared::{Method, Template};

fn anyorder(arguments: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_anyorder"))
        .args(arguments.split_whitespace())
        .output()
        .unwrap()
}

#[test]
fn wrong_usage_exits_with_2() {
    let wrong = [
        "",
        "score",
        "score q a b --data file",
        "score q a b --method magic",
        "score --data file --limit 0",
        "train --data file",
        "train --data file --out folder --batch 0",
        "train --data file --out folder --lr nan",
        "train --data file --out folder --dropout 1",
        "fit ember --out folder",
        "fit sbp --data file --out folder",
        "fit ember --data file --out folder --divergence -1",
        "eval --data file",
        "eval --data file --out folder --method sbp,magic",
        "eval --data file --out folder --orders 1",
        "eval --data file --out folder --shard 3/2",
        "generate text --max-tokens 0",
        "generate text --top-p 2",
        "reproduce",
        "reproduce sbp --out folder --template letters",
    ];
    for arguments in wrong {
        assert_eq!(anyorder(arguments).status.code(), Some(2), "{arguments}");
    }
}

#[test]
fn the_help_explains_every_method_and_template() {
    let help = String::from_utf8(anyorder("score --help").stdout).unwrap();
    let methods = Method::ALL.iter().map(|method| method.summary());
    for summary in methods.chain(Template::ALL.iter().map(|template| template.summary())) {
        assert!(help.contains(summary), "{summary}");
    }
}
