//! Writing Parquet, by polars.

use polars::prelude::{Column, DataFrame, ParquetWriter, PolarsResult};

use super::{Table, Values};
use crate::error::{Error, Result};

fn frame(table: &Table) -> PolarsResult<DataFrame> {
    let column = |(name, values): (&str, &Values)| match values {
        Values::Numbers(cells) => {
            Column::new(name.into(), cells.iter().map(|&x| (!x.is_nan()).then_some(x)).collect::<Vec<_>>())
        }
        Values::Integers(cells) => Column::new(name.into(), cells.as_slice()),
        Values::Texts(cells) => Column::new(name.into(), cells.as_slice()),
    };
    DataFrame::new(table.rows(), table.columns().map(column).collect())
}

pub(crate) fn write_parquet(table: &Table) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let written =
        frame(table).and_then(|mut frame| ParquetWriter::new(&mut bytes).set_parallel(false).finish(&mut frame));
    written.map_err(|cause| Error::failure(format!("cannot write Parquet: {cause}")))?;
    Ok(bytes)
}
