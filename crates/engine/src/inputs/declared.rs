//! The files that a program lists under `files`. Every task of a process shares one reading of them.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

use calibo_base::{Error, Result};

use super::snapshot::Snapshot;
use crate::{key::digest::Digest, system::tree::Tree};

/// In a program's `found`, this starts the digest of a folder's or a glob's `Files::listing`.
const TREE: &str = "tree:";
/// The endings of code, and of the files that say which software to install.
const SCRIPT_ENDINGS: [&str; 30] = [
    "awk", "bash", "c", "cc", "cpp", "do", "f", "f90", "h", "hpp", "ipynb", "jar", "jl", "js", "lock", "lua", "m",
    "pl", "pm", "py", "pyx", "qmd", "r", "rb", "rmd", "sas", "sh", "sif", "so", "stan",
];
const SCRIPT_NAMES: [&str; 4] = ["pyproject.toml", "requirements.txt", "environment.yml", "Makefile"];

/// A digest for each name.
pub type Found = BTreeMap<String, String>;

/// What one entry of `files` stood for when the run began.
pub struct Files {
    pub files: Vec<(String, Snapshot)>,
    pub folders: Vec<String>,
    pub listing: Found,
    /// What stands for all of them in a key.
    pub found: String,
}

static KNOWN: Mutex<BTreeMap<String, Result<Arc<Files>>>> = Mutex::new(BTreeMap::new());

impl Files {
    /// The files of a path or a glob, from the working folder.
    pub fn of(entry: &str) -> Result<Arc<Self>> {
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(entry.to_owned()).or_insert_with(|| Self::read(entry).map(Arc::new)).clone()
    }

    /// The files of a folder or a glob, by what `found` holds for it.
    pub fn behind(found: &str) -> Option<Arc<Self>> {
        tree_digest(found)?;
        KNOWN.lock().unwrap_or_else(PoisonError::into_inner).values().flatten().find(|it| it.found == found).cloned()
    }

    fn read(entry: &str) -> Result<Self> {
        let absent = |name: &str| {
            Error::reading(Path::new(name), io::Error::other("there is no such file"))
                .hint("paths start from the folder of pipeline.toml")
        };
        let project = Tree::project(Path::new(""));
        let mut paths = project.matching(entry)?;
        if paths.is_empty() {
            return Err(absent(entry));
        }
        let is_tree = !Path::new(entry).is_file();
        paths.retain(|path| !(is_tree && is_bytecode(path)));
        let mut names = paths.iter().map(|path| project.files(path)).collect::<Result<Vec<_>>>()?.concat();
        names.retain(|name| !(is_tree && is_bytecode(name)));
        let (mut files, mut listing) = (Vec::new(), Found::new());
        for name in names {
            let file = Snapshot::of(Path::new(&name))?.ok_or_else(|| absent(&name))?;
            let mark = if is_tree && file.is_executable { " +x" } else { "" };
            listing.insert(name.clone(), format!("{}{mark}", &file.blob.digest.to_string()[..32]));
            files.push((name, file));
        }
        paths.retain(|path| Path::new(path).is_dir());
        let found = if is_tree { folded(&listing) } else { listing.values().cloned().collect() };
        Ok(Self { files, folders: paths, listing, found })
    }
}

/// What stands for the files of a folder or a glob.
pub fn folded(listing: &Found) -> String {
    format!("{TREE}{}", Digest::of(listing))
}

/// The digest of the listing that `found` stands for, if it is of a folder or a glob.
pub fn tree_digest(found: &str) -> Option<Digest> {
    found.strip_prefix(TREE)?.parse().ok()
}

/// The digest of each listing that a task's parameters refer to.
pub fn trees_in(params: &str) -> impl Iterator<Item = &str> {
    params.match_indices(TREE).filter_map(|(at, _)| params[at..].split('"').next())
}

/// Whether Python keeps the file as a cache. It comes and goes with any import, and is in no clone.
pub fn is_bytecode(path: &str) -> bool {
    path.split('/').any(|part| part == "__pycache__")
}

/// Whether the file is code and not data. Only a change to code can be carried.
pub fn is_script(path: &Path) -> bool {
    let is_program = || {
        let mut start = [0; 4];
        let is_read = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
        is_read && (start.starts_with(b"#!") || start == *b"\x7fELF")
    };
    SCRIPT_NAMES.iter().any(|name| path.ends_with(name))
        || path.extension().map_or_else(is_program, |end| SCRIPT_ENDINGS.iter().any(|it| end.eq_ignore_ascii_case(it)))
}
