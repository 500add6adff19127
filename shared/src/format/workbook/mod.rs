//! Reads Excel workbooks. It checks the unpacked size, chooses the sheet that holds the questions,
//! and hands that sheet's rows to `table`, with each cell's text as Excel shows it.

mod cell;
mod sheet;
mod size;
mod warnings;

use std::io::Cursor;

use calamine::{Reader, SheetType, SheetVisible, Xlsx};

use super::Collector;
use super::table::{self, FIRST_ROWS};
use crate::{Error, Result};
use sheet::Sheet;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub fn read(bytes: &[u8], collector: &mut Collector) -> Result<()> {
    size::check(bytes)?;
    collector.file.notices.extend(warnings::notices(bytes)?);
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let sheet = choose_sheet(&mut workbook, collector)?;
    table::read(Sheet::open(&mut workbook, &sheet)?, &format!("xlsx, sheet {sheet:?}"), collector)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Format(format!("the workbook is damaged ({cause}); save it again"))
}

fn choose_sheet(workbook: &mut Workbook, collector: &mut Collector) -> Result<String> {
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    collector.sheets = sheets.iter().map(|sheet| sheet.name.clone()).collect();
    if let Some(given) = &collector.settings.sheet {
        let names = &collector.sheets;
        let index = names.iter().position(|name| name.to_lowercase() == given.to_lowercase());
        let absent = || Error::Format(format!("there is no sheet {given:?} among {names:?}"));
        return Ok(names[index.ok_or_else(absent)?].clone());
    }
    let (mut likely, mut others) = (Vec::new(), Vec::new());
    for sheet in sheets.into_iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        // A fault may be in a sheet that is not wanted. If it is wanted, it is met again.
        let mut rows = Sheet::open(workbook, &sheet.name)?.peekable();
        let is_empty = rows.peek().is_none();
        let first: Vec<_> = rows.take(FIRST_ROWS).map_while(Result::ok).collect();
        match table::holds_questions(&first, collector.settings) {
            true => likely.push(sheet.name),
            false => others.extend((!is_empty).then_some(sheet.name)),
        }
    }
    if likely.len() > 1 {
        return Err(Error::Format(format!(
            "the sheets {likely:?} all have questions; `--sheet` names one"
        )));
    }
    let mut all = likely.into_iter().chain(others);
    let chosen = all.next().ok_or_else(|| Error::Format("the workbook is empty".into()))?;
    collector.file.notices.extend(all.map(|name| format!("the sheet {name:?} is not used")));
    Ok(chosen)
}
