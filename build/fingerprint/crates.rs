//! The dependencies: how `Cargo.toml` declares each, and what `Cargo.lock` pins beneath it.

use std::collections::{BTreeMap, BTreeSet};

use toml::{Table, Value};

/// A text for each dependency that changes whenever its code can, under the name that Rust code uses; and
/// whether `lock` knows this package at all.
pub fn describe(manifest: &str, lock: &str) -> Result<(BTreeMap<String, String>, bool), toml::de::Error> {
    let (manifest, lock): (Table, Table) = (toml::from_str(manifest)?, toml::from_str(lock)?);
    let packages = lock.get("package").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let by_target = manifest.get("target").and_then(Value::as_table).into_iter().flat_map(Table::values);
    let sections = by_target.map(|target| target.get("dependencies")).chain([manifest.get("dependencies")]);
    let own_name = manifest.get("package").map_or("", |package| field(package, "name"));
    let direct: Vec<&str> = matching(packages, own_name).flat_map(dependencies).collect();
    let mut described = BTreeMap::<String, String>::new();
    for (name, declaration) in sections.flatten().filter_map(Value::as_table).flatten() {
        let package = Some(field(declaration, "package")).filter(|renamed| !renamed.is_empty()).unwrap_or(name);
        let mut pending: Vec<&str> =
            direct.iter().copied().filter(|entry| entry.split(' ').next() == Some(package)).collect();
        let mut pinned = BTreeSet::new();
        while let Some(entry) = pending.pop() {
            for package in matching(packages, entry) {
                // A git dependency has no checksum; its source ends in the commit.
                let commit = field(package, "source").split_once('#').map_or("", |(_, commit)| commit);
                if pinned.insert([
                    field(package, "name"),
                    field(package, "version"),
                    field(package, "checksum"),
                    commit,
                ]) {
                    pending.extend(dependencies(package));
                }
            }
        }
        *described.entry(name.replace('-', "_")).or_default() += &format!("{} {pinned:?}", spell(declaration));
    }
    Ok((described, !direct.is_empty()))
}

fn field<'a>(table: &'a Value, key: &str) -> &'a str {
    table.get(key).and_then(Value::as_str).unwrap_or_default()
}

fn dependencies(package: &Value) -> impl Iterator<Item = &str> {
    package.get("dependencies").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

/// The lock file writes `name`, or `name version` where it holds several.
fn matching<'a>(packages: &'a [Value], entry: &'a str) -> impl Iterator<Item = &'a Value> {
    packages
        .iter()
        .filter(move |package| entry.split(' ').zip(["name", "version"]).all(|(word, key)| field(package, key) == word))
}

/// The features that a declaration asks for. Its version is the lock file's business.
fn spell(declaration: &Value) -> String {
    let listed = declaration.get("features").and_then(Value::as_array).into_iter().flatten();
    let features: BTreeSet<&str> = listed.filter_map(Value::as_str).collect();
    format!("{features:?} {}", declaration.get("default-features").and_then(Value::as_bool).unwrap_or(true))
}
