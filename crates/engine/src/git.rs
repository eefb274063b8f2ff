//! What git knows of a project, if that is in a repository.

use std::{
    collections::BTreeMap,
    path::Path,
    process::{Command, Stdio},
};

use crate::manifest::part::Part;

fn ask(root: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let output = Command::new("git").args(arguments).current_dir(root.join(".")).stdin(Stdio::null()).output().ok()?;
    output.status.success().then_some(output.stdout)
}

/// The present branch, or the commit if there is none.
pub fn branch(root: &Path) -> Option<Vec<u8>> {
    ask(root, &["symbolic-ref", "--quiet", "HEAD"]).or_else(|| ask(root, &["rev-parse", "--verify", "HEAD"]))
}

/// The parts of manifests that some local branch has committed, and that the working tree lacks.
pub fn parts_of_branches(root: &Path) -> Vec<Part> {
    let text = |arguments: &[&str]| String::from_utf8_lossy(&ask(root, arguments).unwrap_or_default()).into_owned();
    let mut commits = BTreeMap::new();
    for commit in text(&["for-each-ref", "--format=%(objectname)", "refs/heads"]).lines() {
        let paths = text(&["ls-tree", "-r", "-z", "--name-only", commit, "results"]);
        let absent = paths.split('\0').filter(|path| path.ends_with(".part") && !root.join(path).exists());
        commits.extend(absent.map(|path| (path.to_owned(), commit.to_owned())));
    }
    let read = |(path, commit): (String, String)| {
        Part::parse(Path::new(&path), &ask(root, &["cat-file", "blob", &format!("{commit}:./{path}")])?).ok()
    };
    commits.into_iter().filter_map(read).collect()
}
