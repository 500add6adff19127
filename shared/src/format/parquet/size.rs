//! What a parquet file unpacks to. It is measured by unpacking, since its footer may lie.

use std::io::{self, Read};

use bytes::Bytes;
use parquet::column::reader::ColumnReader;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length, RowGroupReader};

use super::damaged;
use crate::Result;
use crate::format::limits;

/// The most values that a file may have. Each takes up to 50 bytes while its row is put together.
const MAX_VALUES: usize = 8_000_000;

/// Keeps the reader from a page that claims to be huge, for which it would make room at once.
pub struct SizeCheckedFile(pub Bytes);

impl Length for SizeCheckedFile {
    fn len(&self) -> u64 {
        self.0.len() as u64
    }
}

impl ChunkReader for SizeCheckedFile {
    type T = Header;

    /// Only page headers and the file's last eight bytes are read this way.
    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let header = self.0.get(start as usize..).unwrap_or_default();
        let is_page = header.len() > 8;
        if is_page && stated_size(header).is_none_or(|size| size > limits::MAX_FILE_BYTES as u64) {
            return Ok(Header::Refused);
        }
        self.0.get_read(start).map(Header::Plausible)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.0.get_bytes(start, length)
    }
}

/// A refusal waits for the first read: after a peek, the reader opens a page's body in this way too,
/// and reads nothing.
pub enum Header {
    Plausible(<Bytes as ChunkReader>::T),
    Refused,
}

impl Read for Header {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plausible(bytes) => bytes.read(buffer),
            Self::Refused => Err(io::Error::other("a page has no size within the limit")),
        }
    }
}

/// A page header is compact Thrift. It begins with two integers: the kind, and the unpacked size.
fn stated_size(header: &[u8]) -> Option<u64> {
    let [0x15, _kind, 0x15, digits @ ..] = header else { return None };
    let length = digits.iter().take(5).position(|&digit| digit < 0x80)? + 1;
    let zigzag =
        digits[..length].iter().rev().fold(0, |sum, &digit| sum << 7 | u64::from(digit & 0x7f));
    Some(zigzag / 2)
}

pub fn check(groups: &[impl RowGroupReader]) -> Result<()> {
    let (mut unpacked, mut values, mut text_bytes) = (0, 0, 0);
    for group in groups {
        for column in 0..group.num_columns() {
            for page in group.get_column_page_reader(column).map_err(damaged)? {
                let page = page.map_err(damaged)?;
                unpacked += page.buffer().len();
                values += page.num_values() as usize;
                limits::check_unpacked(unpacked)?;
                if values > MAX_VALUES {
                    return Err(limits::too_much(&format!(
                        "the file has more than the limit of {MAX_VALUES} values"
                    )));
                }
            }
            // A dictionary can give one long text to every row.
            if let ColumnReader::ByteArrayColumnReader(mut texts) =
                group.get_column_reader(column).map_err(damaged)?
            {
                loop {
                    let (mut definitions, mut repeats, mut batch) =
                        (Vec::new(), Vec::new(), Vec::new());
                    let read = texts.read_records(
                        1024,
                        Some(&mut definitions),
                        Some(&mut repeats),
                        &mut batch,
                    );
                    let (_, _, levels) = read.map_err(damaged)?;
                    text_bytes += batch.iter().map(|text| text.len()).sum::<usize>();
                    limits::check_unpacked(text_bytes)?;
                    if levels == 0 {
                        break;
                    }
                }
            }
        }
    }
    Ok(())
}
