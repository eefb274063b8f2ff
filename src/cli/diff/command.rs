//! Compares two sides file by file, and says what has changed behind them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use calibo_base::{Error, Result};
use calibo_engine::{commands::between, results::manifest};
use calibo_ops::{difference, table_files};
use calibo_table::compare::{Change, Comparison, compare};
use clap::Args;
use serde_json::json;

use super::side::Side;
use crate::cli::{
    output::{Reply, aligned, counted, number},
    project::Project,
};

const MAX_CAUSES: usize = 12;
const MAX_STAGES: usize = 4;

#[derive(Args)]
pub struct Diff {
    /// A result set, a folder, a git revision, or REVISION:SET
    old: String,
    /// The side to compare it with, in the same forms [default: the current result set]
    new: Option<String>,
    /// How many changes to list for each table, the largest first
    #[arg(long, value_name = "N", default_value_t = 8)]
    rows: usize,
}

impl Diff {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        // A bare revision means the result set that the other side names, or else the current one.
        let named = [Some(&self.old), self.new.as_ref()]
            .into_iter()
            .flatten()
            .find(|name| manifest::result_sets(Path::new("")).contains(*name));
        let current = || named.cloned().map_or_else(|| Ok(project.spec()?.result_set), Ok);
        let new_name = self.new.clone().map_or_else(|| Ok(project.spec()?.result_set), Ok::<_, Error>)?;
        let (old, new) = (Side::read(&self.old, &current)?, Side::read(&new_name, &current)?);

        let (mut tables, mut others) = (BTreeMap::new(), BTreeMap::new());
        for (name, was, is) in old.files.iter().filter_map(|(name, was)| Some((name, was, new.files.get(name)?))) {
            let [before, after] = [was, is].map(|bytes| match name.ends_with(".json") {
                true => difference::of_json(bytes),
                false => table_files::decode(name, || Ok(bytes.clone()), name)?.ok(),
            });
            let comparison = before.zip(after).map(|(before, after)| compare(&before, &after));
            if was != is && comparison.as_ref().is_none_or(|it| self.describe(name, it).is_none()) {
                others.insert(name, difference::first(name, was, is));
            }
            tables.extend(comparison.map(|comparison| (name, comparison)));
        }
        let removed: Vec<&String> = old.files.keys().filter(|name| !new.files.contains_key(*name)).collect();
        let added: Vec<&String> = new.files.keys().filter(|name| !old.files.contains_key(*name)).collect();
        let causes = between::causes(&old.parts, &new.parts);

        let described: Vec<String> = tables.iter().filter_map(|(name, it)| self.describe(name, it)).collect();
        let mut text = described.concat();
        others.iter().for_each(|(name, how)| text += &format!("{name}: {how}\n"));
        for (side, names) in [(&self.old, &removed), (&new_name, &added)] {
            names.iter().for_each(|name| text += &format!("{name} is only in {side}\n"));
        }
        if !causes.is_empty() {
            text += "In between:\n";
            text.extend(
                causes.iter().take(MAX_CAUSES).map(|(cause, stages)| format!("  - {cause} ({})\n", some(stages))),
            );
            text.extend((causes.len() > MAX_CAUSES).then(|| format!("  - and {} more\n", causes.len() - MAX_CAUSES)));
        }
        let changed: usize = tables.values().map(|comparison| comparison.changes.len()).sum();
        text += &format!(
            "{} moved, and {} of {} are the same.{}\n",
            counted(changed, "value"),
            tables.len() - described.len(),
            counted(tables.len(), "table"),
            if others.is_empty() {
                String::new()
            } else {
                format!(" {} changed too.", counted(others.len(), "other file"))
            }
        );
        let causes = Vec::from_iter(causes.iter().map(|(cause, stages)| json!({ "cause": cause, "stages": stages })));
        Reply::new(
            text,
            json!({ "changed": changed, "tables": tables, "files": others, "removed": removed, "added": added, "causes": causes }),
        )
    }

    fn describe(&self, name: &str, comparison: &Comparison) -> Option<String> {
        let Comparison { changes, rows_removed, rows_added, columns_removed, columns_added, cells_compared } =
            comparison;
        let mut text = String::new();
        for (what, names) in [
            ("rows gone", rows_removed),
            ("new rows", rows_added),
            ("columns gone", columns_removed),
            ("new columns", columns_added),
        ] {
            if !names.is_empty() {
                text += &format!(
                    "{what} ({}): {}{}\n",
                    names.len(),
                    names[..names.len().min(4)].join("; "),
                    if names.len() > 4 { "; …" } else { "" }
                );
            }
        }
        let short = |cell: &String| cell.parse().map_or_else(|_| cell.clone(), number);
        let row = |change: &Change| {
            let relative = change.relative.map_or(String::new(), |share| format!("{:+.1}%", 100.0 * share));
            vec![
                change.row.clone(),
                change.column.clone(),
                short(&change.old),
                short(&change.new),
                change.difference.map_or(String::new(), number),
                relative,
            ]
        };
        if !changes.is_empty() {
            let headings = ["row", "column", "old", "new", "change", ""].map(str::to_owned).to_vec();
            text +=
                &aligned(&[headings].into_iter().chain(changes.iter().take(self.rows).map(row)).collect::<Vec<_>>());
        }
        let body: String = text.lines().map(|line| format!("  {line}\n")).collect();
        (!body.is_empty()).then(|| format!("{name}: {} of {cells_compared} values moved\n{body}\n", changes.len()))
    }
}

fn some(stages: &BTreeSet<String>) -> String {
    let more = (stages.len() > MAX_STAGES).then_some("…");
    Vec::from_iter(stages.iter().map(String::as_str).take(MAX_STAGES).chain(more)).join(", ")
}
