//! Sorts the paths that a task has used into scripts, data, software and what counts for nothing.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use super::{
    places::{LIBRARY_PATH, PLACES, on_library_path, on_path, prefix_of, r_package},
    present::{is_write_ahead_log, state},
    python::{self, Site},
    trace::{Access, Accesses, Found},
};
use crate::{
    inputs::{declared::is_script, snapshot::Stamp},
    key::reads::{ABSENT, Item, Kind, Read, Reads},
};

/// The variables that change where R finds its packages.
const R_VARIABLES: [&str; 3] = ["R_LIBS", "R_LIBS_USER", "R_LIBS_SITE"];
/// More files than this in each subfolder were found by listing it, and that is recorded by itself.
const MAX_GLOBS: usize = 16;
/// No file has this state, so the task runs again.
const EDITED_MEANWHILE: &str = "edited while the task ran";

#[derive(Default)]
struct Sorter {
    items: BTreeSet<Item>,
    edited: BTreeSet<Item>,
    /// The files that the task looked for in vain, and that a user might supply.
    sought: BTreeSet<Item>,
    /// The programs that `PATH` gave, each with the folder that it is installed in.
    named: Vec<(String, PathBuf)>,
    /// The folders of the programs' installations.
    prefixes: Vec<PathBuf>,
    r_packages: Vec<PathBuf>,
    /// The scripts and the data.
    files: BTreeMap<PathBuf, Kind>,
    has_lost_a_name: bool,
}

pub fn reads(Accesses { mut paths, browsed, has_lost_sight, .. }: Accesses) -> Reads {
    let mut sorter = Sorter::default();
    paths.retain(|path, access| access.is_read && !(access.is_executed && sorter.program(path)));
    paths.keys().filter_map(|path| r_package(path)).for_each(|folder| sorter.r_package(folder));
    let (installed, rest): (Vec<_>, Vec<_>) = paths.iter().partition(|(_, access)| access.found == Found::Installed);
    let (folders, files): (Vec<_>, Vec<_>) = rest.into_iter().partition(|(_, access)| access.found == Found::Folder);
    files.into_iter().for_each(|(path, access)| sorter.file(path, access));
    folders.into_iter().for_each(|(path, _)| sorter.folder(path, !installed.is_empty() && !browsed.contains(path)));
    sorter.python(&Vec::from_iter(installed.into_iter().map(|(path, _)| path)));

    let Sorter { items, edited, sought, has_lost_a_name, .. } = sorter;
    let read =
        |item: Item| Read { state: if edited.contains(&item) { EDITED_MEANWHILE.into() } else { state(&item) }, item };
    // A temporary file is absent too, and so is a library wherever the search for it began.
    let counts = |read: &Read| {
        read.state != ABSENT
            || read.item.is_in_project()
            || read.item.kind == Kind::Variable
            || sought.contains(&read.item)
    };
    Reads {
        items: items.into_iter().map(read).filter(counts).collect(),
        is_complete: !(has_lost_sight || has_lost_a_name),
    }
}

impl Sorter {
    fn add(&mut self, kind: Kind, name: Option<String>) -> Option<Item> {
        self.has_lost_a_name |= name.is_none();
        let item = Item::new(kind, name?);
        self.items.insert(item.clone());
        Some(item)
    }

    /// Returns false for a program of the project's own, which is a script.
    fn program(&mut self, path: &Path) -> bool {
        let is_own = |path: &Path| PLACES.in_project(path).is_some() && !is_in_an_environment(path);
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let is_named = on_path(&name).is_some_and(|found| found == path || is_same_place(&found, path));
        if is_own(path) && path.canonicalize().is_ok_and(|real| is_own(&real)) {
            // Another `PATH` may give another of the project's programs.
            self.items.extend(is_named.then(|| Item::new(Kind::Program, name)));
            return false;
        }
        let prefix = prefix_of(path).filter(|&prefix| !PLACES.is_general(prefix) && prefix != PLACES.project);
        self.prefixes.extend(prefix.map(Path::to_owned));
        if is_named {
            self.named.extend(prefix.filter(|prefix| !prefix.starts_with("/usr")).map(|it| (name.clone(), it.into())));
        }
        let spelt = || PLACES.spell(path).map(|spelt| if spelt.contains('/') { spelt } else { format!("./{spelt}") });
        self.add(Kind::Program, if is_named { Some(name) } else { spelt() });
        true
    }

    fn package(&mut self, kind: Kind, name: String, library: &Path) {
        let library = PLACES.spell_installed(library, &self.named);
        self.has_lost_a_name |= library.is_none();
        self.items.extend(library.map(|library| Item { kind, name, library }));
    }

    fn r_package(&mut self, folder: &Path) {
        let Some((library, name)) = folder.parent().zip(folder.file_name()) else { return };
        self.package(Kind::RPackage, name.to_string_lossy().into_owned(), library);
        self.r_packages.push(folder.into());
        self.items.extend(R_VARIABLES.map(|name| Item::new(Kind::Variable, name)));
    }

    fn is_installed(&self, path: &Path) -> bool {
        if PLACES.in_project(path).is_some() {
            return is_in_an_environment(path);
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        (name.ends_with(".so") || name.contains(".so."))
            || path.starts_with("/usr")
            || PLACES.is_installed_at_home(path)
            || self.prefixes.iter().any(|prefix| path.starts_with(prefix))
    }

    fn file(&mut self, opened: &Path, access: &Access) {
        let was_edited =
            |stamp: &Stamp| !(opened.is_file() && Stamp::of(opened).is_ok_and(|now| now.is_same_version(stamp)));
        // uv brings its lock up to date before it starts the script, and SQLite makes its log even to read.
        let is_upkeep = opened.ends_with("uv.lock") || is_write_ahead_log(opened);
        let is_edited = match &access.found {
            _ if is_upkeep => false,
            Found::File(stamp) => was_edited(stamp) && opened.exists(),
            _ => opened.exists(),
        };
        let is_tasks_own = access.is_written && !is_upkeep && (is_edited || !opened.exists());
        let path = &projects_own(opened);
        let is_ignored = path.ends_with("pyvenv.cfg") || PLACES.is_noise(path) || (path.exists() && !path.is_file());
        if is_tasks_own || is_ignored || self.r_packages.iter().any(|folder| path.starts_with(folder)) {
            return;
        }
        let name = opened.file_name().unwrap_or_default().to_string_lossy();
        if on_library_path(&name).is_some_and(|found| found == opened) {
            self.add(Kind::Installed, Some(format!("{{{LIBRARY_PATH}}}/{name}")));
        }
        let is_installed = self.is_installed(path);
        let item = if is_installed {
            self.add(Kind::Installed, PLACES.spell_installed(path, &self.named))
        } else {
            let kind = if access.is_executed || is_script(path) { Kind::Script } else { Kind::Data };
            self.files.extend((access.found != Found::Nothing).then(|| (path.clone(), kind)));
            self.add(kind, PLACES.spell(path))
        };
        let is_sought = access.found == Found::Nothing && (!is_installed || PLACES.is_setting(path));
        self.sought.extend(item.clone().filter(|_| is_sought));
        self.edited.extend(item.filter(|_| is_edited));
    }

    /// Python lists each folder that it imports from. A new module there should not make every task run again.
    fn folder(&mut self, opened: &Path, may_be_import: bool) {
        let path = &projects_own(opened);
        let is_module = |entry: fs::DirEntry| {
            entry.path().extension().is_some_and(|end| end == "py") || entry.path().join("__init__.py").exists()
        };
        let mut read_within = self.files.range(path.clone()..).take_while(|(file, _)| file.starts_with(path));
        let gave_data = read_within.clone().any(|(file, &kind)| kind == Kind::Data && file.parent() == Some(path));
        let is_imported_from = may_be_import
            && !gave_data
            && (read_within.any(|(_, &kind)| kind == Kind::Script)
                || path.read_dir().into_iter().flatten().flatten().any(is_module));
        if !(is_imported_from || PLACES.is_general(path) || PLACES.is_noise(path) || self.is_installed(path)) {
            self.add(Kind::Folder, PLACES.spell(path));
            self.missing_matches(path);
        }
    }

    /// A glob such as `runs/*/log.csv` lists `runs`, and then only asks which of its folders have the file.
    fn missing_matches(&mut self, folder: &Path) {
        let mut read = BTreeMap::<&OsStr, BTreeSet<PathBuf>>::new();
        for rest in self.files.range(folder.to_owned()..).map_while(|(file, _)| file.strip_prefix(folder).ok()) {
            let mut parts = rest.iter();
            if let Some(first) = parts.next().filter(|_| rest.iter().count() > 1) {
                read.entry(first).or_default().insert(parts.collect());
            }
        }
        let Some(common) = read.into_values().reduce(|all, own| &all & &own) else { return };
        let folders = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let folders = folders.filter(|it| it.is_dir() && !PLACES.is_noise(it));
        let matches = folders.flat_map(|folder| common.iter().take(MAX_GLOBS).map(move |rest| folder.join(rest)));
        for path in Vec::from_iter(matches.filter(|path| !path.exists())) {
            let item = self.add(Kind::Data, PLACES.spell(&path));
            self.sought.extend(item);
        }
    }

    /// Takes the paths within Python's installation.
    fn python(&mut self, paths: &[&PathBuf]) {
        let mut entries = BTreeMap::<(&Path, String), Vec<PathBuf>>::new();
        for (site, path) in paths.iter().filter_map(|path| Some((python::site_of(path)?, path))) {
            let source = python::source_of(path).unwrap_or_else(|| path.to_path_buf());
            let name = source.strip_prefix(site).ok().and_then(|rest| rest.iter().next()?.to_str().map(str::to_owned));
            name.into_iter().for_each(|name| entries.entry((site, name)).or_default().push(source.clone()));
        }
        for ((site, name), files) in entries {
            let owners = match python::module_of(&name) {
                _ if python::is_pointer(&name) && self.is_pointed_into(&files[0]) => BTreeSet::new(),
                Some(module) if !python::is_pointer(&name) && module != "__pycache__" => Site::at(site).owners(module),
                _ => continue,
            };
            for file in files.iter().filter(|file| owners.is_empty() && file.is_file()) {
                self.add(Kind::Installed, PLACES.spell_installed(file, &self.named));
            }
            owners.into_iter().for_each(|owner| self.package(Kind::PythonPackage, owner, site));
        }
        self.items
            .extend(python::VARIABLES.iter().filter(|_| !paths.is_empty()).map(|&it| Item::new(Kind::Variable, it)));
    }

    /// Whether the file names a folder that one of the task's scripts lies in.
    fn is_pointed_into(&self, pointer: &Path) -> bool {
        let text = fs::read_to_string(pointer).unwrap_or_default();
        let targets = Vec::from_iter(text.split(['\n', '\'', '"']).filter(|word| word.starts_with('/')));
        let mut scripts = self.files.iter().filter(|(_, kind)| **kind == Kind::Script);
        scripts.any(|(script, _)| targets.iter().any(|target| script.with_extension("").starts_with(target)))
    }
}

/// The path within the project, if `path` leads there through a link.
fn projects_own(path: &Path) -> PathBuf {
    let real = || path.canonicalize().ok().filter(|real| PLACES.in_project(real).is_some());
    PLACES.in_project(path).is_none().then(real).flatten().unwrap_or_else(|| path.into())
}

/// Whether a path of the project lies in an environment that is kept there.
fn is_in_an_environment(path: &Path) -> bool {
    path.ancestors().take_while(|folder| *folder != PLACES.project).any(python::is_environment)
}

/// Whether two paths differ only by a link to their folder, as `/bin` is to `/usr/bin`.
fn is_same_place(a: &Path, b: &Path) -> bool {
    a.parent().zip(b.parent()).is_some_and(|(a, b)| same_file::is_same_file(a, b).unwrap_or(false))
}
