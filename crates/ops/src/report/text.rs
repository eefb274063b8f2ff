//! The operation `text`.

use std::collections::BTreeMap;

use calibo_base::{
    Error, Result,
    component::Component,
    settings::require,
    table::{Table, filter::Filter},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    programs::settings::Word,
    render::{escape, rounding::Rounded, section::Section},
    table_files,
};

type Escape = fn(&str) -> String;

/// A template, filled in from tables.
///
/// Ports: `template`, and any tables that the stage names.
///
/// Files: `text.md`, `text.tex` or `text.txt`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Text {
    /// For each name, the cell that it stands for.
    #[serde(default)]
    values: BTreeMap<String, Value>,
    /// For each further name, the text or the number that it stands for, such as a variable's.
    #[serde(default)]
    words: BTreeMap<String, Word>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Value {
    /// The input that holds the table.
    of: String,
    /// It must keep exactly one row, unless there is a `tally`.
    #[serde(default, rename = "where")]
    only: Filter,
    column: String,
    /// The number of decimals. A fraction needs this or `significant`.
    digits: Option<usize>,
    /// The number of significant digits.
    significant: Option<usize>,
    /// A column to show after a ±.
    error: Option<String>,
    /// Two columns to show as an interval.
    interval: Option<[String; 2]>,
    /// Whether a cell such as `1.10` is a label, which stays as it is written.
    #[serde(default)]
    label: bool,
    /// The text for a value that is empty, or that lacks its error or its interval. Without it, those are refused.
    if_empty: Option<String>,
    /// Whether the rows' cells are counted, as in "yes (3 of 4), no (1 of 4)".
    #[serde(default)]
    tally: bool,
}

impl Component for Text {
    const NAME: &'static str = "text";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        for (name, value) in &self.values {
            let check = || {
                let is_plain = value.error.is_none() && value.interval.is_none();
                require("column", is_plain || value.rounded().is_stated(), "have `digits` or `significant`")?;
                require("error", value.error.is_none() || value.interval.is_none(), "not come with an `interval`")?;
                require("digits", value.digits.and(value.significant).is_none(), "not come with `significant`")?;
                value.rounded().check()
            };
            check().map_err(|error| error.under(name).under("values"))?;
            require("words", !self.words.contains_key(name), &format!("not repeat the value `{name}`"))?;
        }
        require("words", !self.words.values().any(|word| matches!(word, Word::Flag(_))), "be texts or numbers")
    }
}

impl Operation for Text {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("template"), Port::Any]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let input = inputs.one("template")?;
        let format = |name: &str| -> Option<(&str, Escape)> {
            match &*name.rsplit_once('.')?.1.to_lowercase() {
                "md" => Some(("text.md", escape::markdown_paragraph)),
                "tex" => Some(("text.tex", escape::latex)),
                "txt" => Some(("text.txt", str::to_owned)),
                _ => None,
            }
        };
        let unknown =
            || Error::input(format!("{} is no template", input.label())).hint("end its name in .md, .tex or .txt");
        let (name, (output, escape)) =
            input.names().into_iter().find_map(|name| Some((name, format(name)?))).ok_or_else(unknown)?;
        let template = String::from_utf8(input.read(name)?.to_vec()).map_err(|cause| {
            Error::input(format!("cannot read {}: {cause}", input.label())).hint("save it as UTF-8")
        })?;

        let mut tables = BTreeMap::new();
        for port in inputs.ports().filter(|&port| port != "template") {
            tables.insert(port, table_files::gather(inputs, port, true)?.0);
        }
        let mut texts = BTreeMap::from_iter(self.words.iter().map(|(name, word)| (name.clone(), word.text())));
        for (name, value) in &self.values {
            let table = tables.get(&*value.of).ok_or_else(|| Error::unknown("input", &value.of, tables.keys()));
            let text = table.and_then(|table| value.text(table));
            texts.insert(name.clone(), text.map_err(|error| error.context(format_args!("the value `{name}`")))?);
        }
        let mut filled = String::new();
        for (number, line) in (1..).zip(template.trim_start_matches('\u{feff}').lines()) {
            let place = |error: Error| error.context(format_args!("{}:{number}", input.label()));
            filled += &(fill(line, &texts, escape).map_err(place)? + "\n");
        }
        let artifact = Artifact::default().with(output, filled.clone());
        Ok(match output {
            "text.md" => {
                artifact.with("section.json", Section { markdown: Some(filled), ..Section::default() }.to_json()?)
            }
            _ => artifact,
        })
    }
}

/// Braces around anything but a name stay, since LaTeX needs them.
fn fill(mut rest: &str, texts: &BTreeMap<String, String>, escape: Escape) -> Result<String> {
    let mut filled = String::new();
    while let Some(start) = rest.find("{{") {
        let inside = rest[start + 2..].trim_start_matches(' ');
        let end = inside.find(|c: char| !(c.is_alphanumeric() || "_-.".contains(c))).unwrap_or(inside.len());
        let (name, after) = (&inside[..end], inside[end..].trim_start_matches(' ').strip_prefix("}}"));
        let Some(after) = after.filter(|_| !name.is_empty()) else {
            filled += &rest[..=start];
            rest = &rest[start + 1..];
            continue;
        };
        filled += &rest[..start];
        filled += &escape(texts.get(name).ok_or_else(|| Error::unknown("name", name, texts.keys()))?);
        rest = after;
    }
    Ok(filled + rest)
}

impl Value {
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

    /// What a row lacks of its value, its error and its interval.
    fn lack(&self, rows: &Table, row: usize) -> Result<Option<String>> {
        if rows.column(&self.column)?.is_missing(row) {
            return Ok(Some(format!("its cell of `{}` is empty", self.column)));
        }
        for name in self.error.iter().chain(self.interval.iter().flatten()) {
            if rows.column(name)?.number(row).is_none() {
                return Ok(Some(format!("its cell of `{name}` holds no number")));
            }
        }
        Ok(None)
    }

    fn text(&self, table: &Table) -> Result<String> {
        let rows = self.only.apply(table)?;
        let (values, count) = (rows.column(&self.column)?, rows.rows());
        if count == 0 || (count > 1 && !self.tally) {
            return Err(
                Error::input(format!("{count} rows of `{}` match", self.of)).hint("choose one row with `where`")
            );
        }
        let mut cells = match values.numbers().into_iter().find(|number| !self.label && number.fract().abs() > 0.0) {
            _ if self.rounded().is_stated() => self.rounded().cells(&rows)?,
            Some(fraction) => {
                return Err(Error::input(format!("no rounding is stated for {fraction}"))
                    .hint("add `digits` or `significant`, or else `label = true`"));
            }
            None => rows.texts(&self.column)?,
        };
        for (row, cell) in cells.iter_mut().enumerate() {
            if let Some(lack) = self.lack(&rows, row)? {
                let empty = || Error::input(lack).hint("check `where` and the column's name, or add `if_empty`");
                *cell = self.if_empty.clone().ok_or_else(empty)?;
            }
        }
        let mut tally = BTreeMap::<&String, usize>::new();
        cells.iter().for_each(|cell| *tally.entry(cell).or_default() += 1);
        let mut tally = Vec::from_iter(tally);
        tally.sort_by_key(|&(_, times)| count - times);
        let counted = |(cell, times): &(&String, usize)| match count {
            1 => (*cell).clone(),
            _ => format!("{cell} ({times} of {count})"),
        };
        Ok(Vec::from_iter(tally.iter().map(counted)).join(", "))
    }
}
