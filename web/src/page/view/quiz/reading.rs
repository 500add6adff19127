//! A control for each of the command line's flags on how a file is read.

use anyorder_shared::format::{Format, Names, Numbers, Settings};
use anyorder_web::errand::ReadFile;
use leptos::prelude::*;

use crate::state::quiz::QuizCheck;

/// A list in which one value is chosen. The empty value leaves the matter to the file's content.
struct Control {
    flag: &'static str,
    label: &'static str,
    /// The values that can be chosen. A control without any is hidden.
    values: fn(&Names) -> Vec<String>,
    get: fn(&Settings) -> Option<String>,
    set: fn(&mut Settings, Option<String>),
}

const OPTION_COLUMNS: (&str, &str) = ("--option-columns", "Option columns");
const FORMATS: [&str; 9] =
    ["xlsx", "csv", "tsv", "mmlu", "aiken", "gift", "xml", "json", "parquet"];
const NUMBERS: [(&str, Numbers); 3] =
    [("from-0", Numbers::FromZero), ("from-1", Numbers::FromOne), ("text", Numbers::Text)];
const ENCODINGS: &str = "utf-8 utf-16le utf-16be windows-1250 windows-1251 windows-1252 windows-1253 \
    windows-1254 windows-1255 windows-1256 windows-1257 windows-1258 windows-874 iso-8859-2 iso-8859-15 \
    koi8-r macintosh shift_jis euc-jp euc-kr gb18030 big5";
/// What the values that do not speak for themselves mean.
const GLOSSES: [(&str, &str); 6] = [
    ("mmlu", "a table without a header"),
    ("xml", "Moodle or QTI"),
    ("from-0", "2 is the third option"),
    ("from-1", "2 is the second option"),
    ("text", "2 is the option that reads 2"),
    ("none", "no passage"),
];

const CONTROLS: [Control; 7] = [
    Control {
        flag: "--sheet",
        label: "Sheet",
        values: |names| names.sheets.clone(),
        get: |settings| settings.sheet.clone(),
        set: |settings, value| settings.sheet = value,
    },
    Control {
        flag: "--question-column",
        label: "Question column",
        values: |names| names.columns.clone(),
        get: |settings| settings.question_column.clone(),
        set: |settings, value| settings.question_column = value,
    },
    Control {
        flag: "--answer-column",
        label: "Answer column",
        values: |names| names.columns.clone(),
        get: |settings| settings.answer_column.clone(),
        set: |settings, value| settings.answer_column = value,
    },
    Control {
        flag: "--context-column",
        label: "Passage column",
        values: |names| {
            names
                .columns
                .iter()
                .cloned()
                .chain(names.columns.first().map(|_| "none".into()))
                .collect()
        },
        get: |settings| settings.context_column.clone(),
        set: |settings, value| settings.context_column = value,
    },
    Control {
        flag: "--answer-numbers",
        label: "Answer numbers",
        values: |_| NUMBERS.map(|(name, _)| name.into()).into(),
        get: |settings| name_of(&NUMBERS, settings.answer_numbers),
        set: |settings, value| settings.answer_numbers = named(&NUMBERS, value),
    },
    Control {
        flag: "--format",
        label: "Format",
        values: |_| FORMATS.map(Into::into).into(),
        get: |settings| name_of(Format::NAMES, settings.format),
        set: |settings, value| settings.format = named(Format::NAMES, value),
    },
    Control {
        flag: "--encoding",
        label: "Encoding",
        values: |_| ENCODINGS.split_whitespace().map(Into::into).collect(),
        get: |settings| settings.encoding.clone(),
        set: |settings, value| settings.encoding = value,
    },
];

#[component]
pub fn Controls(check: QuizCheck) -> impl IntoView {
    // While the file is read again the last answer stands, so that no control loses the focus.
    let last = Memo::new(move |last: Option<&(Names, bool, Option<Settings>)>| {
        match &*check.read.read() {
            Some(Ok(ReadFile { quiz, names, suggestion })) => {
                (names.clone(), quiz.is_err(), suggestion.clone())
            }
            _ => last.cloned().unwrap_or_default(),
        }
    });
    let names = Memo::new(move |_| last.get().0);
    let settings = move || check.reading.get().settings;
    let select = move |control: &'static Control| {
        let (id, chosen) = (&control.flag[2..], move || (control.get)(&settings()));
        let values = Memo::new(move |_| {
            let mut values = (control.values)(&names.read());
            values.extend(chosen().filter(|chosen| !values.contains(chosen)));
            values
        });
        let option = move |value: String| {
            let is_column =
                names.read().columns.contains(&value) && control.flag.ends_with("column");
            let gloss = GLOSSES.iter().find(|(own, _)| *own == value && !is_column);
            let label = gloss.map_or(value.clone(), |(_, gloss)| format!("{value} ({gloss})"));
            let own = Some(value.clone());
            view! { <option value=value prop:selected=move || chosen() == own>{label}</option> }
        };
        let choose = move |event| {
            let value = Some(event_target_value(&event)).filter(|value| !value.is_empty());
            (control.set)(&mut check.reading.write().settings, value);
        };
        let is_idle = move || values.read().is_empty();
        view! {
            <label for=id hidden=is_idle>{control.label}</label>
            <select id=id hidden=is_idle on:change=choose>
                <option value="" prop:selected=move || chosen().is_none()>"as the file shows"</option>
                {move || values.get().into_iter().map(option).collect_view()}
            </select>
        }
    };
    let option_column = move |name: String| {
        let (shown, toggled) = (name.clone(), name.clone());
        let toggle = move |event| {
            let (mut reading, is_ticked) = (check.reading.write(), event_target_checked(&event));
            let chosen = &mut reading.settings.option_columns;
            let is_option =
                |own: &String| if *own == toggled { is_ticked } else { chosen.contains(own) };
            *chosen = names.get_untracked().columns.into_iter().filter(is_option).collect();
        };
        view! { <label><input type="checkbox" prop:checked=move || settings().option_columns.contains(&shown) on:change=toggle /> " " {name}</label> }
    };
    let follow_guess = move |_| {
        last.get_untracked().2.into_iter().for_each(|guess| check.reading.write().settings = guess)
    };
    // It opens by itself for a file that does not read, and then stays open.
    let is_open = Memo::new(move |was: Option<&bool>| last.read().1 || was == Some(&true));
    view! {
        <details id="reading" hidden=move || check.file.read().is_none() prop:open=is_open>
            <summary>"How the file is read"</summary>
            <button id="guess" class="small primary" hidden=move || last.read().2.is_none() on:click=follow_guess>"Guess the columns"</button>
            <div class="fields">{CONTROLS.iter().map(select).collect_view()}</div>
            <fieldset id="option-columns" hidden=move || names.read().columns.is_empty()>
                <legend>{OPTION_COLUMNS.1}</legend>
                {move || names.get().columns.into_iter().map(option_column).collect_view()}
            </fieldset>
        </details>
    }
}

/// A reader's message, with the label of a control for each flag that it names.
pub fn in_page_terms(message: &str) -> String {
    let labels =
        CONTROLS.iter().map(|control| (control.flag, control.label)).chain([OPTION_COLUMNS]);
    let mut message =
        message.replace("give `--", "choose `--").replace("name its `--", "choose its `--");
    for (flag, label) in labels {
        while let Some((before, rest)) = message.split_once(&format!("`{flag}"))
            && let Some((value, after)) = rest.split_once('`')
        {
            let colon = if value.is_empty() { "" } else { ":" };
            message = format!("{before}“{label}{colon}{value}”{after}");
        }
    }
    GLOSSES.iter().fold(message, |message, (value, _)| {
        message.replace(&format!("`{value}`"), &format!("“{value}”"))
    })
}

fn named<T: Copy>(all: &[(&str, T)], name: Option<String>) -> Option<T> {
    all.iter().find(|(own, _)| Some(*own) == name.as_deref()).map(|&(_, value)| value)
}

fn name_of<T: PartialEq>(all: &[(&str, T)], value: Option<T>) -> Option<String> {
    all.iter().find(|(_, own)| Some(own) == value.as_ref()).map(|&(name, _)| name.into())
}
