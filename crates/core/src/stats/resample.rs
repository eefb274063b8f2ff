//! The bootstrap (Efron 1979) over groups of rows.

use calibo_base::{
    Result,
    table::{
        Table,
        filter::{group_numbers, members},
    },
};
use rand::RngExt;

use crate::numeric::Rng;

/// Rows that agree in some columns form a unit, and are drawn together. That keeps methods paired.
pub struct Resampler {
    unit_of_row: Vec<usize>,
    /// The units of each stratum.
    strata: Vec<Vec<usize>>,
}

impl Resampler {
    /// Resamples the groups that the columns `units` define, separately within each combination of `strata`.
    pub fn new(table: &Table, units: &[String], strata: &[String]) -> Result<Self> {
        let unit_of_row = group_numbers(table, &[strata, units].concat())?;
        let stratum_of_row = group_numbers(table, strata)?;
        let strata = members(&members(&unit_of_row).iter().map(|rows| stratum_of_row[rows[0]]).collect::<Vec<_>>());
        Ok(Self { unit_of_row, strata })
    }

    /// The number of units in the smallest stratum.
    pub fn fewest_units(&self) -> usize {
        self.strata.iter().map(Vec::len).min().unwrap_or(0)
    }

    /// How often each row occurs in one new sample. `fewer` draws one unit fewer per stratum, so that the variance
    /// of a mean is not underestimated in tiny strata (McCarthy and Snowden 1985).
    pub fn draw(&self, fewer: bool, rng: &mut Rng) -> Vec<f64> {
        let mut counts = vec![0.0; self.strata.iter().map(Vec::len).sum()];
        for units in &self.strata {
            (0..(units.len() - usize::from(fewer)).max(1))
                .for_each(|_| counts[units[rng.random_range(0..units.len())]] += 1.0);
        }
        self.unit_of_row.iter().map(|&unit| counts[unit]).collect()
    }
}
