//! `table`: a table as CSV, Markdown, LaTeX and a section of the page.

use serde::{Deserialize, Serialize};

use super::{
    formats::tables::{self, Format},
    labels::Label,
    presentation::Heading,
};
use crate::{
    component::Component,
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    report::{
        section::{Column, Layout, Section},
        table,
    },
    settings::within,
    table::{Table, Values},
};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RenderTable {
    heading: Heading,
    /// What readers see. The CSV holds these and then the other columns, in full precision.
    columns: Vec<Shown>,
    /// Labels for the first column, in the order wanted. Other rows follow under their own.
    #[serde(default)]
    rows: Vec<Label>,
}

impl Component for RenderTable {
    const NAME: &'static str = "table";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.columns
            .iter()
            .try_for_each(|column| within("digits", column.digits.unwrap_or(0), 0..=17))
            .map_err(|error| error.under("columns"))
    }
}

impl Operation for RenderTable {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("table")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let input = inputs.one("table")?;
        let table = self.relabelled(&tables::read(input)?)?;
        let layout = Layout { columns: self.columns.iter().map(|shown| shown.cells(&table)).collect::<Result<_>>()? };
        let section = Section { table: Some(layout), ..self.heading.section(tables::notes(input)?) };
        let shown = self.columns.iter().flat_map(|shown| [Some(&shown.column), shown.error.as_ref()]).flatten();
        let mut columns: Vec<(&str, Values)> = table.columns().map(|(name, values)| (name, values.clone())).collect();
        columns.sort_by_key(|(name, _)| shown.clone().position(|other| other == name).unwrap_or(usize::MAX));
        let artifact = tables::write(&Table::new(columns)?, Format::Csv)?.with("section.json", section.to_json()?);
        Ok(artifact.with("table.md", table::markdown(&section)).with("table.tex", table::latex(&section)))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Shown {
    column: String,
    label: Option<String>,
    /// Decimals. Without them, cells are shown as text.
    digits: Option<usize>,
    /// A column to show after a ±.
    error: Option<String>,
}

impl Shown {
    fn cells(&self, table: &Table) -> Result<Column> {
        let heading = self.label.clone().unwrap_or_else(|| self.column.clone());
        let Some(digits) = self.digits else {
            return Ok(Column { heading, numeric: false, cells: table.texts(&self.column)? });
        };
        let (values, errors) =
            (table.column(&self.column)?, self.error.as_deref().map(|name| table.column(name)).transpose()?);
        let cell = |row: usize| match (values.number(row), errors.and_then(|errors| errors.number(row))) {
            (Some(value), Some(error)) => format!("{value:.digits$} ± {error:.digits$}").replace('-', "−"),
            (Some(value), None) => format!("{value:.digits$}").replace('-', "−"),
            (None, _) => values.text(row),
        };
        Ok(Column { heading, numeric: true, cells: (0..table.rows()).map(cell).collect() })
    }
}

impl RenderTable {
    fn relabelled(&self, table: &Table) -> Result<Table> {
        let Some(first) = table.names().next().filter(|_| !self.rows.is_empty()) else { return Ok(table.clone()) };
        let cells = table.texts(first)?;
        let rank = |row: usize| self.rows.iter().position(|label| label.covers(&cells[row]));
        let mut order: Vec<usize> = (0..table.rows()).collect();
        order.sort_by_key(|&row| rank(row).unwrap_or(usize::MAX));
        let labels = order.iter().map(|&row| rank(row).map_or(&cells[row], |rank| &self.rows[rank].label).clone());
        table.select(&order).with(first, Values::Texts(labels.collect()))
    }
}
