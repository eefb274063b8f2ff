//! Limits on the size of a table. Each reader checks them before it allocates memory.

use calibo_base::{Error, Result};

pub(super) const MAX_BYTES: usize = 1 << 30;
pub(super) const MAX_COLUMNS: usize = 10_000;
const MAX_ROWS: usize = 5_000_000;
const MAX_CELLS: usize = 100_000_000;

pub(crate) fn check(rows: usize, columns: usize, bytes: usize) -> Result<()> {
    let cause = if bytes > MAX_BYTES {
        "a table has at most 1 GiB, packed or unpacked".to_owned()
    } else if columns > MAX_COLUMNS || rows > MAX_ROWS || rows * columns > MAX_CELLS {
        format!("a table has at most {MAX_COLUMNS} columns, {MAX_ROWS} rows and {MAX_CELLS} cells")
    } else {
        return Ok(());
    };
    Err(Error::input(cause).hint("give a part of it"))
}
