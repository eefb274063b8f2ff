//! Points with their objective values.

use calibo_base::{Error, Result, table::Table};
use ndarray::{Array2, Axis};

use crate::numeric::Points;

/// At least one point of at least one input, each with a finite objective.
#[derive(Debug, Clone)]
pub struct Observations {
    x: Points,
    y: Vec<f64>,
    noise_variances: Option<Vec<f64>>,
}

impl Observations {
    /// One point per row of `x`.
    pub fn new(x: Array2<f64>, y: Vec<f64>) -> Result<Self> {
        if x.is_empty() || x.nrows() != y.len() {
            let rows = x.nrows();
            let inputs = x.ncols();
            let values = y.len();
            return Err(Error::input(format!(
                "{rows} rows of {inputs} inputs with {values} objective values make no observations"
            ))
            .hint("give at least one row and one input, and one objective value per row"));
        }
        let finite = |row: usize| y[row].is_finite() && x.row(row).iter().all(|value| value.is_finite());
        if let Some(row) = (0..y.len()).find(|&row| !finite(row)) {
            return Err(Error::input(format!("row {} holds a value that is not finite", row + 1)));
        }
        Ok(Self { x: Points::new(x), y, noise_variances: None })
    }

    /// States a known noise variance for each observation. The GP adds it to the noise that it fits.
    pub fn with_noise_variances(mut self, variances: Vec<f64>) -> Result<Self> {
        if variances.len() != self.count() || !variances.iter().all(|variance| (0.0..f64::INFINITY).contains(variance))
        {
            return Err(Error::input("every observation needs one noise variance, finite and not negative"));
        }
        self.noise_variances = Some(variances);
        Ok(self)
    }

    /// The points.
    pub fn x(&self) -> &Points {
        &self.x
    }

    /// The objective at each.
    pub fn y(&self) -> &[f64] {
        &self.y
    }

    /// The known noise variances, if any were stated.
    pub fn noise_variances(&self) -> Option<&[f64]> {
        self.noise_variances.as_deref()
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.y.len()
    }

    /// The given rows, of which there must be at least one, in the given order.
    pub fn select(&self, rows: &[usize]) -> Self {
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect();
        Self {
            x: Points::new(self.x.rows().select(Axis(0), rows)),
            y: pick(&self.y),
            noise_variances: self.noise_variances().map(pick),
        }
    }
}

/// The columns `names` as a matrix. Those that are also in `log` are replaced by their logarithms.
pub fn logged_matrix(table: &Table, names: &[String], log: &[String]) -> Result<Array2<f64>> {
    let mut x = table.matrix(names)?;
    let log = table.spellings(log)?;
    for (name, mut column) in table.spellings(names)?.iter().zip(x.columns_mut()).filter(|(name, _)| log.contains(name))
    {
        if let Some(row) = column.iter().position(|&value| value <= 0.0) {
            let error = Error::input(format!("`{name}` is not above zero, so it has no logarithm"));
            return Err(table.blame(error.hint("leave the column on a linear scale"), Some(row)));
        }
        column.mapv_inplace(libm::log);
    }
    Ok(x)
}
