//! Writes the table of code fingerprints that `engine::code` includes, and the studies that `init` writes.

#[path = "build/fingerprint/mod.rs"]
mod fingerprint;
#[path = "build/lock_file.rs"]
mod lock_file;
#[path = "build/templates.rs"]
mod templates;

use std::{env, fmt::Write, fs, path::PathBuf, process::ExitCode};

fn main() -> ExitCode {
    match write_table().and_then(|()| templates::write()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("cannot fingerprint the code, or copy the templates: {message}");
            ExitCode::FAILURE
        }
    }
}

fn write_table() -> Result<(), Box<dyn std::error::Error>> {
    let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    let lock = lock_file::in_use();
    lock.iter().for_each(|lock| println!("cargo::rerun-if-changed={}", lock.display()));
    let graph = fingerprint::Graph::of(".".as_ref(), &features.split(',').collect::<Vec<_>>(), lock.as_deref())?;
    let mut table = format!("const IS_LOCKED: bool = {};\nstatic UNITS: &[Unit] = &[\n", graph.is_locked);
    for (name, unit) in &graph.units {
        let fingerprint::Unit { module, digest, edges } = unit;
        let edges: Vec<&String> = edges.iter().collect();
        writeln!(table, "Unit {{ name: {name:?}, module: {module:?}, digest: {digest:?}, edges: &{edges:?} }},")?;
    }
    table += "];\nstatic SOURCES: &[(&str, &str)] = &[\n";
    for source in &graph.sources {
        println!("cargo::rerun-if-changed={}", source.0);
        writeln!(table, "{source:?},")?;
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("fingerprints.rs"), table + "];\n")?)
}
