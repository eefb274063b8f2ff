//! What polars does with a table: it sorts the rows, and writes Parquet.

use calibo_base::{
    Error, Result,
    table::{Table, Values},
};
use polars::{
    chunked_array::ops::sort::arg_sort,
    frame::chunk_df_for_writing,
    prelude::{Column, CompatLevel, DataFrame, PolarsResult, SchemaExt, SortMultipleOptions},
};
use polars_parquet::write::{
    CompressionOptions, FileWriter, StatisticsOptions, Version, WriteOptions, get_dtype_encoding, row_group_iter,
};

/// The size of a row group, as in polars' own files.
const GROUP_ROWS: usize = 512 * 512;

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

/// The rows in the order of the columns, from the left. An empty cell comes after every number.
pub fn order(table: &Table) -> Result<Vec<usize>> {
    if table.rows() == 0 {
        return Ok(Vec::new());
    }
    let options = SortMultipleOptions::new().with_nulls_last(true).with_maintain_order(true).with_multithreaded(false);
    let order = frame(table).and_then(|frame| arg_sort(frame.columns(), options));
    let order = order.map_err(|cause| Error::failure(format!("cannot sort a table: {cause}")))?;
    Ok(order.into_no_null_iter().map(|row| row as usize).collect())
}

pub fn write_parquet(table: &Table) -> Result<Vec<u8>> {
    frame(table).and_then(parquet).map_err(|cause| Error::failure(format!("cannot write Parquet: {cause}")))
}

fn parquet(mut frame: DataFrame) -> PolarsResult<Vec<u8>> {
    let options = WriteOptions {
        statistics: StatisticsOptions::default(),
        compression: CompressionOptions::Zstd(None),
        version: Version::V1,
        data_page_size: None,
    };
    let schema = frame.schema().to_arrow(CompatLevel::newest());
    let encodings = Vec::from_iter(schema.iter_values().map(|field| get_dtype_encoding(&field.dtype)));
    let mut writer = FileWriter::try_new(Vec::new(), schema, options)?;
    let groups = chunk_df_for_writing(&mut frame, GROUP_ROWS)?;
    for group in groups.iter_chunks(CompatLevel::newest(), false).filter(|group| !group.is_empty()) {
        let fields = writer.parquet_schema().fields().to_vec();
        writer.write(group.len() as u64, row_group_iter(group, encodings.clone().into(), fields, options))?;
    }
    writer.end(None)?;
    Ok(writer.into_inner())
}

#[cfg(test)]
mod tests {
    use super::{Table, Values, order};

    fn sorted(table: &Table) -> Table {
        table.select(&order(table).unwrap())
    }

    #[test]
    fn rows_sort_by_bytes_then_by_size_with_empty_cells_last() {
        let table = Table::new([
            ("name", Values::Texts(["b", "a", "a", "B", "a", "a", "ab"].map(String::from).into())),
            ("x", Values::Numbers(vec![0.0, f64::NAN, 10.0, 0.0, -2.5, 10.0, 0.0])),
            ("row", Values::Integers(vec![0, 1, 2, 3, 4, -5, 6])),
        ])
        .unwrap();
        assert_eq!(sorted(&table).numbers("row").unwrap(), [3.0, 4.0, -5.0, 2.0, 1.0, 6.0, 0.0]);
        let alone = sorted(&table.only(&["x".into()]).unwrap());
        assert_eq!(alone.texts("x").unwrap(), ["-2.5", "0", "0", "0", "10", "10", ""]);
        assert_eq!(sorted(&Table::default()), Table::default());
    }
}
