//! How two sets of parameters differ.

use std::{collections::BTreeMap, fmt, path::Path};

use serde_json::Value;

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

/// A parameter with two values. `None` means that it is unset.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Change {
    pub name: String,
    pub was: Option<String>,
    pub is: Option<String>,
}

pub fn changes(old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) -> Vec<Change> {
    let names = new.keys().chain(old.keys().filter(|name| !new.contains_key(*name)));
    let change = |name: &String| Change { name: name.clone(), was: old.get(name).cloned(), is: new.get(name).cloned() };
    names.filter(|name| old.get(*name) != new.get(*name)).map(change).collect()
}

impl Change {
    /// The file, if this is the digest of one that a program declares. The name of a tool or a variable is no path.
    pub fn file(&self) -> Option<&str> {
        let name = self.name.strip_prefix("found.").or_else(|| Some(self.name.split_once(".found.")?.1))?;
        Some(name).filter(|name| Path::new(name).exists() || (self.is.is_none() && !name.contains([' ', '$'])))
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = self.file() {
            let how = if self.was.is_none() {
                "is new"
            } else if self.is.is_none() {
                "is gone"
            } else {
                "changed"
            };
            return write!(f, "the file {file} {how}");
        }
        let [mut was, is] = excerpts([&self.was, &self.is].map(|value| value.as_deref().unwrap_or("unset")));
        // An older record may hold what a tool printed in clear. Today's holds a digest, unless it is a version.
        if self.name.split('.').any(|part| part == "found") && self.was.is_some() && !is.contains('.') {
            was = "something else".into();
        }
        write!(f, "`{}` was {was}, is {is}", self.name)
    }
}

/// Cuts long values down to the place where they first differ.
fn excerpts(values: [&str; 2]) -> [String; 2] {
    const LONGEST: usize = 100;
    const LEAD: usize = 40;
    let lengths = values.map(|value| value.chars().count());
    let shared = values[0].chars().zip(values[1].chars()).take_while(|(a, b)| a == b).count();
    let start = if lengths[0].max(lengths[1]) > LONGEST { shared.saturating_sub(LEAD) } else { 0 };
    let dots = |is_cut: bool| if is_cut { "…" } else { "" };
    [0, 1].map(|side| {
        let kept: String = values[side].chars().skip(start).take(LONGEST).collect();
        format!("{}{kept}{}", dots(start > 0), dots(lengths[side] > start + LONGEST))
    })
}
