//! Parquet, by polars.

use std::io::Cursor;

use polars::prelude::{Column, DataFrame, DataType, ParquetReader, ParquetWriter, PolarsResult, SerReader};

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

fn values(column: &Column) -> PolarsResult<(String, Values)> {
    let values = if column.dtype().is_integer() && column.null_count() == 0 {
        Values::Integers(column.cast(&DataType::Int64)?.i64()?.iter().flatten().collect())
    } else if column.dtype().is_primitive_numeric() {
        Values::Numbers(column.cast(&DataType::Float64)?.f64()?.iter().map(|cell| cell.unwrap_or(f64::NAN)).collect())
    } else {
        Values::Texts(
            column.cast(&DataType::String)?.str()?.iter().map(|cell| cell.unwrap_or_default().to_owned()).collect(),
        )
    };
    Ok((column.name().to_string(), values))
}

pub(crate) fn write_parquet(table: &Table) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let written =
        frame(table).and_then(|mut frame| ParquetWriter::new(&mut bytes).set_parallel(false).finish(&mut frame));
    written.map_err(|cause| Error::failure(format!("cannot write Parquet: {cause}")))?;
    Ok(bytes)
}

pub(crate) fn read_parquet(bytes: &[u8], file: &str) -> Result<Table> {
    let frame = ParquetReader::new(Cursor::new(bytes.to_vec())).finish();
    let columns = frame.and_then(|frame| frame.columns().iter().map(values).collect::<PolarsResult<Vec<_>>>());
    Table::new(columns.map_err(|cause| Error::input(format!("{file} is not a Parquet table: {cause}")))?)
}
