//! A recipe holds all that decides a task's output. Its digest is the task's key, and its differences from an earlier
//! recipe explain a re-run, so the key and the explanation cannot disagree.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::digest::Digest;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub operation: String,
    /// The operation's parameters, as canonical JSON.
    pub params: Arc<str>,
    /// For each port, the digest of its input. For a port with many inputs, it covers them all and their coordinates.
    pub inputs: Vec<(String, Digest)>,
    /// The digest of the code's listing.
    pub code: Digest,
}

impl Recipe {
    pub fn key(&self) -> Digest {
        Digest::of(self)
    }

    /// The key that it would have with other code.
    pub fn key_under(&self, code: Digest) -> Digest {
        Digest::of(&(&self.operation, &self.params, &self.inputs, code))
    }
}

/// An artifact by reference: each file's name and digest, in order of name. An executable file has a second entry,
/// whose name ends in `EXECUTABLE`, so the digest of an artifact without such files needs no flags.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contents(pub Vec<(String, Digest)>);

/// No file's name can hold this.
const EXECUTABLE: &str = "\0x";

impl Contents {
    /// Takes each file's name, its digest and whether it is executable.
    pub fn new(files: impl IntoIterator<Item = (String, Digest, bool)>) -> Self {
        let mut entries = Vec::new();
        for (name, digest, is_executable) in files {
            entries.extend(is_executable.then(|| (name.clone() + EXECUTABLE, digest)));
            entries.push((name, digest));
        }
        entries.sort();
        entries.dedup_by(|later, earlier| later.0 == earlier.0);
        entries.shrink_to_fit();
        Self(entries)
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self)
    }

    pub fn file(&self, name: &str) -> Option<Digest> {
        self.0.binary_search_by(|(other, _)| other.as_str().cmp(name)).ok().map(|at| self.0[at].1)
    }

    pub fn is_executable(&self, name: &str) -> bool {
        self.file(&format!("{name}{EXECUTABLE}")).is_some()
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, Digest)> {
        self.0.iter().map(|(name, digest)| (name.as_str(), *digest)).filter(|(name, _)| !name.ends_with(EXECUTABLE))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files().map(|(name, _)| name)
    }
}

/// Flattens JSON parameters to a map from dotted names to values. A list counts as one value.
pub fn flatten(params: &str) -> BTreeMap<String, String> {
    let mut pending = vec![(String::new(), serde_json::from_str(params).unwrap_or(Value::Null))];
    let mut flat = BTreeMap::new();
    while let Some((name, value)) = pending.pop() {
        match value {
            Value::Object(entries) => {
                pending.extend(
                    entries
                        .into_iter()
                        .map(|(key, value)| (if name.is_empty() { key } else { format!("{name}.{key}") }, value)),
                );
            }
            Value::Null => {}
            value => drop(flat.insert(name, value.to_string())),
        }
    }
    flat
}

/// Returns the sentence "`name` was OLD, is NEW" for each entry that differs.
pub fn changes(old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) -> Vec<String> {
    let names = new.keys().chain(old.keys().filter(|name| !new.contains_key(*name)));
    let spell =
        |side: &BTreeMap<String, String>, name: &String| side.get(name).cloned().unwrap_or_else(|| "unset".into());
    names
        .filter(|name| old.get(*name) != new.get(*name))
        .map(|name| {
            let [mut before, after] = excerpts([spell(old, name), spell(new, name)]);
            // An older record may hold what a tool printed in clear. Today's holds a digest, unless it is a version.
            if name.split('.').any(|part| part == "found") && old.contains_key(name) && !after.contains('.') {
                before = "something else".into();
            }
            format!("`{name}` was {before}, is {after}")
        })
        .collect()
}

/// Cuts long values down to the place where they first differ.
fn excerpts(values: [String; 2]) -> [String; 2] {
    const LONGEST: usize = 100;
    const LEAD: usize = 40;
    let lengths = values.each_ref().map(|value| value.chars().count());
    let shared = values[0].chars().zip(values[1].chars()).take_while(|(a, b)| a == b).count();
    let start = if lengths[0].max(lengths[1]) > LONGEST { shared.saturating_sub(LEAD) } else { 0 };
    let dots = |is_cut: bool| if is_cut { "…" } else { "" };
    [0, 1].map(|side| {
        let kept: String = values[side].chars().skip(start).take(LONGEST).collect();
        format!("{}{kept}{}", dots(start > 0), dots(lengths[side] > start + LONGEST))
    })
}
