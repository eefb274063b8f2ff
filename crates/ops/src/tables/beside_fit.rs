//! `beside_fit`: our means beside those that a published regression gives for the same rows. It shows where two studies
//! differ when one of them prints only its coefficients.

use calibo_base::{
    Result,
    component::Component,
    table::{Table, filter::groups},
};
use calibo_core::{numeric::summary::mean, stats::fitted::observed_and_fitted};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{labels::Label, ols::Ols};
use crate::table_files;

/// Our means beside those that a published regression gives for the same rows.
///
/// Ports: `ours`, `published`.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BesideFit {
    /// The published model, as for `ols`. The published table has its `term` and `coef`.
    model: Ols,
    /// The published names of the terms, where they are not ours.
    #[serde(default)]
    terms: Vec<Label>,
    /// The column whose values each get a row, the largest difference first. A last row, `All`, has every value.
    by: String,
}

impl Component for BesideFit {
    const NAME: &'static str = "beside_fit";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.model.check().map_err(|error| error.under("model"))
    }
}

impl Operation for BesideFit {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("ours"), Port::One("published")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let input = inputs.one("ours")?;
        let (ours, published) = (table_files::read(input)?, table_files::read(inputs.one("published")?)?);
        let (terms, coefs) = (published.texts("term")?, published.numbers("coef")?);
        let coef = |term: &str| {
            let printed = Label::of(&self.terms, term);
            terms.iter().position(|other| other == printed).map(|row| coefs[row])
        };
        let pairs = observed_and_fitted(&ours, &self.model.formula.parse()?, &self.model.baselines, coef)?;
        let means = |rows: &[usize]| [0, 1].map(|side| mean(rows.iter().map(|&row| pairs[row][side])));
        let names = ours.texts(&self.by)?;
        let (known, unknown): (Vec<_>, Vec<_>) =
            groups(&ours, std::slice::from_ref(&self.by))?.into_iter().partition(|rows| !means(rows)[1].is_nan());
        let mut lines: Vec<(&str, [f64; 2])> = known.iter().map(|rows| (&*names[rows[0]], means(rows))).collect();
        lines.sort_by(|(_, a), (_, b)| (b[0] - b[1]).abs().total_cmp(&(a[0] - a[1]).abs()));
        lines.push(("All", means(&known.concat())));
        let mut table = Table::default();
        for (name, [own, paper]) in lines {
            let numbers = [("ours", own), ("paper", paper), ("difference", own - paper)];
            table.append(&table_files::row([(&*self.by, name.to_owned())], numbers)?);
        }
        let mut notes = table_files::notes(input, &ours)?;
        notes.extend(unknown.iter().map(|rows| format!("The published model does not cover {}.", names[rows[0]])));
        table_files::pass_on(&table, &notes)
    }
}
