//! Student's intervals for means.

use calibo_base::Result;
use statrs::distribution::ContinuousCDF;

use super::ols::student;
use crate::numeric::summary::mean_and_error;

/// Returns `[low, mean, high]`. By Bonferroni's inequality, `comparisons` such intervals all hold at once with a
/// probability of at least 95%.
pub fn interval(values: &[f64], comparisons: usize) -> Result<[f64; 3]> {
    let (mean, error) = mean_and_error(values);
    let reach = error * student(values.len().saturating_sub(1))?.inverse_cdf(1.0 - 0.025 / comparisons.max(1) as f64);
    Ok([mean - reach, mean, mean + reach])
}
