//! A sheet's rows. It is read cell by cell, so that a far-off cell costs nothing.

use std::io::Cursor;

use calamine::XlsxCellReader;

use super::{Workbook, cell, damaged};
use crate::Result;
use crate::format::table::Record;
use crate::format::{at, limits};

pub struct Sheet<'a, 'bytes> {
    /// The reader of the cells, which is `None` once the sheet has ended.
    reader: Option<XlsxCellReader<'a, Cursor<&'bytes [u8]>>>,
    /// The first cell of the next row, if it has been read already.
    ahead: Option<FilledCell>,
    /// The bytes of text read so far. All cells can share one string, so the file's size does not
    /// bound this.
    text_bytes: usize,
}

struct FilledCell {
    line: usize,
    column: usize,
    /// The cell's text, or a description of what it holds instead.
    text: Result<String, String>,
}

impl<'a, 'bytes> Sheet<'a, 'bytes> {
    pub fn open(workbook: &'a mut Workbook<'bytes>, name: &str) -> Result<Self> {
        let reader = workbook.worksheet_cells_reader(name).map_err(damaged)?;
        Ok(Self { reader: Some(reader), ahead: None, text_bytes: 0 })
    }

    fn cell(&mut self) -> Result<Option<FilledCell>> {
        while let Some(reader) = self.reader.as_mut().filter(|_| self.ahead.is_none()) {
            let Some((cell, style)) = reader.next_cell_with_style_id().map_err(damaged)? else {
                self.reader = None;
                break;
            };
            let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
            let text =
                cell::text(cell.get_value(), format.map(|format| format.format_code.as_str()));
            self.text_bytes += text.as_ref().map_or_else(String::len, String::len);
            limits::check_unpacked(self.text_bytes)?;
            let (row, column) = cell.get_position();
            let filled = FilledCell { line: row as usize + 1, column: column as usize, text };
            self.ahead = Some(filled).filter(|filled| filled.text.as_deref() != Ok(""));
        }
        Ok(self.ahead.take())
    }

    fn row(&mut self) -> Result<Option<Record>> {
        let (mut record, before) = (None::<Record>, self.text_bytes);
        while let Some(FilledCell { line, column, text }) = self.cell()? {
            let row = record.get_or_insert_with(|| Record { line, ..Record::default() });
            if line != row.line {
                self.ahead = Some(FilledCell { line, column, text });
                break;
            }
            let text = text.unwrap_or_else(|what| {
                row.faults.push((column, cell::fault(line, column, &what)));
                what
            });
            limits::check_row(text.len().max(self.text_bytes - before)).map_err(at(line))?;
            limits::check_columns(column + 1).map_err(at(line))?;
            row.cells.resize(row.cells.len().max(column + 1), String::new());
            row.cells[column] = text;
        }
        Ok(record)
    }
}

impl Iterator for Sheet<'_, '_> {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        self.row().transpose()
    }
}
