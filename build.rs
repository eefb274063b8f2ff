//! Joins the fingerprints of calibo's crates into one table, and copies the studies that `init` writes.

#[path = "build/templates.rs"]
mod templates;

use std::{env, fmt::Write, fs, path::PathBuf};

use calibo_fingerprint::{Failure, Graph, Unit, described_dependencies};

fn main() -> Result<(), Failure> {
    let lock = lock_file()?;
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
    let table = format!("Fingerprints {{ is_locked: {}, units: &[{units}], sources: &{sources:?} }}", lock.is_some());
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("fingerprints.rs"), table)?;
    templates::write()
}

/// The lock file that cargo follows in this build. It need not be the one beside this package: a crate that depends on
/// calibo has its own, and `cargo install` follows none unless it is given `--locked`. Cargo tells a build script
/// nothing of this, so a lock file counts only where the build names it.
fn lock_file() -> Result<Option<PathBuf>, Failure> {
    println!("cargo::rerun-if-env-changed=CALIBO_LOCK_FILE");
    match env::var_os("CALIBO_LOCK_FILE").map(PathBuf::from) {
        Some(path) if path.is_absolute() => Ok(Some(path)),
        Some(path) => Err(format!("CALIBO_LOCK_FILE is `{}`; give an absolute path", path.display()).into()),
        None => Ok(cfg!(feature = "own-lock-file").then(|| "Cargo.lock".into())),
    }
}
