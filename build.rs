//! Joins the fingerprints of calibo's crates into one table, and copies the studies that `init` writes.

#[path = "build/templates.rs"]
mod templates;

use std::{env, fmt::Write, fs, path::PathBuf};

use calibo_fingerprint::{Failure, Graph, Unit, described_dependencies, lock_file};

fn main() -> Result<(), Failure> {
    let lock = lock_file::in_use(option_env!("CARGO_PRIMARY_PACKAGE").is_some());
    lock.iter().for_each(|lock| println!("cargo::rerun-if-changed={}", lock.display()));
    let mut graph = Graph::link(&described_dependencies()?, lock.as_deref())?;
    // No task runs this crate's code, but calibo still notices when it was built from another version of it.
    println!("cargo::rerun-if-changed=src");
    for path in glob::glob("src/**/*.rs")?.flatten() {
        graph.sources.insert(path.display().to_string(), blake3::hash(&fs::read(&path)?).to_string());
    }
    let mut units = String::new();
    for (name, Unit { module, digest, edges }) in &graph.units {
        let edges = Vec::from_iter(edges);
        writeln!(units, "Unit {{ name: {name:?}, module: {module:?}, digest: {digest:?}, edges: &{edges:?} }},")?;
    }
    let sources = Vec::from_iter(&graph.sources);
    let table = format!("Fingerprints {{ is_locked: {}, units: &[{units}], sources: &{sources:?} }}", graph.is_locked);
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("fingerprints.rs"), table)?;
    templates::write()
}
