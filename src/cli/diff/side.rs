//! One side of a comparison, from the working folder or from git.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use calibo_base::{Error, Result};
use calibo_engine::{
    inputs::snapshot::Snapshot,
    key::digest::Digest,
    results::manifest::{self, part::Part},
    system::{blob::MAX_BYTES, files, git},
};

#[derive(Default)]
pub struct Side {
    /// The published files. Those of `results/SET/` go by their path there, and the others start with `reports/`.
    pub files: BTreeMap<String, Arc<[u8]>>,
    pub parts: Vec<Part>,
}

impl Side {
    /// `current` gives the result set that a bare revision means.
    pub fn read(name: &str, current: &dyn Fn() -> Result<String>) -> Result<Self> {
        let mut side = Self::default();
        let sets = manifest::result_sets(Path::new(""));
        if sets.contains(name) {
            side.add_folder(&Path::new("results").join(name), "")?;
            side.add_folder(&Path::new("reports").join(name), "reports/")?;
        } else if Path::new(name).is_dir() {
            side.add_folder(Path::new(name), "")?;
        } else {
            let (revision, set) = match name.split_once(':') {
                Some((revision, set)) => (revision, set.to_owned()),
                None => (name, current()?),
            };
            let list = |tree: &str| {
                git::ask(
                    Path::new(""),
                    &["ls-tree", "-r", "-z", "--full-tree", "--name-only", "--end-of-options", tree],
                )
            };
            let [results, reports] = ["results", "reports"].map(|folder| format!("{revision}:./{folder}/{set}"));
            let in_results = list(&results).map_err(|error| {
                error
                    .context(format_args!("`{name}` is no result set, folder or revision with results/{set}"))
                    .hint(format!("the result sets here are: {}", Vec::from_iter(sets).join(", ")))
            })?;
            let in_reports = list(&reports).unwrap_or_default();
            for (tree, listing, prefix) in [(results, in_results, ""), (reports, in_reports, "reports/")] {
                for file in String::from_utf8_lossy(&listing).split_terminator('\0') {
                    let bytes = git::ask(Path::new(""), &["cat-file", "blob", &format!("{tree}/{file}")])?;
                    side.add(prefix.to_owned() + file, bytes);
                }
            }
        }
        if side.files.is_empty() {
            return Err(Error::input(format!("`{name}` holds no published files")).hint("publish one, and run `repro`"));
        }
        Ok(side)
    }

    fn add_folder(&mut self, folder: &Path, prefix: &str) -> Result<()> {
        for file in if folder.is_dir() { files::below(folder)? } else { Vec::new() } {
            let path = folder.join(&file);
            let bytes = match path.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
                true => Snapshot::digest(&path)?.as_ref().map(Digest::to_string).map(String::into_bytes),
                false => files::read(&path, MAX_BYTES)?,
            };
            self.add(prefix.to_owned() + &file, bytes.unwrap_or_default());
        }
        Ok(())
    }

    fn add(&mut self, name: String, bytes: Vec<u8>) {
        if name.starts_with("manifest/") && (name.ends_with(".part") || name.starts_with("manifest/carry-")) {
            self.parts.extend(Part::parse(Path::new(&name), &bytes));
        } else if name != "manifest.json" {
            self.files.insert(name, bytes.into());
        }
    }
}
