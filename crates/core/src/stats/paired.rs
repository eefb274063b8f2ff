//! Student's intervals for means.

use calibo_base::Result;
use statrs::distribution::ContinuousCDF;

use super::ols::student;

/// Returns `[low, mean, high]`, for a mean of `count` values with the standard error `error`. By Bonferroni's
/// inequality, `comparisons` such intervals all hold at once with a probability of at least 95%. One value has no ends.
pub fn interval(mean: f64, error: f64, count: usize, comparisons: usize) -> Result<[f64; 3]> {
    if count < 2 {
        return Ok([f64::NAN, mean, f64::NAN]);
    }
    let reach = error * student(count - 1)?.inverse_cdf(1.0 - 0.025 / comparisons.max(1) as f64);
    Ok([mean - reach, mean, mean + reach])
}
