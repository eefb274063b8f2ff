//! The state that an item has on this machine now.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use super::{
    places::{PLACES, on_path, prefix_of},
    python::{self, Site},
};
use crate::{
    inputs::snapshot::Snapshot,
    key::{
        digest::Digest,
        reads::{ABSENT, Changed, Item, Kind, Read, Seen},
    },
    system::{files, tree::PUBLISHED},
};

/// What has changed since the reads were seen. A process looks at each item once, so its judgements all agree.
pub fn changes(seen: &Seen) -> Arc<[Changed]> {
    type Known = (BTreeMap<Digest, Arc<[Changed]>>, BTreeMap<Item, String>);
    static KNOWN: Mutex<Known> = Mutex::new((BTreeMap::new(), BTreeMap::new()));
    let (by_reads, states) = &mut *KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let change = |was: &Read| {
        let is = states.entry(was.item.clone()).or_insert_with_key(state);
        (*is != was.state).then(|| Changed { was: was.clone(), is: is.clone() })
    };
    by_reads.entry(seen.digest).or_insert_with(|| seen.reads.items.iter().filter_map(change).collect()).clone()
}

pub fn state(item: &Item) -> String {
    let path = || PLACES.locate(&item.name);
    let state = match item.kind {
        Kind::Script | Kind::Data => path().and_then(|path| digest(&path)),
        Kind::Installed => path().and_then(|path| installed(&path)),
        Kind::Folder => path().and_then(|path| names_in(&path)),
        Kind::Program => if item.name.contains('/') { path() } else { on_path(&item.name) }.and_then(|it| program(&it)),
        Kind::PythonPackage => PLACES.locate(&item.library).and_then(|site| python_package(&item.name, site)),
        Kind::RPackage => PLACES.locate(&item.library).and_then(|library| r_package(&item.name, &library)),
        Kind::Variable => variable(&item.name),
    };
    state.unwrap_or_else(|| ABSENT.into())
}

/// SQLite keeps a database's latest changes in this file.
pub fn is_write_ahead_log(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"-wal")
}

fn digest(path: &Path) -> Option<String> {
    if is_write_ahead_log(path) && path.metadata().ok()?.len() == 0 {
        return None;
    }
    Some(Snapshot::digest(path).ok()??.to_string()[..32].to_owned())
}

/// A pointer to the project is the same in every clone.
fn installed(path: &Path) -> Option<String> {
    if !python::is_pointer(path.file_name()?.to_str()?) {
        return digest(path);
    }
    Some(Digest::of(&fs::read_to_string(path).ok()?.replace(PLACES.project.to_str()?, ".")).short())
}

/// The Python of a virtual environment is a link to another, but it sees other packages.
fn program(path: &Path) -> Option<String> {
    let is_python = path.file_name()?.to_str()?.starts_with("python");
    let is_virtual = is_python && prefix_of(path).is_some_and(|prefix| prefix.join("pyvenv.cfg").exists());
    Some(digest(path)? + if is_virtual { " in a virtual environment" } else { "" })
}

/// Hidden names are left out, as a glob leaves them out, and so is what calibo and Python write by themselves.
fn names_in(folder: &Path) -> Option<String> {
    let published: &[&str] = if folder == PLACES.project { &PUBLISHED } else { &[] };
    let names = folder.read_dir().ok()?.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
    let counts = |name: &String| !(name.starts_with('.') || name == "__pycache__" || published.contains(&&**name));
    Some(Digest::of(&BTreeSet::from_iter(names.filter(counts))).short())
}

fn python_package(name: &str, mut site: PathBuf) -> Option<String> {
    // Another environment may have another version of Python.
    if !site.exists() {
        site = files::matching(site.parent()?.parent()?, "python3.*/site-packages").ok()?.pop()?;
    }
    let is_virtual = site.ancestors().nth(3).is_some_and(|prefix| prefix.join("pyvenv.cfg").exists());
    let users = matching_at_home(".local/lib/python3.*/site-packages").filter(|own| !is_virtual && *own != site);
    let users = Vec::from_iter(users.filter_map(|own| Site::at(&own).version(name)));
    Some(with_users(Site::at(&site).version(name)?, users))
}

fn r_package(name: &str, library: &Path) -> Option<String> {
    let version = |library: &Path| {
        let text = String::from_utf8_lossy(&fs::read(library.join(name).join("DESCRIPTION")).ok()?).into_owned();
        let (version, is_released) = (
            python::field(&text, "Version")?,
            ["Repository", "Priority"].iter().any(|it| python::field(&text, it).is_some()),
        );
        // A package that was installed from a folder or a repository can change under one version.
        let code =
            [format!("R/{name}.rdb"), "R/sysdata.rdb".into(), "data/Rdata.rdb".into(), format!("libs/{name}.so")];
        let code =
            Vec::from_iter(code.iter().filter(|_| !is_released).flat_map(|it| digest(&library.join(name).join(it))));
        Some(if code.is_empty() { version } else { format!("{version} ({})", Digest::of(&code).short()) })
    };
    let users = matching_at_home("R/*-library/*").filter(|own| own != library).filter_map(|own| version(&own));
    Some(with_users(version(library)?, users.collect()))
}

/// An upgrade without privileges leaves the old version in its place, and puts the new one in the user's own library.
fn with_users(version: String, users: Vec<String>) -> String {
    if users.is_empty() { version } else { format!("{version}, with {} in the user's library", users.join(" and ")) }
}

fn matching_at_home(glob: &str) -> impl Iterator<Item = PathBuf> {
    env::home_dir().and_then(|home| files::matching(&home, glob).ok()).into_iter().flatten()
}

fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    Some(Vec::from_iter(env::split_paths(&value).filter_map(|path| PLACES.spell(&path))).join(":"))
}
