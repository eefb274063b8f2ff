//! An artifact's files, with the tables among them spelt out.

use calibo_base::{Result, table::Table};
use calibo_engine::{
    ledger::{Ledger, TaskOutput},
    store::TaskRecord,
};
use calibo_ops::table_files;
use serde_json::{Value, json};

use crate::cli::output::{Reply, aligned, counted, number, size};

pub fn describe(ledger: &Ledger, task: &str, known: &TaskOutput, most_rows: usize) -> Result<Reply> {
    let key = known.whole_key();
    let spelt = key.map_or("unknown".to_owned(), |key| key.to_string());
    let mut text = format!("{task}\n  key    {spelt}\n  output {}\n\n", known.digest);
    let mut files = Vec::new();
    for (name, digest) in &known.contents.0 {
        let bytes = ledger.read(*digest)?;
        text += &format!("{name}: {}, {}\n", size(bytes.len() as u64), digest.short());
        let mut file = json!({ "name": name, "digest": digest, "bytes": bytes.len() });
        if let Some(Ok(table)) = table_files::decode(name, || Ok(bytes.clone()), name) {
            let rows = cells(&table, most_rows);
            let short = |cell: &String| {
                cell.parse().ok().filter(|_| cell.len() > 8 && cell.contains('.')).map_or_else(|| cell.clone(), number)
            };
            let headings = table.names().map(str::to_owned).collect();
            text += &aligned(
                &[headings]
                    .into_iter()
                    .chain(rows.iter().map(|row| row.iter().map(short).collect()))
                    .collect::<Vec<_>>(),
            );
            text += &if table.rows() > rows.len() {
                format!("… of {}; --rows N prints more.\n\n", counted(table.rows(), "row"))
            } else {
                "\n".into()
            };
            (file["columns"], file["rows"], file["row_count"]) =
                (table.names().collect(), json!(rows), table.rows().into());
        } else if name.ends_with(".txt") {
            String::from_utf8_lossy(&bytes).lines().take(most_rows).for_each(|line| text += &format!("  {line}\n"));
        }
        files.push(file);
    }
    if !known.is_whole {
        text += "Only its published files are here. `repro --force` computes the rest.\n";
    }
    let record = ledger.store.outcome(known.key).map(|outcome| ledger.store.decode::<TaskRecord>(outcome.record));
    let log = record.transpose()?.map(|record| record.log).unwrap_or_default();
    if !log.is_empty() {
        text += &format!("\nIts log:\n{log}");
    }
    Reply::new(
        text.trim_end().to_owned() + "\n\n",
        json!({ "task": task, "key": key, "digest": known.digest, "files": Value::from(files), "log": log }),
    )
}

fn cells(table: &Table, most_rows: usize) -> Vec<Vec<String>> {
    (0..table.rows().min(most_rows)).map(|row| table.columns().map(|(_, values)| values.text(row)).collect()).collect()
}
