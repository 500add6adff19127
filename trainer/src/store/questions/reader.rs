//! From what `--data` names to questions, under the flags that say how.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, ensure};
use anyorder_shared::format::{self, QuestionCounts, Settings};
use anyorder_shared::progress::Progress;
use anyorder_shared::text::count;
use serde_json::{Value, json};

use super::{Questions, Row, Source};
use crate::store::data_file::{self, DataFile};
use crate::store::file;

const NOTICES_PER_INPUT: usize = 5;

/// Reads question files under the user's flags.
#[derive(Clone)]
pub struct Reader {
    pub settings: Settings,
    pub skips_positional: bool,
    pub progress: Progress,
}

/// What a file, a folder or a set of the hub gave.
#[derive(Default)]
pub struct Input {
    pub name: String,
    /// The formats that were found, in words. A folder may have several.
    pub formats: BTreeSet<String>,
    pub questions: Questions,
    /// The origin of each part that gave no question, and what it is instead.
    pub skipped: Vec<(String, &'static str)>,
    /// Notices about the content, each of which begins with its file's name.
    pub notices: Vec<String>,
}

impl Reader {
    /// A reader that leaves everything to the content of the files.
    pub fn new(progress: &Progress) -> Self {
        Self { settings: Settings::default(), skips_positional: false, progress: progress.clone() }
    }

    /// A reader without the user's format flags, for files whose format is known.
    pub fn for_known_sets(&self) -> Self {
        Self { settings: Settings::default(), ..self.clone() }
    }

    /// Reads all the files, and gives notice of what is odd in them.
    pub fn read(&self, names: &[impl AsRef<Path>]) -> Result<Questions> {
        let mut questions = Questions::default();
        for name in names {
            let input = self.open(name.as_ref())?;
            input.tell(&self.progress);
            questions.append(input.questions);
        }
        let is_positional = |row: &&Row| row.example.question().depends_on_position();
        if let number @ 1.. = questions.rows.iter().filter(is_positional).count() {
            self.progress.notice(format_args!(
                "in {}, an option such as \"All of the above\" depends on the order; \
                 `--skip-positional` leaves those out",
                count(number, "question")
            ));
        }
        Ok(questions)
    }

    pub fn open(&self, name: &Path) -> Result<Input> {
        let mut input = Input { name: name.display().to_string(), ..Input::default() };
        for file in data_file::questions(name, &self.progress)? {
            match file.is_from_hub {
                true => self.for_known_sets().add(&file, &mut input)?,
                false => self.add(&file, &mut input)?,
            }
        }
        ensure!(
            !input.questions.rows.is_empty(),
            "{}: `--skip-positional` leaves no question",
            input.name
        );
        Ok(input)
    }

    fn add(&self, file: &DataFile, input: &mut Input) -> Result<()> {
        let name = &file.name;
        let (sha256, content) =
            file.parse(|bytes| Ok((file::sha256(bytes), format::read(bytes, &self.settings)?)))?;
        let origin = |line| format!("{name}: line {line}");
        input.formats.insert(content.description);
        input.notices.extend(content.notices.iter().map(|notice| format!("{name}: {notice}")));
        input.skipped.extend(content.skipped.iter().map(|part| (origin(part.line), part.reason)));

        let (before, rows) = (input.questions.rows.len(), &mut input.questions.rows);
        rows.reserve(content.rows.len());
        for format::Row { line, mut example, .. } in content.rows {
            if self.skips_positional && example.question().depends_on_position() {
                input.skipped.push((origin(line), "a question that depends on the order"));
                continue;
            }
            example.subject = example.subject.or_else(|| subject_in_name(name));
            rows.push(Row { origin: origin(line), example });
        }
        input.questions.sources.push(Source {
            name: file::last_part(name).into(),
            sha256,
            rows: rows.len() - before,
            read_with: self.given(),
        });
        Ok(())
    }

    /// The flags that are not at their defaults.
    fn given(&self) -> Option<Value> {
        let mut given = json!(self.settings);
        given["skip_positional"] = self.skips_positional.into();
        let flags = given.as_object_mut()?;
        flags.retain(|_, value| ![Value::Null, json!([]), json!(false)].contains(value));
        (!flags.is_empty()).then_some(given)
    }
}

impl Input {
    pub fn counts(&self) -> QuestionCounts {
        QuestionCounts::of(self.questions.rows.iter().map(|row| &row.example))
    }

    fn tell(&self, progress: &Progress) {
        let name = &self.name;
        self.notices.iter().take(NOTICES_PER_INPUT).for_each(|notice| progress.notice(notice));
        if let more @ 1.. = self.notices.len().saturating_sub(NOTICES_PER_INPUT) {
            progress.notice(format_args!("{name}: and {more} more, which `anyorder data` lists"));
        }
        let mut by_reason = BTreeMap::new();
        for (origin, reason) in &self.skipped {
            by_reason.entry(reason).or_insert((origin, 0)).1 += 1;
        }
        for (reason, (first, number)) in by_reason {
            let more =
                if number > 1 { format!(", and {} more", number - 1) } else { String::new() };
            progress.notice(format_args!("{first}: skipped {reason}{more}"));
        }
        self.counts()
            .skew()
            .iter()
            .for_each(|skew| progress.notice(format_args!("{name}: {skew}")));
    }
}

/// MMLU has a file per subject and split, such as `anatomy_test.csv`.
fn subject_in_name(name: &str) -> Option<String> {
    let (subject, split) = file::last_part(name).strip_suffix(".csv")?.rsplit_once('_')?;
    ["dev", "val", "test"].contains(&split).then(|| subject.into())
}
