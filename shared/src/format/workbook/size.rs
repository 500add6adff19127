//! What a workbook unpacks to. It is measured by unpacking, since the sizes that it states may lie.

use std::io::{Cursor, Read};

use zip::ZipArchive;

use super::damaged;
use crate::Result;
use crate::format::limits;

/// The parts that are held in memory whole, each with the most XML tags that it may have.
const HELD: [(&str, usize); 3] =
    [("sharedstrings.xml", 10_000_000), ("styles.xml", 1_000_000), ("workbook.xml", 100_000)];

pub fn check(bytes: &[u8]) -> Result<()> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let (mut unpacked, mut buffer) = (0, vec![0; 1 << 16]);
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(damaged)?;
        let name = String::from_utf8_lossy(part.name_raw()).to_lowercase();
        let most_tags = HELD.iter().find(|(ending, _)| name.ends_with(ending));
        let mut tags = 0;
        while let length @ 1.. = part.read(&mut buffer).map_err(damaged)? {
            unpacked += length;
            limits::check_unpacked(unpacked)?;
            tags += buffer[..length].iter().filter(|&&byte| byte == b'<').count();
            if let Some((part, most)) = most_tags.filter(|&&(_, most)| tags > most) {
                return Err(limits::too_much(&format!(
                    "its {part} has more than the limit of {most} tags"
                )));
            }
        }
    }
    Ok(())
}
