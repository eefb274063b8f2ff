//! Compares a recomputed output with what is still available of the recorded one.

use std::sync::Arc;

use calibo_base::{
    Error, Result,
    table::{Table, Values},
};
use calibo_core::search::Metrics;
use calibo_engine::operation::Input;

use super::trace;
use crate::table_files;

/// Within one fit, single-precision training can amplify a difference in the last bit to about this much.
const FIRST_RECORD_TOLERANCE: f64 = 0.02;

/// Describes the first value of `output` that differs from the recorded one. If the recorded files are gone, a run is
/// compared with its row of metrics in one of `gathers`.
pub fn first_difference(output: &dyn Input, recorded: &dyn Input, gathers: &[&dyn Input]) -> String {
    let in_files = recorded.names().into_iter().find_map(|name| {
        let Ok(new) = output.read(name) else { return Some(format!("it no longer makes {name}")) };
        let old = recorded.read(name).ok().filter(|old| *old != new)?;
        Some(format!("in {name}, {}", in_tables(name, &old, &new).unwrap_or_else(|| in_lines(&old, &new))))
    });
    let in_metrics = || check(output, gathers, true).err().map(|difference| difference.to_string());
    in_files
        .or_else(in_metrics)
        .unwrap_or_else(|| "its digest differs; the recorded bytes are not here to compare".into())
}

fn in_tables(name: &str, old: &Arc<[u8]>, new: &Arc<[u8]>) -> Option<String> {
    let [old, new] = [old, new].map(|bytes| table_files::decode(name, || Ok(bytes.clone()), name)?.ok());
    let old = old?;
    let new = new?;
    let cell = |row: usize, (column, cells): (&str, &Values)| {
        let was = cells.text(row);
        let is = new.column(column).ok()?.text(row);
        (was != is).then(|| format!("`{column}` of row {} was {was}, is {is}", row + 1))
    };
    let shape = |table: &Table| format!("{} rows of {}", table.rows(), Vec::from_iter(table.names()).join(", "));
    let other_shape = || (shape(&old) != shape(&new)).then(|| format!("it had {}, has {}", shape(&old), shape(&new)));
    (0..old.rows().min(new.rows()))
        .find_map(|row| old.columns().find_map(|column| cell(row, column)))
        .or_else(other_shape)
}

fn in_lines(old: &[u8], new: &[u8]) -> String {
    let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let start =
        old[..same].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1).max(same.saturating_sub(40));
    let quote = |bytes: &[u8]| -> String {
        String::from_utf8_lossy(&bytes[start..bytes.len().min(start + 80)]).lines().next().unwrap_or_default().into()
    };
    let line = 1 + old[..same].iter().filter(|&&byte| byte == b'\n').count();
    format!("line {line} had `{}`, has `{}`", quote(old), quote(new))
}

/// Checks a trace against its row of metrics: exactly if `is_identical`, else roughly and on its first record only.
pub fn check(output: &dyn Input, gathers: &[&dyn Input], is_identical: bool) -> Result<()> {
    if !output.names().contains(&trace::RECORDS) {
        return if is_identical { Ok(()) } else { Err(Error::failure("there is no tolerance to hold it to")) };
    }
    let (trace, _) = trace::read(output)?;
    let metrics = Metrics::new(&trace, None);
    let first = &trace.records[0].score;
    let mut expected = vec![("first_sharpness", first.sharpness), ("first_rmse", first.rmse)];
    expected.extend(metrics.named().into_iter().filter(|(name, _)| is_identical && *name != "ece"));
    let mut is_compared = is_identical;
    for gather in gathers {
        let Some(table) = table_files::read(*gather).ok().filter(|table| table.column("first_rmse").is_ok()) else {
            continue;
        };
        let mut rows: Vec<usize> = (0..table.rows()).collect();
        for (axis, value) in &output.coordinates().0 {
            let cells = table.texts(axis)?;
            rows.retain(|&row| cells[row] == value.to_string());
        }
        let &[row] = &rows[..] else {
            return Err(Error::failure(format!("{} has {} rows for it", gather.label(), rows.len())));
        };
        for &(name, ours) in &expected {
            // A table from an earlier release may lack a metric.
            let Some(theirs) = table.column(name).ok().and_then(|cells| cells.number(row)) else { continue };
            let allowed = if is_identical { 0.0 } else { FIRST_RECORD_TOLERANCE * ours.abs().max(1.0) };
            if (ours - theirs).abs() > allowed {
                return Err(Error::failure(format!("its `{name}` is {ours}, but {} has {theirs}", gather.label())));
            }
        }
        is_compared = true;
    }
    if is_compared { Ok(()) } else { Err(Error::failure("it has no published row to compare its first record with")) }
}
