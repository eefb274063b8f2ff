//! Writing Parquet, by polars.

use calibo_base::{
    Error, Result,
    table::{Table, Values},
};
use polars::prelude::{Column, DataFrame, ParquetWriter, PolarsResult};

fn frame(table: &Table) -> PolarsResult<DataFrame> {
    let column = |(name, values): (&str, &Values)| match values {
        Values::Numbers(cells) => {
            Column::new(name.into(), cells.iter().map(|&x| (!x.is_nan()).then_some(x)).collect::<Vec<_>>())
        }
        Values::Integers(cells) => Column::new(name.into(), cells.as_slice()),
        _ => Column::new(name.into(), (0..table.rows()).map(|row| values.text(row)).collect::<Vec<_>>()),
    };
    DataFrame::new(table.rows(), table.columns().map(column).collect())
}

pub fn write_parquet(table: &Table) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let written =
        frame(table).and_then(|mut frame| ParquetWriter::new(&mut bytes).set_parallel(false).finish(&mut frame));
    written.map_err(|cause| Error::failure(format!("cannot write Parquet: {cause}")))?;
    Ok(bytes)
}
