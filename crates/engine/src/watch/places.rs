//! Where a path lies, and how it is spelt in a record that names no home folder and no user.

use std::{
    env,
    ffi::OsStr,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use crate::system::{blob, scratch};

/// The operating system's own folders. Removable disks and shared memory lie within them, and hold data.
const SYSTEM: [&str; 17] = [
    "/proc",
    "/sys",
    "/dev",
    "/run",
    "/etc",
    "/lib",
    "/lib32",
    "/lib64",
    "/usr/lib",
    "/usr/lib32",
    "/usr/lib64",
    "/usr/share/locale",
    "/usr/share/zoneinfo",
    "/usr/share/fontconfig",
    "/var/cache",
    "/var/run",
    "/var/lock",
];
const NOT_SYSTEM: [&str; 2] = ["/run/media", "/dev/shm"];
/// The names of caches, and of where credentials are kept. Neither decides a result.
const UNRECORDED: [&str; 14] = [
    "__pycache__",
    ".cache",
    ".calibo",
    ".git",
    ".aws",
    ".azure",
    ".docker",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".netrc",
    ".pgpass",
    ".ssh",
    "gcloud",
];
/// The hidden folders at home that hold software or its settings. Any other may hold data, as `.local/share` does.
const INSTALLED_AT_HOME: [&str; 18] = [
    ".R",
    ".cargo",
    ".conda",
    ".config",
    ".julia",
    ".local/bin",
    ".local/lib",
    ".local/share/fonts",
    ".local/share/mamba",
    ".local/share/uv",
    ".m2",
    ".mamba",
    ".matplotlib",
    ".nvm",
    ".pixi",
    ".pyenv",
    ".rustup",
    ".sdkman",
];
/// It stands for the first folder of the variable's value that has the library.
pub const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
const USER: &str = "{user}";

/// Programs run from the working folder's project, as their `files` are found there.
pub static PLACES: LazyLock<Places> = LazyLock::new(|| {
    let real = |path: PathBuf| path.canonicalize().unwrap_or(path);
    let both = |path: PathBuf| vec![path.clone(), real(path)];
    Places {
        project: real(".".into()),
        homes: env::home_dir().filter(|home| home.parent().is_some()).map(both).unwrap_or_default(),
        user: ["USER", "LOGNAME"].into_iter().find_map(|name| env::var(name).ok().filter(|user| !user.is_empty())),
        temporary: both(env::temp_dir()),
    }
});

pub struct Places {
    pub project: PathBuf,
    /// The home folder as it is named, and with its links followed.
    homes: Vec<PathBuf>,
    user: Option<String>,
    temporary: Vec<PathBuf>,
}

impl Places {
    /// Whether it lies in the folder of a task.
    pub fn is_scratch(&self, path: &Path) -> bool {
        let first = self.temporary.iter().filter_map(|folder| path.strip_prefix(folder).ok()?.iter().next());
        first.filter_map(|name| name.to_str()).any(|name| name.starts_with(scratch::PREFIX))
    }

    /// Whether it is the system's, a cache or a credential. R keeps its packages among the system's files.
    pub fn is_noise(&self, path: &Path) -> bool {
        let bytes = path.as_os_str().as_encoded_bytes();
        let is_below = |folders: &[&str]| {
            folders
                .iter()
                .filter_map(|it| bytes.strip_prefix(it.as_bytes()))
                .any(|rest| matches!(rest, [] | [b'/', ..]))
        };
        let own = self.in_project(path);
        let is_system = own.is_none() && is_below(&SYSTEM) && !is_below(&NOT_SYSTEM) && !self.is_scratch(path);
        let is_unrecorded = || own.unwrap_or(path).iter().any(|part| UNRECORDED.iter().any(|name| part == *name));
        (is_system || (is_unrecorded() && !self.is_scratch(path))) && r_package(path).is_none()
    }

    /// Its path from the project's folder. If that folder is the home folder, its hidden files are not the project's.
    pub fn in_project<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let holds_home = || self.homes.iter().any(|home| home.starts_with(&self.project));
        path.strip_prefix(&self.project).ok().filter(|_| !(holds_home() && self.is_hidden_at_home(path)))
    }

    /// Whether it is a file of the user's settings, such as `.Rprofile`.
    pub fn is_setting(&self, path: &Path) -> bool {
        let is_placed = |rest: &Path| rest.iter().count() == 1 || rest.starts_with(".config");
        self.is_hidden_at_home(path) && self.at_home(path).is_some_and(is_placed)
    }

    pub fn is_installed_at_home(&self, path: &Path) -> bool {
        let is_placed = |rest: &Path| INSTALLED_AT_HOME.iter().any(|folder| rest.starts_with(folder));
        self.is_setting(path) || self.at_home(path).is_some_and(is_placed)
    }

    fn is_hidden_at_home(&self, path: &Path) -> bool {
        self.at_home(path).and_then(Path::to_str).is_some_and(|rest| rest.starts_with('.'))
    }

    fn at_home<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        self.homes.iter().find_map(|home| path.strip_prefix(home).ok())
    }

    /// Whether it is a folder that holds all sorts of things, being above the project, the home folder or the tasks'.
    pub fn is_general(&self, folder: &Path) -> bool {
        let holds = |path: &PathBuf| path.starts_with(folder);
        folder != self.project && self.homes.iter().chain(&self.temporary).chain([&self.project]).any(holds)
    }

    /// A path from the project's folder, from `~` or from the root, or `None` if it is not text.
    pub fn spell(&self, path: &Path) -> Option<String> {
        if let Some(own) = self.in_project(path) {
            let own = own.to_str()?;
            return Some(if own.is_empty() || own.starts_with(['~', '{']) { format!("./{own}") } else { own.into() });
        }
        let outside = self.at_home(path).map_or_else(|| path.to_owned(), |rest| Path::new("~").join(rest));
        Some(self.without_user(outside.to_str()?))
    }

    /// Spells a path of installed software. Within the installation of one of `programs`, which are found on `PATH`, it
    /// starts with that program's name in braces. It then means another file once another environment is active.
    pub fn spell_installed(&self, path: &Path, programs: &[(String, PathBuf)]) -> Option<String> {
        let holding = programs.iter().filter_map(|(name, prefix)| Some((name, path.strip_prefix(prefix).ok()?)));
        match holding.min_by_key(|(name, rest)| (rest.iter().count(), !name.starts_with("python"))) {
            Some((name, rest)) => Some(format!("{{{name}}}/{}", self.without_user(rest.to_str()?))),
            None => self.spell(path),
        }
    }

    fn without_user(&self, text: &str) -> String {
        let Some(user) = &self.user else { return text.to_owned() };
        let (mut spelt, mut done) = (String::new(), 0);
        for (at, _) in text.match_indices(user) {
            let end = at + user.len();
            if !text[..at].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric) {
                spelt.extend([&text[done..at], USER]);
                done = end;
            }
        }
        spelt + &text[done..]
    }

    /// The path that `spelt` stands for on this machine.
    pub fn locate(&self, spelt: &str) -> Option<PathBuf> {
        let spelt = spelt.replace(USER, self.user.as_deref().unwrap_or(USER));
        if let Some(rest) = spelt.strip_prefix("~/") {
            return Some(self.homes.first()?.join(rest));
        }
        match spelt.strip_prefix('{').and_then(|rest| rest.split_once("}/")) {
            Some((LIBRARY_PATH, name)) => on_library_path(name),
            Some((program, rest)) => Some(prefix_of(&on_path(program)?)?.join(rest)),
            None => Some(self.project.join(spelt)),
        }
    }
}

/// The program that `name` starts.
pub fn on_path(name: &str) -> Option<PathBuf> {
    find_program(name, &env::var_os("PATH")?, &PLACES.project)
}

pub fn on_library_path(name: &str) -> Option<PathBuf> {
    let folders = env::var_os(LIBRARY_PATH)?;
    env::split_paths(&folders).map(|folder| PLACES.project.join(folder).join(name)).find(|path| path.is_file())
}

/// The first program of this name along `path`, whose relative entries start from `folder`.
pub fn find_program(name: &str, path: &OsStr, folder: &Path) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && blob::is_executable(&it));
    env::split_paths(path).map(|entry| folder.join(entry).join(name)).find(is_program)
}

/// The folder that a program in `bin/` is installed in.
pub fn prefix_of(program: &Path) -> Option<&Path> {
    program.parent().filter(|folder| folder.ends_with("bin"))?.parent()
}

/// The folder of the R package, if `path` is the file that R opens first to load one.
pub fn r_package(path: &Path) -> Option<&Path> {
    path.ancestors().nth(2).filter(|_| path.ends_with("Meta/package.rds"))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::Places;

    #[test]
    fn a_spelling_names_neither_home_nor_user_and_leads_back_to_its_path() {
        let of = |user: &str| Places {
            project: format!("/home/{user}/study").into(),
            homes: vec![format!("/home/{user}").into()],
            user: Some(user.into()),
            temporary: vec!["/tmp".into()],
        };
        for (path, spelt) in [
            ("/home/ann/study/lib/a.py", "lib/a.py"),
            ("/home/ann/study/~a", "./~a"),
            ("/home/ann/data/annual.csv", "~/data/annual.csv"),
            ("/scratch/ann/run-of-ann/joann", "/scratch/{user}/run-of-{user}/joann"),
        ] {
            assert_eq!(of("ann").spell(Path::new(path)).unwrap(), spelt);
            assert_eq!(of("ann").locate(spelt).unwrap(), Path::new(path));
        }
        assert_eq!(of("bo").locate("/scratch/{user}/x").unwrap(), Path::new("/scratch/bo/x"));
    }
}
