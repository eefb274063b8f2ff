//! `calibo diff`

use std::{collections::BTreeMap, path::Path};

use calibo_base::{Error, Result, table::Table};
use calibo_engine::{
    results::manifest,
    system::{blob::MAX_BYTES, files, git},
};
use calibo_ops::table_files;
use calibo_table::compare::{Change, Comparison, compare};
use clap::Args;
use serde_json::json;

use super::{
    output::{Reply, aligned, counted, number},
    project::Project,
};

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

type Tables = BTreeMap<String, Table>;

impl Diff {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        // A bare revision means the result set that the other side names, or else the current one.
        let named = [Some(&self.old), self.new.as_ref()]
            .into_iter()
            .flatten()
            .find(|name| manifest::result_sets(Path::new("")).contains(*name));
        let current = || named.cloned().map_or_else(|| Ok(project.spec()?.result_set), Ok);
        let new_name = self.new.clone().map_or_else(|| Ok(project.spec()?.result_set), Ok::<_, Error>)?;
        let (old, new) = (read(&self.old, &current)?, read(&new_name, &current)?);
        let compared: BTreeMap<&String, Comparison> =
            old.iter().filter_map(|(name, table)| Some((name, compare(table, new.get(name)?)))).collect();
        let removed: Vec<&String> = old.keys().filter(|name| !new.contains_key(*name)).collect();
        let added: Vec<&String> = new.keys().filter(|name| !old.contains_key(*name)).collect();

        let described: Vec<String> =
            compared.iter().filter_map(|(name, comparison)| self.describe(name, comparison)).collect();
        let mut text = described.concat();
        for (side, names) in [(&self.old, &removed), (&new_name, &added)] {
            names.iter().for_each(|name| text += &format!("{name} is only in {side}\n"));
        }
        let changed: usize = compared.values().map(|comparison| comparison.changes.len()).sum();
        text += &format!(
            "{} moved, and {} of {} are the same.\n",
            counted(changed, "value"),
            compared.len() - described.len(),
            counted(compared.len(), "table")
        );
        Reply::new(text, json!({ "changed": changed, "tables": compared, "removed": removed, "added": added }))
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

fn read(side: &str, current: &dyn Fn() -> Result<String>) -> Result<Tables> {
    let git = |arguments: &[&str]| git::ask(Path::new(""), arguments);
    let mut tables = Tables::new();
    let mut add = |name: &str, bytes: &dyn Fn() -> Result<Vec<u8>>| {
        let table = table_files::decode(name, || bytes().map(Into::into), &format!("{name} in {side}")).transpose()?;
        tables.extend(table.map(|table| (name.to_owned(), table)));
        Ok::<(), Error>(())
    };
    if let Some(folder) = [Path::new("results").join(side), side.into()].into_iter().find(|folder| folder.is_dir()) {
        for name in files::below(&folder)? {
            add(&name, &|| Ok(files::read(&folder.join(&name), MAX_BYTES)?.unwrap_or_default()))?;
        }
    } else {
        let (revision, set) = side
            .split_once(':')
            .map_or_else(|| Ok::<_, Error>((side, current()?)), |(revision, set)| Ok((revision, set.to_owned())))?;
        let tree = format!("{revision}:./results/{set}");
        let listing = git(&["ls-tree", "-r", "-z", "--full-tree", "--name-only", "--end-of-options", &tree]).map_err(
            |error| {
                let sets = Vec::from_iter(manifest::result_sets(Path::new(""))).join(", ");
                error
                    .context(format_args!("`{side}` is no result set, folder or revision with results/{set}"))
                    .hint(format!("the result sets here are: {sets}"))
            },
        )?;
        for name in String::from_utf8_lossy(&listing).split_terminator('\0') {
            add(name, &|| git(&["cat-file", "blob", &format!("{tree}/{name}")]))?;
        }
    }
    if tables.is_empty() {
        Err(Error::input(format!("`{side}` holds no tables"))
            .hint("`diff` compares published CSV tables; publish one, and run `repro`"))
    } else {
        Ok(tables)
    }
}
