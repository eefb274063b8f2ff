//! One sheet of an Excel workbook.

use std::{
    collections::{HashMap, HashSet},
    io::{self, Cursor},
};

use calamine::{Data, DataRef, Reader, SheetType, SheetVisible, Xlsx};
use calibo_base::Error;
use zip::ZipArchive;

use super::{Decimal, Options, Outcome, grid::Grid, limits::MAX_COLUMNS};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// The sheets of cells, in order.
fn sheets(workbook: &Workbook, with_hidden: bool) -> Vec<String> {
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    sheets
        .filter(|sheet| with_hidden || sheet.visible == SheetVisible::Visible)
        .map(|sheet| sheet.name.clone())
        .collect()
}

/// Refuses to prefer the first sheet to another that has a row with the same names.
pub(super) fn refuse_rivals(bytes: &[u8], grid: &Grid) -> Outcome<()> {
    const CELLS_SEARCHED: usize = 5000;
    let mut workbook = Xlsx::new(Cursor::new(bytes))?;
    let names =
        HashSet::<&str>::from_iter(grid.header.iter().flat_map(|&row| grid.row(row)).filter(|it| !it.is_empty()));
    for sheet in sheets(&workbook, false).iter().skip(1) {
        let (mut cells, mut shared) = (workbook.worksheet_cells_reader(sheet)?, HashMap::new());
        for cell in std::iter::from_fn(|| cells.next_cell().ok()?).take(CELLS_SEARCHED) {
            let is_name = names.contains(text(cell.get_value().clone(), None).trim());
            *shared.entry(cell.get_position().0).or_insert(0) += usize::from(is_name);
        }
        if shared.values().any(|count| 2 * count > names.len()) {
            let cause =
                format!("the table may be on the sheet `{}` or on `{sheet}`, whose columns are alike", grid.sheet);
            return Err(Error::input(cause)
                .hint(grid.cure("hide the other sheet", "name the right one by --sheet"))
                .into());
        }
    }
    Ok(())
}

/// The cells that are shown as percentages. Their values are fractions.
fn percentages(workbook: &mut Workbook, sheet: &str) -> Outcome<HashSet<(u32, u32)>> {
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    // A sign in quotation marks or after a backslash is only printed, and does not scale the value.
    let scales = |code: &str| code.replace("\\%", "").split('"').step_by(2).any(|part| part.contains('%'));
    let formats = cells.styles().iter().map(|style| style.number_format.as_ref());
    let is_percent = Vec::from_iter(formats.map(|format| format.is_some_and(|format| scales(&format.format_code))));
    let mut found = HashSet::new();
    while is_percent.contains(&true)
        && let Some((row, column, style)) = cells.next_style_id()?
    {
        found.extend(is_percent[style].then_some((row, column)));
    }
    Ok(found)
}

pub(super) fn grid<'a>(bytes: &[u8], name: &'a str, options: &Options) -> Outcome<Grid<'a>> {
    let mut workbook = Xlsx::new(Cursor::new(bytes))?;
    let mut grid = Grid::new(name, options.content);
    let sheets = sheets(&workbook, options.sheet.is_some());
    let asked = options.sheet.as_ref().or(sheets.first()).ok_or("it has no visible sheet of cells")?;
    let sheet = sheets.iter().find(|sheet| sheet.to_lowercase() == asked.to_lowercase());
    let sheet = sheet.ok_or_else(|| Error::unknown("sheet", asked, &sheets))?;
    if sheets.len() > 1 && options.sheet.is_none() {
        grid.notes.push(format!("Read `{sheet}`, the first of {} sheets; --sheet names another.", sheets.len()));
    }
    grid.sheet = sheet.clone();
    let percentages = percentages(&mut workbook, sheet)?;
    let merges = workbook.merge_cells_by_sheet_name(sheet)?;
    let last_rows: HashMap<(u32, u32), u32> = merges.iter().map(|merge| (merge.start, merge.end.0)).collect();
    // A merged cell's value is copied to each non-empty row of its range. These are the ranges still open.
    let mut merged: Vec<(usize, u32, String)> = Vec::new();
    let mut row = Vec::new();
    let mut index = 0;
    let mut first_formula = None;
    let mut is_computed = false;
    // Read cell by cell, since one stray cell far away would make the sheet's whole rectangle huge.
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    loop {
        let cell = cells.next_cell_with_formula_metadata()?;
        if !row.is_empty() && cell.as_ref().is_none_or(|cell| cell.pos.0 != index) {
            merged.retain(|&(_, last, _)| last >= index);
            merged.iter().for_each(|(column, _, text)| put(&mut row, *column, text.clone()));
            grid.push(u64::from(index) + 1, std::mem::take(&mut row).iter().map(String::as_str))?;
        }
        let Some(cell) = cell else { break };
        if cell.formula.is_some() {
            if cell.value == DataRef::Empty {
                let error = Error::input(format!("the formula in cell {} has no saved value", address(cell.pos)));
                return Err(error.hint("open the workbook in a spreadsheet program, and save it").into());
            }
            first_formula.get_or_insert(cell.pos);
            is_computed |= cell.value != DataRef::Float(0.0);
        }
        let text = match cell.value {
            // Shifting the exponent, rather than multiplying, keeps the digits that were typed.
            DataRef::Float(share) if percentages.contains(&cell.pos) => {
                text(DataRef::Float(format!("{share}e2").parse()?), options.decimal) + "%"
            }
            value => text(value, options.decimal),
        };
        let column = (cell.pos.1 as usize).min(MAX_COLUMNS);
        if !text.trim().is_empty() {
            merged.extend(last_rows.get(&cell.pos).map(|&last| (column, last, text.clone())));
            index = cell.pos.0;
            put(&mut row, column, text);
        }
    }
    // A script saves 0 for every formula, and asks the next program that opens the file to work them out.
    if let Some(place) = first_formula.filter(|_| !is_computed).map(address)
        && let Ok(part) = ZipArchive::new(Cursor::new(bytes))?.by_name("xl/workbook.xml")
        && io::read_to_string(part)?.contains("fullCalcOnLoad=\"1\"")
    {
        let error = Error::input(format!("the formulas, from cell {place} on, may be 0 or not yet worked out"));
        return Err(error.hint("open the workbook in a spreadsheet program, recalculate it, and save it").into());
    }
    Ok(grid)
}

fn put(row: &mut Vec<String>, column: usize, text: String) {
    row.resize(row.len().max(column + 1), String::new());
    row[column] = text;
}

/// A cell as text. Numbers are written with the decimal mark that they will be parsed with, so they don't change.
fn text(value: DataRef, decimal: Option<Decimal>) -> String {
    match value {
        DataRef::DateTime(date) if date.is_datetime() && date.as_f64() >= 1.0 => {
            let (year, month, day, hour, minute, second, milli) = date.to_ymd_hms_milli();
            let text = format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}");
            text.trim_end_matches(".000").trim_end_matches(" 00:00:00").to_owned()
        }
        DataRef::Float(_) | DataRef::DateTime(_) if decimal == Some(Decimal::Comma) => {
            Data::from(value).to_string().replace('.', ",")
        }
        _ => Data::from(value).to_string(),
    }
}

/// A cell's address as a spreadsheet shows it, such as `AB12`.
pub(crate) fn address((row, column): (u32, u32)) -> String {
    let places = std::iter::successors(Some(column), |column| (column / 26).checked_sub(1));
    places
        .fold((u64::from(row) + 1).to_string(), |rest, place| format!("{}{rest}", (b'A' + (place % 26) as u8) as char))
}
