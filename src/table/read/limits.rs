//! How large a table may be. Each format asks here before it takes the memory.

use crate::error::{Error, Result};

pub(super) const MOST_BYTES: usize = 1 << 30;
pub(super) const MOST_COLUMNS: usize = 10_000;
const MOST_ROWS: usize = 5_000_000;
const MOST_CELLS: usize = 100_000_000;

pub(in crate::table) fn check(rows: usize, columns: usize, bytes: usize) -> Result<()> {
    let cause = if bytes > MOST_BYTES {
        "a table has at most 1 GiB, packed or unpacked".to_owned()
    } else if columns > MOST_COLUMNS || rows > MOST_ROWS || rows * columns > MOST_CELLS {
        format!("a table has at most {MOST_COLUMNS} columns, {MOST_ROWS} rows and {MOST_CELLS} cells")
    } else {
        return Ok(());
    };
    Err(Error::input(cause).hint("give a part of it"))
}
