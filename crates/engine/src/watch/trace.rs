//! The paths that a task's processes have used, each as it was when they first did.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::Read,
    path::{Component, Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use super::{places::PLACES, python};
use crate::{inputs::snapshot::Stamp, system::blob};

/// These have their work done by a server or on another host, out of sight.
const CLIENTS: [&str; 8] = ["docker", "podman", "kubectl", "ssh", "srun", "sbatch", "qsub", "bsub"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    /// It is opened for both, as a database is.
    Update,
    Execute,
    List,
    /// It is entered or resolved, and so may be a link.
    Follow,
}

#[derive(Debug, Default, Clone)]
pub struct Access {
    pub found: Found,
    pub is_read: bool,
    pub is_written: bool,
    pub is_executed: bool,
}

#[derive(Debug, Default, Clone, PartialEq)]
pub enum Found {
    #[default]
    Nothing,
    File(Stamp),
    Folder,
    /// It belongs to Python's installation. Most opened files do, so no time is spent on looking at them.
    Installed,
}

#[derive(Default)]
pub struct Accesses {
    pub paths: BTreeMap<PathBuf, Access>,
    /// Each link that was followed, with its target.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// The folders whose listing was not followed by an import, and so was not Python's search for a module.
    pub browsed: BTreeSet<PathBuf>,
    /// The folders that each process has listed since it last opened a file.
    just_listed: BTreeMap<u32, BTreeSet<PathBuf>>,
    pub has_lost_sight: bool,
    has_hindered: bool,
}

#[derive(Default)]
pub struct Trace(Mutex<Accesses>);

impl Trace {
    /// Notes that a process is about to use the absolute `path`. Returns false if it is to find no such file.
    pub fn note(&self, process: u32, path: &Path, how: Use) -> bool {
        let path = without_parents(path);
        if how == Use::Follow {
            self.note_links(&path);
        } else if how != Use::Execute && python::is_installed(&path) {
            let mut accesses = self.lock();
            accesses.just_listed.remove(&process);
            accesses.paths.insert(path, Access { found: Found::Installed, is_read: true, ..Access::default() });
        } else if let Some(source) = python::source_of(&path).filter(|_| how == Use::Read) {
            self.lock().just_listed.remove(&process);
            self.add(source.clone(), how);
            return !python::is_misleading(&path, &source);
        } else if how == Use::Execute {
            self.note_program(path);
        } else if !PLACES.is_noise(&path) {
            self.lock().note_listing(process, &path, how);
            self.add(path, how);
        }
        true
    }

    fn note_links(&self, path: &Path) {
        if PLACES.is_noise(path) || PLACES.is_scratch(path) || PLACES.is_general(path) || python::is_installed(path) {
            return;
        }
        let link = path.ancestors().take_while(|it| !PLACES.is_general(it)).find(|it| it.is_symlink());
        let target = link.and_then(|link| link.canonicalize().ok()).filter(|it| !PLACES.is_general(it));
        self.lock().links.extend(link.map(Path::to_owned).zip(target));
    }

    fn note_program(&self, path: PathBuf) {
        // A search along `PATH` tries many that don't exist.
        let Some(metadata) = fs::metadata(&path).ok().filter(|it| it.is_file() && blob::is_executable(it)) else {
            return;
        };
        if self.lock().paths.get(&path).is_some_and(|access| access.is_executed) {
            return;
        }
        let mut start = Vec::with_capacity(256);
        drop(File::open(&path).and_then(|file| file.take(256).read_to_end(&mut start)));
        let is_32_bit = start.starts_with(b"\x7fELF\x01");
        if is_32_bit || CLIENTS.iter().any(|name| path.ends_with(name)) {
            self.lose_sight();
        }
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o6000 != 0 {
            self.lock().has_hindered = true;
        }
        self.add(path, Use::Execute);
        // The kernel opens a script's interpreter by itself.
        let line = start.strip_prefix(b"#!").map(String::from_utf8_lossy);
        let interpreter = line.as_deref().and_then(|line| line.split_whitespace().next()).map(Path::new);
        if let Some(interpreter) = interpreter.filter(|path| path.is_absolute() && !PLACES.is_scratch(path)) {
            self.note_program(interpreter.into());
        }
    }

    fn add(&self, path: PathBuf, how: Use) {
        // Of a task's own folder, only a link that leads out of it matters. Such a link will be gone when the task ends.
        let path = match PLACES.is_scratch(&path) {
            true if how == Use::Write => None,
            true => path.canonicalize().ok().filter(|real| !PLACES.is_scratch(real)),
            false => Some(path),
        };
        let Some(path) = path else { return };
        let mut accesses = self.lock();
        let access = accesses.paths.entry(path).or_insert_with_key(|path| {
            let found = match fs::metadata(path) {
                Ok(metadata) if metadata.is_file() => Found::File(Stamp::from(&metadata)),
                Ok(metadata) if metadata.is_dir() => Found::Folder,
                _ => Found::Nothing,
            };
            Access { found, ..Access::default() }
        });
        access.is_read |= how != Use::Write;
        access.is_written |= matches!(how, Use::Write | Use::Update);
        access.is_executed |= how == Use::Execute;
    }

    /// Notes that the processes may read files unseen.
    pub fn lose_sight(&self) {
        self.lock().has_lost_sight = true;
    }

    pub fn has_hindered(&self) -> bool {
        self.lock().has_hindered
    }

    pub fn finish(&self) -> Accesses {
        let mut accesses: Accesses = std::mem::take(&mut self.lock());
        accesses.browsed.extend(std::mem::take(&mut accesses.just_listed).into_values().flatten());
        // What was read within a link's target counts under the link's name too, since the link may be repointed.
        for (link, target) in &accesses.links {
            let within = accesses.paths.range(target.clone()..).map_while(|(path, access)| {
                Some((link.iter().chain(path.strip_prefix(target).ok()?).collect(), access.clone()))
            });
            let is_plain = |(_, access): &(PathBuf, Access)| !access.is_executed && access.found != Found::Installed;
            accesses.paths.extend(Vec::from_iter(within.filter(is_plain)));
        }
        accesses
    }

    fn lock(&self) -> MutexGuard<'_, Accesses> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Accesses {
    /// To import a module, Python lists folders that differ, and then opens its bytecode or its library.
    fn note_listing(&mut self, process: u32, path: &Path, how: Use) {
        if how == Use::List {
            let is_repeated = !self.just_listed.entry(process).or_default().insert(path.into());
            self.browsed.extend(is_repeated.then(|| path.into()));
        } else if let Some(listed) = self.just_listed.remove(&process) {
            self.browsed.extend(listed.into_iter().filter(|_| path.extension().is_none_or(|end| end != "so")));
        }
    }
}

/// The same file by a path without `.` and `..`. Any link after the last `..` stays, so that its new target is noticed.
fn without_parents(path: &Path) -> PathBuf {
    let bytes = path.as_os_str().as_encoded_bytes();
    if !(bytes.ends_with(b"/") || bytes.windows(2).any(|pair| pair == b"/." || pair == b"//")) {
        return path.into();
    }
    let up = path.ancestors().find(|start| start.components().next_back() == Some(Component::ParentDir));
    let resolved = up.and_then(|up| Some(up.canonicalize().ok()?.join(path.strip_prefix(up).ok()?)));
    resolved.as_deref().unwrap_or(path).components().collect()
}
