//! Every released command, flag, alias, possible value and default is still in `--help`, and nothing
//! more is required than was. Descriptions, headings and the names of values are free to change.

use std::collections::BTreeSet;

use super::snapshot;
use crate::support::*;

/// clap indents a flag by at most this much, and the further lines of its description by more.
const DEEPEST_ENTRY: usize = 6;

/// What one command's `--help` tells a caller.
#[derive(Default)]
pub struct Help {
    commands: Vec<String>,
    /// Sentences that must stay true, such as `--seed defaults to 0`.
    pub promises: BTreeSet<String>,
    /// The flags and the arguments that cannot be left out.
    required: BTreeSet<String>,
}

/// A command, an argument or a flag, as the help lists it.
struct Entry<'a> {
    is_command: bool,
    /// Its names and its value, as in `-o, --out <DIR>`.
    head: &'a str,
    description: Vec<&'a str>,
}

impl Help {
    fn parse(text: &str) -> Self {
        let (_, text) = text.split_once("Usage: ").unwrap();
        let (usage, lists) = text.split_once('\n').unwrap();
        let mut help = Self { required: required_in(usage), ..Self::default() };
        let mut arguments = 0;
        for entry in entries(lists) {
            let mut names = entry.listed("[alias: ");
            names.extend(entry.listed("[aliases: "));
            if entry.is_command {
                help.commands.push(entry.head.to_owned());
                names.push(entry.head.to_owned());
            } else if entry.head.starts_with(['<', '[']) {
                arguments += 1;
                names.push(format!("argument {arguments}"));
            } else {
                names.extend(flags_in(entry.head));
            }
            for fact in entry.facts() {
                help.promises.extend(names.iter().map(|name| format!("{name} {fact}")));
            }
        }
        help
    }

    /// What a caller who relies on this help would run into under `now`.
    fn breaks_in(&self, now: &Self) -> Vec<String> {
        let broken = self.promises.difference(&now.promises);
        let mut breaks: Vec<String> = broken.map(|own| format!("no longer true: {own}")).collect();
        let required = now.required.difference(&self.required);
        breaks.extend(required.map(|own| format!("newly required: {own}")));
        breaks
    }
}

impl Entry<'_> {
    /// What holds for each of its names.
    fn facts(&self) -> Vec<String> {
        let mut facts = vec!["exists".to_owned()];
        let takes_a_value = self.head.contains(['<', '[']);
        facts.push(if takes_a_value { "takes a value" } else { "takes no value" }.to_owned());
        if self.head.ends_with("...") {
            facts.push("takes several".to_owned());
        }
        if let Some(default) = self.note("[default: ") {
            facts.push("has a default".to_owned());
            // A default of several words is a description, which may be reworded.
            if !default.contains(' ') {
                facts.push(format!("defaults to {default}"));
            }
        }
        let mut values = self.listed("[possible values: ");
        for line in self.description.iter().skip_while(|line| **line != "Possible values:") {
            if let Some(item) = line.strip_prefix("- ") {
                values.push(item.split(':').next().unwrap().to_owned());
            }
        }
        facts.extend(values.iter().map(|value| format!("allows {value}")));
        facts
    }

    /// The text from `opening` to the next closing bracket.
    fn note(&self, opening: &str) -> Option<String> {
        let description = self.description.join(" ");
        let (_, rest) = description.split_once(opening)?;
        let (note, _) = rest.split_once(']')?;
        Some(note.to_owned())
    }

    fn listed(&self, opening: &str) -> Vec<String> {
        let note = self.note(opening).unwrap_or_default();
        note.split_terminator(", ").map(String::from).collect()
    }
}

/// clap starts a description beside its entry or below it, and wraps it at the terminal's width.
fn entries(lists: &str) -> Vec<Entry<'_>> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut heading = "";
    for line in lists.lines().take_while(|line| *line != "Examples:") {
        let text = line.trim();
        if text.is_empty() {
            continue;
        }
        let indent = line.len() - line.trim_start().len();
        if indent == 0 {
            heading = text;
        } else if indent <= DEEPEST_ENTRY {
            let (head, start) = text.split_once("  ").unwrap_or((text, ""));
            let is_command = heading == "Commands:";
            entries.push(Entry { is_command, head, description: vec![start.trim()] });
        } else if let Some(entry) = entries.last_mut() {
            entry.description.push(text);
        }
    }
    entries
}

fn flags_in(text: &str) -> Vec<String> {
    let words = text.split([' ', ',', '|', '<', '>', '[', ']', '=']);
    words.filter(|word| word.starts_with('-')).map(String::from).collect()
}

/// A usage line names only the flags that are required, and puts required arguments in `<>`.
fn required_in(usage: &str) -> BTreeSet<String> {
    let words: Vec<&str> = usage.split(' ').filter(|word| !word.starts_with('[')).collect();
    let mut required: BTreeSet<String> = words.iter().flat_map(|word| flags_in(word)).collect();
    let arguments =
        words.windows(2).filter(|pair| pair[1].starts_with('<') && !pair[0].contains("--"));
    required.extend((1..=arguments.count()).map(|number| format!("argument {number}")));
    required
}

/// The words that name each released command, with its help. The program itself has no words.
pub fn released_commands() -> Vec<(String, Help)> {
    let (mut found, mut waiting) = (Vec::new(), vec![String::new()]);
    while let Some(command) = waiting.pop() {
        let file = format!("anyorder {command}").trim().replace(' ', "-");
        let help = Help::parse(&snapshot(&format!("help/{file}.txt")));
        for name in help.commands.iter().filter(|name| name.as_str() != "help") {
            waiting.push(format!("{command} {name}").trim().to_owned());
        }
        found.push((command, help));
    }
    found
}

#[test]
fn every_released_command_line_is_still_accepted() {
    let mut breaks = Vec::new();
    for (command, then) in released_commands() {
        let now = Help::parse(&anyorder(&command).words("--help").succeeds().stdout);
        breaks.extend(then.breaks_in(&now).iter().map(|own| format!("anyorder {command}: {own}")));
    }
    assert!(breaks.is_empty(), "{}", breaks.join("\n"));
}

/// A parser that found nothing in the help would pass the comparison with the release.
#[test]
fn each_kind_of_break_is_noticed() {
    let cases = [
        ("anyorder", "  merge ", "  blend ", "no longer true: merge exists"),
        ("anyorder-fit", "--smooth", "--soft", "no longer true: --smooth exists"),
        ("anyorder-fit", "--smooth", "--smooth <HOW>", "no longer true: --smooth takes no value"),
        ("anyorder-fit", "--lambda", "--rate", "no longer true: --lambda exists"),
        ("anyorder-fit", "- pride:", "- prior:", "no longer true: argument 1 allows pride"),
        ("anyorder-fit", "<FILE>...", "<FILE>", "no longer true: --data takes several"),
        (
            "anyorder-eval",
            "[default: 24]",
            "[default: 6]",
            "no longer true: --orders defaults to 24",
        ),
        ("anyorder-completions", "fish, ", "", "no longer true: argument 1 allows fish"),
        ("anyorder-report", "[OPTIONS]", "[OPTIONS] --out <DIR>", "newly required: --out"),
        ("anyorder-score", "[QUESTION]", "<QUESTION>", "newly required: argument 1"),
    ];
    for (file, old, new, expected) in cases {
        let text = snapshot(&format!("help/{file}.txt"));
        let breaks = Help::parse(&text).breaks_in(&Help::parse(&text.replace(old, new)));
        assert!(breaks.iter().any(|own| own == expected), "`{expected}` is not in {breaks:?}");
    }
}
