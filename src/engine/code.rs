//! The fingerprints of the code, from the table that `build.rs` writes.

use std::{collections::BTreeMap, fs, path::Path};

use super::digest::Digest;
use crate::{
    component::CodeRoot,
    error::{Error, Result},
};

struct Unit {
    name: &'static str,
    module: Option<&'static str>,
    digest: &'static str,
    edges: &'static [&'static str],
}

include!(concat!(env!("OUT_DIR"), "/fingerprints.rs"));

/// Files, crates and features, each with the first 128 bits of its digest.
pub type Listing = BTreeMap<String, String>;

/// All the code that a task can reach.
#[derive(Debug)]
pub struct Code {
    /// The names of the operation, and then of the components that it selects.
    pub components: Vec<&'static str>,
    pub listing: Listing,
    pub digest: Digest,
}

impl Code {
    /// What can be reached from `roots`. Another crate's code may call anything here, so it reaches everything.
    pub fn of(roots: &[CodeRoot]) -> Result<Self> {
        let (mut pending, mut listing) = (Vec::new(), Listing::new());
        for &CodeRoot { module, sources, .. } in roots {
            let below_root = module.strip_prefix(concat!(env!("CARGO_CRATE_NAME"), "::"));
            if let Some(unit) = UNITS.iter().find(|unit| below_root.is_some() && unit.module == below_root) {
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
            pending.extend(UNITS);
        }
        while let Some(unit) = pending.pop() {
            if listing.insert(unit.name.to_owned(), unit.digest[..32].to_owned()).is_none() {
                pending.extend(UNITS.iter().filter(|other| unit.edges.contains(&other.name)));
            }
        }
        Ok(Self { components: roots.iter().map(|root| root.name).collect(), digest: Digest::of(&listing), listing })
    }

    /// The name of its tasks' class, such as `bo(gp, ei)`.
    pub fn class(&self) -> String {
        match &self.components[..] {
            [operation, selected @ ..] if !selected.is_empty() => format!("{operation}({})", selected.join(", ")),
            alone => alone.concat(),
        }
    }
}

/// The units that are in one listing only, or differ between the two.
pub fn differences(old: &Listing, new: &Listing) -> Vec<String> {
    let changed = new.iter().filter(|(name, digest)| old.get(*name) != Some(digest)).map(|(name, _)| name);
    changed.chain(old.keys().filter(|name| !new.contains_key(*name))).cloned().collect()
}

/// Whether the build could tell which versions of its dependencies were compiled. If not, no other build has its keys.
pub fn knows_its_dependencies() -> bool {
    IS_LOCKED
}

/// If `root` holds calibo's source, the files there that this program was not built from. Cargo
/// goes by modification times, and so misses an old file that is restored with its old time.
pub fn stale_sources(root: &Path) -> Vec<&'static str> {
    if !root.join(file!()).exists() {
        return Vec::new();
    }
    let differs = |(file, digest): &&(&str, &str)| {
        fs::read(root.join(file)).is_ok_and(|bytes| Digest::of_bytes(&bytes).to_string() != *digest)
    };
    SOURCES.iter().filter(differs).map(|(file, _)| *file).collect()
}
