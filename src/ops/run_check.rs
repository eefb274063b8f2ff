//! A recomputed run against its published row of metrics.

use super::formats::{tables, trace};
use crate::{
    engine::operation::Input,
    error::{Error, Result},
    search::Metrics,
};

/// Single-precision training amplifies a last bit to about this much within one fit.
const FIRST_RECORD_TOLERANCE: f64 = 0.02;

/// An identical trace must give its row exactly. Any other must agree in its first record.
pub fn check(output: &dyn Input, gathers: &[&dyn Input], is_identical: bool) -> Result<()> {
    let (trace, _) = trace::read(output)?;
    let (metrics, first) = (Metrics::new(&trace, None), &trace.records[0].score);
    let mut expected = vec![("first_sharpness", first.sharpness), ("first_rmse", first.rmse)];
    expected.extend(metrics.named().into_iter().filter(|(name, _)| is_identical && *name != "ece"));
    let mut is_compared = is_identical;
    for gather in gathers {
        let table = tables::read(*gather)?;
        if table.column("first_rmse").is_err() {
            continue;
        }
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
