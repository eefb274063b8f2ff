//! Reads Parquet with polars' low-level decoder. It supports every type, while data frames would need more features.

use std::{fmt::Display, io::Cursor};

use calibo_base::{
    Error,
    table::{ROW_NAMES, Table, Values},
};
use polars::polars_compute::cast::cast_default;
use polars_arrow::{
    array::{Array, PrimitiveArray, Utf8ViewArray, get_display},
    datatypes::{ArrowDataType, Field, TimeUnit},
    types::{NativeType, i256},
};
use polars_parquet::read::{
    self, BasicDecompressor, ColumnChunkMetadata, FileMetadata, PageReader, RowGroupMetadata, column_iter_to_arrays,
};
use polars_parquet_format::{
    FileMetaData, PageHeader,
    thrift::{self, ProtocolErrorKind, protocol::TCompactInputProtocol},
};
use serde_json::Value;

use super::{Content, Options, Outcome, grid::composed, limits, rows::is_total};
use crate::npy::widened;

pub(super) fn table(bytes: &[u8], name: &str, options: &Options) -> Outcome<Table> {
    let metadata = checked_metadata(bytes)?;
    let mut columns = Vec::new();
    let mut size = 0;
    for field in read::infer_schema(&metadata)?.iter_values() {
        let dtype = match field.dtype.to_storage() {
            ArrowDataType::Dictionary(_, labels, _) => (**labels).clone(),
            // A named time zone would need a database of zones, so times are shown in UTC.
            &ArrowDataType::Timestamp(unit, Some(_)) => ArrowDataType::Timestamp(unit, Some("+00:00".into())),
            // Parquet has no unit of seconds, whatever the writer's own schema says.
            ArrowDataType::Time32(_) => ArrowDataType::Time32(TimeUnit::Millisecond),
            dtype => dtype.clone(),
        };
        let field = Field::new(field.name.clone(), dtype, field.is_nullable);
        let mut cells = Values::Integers(Vec::new());
        let mut nulls = Vec::new();
        for group in &metadata.row_groups {
            for array in arrays(bytes, group, &field)? {
                nulls.extend((0..array.len()).filter(|&row| array.is_null(row)).map(|row| cells.len() + row));
                cells.append(&values(&*array, &mut size)?);
            }
        }
        // Beside nulls, which are empty cells, a NaN says something else: that there was no result.
        let is_nan = |row: usize| is_float(&field.dtype) && cells.is_missing(row) && nulls.binary_search(&row).is_err();
        if !nulls.is_empty() && (0..cells.len()).any(is_nan) {
            cells = Values::Texts(
                (0..cells.len()).map(|row| if is_nan(row) { "NaN".into() } else { cells.text(row) }).collect(),
            );
        }
        columns.push((field.name.to_string(), cells));
    }
    if columns.iter().any(|(_, cells)| cells.len() != metadata.num_rows) {
        return Err("a column has lost or gained rows".into());
    }
    restore_index(&mut columns, &metadata);
    let columns = columns.into_iter().map(|(name, cells)| (composed(&name).into_owned(), cells));
    let table = Table::new(columns)?.read_from(name, None);
    if let Some(((column, cells), last)) = table.columns().next().zip(table.rows().checked_sub(1))
        && options.content == Content::Measurements
        && is_total(&cells.text(last))
        && (0..last).all(|row| cells.text(row) != cells.text(last))
        && !options.uses.labels.iter().any(|label| table.spelling(label).is_ok_and(|label| label == column))
    {
        let cause = format!("`{}` may mark a last row of totals, or be a value like those above it", cells.text(last));
        let cure = format!("if it is a total, remove the row; if it is a value, say --categorical \"{column}\"");
        return Err(Error::input(cause).hint(cure).into());
    }
    Ok(table)
}

/// The decoder allocates whatever the footer and the pages claim, so their claims are checked first.
fn checked_metadata(bytes: &[u8]) -> Outcome<FileMetadata> {
    let (rest, end) = bytes.split_last_chunk::<8>().ok_or("it is cut short")?;
    let footer = &rest[rest.len().saturating_sub(u32::from_le_bytes([end[0], end[1], end[2], end[3]]) as usize)..];
    // This parser enforces a memory budget. Its other errors are ignored, because the decoder accepts more files.
    let mut parser = TCompactInputProtocol::new(footer, (256 * footer.len()).min(limits::MAX_BYTES));
    if let Err(thrift::Error::Protocol(error)) = FileMetaData::read_from_in_protocol(&mut parser)
        && error.kind == ProtocolErrorKind::SizeLimit
    {
        return Err("it is damaged or cut short".into());
    }
    let metadata = read::read_metadata(&mut Cursor::new(bytes))?;
    limits::check(metadata.num_rows, metadata.schema().fields().len(), 0)?;
    let (mut count, mut size) = (0, 0);
    for chunk in metadata.row_groups.iter().flat_map(RowGroupMetadata::parquet_columns) {
        let mut pages = stored(bytes, chunk)?;
        let mut left = chunk.num_values();
        while left > 0 {
            let budget = pages.len() + 1024;
            let page = PageHeader::read_from_in_protocol(&mut TCompactInputProtocol::new(&mut pages, budget))?;
            let values = page.data_page_header.map(|data| data.num_values);
            let values = values.or(page.data_page_header_v2.map(|data| data.num_values)).unwrap_or(0);
            let entries = page.dictionary_page_header.map_or(0, |dictionary| dictionary.num_values / 8);
            left -= i64::from(values);
            let is_intact = left >= 0 && (0..=page.uncompressed_page_size).contains(&entries);
            pages = pages.get(page.compressed_page_size as usize..).filter(|_| is_intact).ok_or("a page is damaged")?;
            (count, size) = (count + usize::try_from(values)?, size + page.uncompressed_page_size as usize);
            // A list's items count as cells too.
            limits::check(count / 100, 100, size)?;
        }
    }
    Ok(metadata)
}

fn stored<'a>(bytes: &'a [u8], chunk: &ColumnChunkMetadata) -> Outcome<&'a [u8]> {
    let range = chunk.byte_range();
    Ok(bytes.get(range.start as usize..range.end as usize).ok_or("a column lies outside the file")?)
}

fn arrays(bytes: &[u8], group: &RowGroupMetadata, field: &Field) -> Outcome<Vec<Box<dyn Array>>> {
    let (mut pages, mut types) = (Vec::new(), Vec::new());
    for chunk in group.columns_under_root_iter(&field.name).ok_or("a column is missing")? {
        let reader = PageReader::new(Cursor::new(stored(bytes, chunk)?.to_vec().into()), chunk, Vec::new(), usize::MAX);
        pages.push(BasicDecompressor::new(reader, Vec::new()));
        types.push(&chunk.descriptor().descriptor.primitive_type);
    }
    Ok(column_iter_to_arrays(pages, types, field.clone(), None)?.0)
}

/// Numbers stay numbers, and all else becomes text. `size` totals the text, which can far exceed the file's size.
fn values(array: &dyn Array, size: &mut usize) -> Outcome<Values> {
    let whole = Some(array).filter(|array| array.dtype().is_numeric() && !is_float(array.dtype()));
    let whole = whole.and_then(|array| cast_default(array, &ArrowDataType::Int64).ok());
    Ok(match (array.dtype(), whole) {
        (&ArrowDataType::Decimal(_, scale), _) => Values::Numbers(scaled::<i128>(array, scale)),
        (&ArrowDataType::Decimal256(_, scale), _) => Values::Numbers(scaled::<i256>(array, scale)),
        (_, Some(whole)) if whole.null_count() == 0 => Values::Integers(cells(&*whole).flatten().collect()),
        (ArrowDataType::Float32, _) => {
            Values::Numbers(cells(array).map(|cell| cell.map_or(f64::NAN, widened)).collect())
        }
        (ArrowDataType::Float64, _) | (_, Some(_)) => {
            let numbers = cast_default(array, &ArrowDataType::Float64)?;
            Values::Numbers(cells(&*numbers).map(|cell| cell.unwrap_or(f64::NAN)).collect())
        }
        (dtype, None) => {
            // Older writers store text as bytes.
            let is_bytes = *dtype == ArrowDataType::BinaryView;
            let decoded = is_bytes.then(|| cast_default(array, &ArrowDataType::Utf8View).ok()).flatten();
            let texts = decoded.as_deref().unwrap_or(array).as_any().downcast_ref::<Utf8ViewArray>();
            limits::check(0, 0, *size + texts.map_or(0, Utf8ViewArray::total_bytes_len))?;
            let display = get_display(array, "");
            let midnight = if let ArrowDataType::Timestamp(..) = dtype { " 00:00:00" } else { "" };
            let text = |row: usize| {
                let mut text = String::new();
                match texts {
                    Some(texts) => text.extend(texts.get(row)),
                    None => display(&mut text, row)?,
                }
                *size += text.len();
                limits::check(0, 0, *size)?;
                Ok(composed(text.strip_suffix(midnight).unwrap_or(&text)).into_owned())
            };
            Values::Texts((0..array.len()).map(text).collect::<Outcome<_>>()?)
        }
    })
}

fn is_float(dtype: &ArrowDataType) -> bool {
    matches!(dtype, ArrowDataType::Float16 | ArrowDataType::Float32 | ArrowDataType::Float64)
}

fn cells<T: NativeType>(array: &dyn Array) -> impl Iterator<Item = Option<T>> {
    array.as_any().downcast_ref::<PrimitiveArray<T>>().into_iter().flatten().map(Option::<&T>::copied)
}

/// Converts decimals by parsing their digits, which gives exactly the same floats as a text file would.
fn scaled<T: NativeType + Display>(array: &dyn Array, scale: usize) -> Vec<f64> {
    cells::<T>(array)
        .map(|digits| digits.and_then(|digits| format!("{digits}e-{scale}").parse().ok()).unwrap_or(f64::NAN))
        .collect()
}

/// pandas stores its index last, or as a range in its metadata. This moves a named index first, as in its CSV files.
fn restore_index(columns: &mut Vec<(String, Values)>, metadata: &FileMetadata) {
    let entry = metadata.key_value_metadata.iter().flatten().find(|entry| entry.key == "pandas");
    let pandas: Value = entry.and_then(|entry| serde_json::from_str(entry.value.as_ref()?).ok()).unwrap_or_default();
    for index in pandas["index_columns"].as_array().into_iter().flatten().rev() {
        if let Some(place) = columns.iter().position(|(name, _)| index == name) {
            columns[..=place].rotate_right(1);
        } else if let (Some(name), Some(start), Some(step)) =
            (index["name"].as_str(), index["start"].as_i64(), index["step"].as_i64())
            && columns.iter().all(|(other, _)| other != name)
        {
            let cells = (0..metadata.num_rows as i64).map(|row| start.saturating_add(row.saturating_mul(step)));
            columns.insert(0, (name.to_owned(), Values::Integers(cells.collect())));
        }
    }
    if let Some((name, Values::Texts(_))) = columns.first_mut().filter(|(name, _)| name == "__index_level_0__") {
        *name = ROW_NAMES.into();
    }
    columns.retain(|(name, _)| !name.starts_with("__index_level_"));
}
