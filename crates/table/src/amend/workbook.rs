//! Putting cells into a sheet of a workbook. Every other part of the file is copied as it is.
//!
//! The crates that write workbooks either cannot open one, or rebuild it from the features that they know.

use std::{
    collections::BTreeMap,
    io::{self, Cursor, Write},
};

use calibo_base::{Error, Result};
use quick_xml::{
    Reader, XmlVersion,
    escape::escape,
    events::{BytesStart, Event},
};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::{Cell, Edits};
use crate::read::{Outcome, xlsx::address};

const SCHEMAS: &str = "http://schemas.openxmlformats.org";
const MAX_ROWS: u64 = 1 << 20;

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// A workbook of one sheet with these cells.
pub(super) fn new(cells: Edits) -> Result<Vec<u8>> {
    let kinds = format!("{SCHEMAS}/officeDocument/2006/relationships");
    let main = format!("xmlns=\"{SCHEMAS}/spreadsheetml/2006/main\"");
    let relation = |kind: &str, target: &str| {
        let entry = format!(r#"<Relationship Id="r1" Type="{kinds}/{kind}" Target="{target}"/>"#);
        format!(r#"<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{entry}</Relationships>"#)
    };
    let typed = |part: &str, kind: &str| {
        let kind = format!("application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml");
        format!(r#"<Override PartName="/xl/{part}.xml" ContentType="{kind}"/>"#)
    };
    let types = [
        r#"<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>"#.into(),
        typed("workbook", "sheet.main"),
        typed("worksheets/sheet1", "worksheet"),
    ];
    let sheets = r#"<sheets><sheet name="Sheet1" sheetId="1" r:id="r1"/></sheets>"#;
    let blank = format!(
        r#"<worksheet {main}><sheetFormatPr defaultColWidth="16" defaultRowHeight="15"/><sheetData/></worksheet>"#
    );
    let pack = || -> Outcome<Vec<u8>> {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (path, xml) in [
            (
                "[Content_Types].xml",
                format!(r#"<Types xmlns="{SCHEMAS}/package/2006/content-types">{}</Types>"#, types.concat()),
            ),
            ("_rels/.rels", relation("officeDocument", "xl/workbook.xml")),
            ("xl/workbook.xml", format!(r#"<workbook {main} xmlns:r="{kinds}">{sheets}</workbook>"#)),
            ("xl/_rels/workbook.xml.rels", relation("worksheet", "worksheets/sheet1.xml")),
            ("xl/worksheets/sheet1.xml", with_cells(&blank, cells, None)?),
        ] {
            archive.start_file(path, SimpleFileOptions::DEFAULT)?;
            write!(archive, r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>{xml}"#)?;
        }
        Ok(archive.finish()?.into_inner())
    };
    pack().map_err(|cause| Error::input(format!("cannot write a workbook: {cause}")).hint("write a .csv file instead"))
}

/// New text takes the format of its column in the line `model`, so a result that is typed over it looks like the others.
pub(super) fn amend(bytes: &[u8], sheet: &str, edits: Edits, model: Option<u64>) -> Outcome<Vec<u8>> {
    let mut source = ZipArchive::new(Cursor::new(bytes))?;
    let id = look_up(&mut source, "xl/workbook.xml", ["name", sheet], "id")?;
    let target = look_up(&mut source, "xl/_rels/workbook.xml.rels", ["Id", &id], "Target")?;
    let path = target.strip_prefix('/').map_or(format!("xl/{target}"), str::to_owned);
    let xml = with_cells(&io::read_to_string(source.by_name(&path)?)?, edits, model)?;
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..source.len() {
        if source.index_for_name(&path) == Some(index) {
            archive.start_file(&path, SimpleFileOptions::DEFAULT)?;
            archive.write_all(xml.as_bytes())?;
        } else {
            archive.raw_copy_file(source.by_index_raw(index)?)?;
        }
    }
    Ok(archive.finish()?.into_inner())
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let found = tag.attributes().flatten().find(|attribute| attribute.key.local_name().as_ref() == name)?;
    Some(found.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}

/// The attribute `wanted` of the first element in `part` whose attribute `key` has this `value`.
fn look_up(archive: &mut Archive, part: &str, [key, value]: [&str; 2], wanted: &str) -> Outcome<String> {
    let xml = io::read_to_string(archive.by_name(part)?)?;
    let mut reader = Reader::from_str(&xml);
    loop {
        match reader.read_event()? {
            Event::Start(tag) | Event::Empty(tag) if attribute(&tag, key).as_deref() == Some(value) => {
                if let Some(found) = attribute(&tag, wanted) {
                    return Ok(found);
                }
            }
            Event::Eof => return Err(format!("{part} does not list `{value}`").into()),
            _ => {}
        }
    }
}

/// A child of `sheetData` or of a row.
struct Element<'a> {
    tag: BytesStart<'a>,
    inner: &'a str,
}

impl Element<'_> {
    /// Its XML, at a stated place. The columns that a row claims to span are left out, since they may have grown.
    fn at(&self, place: &str, inner: &str) -> String {
        let name = self.tag.name().into_inner();
        let kept = self.tag.attributes().flatten().filter(|it| !["r", "spans"].contains(&it.key.as_ref()));
        let kept = kept.map(|it| format!(" {}=\"{}\"", it.key.as_ref(), it.value.replace('"', "&quot;")));
        format!("<{name} r=\"{place}\"{}>{inner}</{name}>", String::from_iter(kept))
    }
}

fn children(xml: &str) -> Outcome<Vec<Element<'_>>> {
    let (mut reader, mut found) = (Reader::from_str(xml), Vec::new());
    loop {
        match reader.read_event()? {
            Event::Start(tag) => {
                let span = reader.read_to_end(tag.name())?;
                found.push(Element { inner: &xml[span.start as usize..span.end as usize], tag });
            }
            Event::Empty(tag) => found.push(Element { tag, inner: "" }),
            Event::Eof => return Ok(found),
            _ => {}
        }
    }
}

/// A sheet's XML with `edits`. Its `dimension` is left out, since that is optional and may have grown.
fn with_cells(xml: &str, mut edits: Edits, model: Option<u64>) -> Outcome<String> {
    if edits.keys().last().is_some_and(|&line| line > MAX_ROWS) {
        return Err(format!("a sheet has at most {MAX_ROWS} rows").into());
    }
    let xml = xml.trim_start_matches('\u{feff}');
    let (mut reader, mut amended) = (Reader::from_str(xml), String::new());
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event()?;
        let (Event::Start(tag) | Event::Empty(tag)) = &event else {
            if event == Event::Eof {
                return Ok(amended);
            }
            amended += &xml[start..reader.buffer_position() as usize];
            continue;
        };
        let (name, local) = (tag.name().into_inner(), tag.local_name().into_inner());
        let is_replaced = ["dimension", "sheetData"].contains(&local);
        let inner =
            if is_replaced && matches!(event, Event::Start(_)) { reader.read_to_end(tag.name())? } else { 0..0 };
        if local == "sheetData" {
            let prefix = name.trim_end_matches("sheetData");
            let rows = rows(&xml[inner.start as usize..inner.end as usize], std::mem::take(&mut edits), prefix, model)?;
            amended += &format!("<{name}>{rows}</{name}>");
        } else if !is_replaced {
            amended += &xml[start..reader.buffer_position() as usize];
        }
    }
}

fn rows(xml: &str, mut edits: Edits, prefix: &str, model: Option<u64>) -> Outcome<String> {
    let (mut rows, mut line, mut styles) = (BTreeMap::new(), 0, Styles::new());
    for row in children(xml)? {
        line = attribute(&row.tag, "r").map_or(Ok(line + 1), |number| number.parse())?;
        if model == Some(line) {
            styles = placed(row.inner)?.iter().filter_map(style).collect();
        }
        let inner =
            edits.remove(&line).map(|edits| cells(row.inner, line, &edits, prefix, styles.clone())).transpose()?;
        rows.insert(line, row.at(&line.to_string(), inner.as_deref().unwrap_or(row.inner)));
    }
    for (line, edits) in edits {
        rows.insert(
            line,
            format!("<{prefix}row r=\"{line}\">{}</{prefix}row>", cells("", line, &edits, prefix, styles.clone())?),
        );
    }
    Ok(rows.into_values().collect())
}

/// The attribute that gives each column's cell its format.
type Styles = BTreeMap<usize, String>;

fn style((column, cell): &(usize, Element)) -> Option<(usize, String)> {
    attribute(&cell.tag, "s").map(|style| (*column, format!(" s=\"{}\"", escape(style))))
}

/// A row's cells, each with its column.
fn placed(xml: &str) -> Outcome<Vec<(usize, Element<'_>)>> {
    let letters = |place: String| {
        let letters = place.bytes().take_while(u8::is_ascii_uppercase).take(3);
        letters.fold(0usize, |column, letter| 26 * column + usize::from(letter - b'A') + 1).saturating_sub(1)
    };
    let cells = children(xml)?.into_iter().filter(|child| child.tag.local_name().as_ref() == "c");
    let place = |next: &mut usize, cell| {
        let Element { tag, .. } = &cell;
        *next = attribute(tag, "r").map_or(*next, letters) + 1;
        Some((*next - 1, cell))
    };
    Ok(cells.scan(0, place).collect())
}

fn cells(xml: &str, line: u64, edits: &BTreeMap<usize, Cell>, prefix: &str, mut styles: Styles) -> Outcome<String> {
    let place_of = |column: usize| address((line as u32 - 1, column as u32));
    let (mut cells, own) = (BTreeMap::new(), placed(xml)?);
    styles.extend(own.iter().filter_map(style));
    for (column, cell) in own {
        if edits.contains_key(&column) && children(cell.inner)?.iter().any(|it| it.tag.local_name().as_ref() == "f") {
            let error = Error::input(format!("cell {} holds a formula, which would be lost", place_of(column)));
            return Err(error
                .hint("leave out --whole, or clear the formula in the rows that are still to be run")
                .into());
        }
        cells.insert(column, cell.at(&place_of(column), cell.inner));
    }
    for (&column, cell) in edits {
        // A number takes no format over, which might round it or show it as a percentage.
        let (kind, inner) = match cell {
            Cell::Number(number) => (String::new(), format!("<{prefix}v>{}</{prefix}v>", number.parse::<f64>()?)),
            Cell::Text(text) => {
                let text = escape(text.replace(|c: char| c < ' ' && !"\t\n\r".contains(c), "\u{fffd}")).into_owned();
                let inner = format!("<{prefix}is><{prefix}t xml:space=\"preserve\">{text}</{prefix}t></{prefix}is>");
                (styles.remove(&column).unwrap_or_default() + " t=\"inlineStr\"", inner)
            }
        };
        cells.insert(column, format!("<{prefix}c r=\"{}\"{kind}>{inner}</{prefix}c>", place_of(column)));
    }
    // What the user types into a new row then has its column's format, such as a percentage's.
    for (column, style) in styles {
        cells.entry(column).or_insert_with(|| format!("<{prefix}c r=\"{}\"{style}/>", place_of(column)));
    }
    Ok(cells.into_values().collect())
}
