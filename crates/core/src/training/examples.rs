//! Labelled rows, divided for training and validation.

use std::collections::BTreeSet;

use calibo_base::{Error, Result, table::Table};
use ndarray::{Array2, Axis};
use rand::seq::SliceRandom;

use crate::numeric::Seed;

/// Rows of features, each with a class numbered from 0.
pub struct Examples {
    pub features: Array2<f64>,
    pub classes: Vec<usize>,
}

impl Examples {
    /// The training and validation examples of a table with a `class` column. A `split` column marks
    /// training rows with `train`. Without that column, a random quarter of the rows is used for validation.
    pub fn divide(table: &Table) -> Result<[Self; 2]> {
        let names: Vec<&str> = table.names().filter(|name| !["class", "split"].contains(name)).collect();
        let labels = table.texts("class")?;
        let distinct: Vec<&String> = labels.iter().collect::<BTreeSet<_>>().into_iter().collect();
        let classes = labels.iter().map(|label| distinct.partition_point(|other| *other < label)).collect();
        let all = Self { features: table.matrix(&names)?, classes };
        let mut rows: Vec<usize> = (0..table.rows()).collect();
        let (training, validation): (Vec<usize>, Vec<usize>) = match table.texts("split") {
            Ok(marks) => rows.iter().partition(|&&row| marks[row] == "train"),
            Err(_) => {
                rows.shuffle(&mut Seed::of(["validation"]).rng());
                (rows.split_off(table.rows() / 4), rows)
            }
        };
        if training.is_empty() || validation.is_empty() || names.is_empty() {
            let error = Error::input("a classifier needs a feature column, training rows and validation rows");
            return Err(table.blame(error.hint("mark some rows `train` in the column `split`, and others not"), None));
        }
        Ok([all.select(&training), all.select(&validation)])
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            features: self.features.select(Axis(0), rows),
            classes: rows.iter().map(|&row| self.classes[row]).collect(),
        }
    }
}
