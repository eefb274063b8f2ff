//! `beside`: our numbers beside published ones. Only it and `beside_fit` should be given the published numbers.

use calibo_base::{
    Result,
    component::Component,
    table::{Table, Values, filter::Filter},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{compared::Compared, labels::Label};
use crate::table_files;

/// Our numbers beside published ones.
///
/// Ports: `ours`, `published`.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Beside {
    /// The columns that match the rows of the two tables.
    keys: Vec<String>,
    /// The published names of the values in our column `term`, where they are not ours.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    terms: Vec<Label>,
    values: Vec<Compared>,
    form: Form,
    /// The published rows that are compared.
    #[serde(default, rename = "where", skip_serializing_if = "Option::is_none")]
    only: Option<Filter>,
}

impl Component for Beside {
    const NAME: &'static str = "beside";
    const MODULE: &'static str = module_path!();
}

impl Operation for Beside {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("ours"), Port::One("published")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn rows_behind(&self, inputs: &Inputs, rows: &[usize]) -> Result<Option<Vec<usize>>> {
        let [ours, theirs] = self.sides(inputs)?;
        let (own_rows, _) = self.matched(&ours, &theirs)?;
        Ok(Some(if let Form::Cells = self.form { rows.iter().map(|&row| own_rows[row]).collect() } else { own_rows }))
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let [ours, theirs] = self.sides(inputs)?;
        let mut notes = [table_files::notes(inputs.one("ours")?, &ours)?, theirs.notes().to_vec()].concat();
        let (own_rows, their_rows) = self.matched(&ours, &theirs)?;
        let absent = theirs.rows() - their_rows.len();
        notes.extend((absent > 0).then(|| format!("We have no counterpart for {absent} of the published rows.")));
        let (ours, theirs) = (ours.select(&own_rows), theirs.select(&their_rows));
        let mut table = Table::default();
        if let Form::Stacked = self.form {
            for (source, side) in [("calibo", &ours), ("paper", &theirs)] {
                table.append(&side.clone().with("source", Values::Texts(vec![source.to_owned(); side.rows()]))?);
            }
            return table_files::pass_on(&table, &notes);
        }
        let (mut wide, mut all_cells, mut names) = (ours.only(&self.keys)?, Vec::new(), Vec::new());
        for value in &self.values {
            let cells = value.cells(&ours, &theirs)?;
            table.append(&value.summary(&cells)?);
            wide = value.extend(wide, &cells)?;
            all_cells.extend(cells);
            let quantity = if self.values.len() > 1 { format!(": {}", value.label.to_lowercase()) } else { "".into() };
            names.extend(self.keys(&ours)?.iter().map(|key| key.join(", ") + &quantity));
        }
        let table = match (&self.form, self.values.first()) {
            (Form::Cells, _) => wide,
            (Form::Sentence, Some(value)) => table_files::row([("sentence", value.sentence(&all_cells, &names))], [])?,
            _ => table,
        };
        table_files::pass_on(&table, &notes)
    }
}

impl Beside {
    /// Our table under the published terms, and the published rows that are compared.
    fn sides(&self, inputs: &Inputs) -> Result<[Table; 2]> {
        let mut ours = table_files::read(inputs.one("ours")?)?;
        if !self.terms.is_empty() {
            let printed = ours.texts("term")?.iter().map(|term| Label::of(&self.terms, term).to_owned()).collect();
            ours = ours.with("term", Values::Texts(printed))?;
        }
        let published = table_files::read(inputs.one("published")?)?;
        Ok([ours, self.only.clone().unwrap_or_default().apply(&published)?])
    }

    fn keys(&self, table: &Table) -> Result<Vec<Vec<String>>> {
        let columns = self.keys.iter().map(|key| table.column(key)).collect::<Result<Vec<_>>>()?;
        Ok((0..table.rows()).map(|row| columns.iter().map(|cells| cells.text(row)).collect()).collect())
    }

    /// Our rows and theirs that have the same keys, in their order.
    fn matched(&self, ours: &Table, theirs: &Table) -> Result<(Vec<usize>, Vec<usize>)> {
        let own_keys = self.keys(ours)?;
        let pair = |(row, key): (usize, Vec<String>)| Some((own_keys.iter().position(|own| *own == key)?, row));
        Ok(self.keys(theirs)?.into_iter().enumerate().filter_map(pair).unzip())
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Form {
    /// For each value, the columns `_ours`, `_ours_error`, `_paper`, `_paper_error`, `_gap`, `_inside`, `_low` and `_high`.
    Cells,
    /// One sentence on how well the whole table agrees.
    Sentence,
    /// A row for each value, on how well the two agree.
    Summary,
    /// The rows of both tables, with a column `source` that says which table each came from.
    Stacked,
}
