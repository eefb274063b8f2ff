//! One sheet of an Excel workbook.

use std::{collections::HashMap, io::Cursor};

use calamine::{Data, DataRef, Reader, SheetType, SheetVisible, Xlsx};
use calibo_base::Error;

use super::{Decimal, Options, Outcome, grid::Grid, limits::MAX_COLUMNS};

pub(super) fn grid<'a>(bytes: &[u8], name: &'a str, options: &Options) -> Outcome<Grid<'a>> {
    let mut workbook = Xlsx::new(Cursor::new(bytes))?;
    let mut grid = Grid::new(name, options.content);
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let sheets = sheets.filter(|sheet| options.sheet.is_some() || sheet.visible == SheetVisible::Visible);
    let sheets: Vec<String> = sheets.map(|sheet| sheet.name.clone()).collect();
    let asked = options.sheet.as_ref().or(sheets.first()).ok_or("it has no visible sheet of cells")?;
    let sheet = sheets.iter().find(|sheet| sheet.to_lowercase() == asked.to_lowercase());
    let sheet = sheet.ok_or_else(|| Error::unknown("sheet", asked, &sheets))?;
    if sheets.len() > 1 && options.sheet.is_none() {
        grid.notes.push(format!("Read `{sheet}`, the first of {} sheets; --sheet names another.", sheets.len()));
    }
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
        let text = text(cell.value, options.decimal);
        let column = (cell.pos.1 as usize).min(MAX_COLUMNS);
        if !text.trim().is_empty() {
            merged.extend(last_rows.get(&cell.pos).map(|&last| (column, last, text.clone())));
            index = cell.pos.0;
            put(&mut row, column, text);
        }
    }
    if let Some(place) = first_formula.filter(|_| !is_computed).map(address) {
        grid.notes.push(format!("Warning: every formula, from cell {place} on, has the saved value 0. If a script wrote them, recalculate and save the workbook in a spreadsheet program."));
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
fn address((row, column): (u32, u32)) -> String {
    let places = std::iter::successors(Some(column), |column| (column / 26).checked_sub(1));
    places
        .fold((u64::from(row) + 1).to_string(), |rest, place| format!("{}{rest}", (b'A' + (place % 26) as u8) as char))
}
