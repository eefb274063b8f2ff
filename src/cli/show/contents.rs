//! An artifact's files, with the tables among them spelt out.

use calibo_base::{Result, table::Table};
use calibo_engine::results::{Results, TaskOutput};
use calibo_ops::table_files;
use serde_json::{Value, json};

use crate::cli::output::{Reply, aligned, counted, number, size};

/// A larger file is listed, but not read.
const MAX_SHOWN_BYTES: u64 = 128 << 20;

pub fn describe(results: &Results, task: &str, known: &TaskOutput, most_rows: usize) -> Result<Reply> {
    let key = known.whole_key();
    let spelt = key.map_or("unknown".to_owned(), |key| key.to_string());
    let mut text = format!("{task}\n  key    {spelt}\n  output {}\n\n", known.digest);
    let mut files = Vec::new();
    for (name, digest) in known.contents.files() {
        let blob = results.blobs.find(digest)?;
        let is_executable = known.contents.is_executable(name);
        let mark = if is_executable { ", executable" } else { "" };
        text += &format!("{name}: {}, {}{mark}\n", size(blob.size), digest.short());
        let mut file = json!({ "name": name, "digest": digest, "bytes": blob.size, "executable": is_executable });
        let bytes = if blob.size <= MAX_SHOWN_BYTES { blob.read()? } else { [].into() };
        if let Some(Ok(table)) = table_files::decode(name, || Ok(bytes.clone()), name).filter(|_| !bytes.is_empty()) {
            text += &spell_table(&table, most_rows, &mut file);
        } else if name.ends_with(".txt") {
            String::from_utf8_lossy(&bytes).lines().take(most_rows).for_each(|line| text += &format!("  {line}\n"));
        }
        files.push(file);
    }
    if !known.is_whole {
        text += "Only its published files are here. `repro --force` computes the rest.\n";
    }
    let record = results.outcome_of(known).map(|outcome| results.store.task(outcome.record));
    let (log, whole_log) = record.transpose()?.map(|record| (record.log, record.whole_log)).unwrap_or_default();
    if !log.is_empty() {
        let heading =
            if whole_log.is_some() { "The end of its log, which `calibo log` prints whole" } else { "Its log" };
        text += &format!("\n{heading}:\n{log}");
    }
    Reply::new(
        text.trim_end().to_owned() + "\n\n",
        json!({ "task": task, "key": key, "digest": known.digest, "files": Value::from(files), "log": log }),
    )
}

/// The first rows of a table as text. They are also added to `json`.
pub fn spell_table(table: &Table, most_rows: usize, json: &mut Value) -> String {
    let cells = |row: usize| table.columns().map(|(_, values)| values.text(row)).collect();
    let rows: Vec<Vec<String>> = (0..table.rows().min(most_rows)).map(cells).collect();
    (json["columns"], json["rows"], json["row_count"]) = (table.names().collect(), json!(rows), table.rows().into());
    let short = |cell: &String| {
        cell.parse().ok().filter(|_| cell.len() > 8 && cell.contains('.')).map_or_else(|| cell.clone(), number)
    };
    let headings = table.names().map(str::to_owned).collect();
    let lines = [headings].into_iter().chain(rows.iter().map(|row| row.iter().map(short).collect()));
    let more = format!("… of {}; --rows N prints more.\n", counted(table.rows(), "row"));
    aligned(&Vec::from_iter(lines)) + if table.rows() > rows.len() { &more } else { "" } + "\n"
}
