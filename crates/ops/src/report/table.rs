//! `table`: a table as CSV, Markdown, LaTeX and a section of the page.

use calibo_base::{
    Result,
    component::Component,
    number::{fixed, significant},
    settings::within,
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
        let section = Section { table: Some(layout), ..self.heading.section(table_files::notes(input, &table)?) };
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

    /// `contests` are the sets of rows that each have a best value.
    fn cells(&self, table: &Table, contests: &[Vec<usize>]) -> Result<Column> {
        let heading = self.label.as_deref().unwrap_or(readable(&self.column)).to_owned();
        if self.digits.or(self.significant).is_none() {
            return Ok(Column { heading, numeric: false, cells: table.texts(&self.column)?, bold: Vec::new() });
        }
        let values = table.column(&self.column)?;
        let others = self.error.iter().chain(self.interval.iter().flatten());
        let others = others.map(|name| table.column(name)).collect::<Result<Vec<_>>>()?;
        let cell = |row: usize| match values.number(row) {
            Some(value) => self
                .spelt(value, &Vec::from_iter(others.iter().filter_map(|cells| cells.number(row))))
                .replace('-', "−"),
            None => values.text(row),
        };
        let loss = |row: usize| {
            values.number(row).zip(self.best).map(|(value, best)| if let Best::Lowest = best { value } else { -value })
        };
        let winners = |rows: &Vec<usize>| {
            let least = rows.iter().filter_map(|&row| loss(row)).reduce(f64::min);
            Vec::from_iter(rows.iter().copied().filter(|&row| least.is_some() && loss(row) == least))
        };
        let bold = contests.iter().filter(|rows| rows.len() > 1).flat_map(winners).collect();
        Ok(Column { heading, numeric: true, cells: (0..table.rows()).map(cell).collect(), bold })
    }

    /// A value with its error or its interval. Neither an error nor a p-value is rounded to zero.
    fn spelt(&self, value: f64, others: &[f64]) -> String {
        let spell = |value: f64| {
            self.digits.map_or_else(|| significant(value, self.significant.unwrap_or(3)), |digits| fixed(value, digits))
        };
        let vanishes = |value: f64| self.digits.is_some() && spell(value).parse() == Ok(0.0);
        match *others {
            [0.0] if self.error.is_some() => format!("{} ± 0", spell(value)),
            [error] if self.error.is_some() && vanishes(error) => match -libm::log10(error.abs()).floor() as usize {
                digits @ ..=6 => format!("{} ± {}", fixed(value, digits), fixed(error, digits)),
                _ => format!("{} ± {error:.0e}", spell(value)),
            },
            [error] if self.error.is_some() => format!("{} ± {}", spell(value), spell(error)),
            [low, high] => format!("{} ({} to {})", spell(value), spell(low), spell(high)),
            _ if self.column == "p" && vanishes(value) => {
                format!("< {}", spell(libm::pow(0.1, self.digits.unwrap_or_default() as f64)))
            }
            _ => spell(value),
        }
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
