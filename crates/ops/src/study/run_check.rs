//! Compares a recomputed output with what is still available of the recorded one.

use calibo_base::{Error, Result};
use calibo_core::search::Metrics;
use calibo_engine::{commands::recomputed::Recomputed, operation::Input};

use super::trace;
use crate::{difference, table_files};

/// Within one fit, single-precision training can amplify a difference in the last bit to about this much.
const FIRST_RECORD_TOLERANCE: f64 = 0.02;

/// Describes the first value of the output that differs from the recorded one. If the recorded files are gone, a run is
/// compared with its row of metrics in a later task's table.
pub fn first_difference(Recomputed { output, recorded, dependents, differing, .. }: &Recomputed) -> String {
    let in_files = recorded.names().into_iter().find_map(|name| {
        if !output.names().contains(&name) {
            return Some(format!("it no longer makes {name}"));
        }
        let (old, new) = recorded.read(name).ok().zip(output.read(name).ok()).filter(|(old, new)| old != new)?;
        Some(format!("in {name}, {}", difference::first(name, &old, &new)))
    });
    let in_metrics = || check(*output, dependents, true).err().map(|difference| difference.to_string());
    let by_digest = || differing.first().map(|name| format!("{name} differs"));
    (in_files.or_else(in_metrics).or_else(by_digest))
        .unwrap_or_else(|| "its digest differs; the recorded bytes are not here to compare".into())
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
