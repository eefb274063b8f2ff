//! calibo's internal table format, which keeps every bit of every number.

use calibo_base::{Error, Result, table::Table};

pub fn encode(table: &Table) -> Result<Vec<u8>> {
    postcard::to_stdvec(table).map_err(|cause| Error::failure(format!("cannot encode a table: {cause}")))
}

pub fn decode(bytes: &[u8]) -> Result<Table> {
    let columns = postcard::from_bytes::<Vec<(String, _)>>(bytes);
    Table::new(columns.map_err(|cause| Error::input(format!("this is not one of calibo's tables: {cause}")))?)
}
