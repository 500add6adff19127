//! A zip archive, which is a workbook or a package of XML questions.

use std::io::{self, Cursor, Read};

use zip::ZipArchive;

use super::{Collector, Reason, limits, text, workbook, xml};
use crate::{Error, Result};

/// The endings of the files in which QTI packages hold their questions.
const ENDINGS: [&str; 3] = [".xml", ".qti", ".dat"];
/// The endings of files that may hold questions, but are not read within an archive.
const UNREAD_ENDINGS: [&str; 3] = [".zip", ".imscc", ".gift"];
/// The roots of a question in QTI 2 and 3.
const UNREAD_ROOTS: [&str; 2] = ["assessmentItem", "qti-assessment-item"];

/// What came of one file in an archive.
enum Outcome {
    Done,
    /// It may hold questions, in a format that is not read.
    Unread,
    Broken(Reason),
}

pub fn read(bytes: &[u8], collector: &mut Collector) -> Result<()> {
    let damaged = |cause: &dyn std::fmt::Display| {
        Error::Format(format!("the workbook or archive is damaged ({cause}); save it again"))
    };
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|cause| damaged(&cause))?;
    let mut names = Vec::new();
    for index in 0..archive.len() {
        let part = archive.by_index_raw(index).map_err(|cause| damaged(&cause))?;
        names.push(String::from_utf8_lossy(part.name_raw()).into_owned());
    }
    if names
        .iter()
        .any(|name| name.to_lowercase().rsplit(['/', '\\']).next() == Some("workbook.xml"))
    {
        return workbook::read(bytes, collector);
    }
    let (mut unpacked, mut seen) = (0, xml::Seen::new());
    let (mut faults, mut unread) = (Vec::new(), Vec::new());
    // macOS adds a hidden twin of each file.
    for (index, name) in names.iter().enumerate().filter(|(_, name)| !name.contains("__MACOSX")) {
        let ends_in =
            |endings: &[&str]| endings.iter().any(|own| name.to_lowercase().ends_with(own));
        if !ends_in(&ENDINGS) {
            unread.extend(ends_in(&UNREAD_ENDINGS).then_some(name));
            continue;
        }
        let (mut content, room) = (Vec::new(), (limits::MAX_FILE_BYTES - unpacked) as u64);
        let size = archive
            .by_index(index)
            .map_err(io::Error::from)
            .and_then(|part| part.take(room + 1).read_to_end(&mut content));
        unpacked += content.len();
        limits::check_unpacked(unpacked)?;
        collector.enter(name);
        let outcome = match size {
            Ok(_) => read_part(name, &content, &mut seen, collector)
                .map_err(|error| Error::Format(format!("{name}: {error}")))?,
            Err(cause) => Outcome::Broken(not_unpacked(&cause)),
        };
        match outcome {
            Outcome::Done => {}
            Outcome::Unread => unread.push(name),
            Outcome::Broken(cause) => faults.push(format!("{name}: {cause}")),
        }
    }
    let is_lost = collector.settings.strict || collector.drafts().next().is_none();
    if let Some(fault) = faults.first().filter(|_| is_lost) {
        return Err(Error::Format(fault.clone()));
    }
    let notices = &mut collector.file.notices;
    notices
        .extend(faults.iter().map(|fault| format!("{fault}; the rest of that file is not read")));
    notices.extend(unread.first().map(|first| {
        let others = match unread.len() - 1 {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        format!(
            "{first}{others} may hold questions that were not read; in an archive, {}",
            xml::KNOWN
        )
    }));
    if collector.file.description.is_empty() {
        return Err(Error::Format(format!(
            "the file is a zip archive or a document, but no xlsx workbook or QTI package; unpack it, or save it as xlsx or text. Of XML, {}",
            xml::KNOWN
        )));
    }
    collector.file.description += " in a zip archive";
    Ok(())
}

fn not_unpacked(cause: &io::Error) -> Reason {
    match cause.kind() {
        io::ErrorKind::Unsupported => {
            format!("it is packed in a way that is not read ({cause}); unpack the archive first")
        }
        _ => format!("it is damaged ({cause})"),
    }
}

/// Reads a file's questions, if it has any. A course's other files need not be text, and their
/// encoding is no news. The error is a limit of the whole archive.
fn read_part(
    name: &str,
    content: &[u8],
    seen: &mut xml::Seen,
    collector: &mut Collector,
) -> Result<Outcome> {
    let holds_questions = |text: &str| {
        let mut marks = ["questestinterop", "<quiz"].into_iter().chain(UNREAD_ROOTS);
        text.trim_start_matches(text::is_blank).starts_with('<')
            && marks.any(|mark| text.contains(mark))
    };
    let mut notices = Vec::new();
    match text::decode(content, collector.settings.encoding.as_deref(), &mut notices) {
        Ok(text) if holds_questions(&text) => {
            collector.file.notices.extend(notices.iter().map(|notice| format!("{name}: {notice}")));
            match xml::read_document(&text, seen, collector) {
                Ok(root) if UNREAD_ROOTS.contains(&root.as_str()) => Ok(Outcome::Unread),
                Ok(_) => Ok(Outcome::Done),
                Err(error @ Error::Row { .. }) => Ok(Outcome::Broken(error.to_string())),
                Err(error) => Err(error),
            }
        }
        Err(error) if holds_questions(&String::from_utf8_lossy(content)) => {
            Ok(Outcome::Broken(error.to_string()))
        }
        _ => Ok(Outcome::Done),
    }
}
