//! A quiz, and its file as each learning platform and each kind of data set would have it.

use serde_json::{Value, json};

use super::writing::{Table, delimited, table, workbook, zipped};

#[derive(Debug, Clone)]
pub struct Item {
    pub question: String,
    pub options: Vec<String>,
    pub answer: usize,
}

pub type Writer = fn(&[Item]) -> Vec<u8>;

pub const WRITERS: [(&str, Writer); 14] = [
    ("Moodle XML in plain text", moodle_plain),
    ("Moodle XML in HTML", moodle_html),
    ("QTI", qti),
    ("a QTI package", qti_package),
    ("Kahoot", kahoot),
    ("pandas by column", pandas_columns),
    ("pandas by index", pandas_index),
    ("pandas split", pandas_split),
    ("Python lists", python_lists),
    ("NumPy arrays", numpy_arrays),
    ("columns from 0", numbered_from_0),
    ("columns from 1", numbered_from_1),
    ("lettered columns", lettered),
    ("flagged objects", flagged),
];

pub fn letter(index: usize) -> String {
    char::from(b'A' + index as u8).into()
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// HTML that shows exactly this text.
fn html(text: &str) -> String {
    format!("<pre>{}</pre>", escaped(text))
}

pub fn moodle_plain(quiz: &[Item]) -> Vec<u8> {
    moodle(quiz, "plain_text", escaped)
}

pub fn moodle_html(quiz: &[Item]) -> Vec<u8> {
    moodle(quiz, "html", |text| format!("<![CDATA[{}]]>", html(text)))
}

fn moodle(quiz: &[Item], markup: &str, written: fn(&str) -> String) -> Vec<u8> {
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<quiz>\n");
    for item in quiz {
        xml += &format!(
            r#"<question type="multichoice"><questiontext format="{markup}"><text>{}</text></questiontext>"#,
            written(&item.question)
        );
        for (index, option) in item.options.iter().enumerate() {
            xml += &format!(
                r#"<answer fraction="{}"><text>{}</text><feedback><text>No.</text></feedback></answer>"#,
                if index == item.answer { "100" } else { "-33.33333" },
                written(option)
            );
        }
        xml += "</question>\n";
    }
    (xml + "</quiz>\n").into()
}

/// The question is in HTML and the options are plain, as Canvas has them.
pub fn qti(quiz: &[Item]) -> Vec<u8> {
    let mut xml = String::from("<questestinterop><assessment><section>\n");
    for item in quiz {
        xml += &format!(
            r#"<item><presentation><material><mattext texttype="text/html">{}</mattext></material><response_lid><render_choice>"#,
            escaped(&html(&item.question))
        );
        for (index, option) in item.options.iter().enumerate() {
            xml += &format!(
                r#"<response_label ident="{}"><material><mattext>{}</mattext></material></response_label>"#,
                99 - index,
                escaped(option)
            );
        }
        xml += &format!(
            "</render_choice></response_lid></presentation><resprocessing><respcondition><conditionvar>\
             <varequal>{}</varequal></conditionvar><setvar>100</setvar></respcondition></resprocessing></item>\n",
            99 - item.answer
        );
    }
    (xml + "</section></assessment></questestinterop>\n").into()
}

pub fn qti_package(quiz: &[Item]) -> Vec<u8> {
    let manifest = r#"<manifest><resources><resource type="imsqti_xmlv1p2" href="g1/g1.xml"/></resources></manifest>"#;
    zipped(&[("imsmanifest.xml".into(), manifest.into()), ("g1/g1.xml".into(), qti(quiz))])
}

pub fn kahoot(quiz: &[Item]) -> Vec<u8> {
    let width = quiz.iter().map(|item| item.options.len()).max().unwrap();
    let mut header = vec![String::new(), "Question - max 120 characters".into()];
    header.extend((1..=width).map(|number| format!("Answer {number} - max 75 characters")));
    header.push("Time limit (sec) – 5, 10, 20, 30, 60, 90, 120, or 240 secs".into());
    header.push("Correct answer(s) - choose at least one".into());
    let mut cells = table(&[&["", "Quiz template"]]);
    cells.push(header);
    for (index, item) in quiz.iter().enumerate() {
        let mut row = vec![(index + 1).to_string(), item.question.clone()];
        row.extend(item.options.iter().cloned());
        row.resize(width + 2, String::new());
        row.extend(["20".to_string(), (item.answer + 1).to_string()]);
        cells.push(row);
    }
    cells.push(vec![(quiz.len() + 1).to_string()]);
    workbook(&cells)
}

/// An object with a value for each row, under the row's index.
fn by_index(quiz: &[Item], value: impl Fn(&Item) -> Value) -> Value {
    quiz.iter().enumerate().map(|(index, item)| (index.to_string(), value(item))).collect()
}

pub fn pandas_columns(quiz: &[Item]) -> Vec<u8> {
    let question = by_index(quiz, |item| json!(item.question));
    let options = by_index(quiz, |item| json!(item.options));
    let answer = by_index(quiz, |item| json!(item.answer));
    json!({"question": question, "options": options, "answer": answer}).to_string().into()
}

pub fn pandas_index(quiz: &[Item]) -> Vec<u8> {
    let row = |item: &Item| json!({"question": item.question, "options": item.options, "answer": item.answer});
    by_index(quiz, row).to_string().into()
}

pub fn pandas_split(quiz: &[Item]) -> Vec<u8> {
    let index = Vec::from_iter(0..quiz.len());
    let data: Value =
        quiz.iter().map(|item| json!([item.question, item.options, item.answer])).collect();
    let columns = ["question", "options", "answer"];
    json!({"columns": columns, "index": index, "data": data}).to_string().into()
}

pub fn python_lists(quiz: &[Item]) -> Vec<u8> {
    lists_in_cells(quiz, ", ")
}

pub fn numpy_arrays(quiz: &[Item]) -> Vec<u8> {
    lists_in_cells(quiz, "\n ")
}

fn lists_in_cells(quiz: &[Item], separator: &str) -> Vec<u8> {
    let literal = |text: &String| {
        let text = text.replace('\\', "\\\\").replace('\'', "\\'");
        format!("'{}'", text.replace('\n', "\\n").replace('\t', "\\t"))
    };
    let mut cells: Table = table(&[&["", "question", "choices", "answer"]]);
    for (index, item) in quiz.iter().enumerate() {
        let list =
            format!("[{}]", Vec::from_iter(item.options.iter().map(literal)).join(separator));
        cells.push(vec![index.to_string(), item.question.clone(), list, letter(item.answer)]);
    }
    delimited(&cells, ',').into()
}

pub fn numbered_from_0(quiz: &[Item]) -> Vec<u8> {
    option_columns(quiz, |index| format!("ans{index}"), |answer| json!({"label": answer}))
}

pub fn numbered_from_1(quiz: &[Item]) -> Vec<u8> {
    let key = |answer: usize| json!({"gold": [answer + 1]});
    option_columns(quiz, |index| format!("choice{}", index + 1), key)
}

pub fn lettered(quiz: &[Item]) -> Vec<u8> {
    let name = |index: usize| format!("op{}", letter(index).to_lowercase());
    option_columns(quiz, name, |answer| json!({"cop": letter(answer)}))
}

/// The options' columns come in reverse, since only their names give the order.
fn option_columns(quiz: &[Item], name: fn(usize) -> String, key: fn(usize) -> Value) -> Vec<u8> {
    json_lines(quiz, |item| {
        let mut row = key(item.answer);
        row["question"] = json!(item.question);
        for (index, option) in item.options.iter().enumerate().rev() {
            row[name(index)] = json!(option);
        }
        row
    })
}

pub fn flagged(quiz: &[Item]) -> Vec<u8> {
    json_lines(quiz, |item| {
        let options = item.options.iter().enumerate();
        let answers: Value = options
            .map(|(index, text)| json!({"text": text, "correct": index == item.answer}))
            .collect();
        json!({"question": item.question, "answers": answers})
    })
}

fn json_lines(quiz: &[Item], row: impl Fn(&Item) -> Value) -> Vec<u8> {
    quiz.iter().map(|item| format!("{}\n", row(item))).collect::<String>().into()
}
