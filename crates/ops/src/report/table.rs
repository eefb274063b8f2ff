//! `table`: a table as CSV, Markdown, LaTeX and a section of the page.

use calibo_base::{
    Result,
    component::Component,
    number::{fixed, significant},
    settings::within,
    table::{Table, Values, filter::Filter},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::presentation::Heading;
use crate::{
    render::{
        section::{Column, Layout, Section},
        table,
    },
    table_files,
    tables::labels::Label,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RenderTable {
    heading: Heading,
    /// The columns that readers see. The CSV holds these and then the other columns, in full precision.
    columns: Vec<Shown>,
    /// The rows that it keeps.
    #[serde(default, rename = "where")]
    only: Filter,
    /// Labels for the first column, in the order wanted. Other rows come last, and keep their own values.
    #[serde(default)]
    rows: Vec<Label>,
    /// Labels for the cells of any column of text.
    #[serde(default)]
    names: Vec<Label>,
}

impl Component for RenderTable {
    const NAME: &'static str = "table";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.columns
            .iter()
            .try_for_each(|column| within("digits", column.digits.max(column.significant).unwrap_or(0), 0..=17))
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
        let table = self.relabelled(&self.only.apply(&table_files::read(input)?)?)?;
        let mut layout =
            Layout { columns: self.columns.iter().map(|shown| shown.cells(&table)).collect::<Result<_>>()? };
        for cell in layout.columns.iter_mut().filter(|column| !column.numeric).flat_map(|column| &mut column.cells) {
            if let Some(name) = self.names.iter().find(|name| name.covers(cell)) {
                cell.clone_from(&name.label);
            }
        }
        let section = Section { table: Some(layout), ..self.heading.section(table_files::notes(input, &table)?) };
        let shown = self.columns.iter().flat_map(|shown| [Some(&shown.column), shown.error.as_ref()]).flatten();
        let mut columns: Vec<(&str, Values)> = table.columns().map(|(name, values)| (name, values.clone())).collect();
        columns.sort_by_key(|(name, _)| shown.clone().position(|other| other == name).unwrap_or(usize::MAX));
        let artifact = table_files::write_csv(&Table::new(columns)?)?.with("section.json", section.to_json()?);
        Ok(artifact.with("table.md", table::markdown(&section)).with("table.tex", table::latex(&section)))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Shown {
    column: String,
    label: Option<String>,
    /// The number of decimals. Without this or `significant`, cells are shown as text.
    digits: Option<usize>,
    /// Significant digits, for a column whose numbers differ in size.
    significant: Option<usize>,
    /// A column to show after a ±.
    error: Option<String>,
    /// Two columns to show as an interval.
    interval: Option<[String; 2]>,
}

impl Shown {
    fn cells(&self, table: &Table) -> Result<Column> {
        let heading = self.label.clone().unwrap_or_else(|| self.column.clone());
        if self.digits.or(self.significant).is_none() {
            return Ok(Column { heading, numeric: false, cells: table.texts(&self.column)? });
        }
        let spell = |value: f64| {
            self.digits
                .map_or_else(|| significant(value, self.significant.unwrap_or(3)), |digits| fixed(value, digits))
                .replace('-', "−")
        };
        let values = table.column(&self.column)?;
        let others = self
            .error
            .iter()
            .chain(self.interval.iter().flatten())
            .map(|name| table.column(name))
            .collect::<Result<Vec<_>>>()?;
        let cell = |row: usize| {
            let Some(value) = values.number(row).map(spell) else { return values.text(row) };
            match &others.iter().filter_map(|cells| cells.number(row)).map(spell).collect::<Vec<_>>()[..] {
                [error] if self.error.is_some() => format!("{value} ± {error}"),
                [low, high] => format!("{value} ({low} to {high})"),
                _ => value,
            }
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
