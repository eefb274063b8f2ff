//! `calibo regress`

use std::path::PathBuf;

use clap::Args;

use super::{
    data,
    output::{Reply, aligned, number},
};
use crate::{error::Result, stats::Regression};

#[derive(Args)]
pub struct Regress {
    table: PathBuf,
    /// Such as "y ~ x * group + other"
    #[arg(long)]
    formula: String,
    /// The level that a factor's others are contrasted with [default: the first in sorted order]
    #[arg(long = "baseline", value_name = "COLUMN=LEVEL", value_parser = baseline)]
    baselines: Vec<(String, String)>,
}

fn baseline(text: &str) -> std::result::Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(column, level)| (column.trim().to_owned(), level.trim().to_owned()))
        .ok_or("write COLUMN=LEVEL")
}

impl Regress {
    pub fn reply(&self) -> Result<Reply> {
        let formula = self.formula.parse()?;
        let fit = Regression::fit(&data::read(&self.table)?, &formula, &self.baselines.iter().cloned().collect())?;
        let mut rows = vec![fit.table()?.names().map(str::to_owned).collect::<Vec<_>>()];
        for term in &fit.terms {
            let numbers = [term.coef, term.std_err, term.t, term.p, term.ci_low, term.ci_high].map(number);
            rows.push([term.term.clone()].into_iter().chain(numbers).collect());
        }
        Reply::new(format!("{}\n{}\n", aligned(&rows), fit.summary()), fit)
    }
}
