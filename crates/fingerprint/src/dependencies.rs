//! The dependencies: how `Cargo.toml` declares each, and what `Cargo.lock` pins beneath it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::Failure;

/// A dependency, as a crate asks for it. Its version comes from the lock file.
#[derive(Serialize, Deserialize)]
pub struct Declaration {
    package: String,
    features: String,
}

/// The name of the crate in `folder`, and its dependencies under the names that Rust code uses.
pub fn declared(folder: &Path) -> Result<(String, BTreeMap<String, Declaration>), Failure> {
    let read =
        |folder: &Path| -> Result<Table, Failure> { Ok(fs::read_to_string(folder.join("Cargo.toml"))?.parse()?) };
    let manifest = read(folder)?;
    let workspace = folder.ancestors().find_map(|folder| read(folder).ok()?.remove("workspace"));
    let by_target = manifest.get("target").and_then(Value::as_table).into_iter().flat_map(Table::values);
    let sections = by_target.map(|target| target.get("dependencies")).chain([manifest.get("dependencies")]);
    let declare = |(name, own): (&String, &Value)| {
        let inherited = own.get("workspace").and_then(|_| workspace.as_ref()?.get("dependencies")?.get(name));
        let declaration = inherited.unwrap_or(own);
        let listed = [own, declaration].into_iter().filter_map(|table| table.get("features")?.as_array()).flatten();
        let features: BTreeSet<&str> = listed.filter_map(Value::as_str).collect();
        let has_defaults = declaration.get("default-features").and_then(Value::as_bool).unwrap_or(true);
        let package = declaration.get("package").and_then(Value::as_str).unwrap_or(name).to_owned();
        (name.replace('-', "_"), Declaration { package, features: format!("{features:?} {has_defaults}") })
    };
    let name = manifest.get("package").map_or("", |package| field(package, "name"));
    Ok((name.to_owned(), sections.flatten().filter_map(Value::as_table).flatten().map(declare).collect()))
}

/// The packages of a `Cargo.lock`.
#[derive(Default)]
pub struct Lock(Vec<Value>);

impl Lock {
    /// Reads a lock file, which must list each of the `expected` packages.
    pub fn read<'a>(path: &Path, mut expected: impl Iterator<Item = &'a str>) -> Result<Self, Failure> {
        let refuse = |cause: String| format!("{}: {cause}; name the Cargo.lock of this build", path.display());
        let text = fs::read_to_string(path).map_err(|cause| refuse(cause.to_string()))?;
        let table = text.parse::<Table>().map_err(|cause| refuse(cause.message().into()))?;
        let mut packages = table.get("package").and_then(Value::as_array).cloned().unwrap_or_default();
        packages.sort_by(|a, b| field(a, "name").cmp(field(b, "name")));
        match expected.find(|name| matching(&packages, name).next().is_none()) {
            Some(name) => Err(refuse(format!("it does not list `{name}`")).into()),
            None => Ok(Self(packages)),
        }
    }

    /// Returns a text that changes whenever the code of this dependency of the crate `owner` may have changed.
    pub fn describe(&self, owner: &str, dependency: &Declaration) -> String {
        let direct = matching(&self.0, owner).flat_map(dependencies);
        let mut pending: Vec<&str> =
            direct.filter(|entry| entry.split(' ').next() == Some(&dependency.package)).collect();
        let mut pinned = BTreeSet::new();
        while let Some(entry) = pending.pop() {
            for package in matching(&self.0, entry) {
                // A git dependency has no checksum, but its source ends in the commit.
                let commit = field(package, "source").split_once('#').map_or("", |(_, commit)| commit);
                let [name, version, checksum] = ["name", "version", "checksum"].map(|key| field(package, key));
                if pinned.insert([name, version, checksum, commit]) {
                    pending.extend(dependencies(package));
                }
            }
        }
        format!("{} {pinned:?}", dependency.features)
    }
}

fn field<'a>(table: &'a Value, key: &str) -> &'a str {
    table.get(key).and_then(Value::as_str).unwrap_or_default()
}

fn dependencies(package: &Value) -> impl Iterator<Item = &str> {
    package.get("dependencies").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

/// Finds the packages that `entry` names, as `name` or as `name version`. `packages` must be sorted by name.
fn matching<'a>(packages: &'a [Value], entry: &'a str) -> impl Iterator<Item = &'a Value> {
    let mut words = entry.split(' ');
    let name = words.next().unwrap_or_default();
    let version = words.next();
    let from_first = &packages[packages.partition_point(|package| field(package, "name") < name)..];
    let named = from_first.iter().take_while(move |package| field(package, "name") == name);
    named.filter(move |package| version.is_none_or(|version| field(package, "version") == version))
}
