//! A recomputed output against what is left of the recorded one.

use std::sync::Arc;

use super::formats::{tables, trace};
use crate::{
    engine::operation::Input,
    error::{Error, Result},
    search::Metrics,
    table::Values,
};

/// Single-precision training amplifies a last bit to about this much within one fit.
const FIRST_RECORD_TOLERANCE: f64 = 0.02;

/// The first value of `output` that is not the recorded one. Without the recorded files, a run still has its row of
/// metrics in one of `gathers`.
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
    let [old, new] = [old, new].map(|bytes| tables::decode(name, || Ok(bytes.clone()), name)?.ok());
    let (old, new) = (old?, new?);
    let cell = |row: usize, (column, cells): (&str, &Values)| {
        let (was, is) = (cells.text(row), new.column(column).ok()?.text(row));
        (was != is).then(|| format!("`{column}` of row {} was {was}, is {is}", row + 1))
    };
    (0..old.rows().min(new.rows())).find_map(|row| old.columns().find_map(|column| cell(row, column)))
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

/// An identical trace must give its row exactly. Any other must agree in its first record. Other outputs pass.
pub fn check(output: &dyn Input, gathers: &[&dyn Input], is_identical: bool) -> Result<()> {
    if output.names() != ["records.bin", "setting.bin"] {
        return Ok(());
    }
    let (trace, _) = trace::read(output)?;
    let (metrics, first) = (Metrics::new(&trace, None), &trace.records[0].score);
    let mut expected = vec![("first_sharpness", first.sharpness), ("first_rmse", first.rmse)];
    expected.extend(metrics.named().into_iter().filter(|(name, _)| is_identical && *name != "ece"));
    let mut is_compared = is_identical;
    for gather in gathers {
        let Some(table) = tables::read(*gather).ok().filter(|table| table.column("first_rmse").is_ok()) else {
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
            let (theirs, allowed) = (
                table.numbers(name)?[row],
                if is_identical { 0.0 } else { FIRST_RECORD_TOLERANCE * ours.abs().max(1.0) },
            );
            if (ours - theirs).abs() > allowed {
                return Err(Error::failure(format!("its `{name}` is {ours}, but {} has {theirs}", gather.label())));
            }
        }
        is_compared = true;
    }
    if is_compared { Ok(()) } else { Err(Error::failure("it has no published row to compare its first record with")) }
}
