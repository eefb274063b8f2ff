//! The operation `table`.

use calibo_base::{
    Error, Result,
    component::Component,
    table::{
        Table, Values,
        filter::{Filter, groups},
    },
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::presentation::Heading;
use crate::{
    render::{
        names::readable,
        rounding::Rounded,
        section::{Column, Layout, Section},
        table,
    },
    table_files,
    tables::labels::Label,
};

/// A table as CSV, Markdown, LaTeX and a section of the page.
///
/// Ports: `table`*.
///
/// Files: `table.csv`, `table.md`, `table.tex`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RenderTable {
    heading: Heading,
    /// The columns that readers see. The CSV holds these and then the other columns, in full precision.
    columns: Vec<Shown>,
    /// Further columns of means, such as those that a variable lists. Each is shown with the column `NAME_se`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    more_columns: Vec<String>,
    /// A column's `best` is marked within each combination of these columns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    best_within: Vec<String>,
    /// The LaTeX label, after `tab:`. The default is the title up to its first full stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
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
        self.columns.iter().try_for_each(|shown| shown.rounded().check()).map_err(|error| error.under("columns"))
    }
}

impl Operation for RenderTable {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("table")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn rows_behind(&self, inputs: &Inputs, rows: &[usize]) -> Result<Option<Vec<usize>>> {
        let shown = self.shown_rows(&self.gathered(inputs)?.0)?;
        Ok(Some(rows.iter().map(|&row| shown[row].0).collect()))
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let (table, notes) = self.gathered(inputs)?;
        let table = self.relabelled(&table)?;
        let more: Vec<Shown> = self.more_columns.iter().map(|name| Shown::of_means(name)).collect();
        let contests = groups(&table, &self.best_within)?;
        let columns = self.columns.iter().chain(&more).map(|shown| shown.cells(&table, &contests));
        let mut layout = Layout { columns: columns.collect::<Result<_>>()? };
        for (column, shown) in layout.columns.iter_mut().zip(&self.columns).filter(|(column, _)| !column.numeric) {
            let is_method = ["surrogate", "acquisition"].contains(&shown.column.as_str());
            for cell in &mut column.cells {
                let given = self.names.iter().find(|name| name.covers(cell)).map(|name| name.label.as_str());
                *cell = given.unwrap_or(if is_method { readable(cell) } else { cell }).to_owned();
            }
        }
        let section = Section { table: Some(layout), ..self.heading.section(notes) };
        let shown = self.columns.iter().flat_map(|shown| [Some(&shown.column), shown.error.as_ref()]).flatten();
        let mut columns: Vec<(&str, Values)> = table.columns().map(|(name, values)| (name, values.clone())).collect();
        columns.sort_by_key(|(name, _)| shown.clone().position(|other| other == name).unwrap_or(usize::MAX));
        let artifact = table_files::write_csv(&Table::new(columns)?)?.with("section.json", section.to_json()?);
        let label = self.label.as_deref().or(section.title.split(". ").next()).unwrap_or_default();
        Ok(artifact.with("table.md", table::markdown(&section)).with("table.tex", table::latex(&section, label)))
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Best {
    Lowest,
    Highest,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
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
    /// Which value is set in bold.
    #[serde(skip_serializing_if = "Option::is_none")]
    best: Option<Best>,
}

impl Shown {
    fn of_means(name: &str) -> Self {
        let mut label = readable(name).replace('_', " ");
        label.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
        let error = Some(format!("{name}_se"));
        Self { column: name.to_owned(), label: Some(label), significant: Some(3), error, ..Self::default() }
    }

    fn rounded(&self) -> Rounded<'_> {
        let Self { column, digits, significant, error, interval, .. } = self;
        Rounded {
            column,
            digits: *digits,
            significant: *significant,
            error: error.as_ref(),
            interval: interval.as_ref(),
        }
    }

    /// `contests` are the sets of rows that each have a best value.
    fn cells(&self, table: &Table, contests: &[Vec<usize>]) -> Result<Column> {
        let heading = self.label.as_deref().unwrap_or(readable(&self.column)).to_owned();
        if !self.rounded().is_stated() {
            return Ok(Column { heading, numeric: false, cells: table.texts(&self.column)?, bold: Vec::new() });
        }
        let values = table.column(&self.column)?;
        let loss = |row: usize| {
            values.number(row).zip(self.best).map(|(value, best)| if let Best::Lowest = best { value } else { -value })
        };
        let winners = |rows: &Vec<usize>| {
            let least = rows.iter().filter_map(|&row| loss(row)).reduce(f64::min);
            Vec::from_iter(rows.iter().copied().filter(|&row| least.is_some() && loss(row) == least))
        };
        let bold = contests.iter().filter(|rows| rows.len() > 1).flat_map(winners).collect();
        Ok(Column { heading, numeric: true, cells: self.rounded().cells(table)?, bold })
    }
}

impl RenderTable {
    /// The tables, one under the other. Their axes become columns if there are several tables, or if only an axis has
    /// the name of a column that is shown.
    fn gathered(&self, inputs: &Inputs) -> Result<(Table, Vec<String>)> {
        let none = || Error::input("no task matches `table`").hint("check its stage's matrix for an empty axis");
        let first = table_files::read(inputs.many("table").next().ok_or_else(none)?)?;
        let is_lacking = self.columns.iter().any(|shown| first.names().all(|name| name != shown.column));
        table_files::gather(inputs, "table", is_lacking || inputs.many("table").nth(1).is_some())
    }

    /// The rows that are shown, in order, each with its label if `rows` gives it one.
    fn shown_rows(&self, table: &Table) -> Result<Vec<(usize, Option<&String>)>> {
        let first = table.columns().next().map(|(_, cells)| cells);
        let rank =
            |row: usize| self.rows.iter().position(|label| first.is_some_and(|cells| label.covers(&cells.text(row))));
        let mut rows = self.only.rows(table)?;
        rows.sort_by_cached_key(|&row| rank(row).unwrap_or(usize::MAX));
        Ok(rows.into_iter().map(|row| (row, rank(row).map(|rank| &self.rows[rank].label))).collect())
    }

    fn relabelled(&self, table: &Table) -> Result<Table> {
        let shown = self.shown_rows(table)?;
        let kept = table.select(&Vec::from_iter(shown.iter().map(|(row, _)| *row)));
        let Some((name, cells)) = table.columns().next().filter(|_| !self.rows.is_empty()) else { return Ok(kept) };
        let labels = shown.iter().map(|&(row, label)| label.cloned().unwrap_or_else(|| cells.text(row)));
        kept.with(name, Values::Texts(labels.collect()))
    }
}
