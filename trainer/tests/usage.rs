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

fn help(words: &str) -> String {
    String::from_utf8(anyorder(&format!("{words} --help")).stdout).unwrap()
}

/// `words`, and every command below it.
fn commands(words: &str) -> Vec<String> {
    let help = help(words);
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let listed = listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let names =
        listed.filter_map(|line| line.split_whitespace().next()).filter(|&name| name != "help");
    let below = names.flat_map(|name| commands(&format!("{words} {name}")));
    [words.into()].into_iter().chain(below).collect()
}

#[test]
fn every_command_has_examples_whose_options_exist() {
    let all = commands("");
    assert!(all.contains(&" reproduce sbp".into()));
    for command in &all {
        let own = help(command);
        let (_, examples) =
            own.split_once("Examples:").unwrap_or_else(|| panic!("{command} has none"));
        for example in examples.split("  anyorder").skip(1) {
            let meant = all.iter().rfind(|words| example.starts_with(*words)).unwrap();
            let options = help(meant).split("Examples:").next().unwrap().to_owned();
            for flag in
                example.split_whitespace().filter(|word| word.len() > 2 && word.starts_with("--"))
            {
                assert!(options.split([' ', '\n', '.']).any(|word| word == flag), "{example}");
            }
        }
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let script = r#"source <("$0" completions bash); COMP_WORDS=(anyorder "$@"); COMP_CWORD=$#
        _anyorder anyorder "${!#}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
    for (typed, completed) in [("dev", "devices\n"), ("data --skip", "--skip-positional\n")] {
        let mut bash = Command::new("bash");
        bash.args(["-c", script, env!("CARGO_BIN_EXE_anyorder")]).args(typed.split(' '));
        assert_eq!(String::from_utf8(bash.output().unwrap().stdout).unwrap(), completed);
    }
}
