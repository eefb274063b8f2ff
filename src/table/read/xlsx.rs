//! One sheet of an Excel workbook.

use std::io::Cursor;

use calamine::{Data, Reader, Xlsx};

use super::{
    Options,
    grid::{Grid, MOST_COLUMNS},
};
use crate::error::{Error, Result};

pub(super) fn grid<'a>(bytes: &[u8], name: &'a str, options: &Options, notes: &mut Vec<String>) -> Result<Grid<'a>> {
    let refuse =
        |cause| Error::input(format!("cannot read {name} as a workbook: {cause}")).hint("save it as .xlsx or .csv");
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(refuse)?;
    let sheets = workbook.sheet_names();
    let asked = options.sheet.as_deref().or(sheets.first().map(String::as_str)).unwrap_or_default();
    let sheet = sheets.iter().find(|sheet| sheet.to_lowercase() == asked.to_lowercase());
    let sheet = sheet.ok_or_else(|| Error::unknown("sheet", asked, &sheets).context(name))?;
    if sheets.len() > 1 && options.sheet.is_none() {
        notes.push(format!("Read `{sheet}`, the first of {} sheets; --sheet names another.", sheets.len()));
    }
    // Cell by cell, since one stray cell far away would make the sheet's whole rectangle huge.
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(refuse)?;
    let (mut grid, mut line, mut row) = (Grid::new(name, None), 0, Vec::new());
    while let Some(cell) = cells.next_cell().map_err(refuse)? {
        let (place, text) = (cell.get_position(), Data::from(cell.get_value().clone()).to_string());
        if u64::from(place.0) + 1 != line {
            grid.push(line, std::mem::take(&mut row))?;
            line = u64::from(place.0) + 1;
        }
        if !text.trim().is_empty() {
            let column = (place.1 as usize).min(MOST_COLUMNS);
            row.resize(row.len().max(column + 1), String::new());
            row[column] = text.trim().to_owned();
        }
    }
    grid.push(line, row)?;
    Ok(grid)
}
