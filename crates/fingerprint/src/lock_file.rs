//! Which lock file cargo is following in this build.
//!
//! It need not be the one beside this package: a project that depends on calibo has its own, and `cargo install`
//! follows none unless it is given `--locked`. Cargo tells a build script nothing of this, so its command line is read.

use std::path::{Path, PathBuf};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// The lock file that this build follows, or `None` if the versions being compiled cannot be known. `is_primary` is
/// false when this package is built as a dependency of another.
pub fn in_use(is_primary: bool) -> Option<PathBuf> {
    let mut system = System::new();
    let own = sysinfo::get_current_pid().ok()?;
    let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always).with_cwd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, details);
    let parent = system.process(own)?.parent()?;
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[parent]), false, details);
    let cargo = system.process(parent)?;
    let arguments: Vec<String> = cargo.cmd().iter().map(|argument| argument.to_string_lossy().into_owned()).collect();
    let installed = std::env::current_dir().ok().filter(|_| is_primary);
    followed_by(&arguments, cargo.cwd()?, installed.as_deref())
}

/// The lock file that cargo follows when it is run with `arguments` in `folder`. `primary` is this package's folder,
/// unless the package is being built as a dependency.
pub fn followed_by(arguments: &[String], folder: &Path, primary: Option<&Path>) -> Option<PathBuf> {
    let own: Vec<&str> = arguments.iter().map(String::as_str).take_while(|argument| *argument != "--").collect();
    let value = |flag: &str| {
        let joined = own.iter().find_map(|argument| argument.strip_prefix(flag)?.strip_prefix('='));
        joined.or_else(|| own.windows(2).find(|pair| pair[0] == flag).map(|pair| pair[1]))
    };
    let is_command =
        |pair: &&[&str]| !pair[1].starts_with(['-', '+']) && !["--config", "--color", "-C", "-Z"].contains(&pair[0]);
    let is_install = own.windows(2).find(is_command).is_some_and(|pair| pair[1] == "install");
    if is_install && !own.contains(&"--locked") && !own.contains(&"--frozen") {
        return None;
    }
    let start = match primary {
        Some(package) => package.to_owned(),
        None if is_install => folder.join(value("--path")?),
        None => folder.join(value("--manifest-path").unwrap_or("Cargo.toml")),
    };
    start.ancestors().map(|folder| folder.join("Cargo.lock")).find(|lock| lock.is_file())
}
