//! `calibo regress`

use std::{collections::BTreeMap, path::PathBuf};

use calibo_base::Result;
use calibo_core::stats::{Errors, Formula, Regression, levels};
use calibo_ops::render::{
    section::{Column, Layout, Section},
    table,
};
use calibo_sheet::columns::complete;
use calibo_table::read::Uses;
use clap::Args;

use super::{
    data::Reading,
    output::{Reply, aligned, note, number},
};

#[derive(Args)]
pub struct Regress {
    table: PathBuf,
    /// The model, such as "yield ~ log(dose) * group + I(room temperature**2)"
    #[arg(long)]
    formula: String,
    /// The level that a factor's others are contrasted with [default: the first in sorted order]
    #[arg(long = "baseline", value_name = "COLUMN=LEVEL", value_parser = baseline)]
    baselines: Vec<(String, String)>,
    /// Take a column of numbers as labels
    #[arg(long, value_name = "COLUMN")]
    categorical: Vec<String>,
    /// Errors that allow the rows unequal variances (HC3)
    #[arg(long)]
    robust: bool,
    /// Errors that allow rows with one value of this column to depend on each other
    #[arg(long, value_name = "COLUMN", conflicts_with = "robust")]
    cluster: Option<String>,
    #[arg(long, value_parser = ["text", "markdown", "latex"], default_value = "text")]
    format: String,
    #[command(flatten)]
    reading: Reading,
}

fn baseline(text: &str) -> std::result::Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(column, level)| (column.trim().to_owned(), level.trim().to_owned()))
        .ok_or("write COLUMN=LEVEL")
}

impl Regress {
    pub fn reply(&self) -> Result<Reply> {
        let formula: Formula = self.formula.parse()?;
        let spelt = self.baselines.iter().map(|(name, _)| name).chain(&self.cluster).cloned().collect();
        let table = self
            .reading
            .table(&self.table, Uses { labels: self.categorical.clone(), spelt: Some(spelt), ..Uses::default() })?;
        let rows = complete(&table, &[&formula.columns(&table)?, self.cluster.as_slice()].concat(), note)?;
        let table = table.keep(&rows);
        let mut baselines = BTreeMap::new();
        for name in table.spellings(&self.categorical)? {
            baselines.extend(levels(&table, &name)?.into_iter().next().map(|first| (name, first)));
        }
        for (name, level) in &self.baselines {
            baselines.insert(table.spelling(name)?.to_owned(), level.clone());
        }
        let errors =
            self.cluster.clone().map_or(if self.robust { Errors::Hc3 } else { Errors::Classical }, Errors::Clustered);
        let fit = Regression::fit_with(&table, &formula, &baselines, &errors)?;
        fit.warnings.iter().for_each(|warning| note(warning));
        let mut rows = vec![fit.table()?.names().map(str::to_owned).collect::<Vec<_>>()];
        for term in &fit.terms {
            let numbers = [term.coef, term.std_err, term.t, term.p, term.ci_low, term.ci_high].map(number);
            rows.push([term.term.clone()].into_iter().chain(numbers).collect());
        }
        let column = |(index, heading): (usize, &String)| Column {
            heading: heading.clone(),
            numeric: index > 0,
            bold: Vec::new(),
            cells: rows[1..]
                .iter()
                .map(|row| if index > 0 { row[index].replace('-', "−") } else { row[0].clone() })
                .collect(),
        };
        let section = Section {
            title: "Least squares".into(),
            caption: format!("{}.", self.formula.trim()),
            notes: vec![fit.summary()],
            table: Some(Layout { columns: rows[0].iter().enumerate().map(column).collect() }),
            ..Section::default()
        };
        let text = match self.format.as_str() {
            "markdown" => table::markdown(&section),
            "latex" => table::latex(&section, &section.title),
            _ => format!("{}\n{}\n", aligned(&rows), fit.summary()),
        };
        Reply::new(text, fit)
    }
}
