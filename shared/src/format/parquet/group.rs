//! A parquet file's row groups, with zstd unpacked in Rust. The parquet crate's own zstd is written
//! in C, which the browser's build has no compiler for.

use std::io::Read;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::Compression;
use parquet::bloom_filter::Sbbf;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{RowGroupReader, SerializedPageReader};
use parquet::record::reader::RowIter;
use parquet::schema::types::Type;
use ruzstd::decoding::StreamingDecoder;

use super::size::SizeCheckedFile;
use crate::format::limits::MAX_FILE_BYTES;

pub struct RowGroup<'a> {
    pub file: Arc<SizeCheckedFile>,
    pub metadata: &'a RowGroupMetaData,
}

impl RowGroupReader for RowGroup<'_> {
    fn metadata(&self) -> &RowGroupMetaData {
        self.metadata
    }

    fn num_columns(&self) -> usize {
        self.metadata.num_columns()
    }

    fn get_column_page_reader(&self, index: usize) -> Result<Box<dyn PageReader>> {
        let (column, rows) = (self.metadata.column(index), self.metadata.num_rows().try_into()?);
        let pages = |column| SerializedPageReader::new(self.file.clone(), column, rows, None);
        if !matches!(column.compression(), Compression::ZSTD(_)) {
            return Ok(Box::new(pages(column)?));
        }
        // A column that is said to be uncompressed has its pages handed over as they are.
        let packed = column.clone().into_builder().set_compression(Compression::UNCOMPRESSED);
        Ok(Box::new(ZstdPages(pages(&packed.build()?)?)))
    }

    fn get_column_bloom_filter(&self, _: usize) -> Option<&Sbbf> {
        None
    }

    fn get_row_iter(&self, projection: Option<Type>) -> Result<RowIter<'_>> {
        RowIter::from_row_group(projection, self)
    }
}

struct ZstdPages(SerializedPageReader<SizeCheckedFile>);

impl PageReader for ZstdPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let mut page = self.0.get_next_page()?;
        match &mut page {
            Some(Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. }) => {
                *buf = unpacked(buf, 0)?;
            }
            Some(Page::DataPageV2 {
                buf,
                def_levels_byte_len,
                rep_levels_byte_len,
                is_compressed: true,
                ..
            }) => {
                *buf = unpacked(buf, def_levels_byte_len.saturating_add(*rep_levels_byte_len))?;
            }
            _ => {}
        }
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.0.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0.skip_next_page()
    }
}

impl Iterator for ZstdPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}

/// Unpacks a page whose first `plain` bytes were never packed.
fn unpacked(page: &[u8], plain: u32) -> Result<Bytes> {
    let fault = |cause: &dyn ToString| ParquetError::General(cause.to_string());
    let halves = page.split_at_checked(plain as usize);
    let (plain, mut frames) = halves.ok_or_else(|| fault(&"a page is cut off"))?;
    let mut bytes = plain.to_vec();
    while !frames.is_empty() {
        let frame = StreamingDecoder::new(&mut frames).map_err(|error| fault(&error))?;
        let room = (MAX_FILE_BYTES + 1).saturating_sub(bytes.len());
        frame.take(room as u64).read_to_end(&mut bytes)?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(fault(&"a page has no size within the limit"));
        }
    }
    Ok(bytes.into())
}
