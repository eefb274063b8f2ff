//! The files that a folder or a glob stands for, in sorted order, with `/` between the parts of their paths.

use std::{io, path::Path};

use calibo_base::{Error, Result};
use glob::{MatchOptions, Pattern};
use walkdir::{DirEntry, WalkDir};

const MAX_FILES: usize = 1_000_000;
const WILDCARDS: [char; 3] = ['*', '?', '['];
/// As in a shell, a wildcard matches neither a `/` nor the dot that starts a hidden name.
const AS_IN_A_SHELL: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

/// The folders of a project that calibo publishes to.
pub const PUBLISHED: [&str; 2] = ["results", "reports"];

/// A folder that paths start from.
#[derive(Clone, Copy)]
pub struct Tree<'a> {
    root: &'a Path,
    /// Whether it is an error for a link to lead out of the folder.
    is_confined: bool,
    /// The folders at its top that no wildcard matches.
    unmatched: &'a [&'a str],
}

impl<'a> Tree<'a> {
    pub fn at(root: &'a Path) -> Self {
        Self { root, is_confined: false, unmatched: &[] }
    }

    /// A project's folder. Its wildcards pass over the published files, or a stage could be fed its own output.
    pub fn project(root: &'a Path) -> Self {
        Self { unmatched: &PUBLISHED, ..Self::at(root) }
    }

    pub fn confined_to(root: &'a Path) -> Self {
        Self { is_confined: true, ..Self::at(root) }
    }

    /// Whether `path` is a glob. The name of a file that exists is not, whatever characters it has.
    pub fn is_glob(self, path: &str) -> bool {
        path.contains(WILDCARDS) && !self.root.join(path).exists()
    }

    /// The files and folders that match `glob`. A path that is not a glob matches itself, if it exists.
    pub fn matching(self, glob: &str) -> Result<Vec<String>> {
        if !self.is_glob(glob) {
            return Ok(Vec::from_iter(self.root.join(glob).exists().then(|| glob.to_owned())));
        }
        let pattern = pattern(glob)?;
        let fixed = fixed_start(glob);
        let varying = &glob[fixed.len()..];
        let (folder, start) = fixed.split_at(fixed.rfind('/').map_or(0, |slash| slash + 1));
        let depth = if glob.contains("**") { usize::MAX } else { varying.trim_end_matches('/').split('/').count() };
        let top = self.root.join(folder).join(".");
        let walk = WalkDir::new(&top).min_depth(1).max_depth(depth).follow_links(!self.is_confined);
        let unmatched = if folder.trim_start_matches("./").is_empty() { self.unmatched } else { &[] };
        let may_match = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() != 1 || (name.starts_with(start) && !unmatched.contains(&&*name))
        };
        let mut found = Vec::new();
        for entry in walk.into_iter().filter_entry(may_match) {
            let path = entry.as_ref().map_or_else(|cause| cause.path().unwrap_or(&top), DirEntry::path);
            let relative = path.strip_prefix(&top).unwrap_or(path);
            let name = folder.to_owned() + &with_slashes(relative);
            // A top folder that is missing comes as an error, and is no match.
            if path != top && pattern.matches_with(&name, AS_IN_A_SHELL) && (!glob.ends_with('/') || path.is_dir()) {
                found.push(accept(name, path, found.len())?);
            }
        }
        found.sort();
        Ok(found)
    }

    /// The file at `path`, or every file below it if it is a folder, hidden ones included.
    pub fn files(self, path: &str) -> Result<Vec<String>> {
        let top = self.root.join(path).components().collect::<std::path::PathBuf>();
        let mut found = Vec::new();
        for entry in WalkDir::new(&top).follow_links(true) {
            let entry = entry.map_err(|cause| {
                let relative = cause.path().and_then(|at| at.strip_prefix(self.root).ok());
                let place = relative.unwrap_or(Path::new(path)).to_owned();
                let looping = || io::Error::other("it is a link to a folder that holds it");
                Error::reading(&place, cause.into_io_error().unwrap_or_else(looping))
            })?;
            let name = match entry.depth() {
                0 => path.trim_end_matches('/').to_owned(),
                _ => join(path, &with_slashes(entry.path().strip_prefix(&top).unwrap_or(entry.path()))),
            };
            if self.is_confined && (entry.depth() == 0 || entry.path_is_symlink()) && !self.holds(entry.path()) {
                return Err(Error::input(format!("{name} is a link that leads out of the task's folder")));
            } else if entry.file_type().is_file() {
                found.push(accept(name, entry.path(), found.len())?);
            } else if !entry.file_type().is_dir() {
                return Err(Error::input(format!("{name} is neither a file nor a folder")));
            }
        }
        found.sort();
        Ok(found)
    }

    fn holds(self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.root.canonicalize().is_ok_and(|root| path.starts_with(root)))
    }
}

/// Whether `glob` matches `path`, or a folder that holds it.
pub fn covers(glob: &str, path: &str) -> bool {
    let matches = |pattern: &Pattern, path: &Path| pattern.matches_path_with(path, AS_IN_A_SHELL);
    pattern(glob).is_ok_and(|pattern| Path::new(path).ancestors().any(|path| matches(&pattern, path)))
}

/// The part of `path` that the wildcards of `glob` stand for: from the first of them to the last.
pub fn varying_part<'a>(glob: &str, path: &'a str) -> &'a str {
    let fixed_end = glob.rsplit(['*', '?', ']']).next().unwrap_or_default().trim_end_matches('/');
    let rest = path.strip_prefix(fixed_start(glob)).unwrap_or(path);
    rest.strip_suffix(fixed_end).unwrap_or(rest)
}

/// The path of `name` within `folder`, which may end in a slash.
pub fn join(folder: &str, name: &str) -> String {
    format!("{}/{name}", folder.trim_end_matches('/'))
}

fn fixed_start(glob: &str) -> &str {
    glob.split(WILDCARDS).next().unwrap_or_default()
}

fn pattern(glob: &str) -> Result<Pattern> {
    let refuse = |cause: &str| {
        Error::input(format!("`{glob}` is neither a file nor a valid pattern: {cause}"))
            .hint("use * or ? within a name, [a-z] or [^_] for one character, and **/ for any folders")
    };
    if glob.contains("[:") && glob.contains(":]") {
        return Err(refuse("named classes such as [:digit:] are not supported"));
    }
    // A shell takes `[^…]` for `[!…]`, where the crate would match a caret.
    Pattern::new(&glob.trim_end_matches('/').replace("[^", "[!")).map_err(|cause| refuse(cause.msg))
}

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Checks a name that is about to join `count` others.
fn accept(name: String, path: &Path, count: usize) -> Result<String> {
    if name.contains(char::REPLACEMENT_CHARACTER) && path.to_str().is_none() {
        Err(Error::input(format!("the name of {name} is not UTF-8 text")).hint("rename it"))
    } else if count >= MAX_FILES {
        Err(Error::input(format!("{name} is one of more than {MAX_FILES} files")).hint("pack them into an archive"))
    } else {
        Ok(name)
    }
}

#[cfg(test)]
mod tests {
    use super::{Tree, covers, varying_part};

    #[test]
    fn globs_match_as_in_a_shell() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["raw/a.csv", "raw/.b.csv", "raw/deep/c.csv", "raw/d.txt", "raw/e[1].csv", "top.csv"] {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, "")).unwrap();
        }
        let tree = Tree::at(folder.path());
        let matching = |glob| tree.matching(glob).unwrap().join(" ");
        assert_eq!(matching("raw/*.csv"), "raw/a.csv raw/e[1].csv");
        assert_eq!(matching("./*.csv"), "./top.csv");
        assert_eq!(matching("**/[act]*.csv"), "raw/a.csv raw/deep/c.csv top.csv");
        assert_eq!([matching("raw/d*/"), matching("r*/*/c.csv")], ["raw/deep", "raw/deep/c.csv"]);
        assert_eq!([matching("none/*"), matching("top.csv")], ["", "top.csv"]);
        assert_eq!(tree.files("raw/").unwrap().join(" "), "raw/.b.csv raw/a.csv raw/d.txt raw/deep/c.csv raw/e[1].csv");
        assert!(tree.is_glob("raw/e[2].csv") && !tree.is_glob("raw/e[1].csv"));
        assert!(covers("raw/d*", "raw/deep/c.csv") && !covers("raw/*.csv", "raw/deep/c.csv"));
    }

    #[test]
    fn the_varying_part_lies_between_the_fixed_ends() {
        assert_eq!(varying_part("raw/run_*.csv", "raw/run_01.csv"), "01");
        assert_eq!(varying_part("raw/*/data.csv", "raw/a/data.csv"), "a");
        assert_eq!(varying_part("raw/**/*.csv", "raw/a/b.csv"), "a/b");
        assert_eq!(varying_part("raw/*/", "raw/a"), "a");
    }
}
