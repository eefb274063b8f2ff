//! Standard errors of least squares.

use calibo_base::{
    Error, Result,
    table::{Table, filter::groups},
};
use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use super::design::Regressor;

/// What the standard errors assume of the rows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Errors {
    /// The rows are independent and have the same variance.
    #[default]
    Classical,
    /// The rows' variances may differ (MacKinnon and White 1985).
    Hc3,
    /// Rows that agree in this column may depend on each other (Liang and Zeger 1986). The small-sample factor is
    /// Stata's, and tests have one degree of freedom less than there are clusters.
    Clustered(String),
}

impl Errors {
    /// Each coefficient's standard error, and the degrees of freedom. The last of `columns` is the response, `inverse`
    /// is R⁻¹ from the QR decomposition of the others, and `residual` is the norm of the residuals.
    pub(super) fn of(
        &self,
        table: &Table,
        columns: &[Regressor],
        inverse: &Array2<f64>,
        coefs: &[f64],
        residual: f64,
    ) -> Result<(Vec<f64>, usize)> {
        let rows = table.rows();
        let size = coefs.len();
        let clusters = match self {
            Self::Classical => {
                let sd = residual / ((rows - size) as f64).sqrt();
                return Ok((
                    inverse.outer_iter().map(|row| sd * row.iter().map(|x| x * x).sum::<f64>().sqrt()).collect(),
                    rows - size,
                ));
            }
            Self::Hc3 => (0..rows).map(|row| vec![row]).collect(),
            Self::Clustered(column) => groups(table, std::slice::from_ref(column))?,
        };
        if clusters.len() < 2 {
            return Err(table.blame(Error::input("clustered errors need at least two clusters"), None));
        }
        let mut variances = Array1::<f64>::zeros(size);
        for cluster in &clusters {
            let mut score = Array1::<f64>::zeros(size);
            for &row in cluster {
                let x: Vec<f64> = columns.iter().map(|column| column.at(row)).collect();
                // This row of Q, whose squared length is the row's leverage.
                let q = Array1::from_shape_fn(size, |j| (0..=j).map(|i| x[i] * inverse[[i, j]]).sum::<f64>());
                let miss = x[size] - (0..size).map(|i| x[i] * coefs[i]).sum::<f64>();
                let freedom = if *self == Self::Hc3 { 1.0 - q.iter().map(|x| x * x).sum::<f64>() } else { 1.0 };
                if freedom < 1e-10 {
                    let error = Error::input("this row alone fixes a coefficient, so HC3 errors are undefined");
                    return Err(table.blame(error.hint("remove it, or merge its level with another"), Some(row)));
                }
                score.scaled_add(miss / freedom, &q);
            }
            let moved = |i: usize| (i..size).map(|j| inverse[[i, j]] * score[j]).sum::<f64>();
            variances += &Array1::from_shape_fn(size, |i| moved(i) * moved(i));
        }
        let count = clusters.len() as f64;
        let free = (rows - size) as f64;
        let (factor, df) = if *self == Self::Hc3 {
            (1.0, rows - size)
        } else {
            (count / (count - 1.0) * (rows - 1) as f64 / free, clusters.len() - 1)
        };
        Ok((variances.iter().map(|variance| (factor * variance).sqrt()).collect(), df))
    }
}
