//! Writers of the formats, independent of the readers.

use std::io::{Cursor, Write};
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::column::writer::ColumnWriterImpl;
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use zip::write::SimpleFileOptions;

const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
/// Cells with `s="1"` are dates, and those with `s="2"` percentages.
const STYLES: &str =
    r#"<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="9"/></cellXfs>"#;

pub type Table = Vec<Vec<String>>;

pub fn table(rows: &[&[&str]]) -> Table {
    rows.iter().map(|row| row.iter().map(|&cell| cell.into()).collect()).collect()
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// As Excel does, it quotes only where it must.
pub fn delimited(table: &Table, delimiter: char) -> String {
    let cell = |text: &String| match text.contains([delimiter, '"', '\n']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text.clone(),
    };
    let row =
        |row: &Vec<String>| row.iter().map(cell).collect::<Vec<_>>().join(&delimiter.to_string());
    table.iter().map(|own| row(own) + "\n").collect()
}

/// The XML of a sheet's rows. A cell that starts with `<c` is XML already.
pub fn sheet(table: &Table) -> String {
    let cell = |text: &String| match text.starts_with("<c") {
        true => text.clone(),
        false => {
            let text = text.replace('&', "&amp;").replace('<', "&lt;");
            format!(r#"<c t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>"#)
        }
    };
    table
        .iter()
        .map(|row| format!("<row>{}</row>", row.iter().map(cell).collect::<String>()))
        .collect()
}

/// Of sheets with their names. `strings` is the XML of the shared ones.
pub fn workbook_parts(sheets: &[(&str, &str)], strings: &str) -> Vec<(String, Vec<u8>)> {
    let root = |tag: &str, inside: &str| {
        format!(r#"<{tag} xmlns="{MAIN}" xmlns:r="{RELATIONS}">{inside}</{tag}>"#)
    };
    let relation = |id: usize, kind: &str, target: &str| {
        format!(r#"<Relationship Id="r{id}" Type="{RELATIONS}/{kind}" Target="{target}"/>"#)
    };
    let (mut parts, mut list, mut relations) = (Vec::new(), String::new(), String::new());
    for (id, (name, rows)) in (1..).zip(sheets) {
        let path = format!("worksheets/sheet{id}.xml");
        list += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        relations += &relation(id, "worksheet", &path);
        parts.push((
            format!("xl/{path}"),
            root("worksheet", &format!("<sheetData>{rows}</sheetData>")),
        ));
    }
    let related = |inside: &str| format!("<Relationships>{inside}</Relationships>");
    parts.extend([
        ("_rels/.rels".into(), related(&relation(0, "officeDocument", "xl/workbook.xml"))),
        ("xl/_rels/workbook.xml.rels".into(), related(&relations)),
        ("xl/workbook.xml".into(), root("workbook", &format!("<sheets>{list}</sheets>"))),
        ("xl/styles.xml".into(), root("styleSheet", STYLES)),
        ("xl/sharedStrings.xml".into(), root("sst", strings)),
    ]);
    parts.into_iter().map(|(name, xml)| (name, xml.into())).collect()
}

pub fn zipped(parts: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(name, SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn workbook(table: &Table) -> Vec<u8> {
    zipped(&workbook_parts(&[("Quiz", &sheet(table))], ""))
}

/// The table's first row names the columns.
pub fn parquet(table: &Table) -> Vec<u8> {
    let cells = |index| {
        table[1..]
            .iter()
            .map(|row: &Vec<String>| row.get(index).map_or("", |own: &String| own).into())
            .collect()
    };
    parquet_of_columns(&table[0], cells)
}

pub fn parquet_of_columns(names: &[String], cells: impl Fn(usize) -> Vec<ByteArray>) -> Vec<u8> {
    let fields: String =
        names.iter().map(|name| format!("required binary {name} (STRING);")).collect();
    parquet_of_fields(&fields, |index, column| column.write_batch(&cells(index), None, None))
}

/// As the hub has its sets. Each row of `table` is a question and its options.
pub fn parquet_with_lists(table: &Table) -> Vec<u8> {
    let fields = "required binary question (STRING);
        required group options (LIST) { repeated group list { required binary element (STRING); } }";
    parquet_of_fields(fields, |index, column| {
        let (mut texts, mut repeats) = (Vec::new(), Vec::new());
        for row in table {
            let cells = if index == 0 { &row[..1] } else { &row[1..] };
            texts.extend(cells.iter().map(|cell| ByteArray::from(&**cell)));
            repeats.extend((0..cells.len()).map(|place| i16::from(place > 0)));
        }
        column.write_batch(&texts, Some(&vec![1; texts.len()]), Some(&repeats))
    })
}

/// A page holds about a thousand rows.
fn parquet_of_fields(
    fields: &str,
    write: impl Fn(usize, &mut ColumnWriterImpl<ByteArrayType>) -> Result<usize, ParquetError>,
) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(&format!("message rows {{{fields}}}")).unwrap());
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
    let properties = properties.set_data_page_row_count_limit(1000).build();
    let mut file = SerializedFileWriter::new(Vec::new(), schema, properties.into()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for index in 0.. {
        let Some(mut column) = group.next_column().unwrap() else { break };
        write(index, column.typed()).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}
