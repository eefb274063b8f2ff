//! The fingerprints of the code, which the crate `calibo-fingerprint` works out while the program is built.

use std::{collections::BTreeMap, fs, path::Path};

use calibo_base::{
    Error, Result,
    component::{CodeRoot, Registry},
    table::Table,
};

use super::digest::Digest;
use crate::operation::Operation;

/// A source file, a dependency or a feature.
pub struct Unit {
    pub name: &'static str,
    pub module: Option<&'static str>,
    pub digest: &'static str,
    /// The names of the units that it uses.
    pub edges: &'static [&'static str],
}

/// The code that this program was built from.
pub struct Fingerprints {
    /// Whether the build knew the versions of its dependencies. If it did not, it shares no keys with other builds.
    pub is_locked: bool,
    /// Every unit, sorted by name.
    pub units: &'static [Unit],
    /// Each source file with the digest of its bytes.
    pub sources: &'static [(&'static str, &'static str)],
}

/// The operations that a study can name, with the fingerprints of their code.
pub struct Operations {
    pub registry: Registry<dyn Operation>,
    pub fingerprints: &'static Fingerprints,
    /// Reads a sample sheet, since the engine itself knows no format of tables.
    pub read_sheet: fn(&Path) -> Result<Table>,
}

/// Files, crates and features, each with the first 128 bits of its digest.
pub type Listing = BTreeMap<String, String>;

/// All the code that a task can reach.
#[derive(Debug)]
pub struct Code {
    /// The name of the operation, followed by the names of the components that it selects.
    pub components: Vec<&'static str>,
    pub listing: Listing,
    pub digest: Digest,
}

impl Code {
    /// Collects the code that `roots` can reach. A component from another crate is assumed to reach every unit.
    pub fn of(roots: &[CodeRoot], Fingerprints { units, .. }: &Fingerprints) -> Result<Self> {
        let mut pending = Vec::new();
        let mut listing = Listing::new();
        for &CodeRoot { module, sources, .. } in roots {
            if let Some(unit) = units.iter().find(|unit| unit.module == Some(module)) {
                pending.push(unit);
                continue;
            } else if sources.is_empty() {
                return Err(Error::failure(format!("the module `{module}` has no fingerprint"))
                    .hint("list its files in `Component::SOURCES`, with include_str!"));
            }
            let texts: Vec<String> = sources.iter().map(|text| text.replace("\r\n", "\n")).collect();
            // Two components of one module may list different files.
            let digest = listing.entry(format!("module {module}")).or_default();
            *digest = Digest::of(&(&*digest, texts)).to_string()[..32].to_owned();
            pending.extend(*units);
        }
        while let Some(unit) = pending.pop() {
            if listing.insert(unit.name.to_owned(), unit.digest[..32].to_owned()).is_none() {
                let positions = unit.edges.iter().flat_map(|edge| units.binary_search_by_key(edge, |unit| unit.name));
                pending.extend(positions.map(|position| &units[position]));
            }
        }
        Ok(Self { components: roots.iter().map(|root| root.name).collect(), digest: Digest::of(&listing), listing })
    }

    /// The name of the class of tasks that run this code, such as `bo(gp, ei)`.
    pub fn class(&self) -> String {
        match &self.components[..] {
            [operation, selected @ ..] if !selected.is_empty() => format!("{operation}({})", selected.join(", ")),
            alone => alone.concat(),
        }
    }
}

/// Whether a unit is a crate, and not a source file or a feature.
pub fn is_dependency(unit: &str) -> bool {
    unit.starts_with("crate ")
}

/// The units that are in one listing only, or differ between the two.
pub fn differences(old: &Listing, new: &Listing) -> Vec<String> {
    let changed = new.iter().filter(|(name, digest)| old.get(*name) != Some(digest)).map(|(name, _)| name);
    changed.chain(old.keys().filter(|name| !new.contains_key(*name))).cloned().collect()
}

impl Fingerprints {
    /// If `root` holds calibo's source, this gives the files there that the program was not built from. Cargo goes by
    /// modification times, so it misses an old file that is restored with its old time.
    pub fn stale_sources(&self, root: &Path) -> Vec<&'static str> {
        if !root.join("crates/engine/Cargo.toml").exists() {
            return Vec::new();
        }
        let differs = |(file, digest): &&(&str, &str)| {
            fs::read(root.join(file)).is_ok_and(|bytes| Digest::of_bytes(&bytes).to_string() != *digest)
        };
        self.sources.iter().filter(differs).map(|(file, _)| *file).collect()
    }
}
