//! What git knows of a project, if that is in a repository.

use std::{
    path::Path,
    process::{Command, Stdio},
};

use calibo_base::{Error, Result};

/// What git prints when it is run in `root`.
pub fn ask(root: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let output = Command::new("git").args(arguments).current_dir(root.join(".")).stdin(Stdio::null()).output();
    let output = output.map_err(|cause| Error::input(format!("cannot run git: {cause}")))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(Error::input(format!("git says {}", String::from_utf8_lossy(&output.stderr).trim()))),
    }
}

/// The present branch, or the commit if there is none.
pub fn branch(root: &Path) -> Option<Vec<u8>> {
    ask(root, &["symbolic-ref", "--quiet", "HEAD"]).or_else(|_| ask(root, &["rev-parse", "--verify", "HEAD"])).ok()
}
