//! A program running in a scratch folder. Nothing that it starts outlives it, or calibo.

use std::{
    fs::{self, File},
    io,
    path::Path,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, SystemTime},
};

use calibo_base::{Error, Result};
use calibo_engine::{
    system::{files, scratch::Scratch},
    watch::{self, Launcher},
};

use super::{environment, process_group::ProcessGroup, program::Program, settings::Settings};

/// Makes a scratch folder that holds the program's files.
pub fn prepare(program: &Program) -> Result<Scratch> {
    program.missing.clone().map_or(Ok(()), Err)?;
    program.check_unchanged()?;
    let (scratch, now) = (Scratch::new()?, SystemTime::now());
    for entry in &program.files {
        for folder in entry.folders.iter().map(|name| scratch.folder().join(name)) {
            fs::create_dir_all(&folder).map_err(|cause| Error::writing(&folder, cause))?;
        }
        for (name, file) in &entry.files {
            let path = scratch.folder().join(name);
            file.blob.save(&path, file.is_executable)?;
            files::set_time(&path, now);
        }
    }
    if let Some((name, text)) = program.runner {
        let path = scratch.folder().join(name);
        fs::write(&path, text).map_err(|cause| Error::writing(&path, cause))?;
    }
    Ok(scratch)
}

/// Where a program's standard input and output lead. Its standard error always goes to the log.
#[derive(Clone, Copy)]
pub enum Streams {
    Logged,
    Piped,
}

pub struct Process {
    pub child: Child,
    pub group: ProcessGroup,
    log: File,
    name: String,
    _launcher: Launcher,
}

impl Process {
    /// Starts a program in `folder`, with its environment and the `variables` that this lacks. `log` must be open for reading and appending.
    pub fn start(
        folder: &Path,
        args: &[String],
        settings: &Settings,
        variables: &[(&str, String)],
        log: File,
        streams: Streams,
    ) -> Result<Self> {
        let name = format!("`{}`", args.join(" "));
        let args = Vec::from_iter(args.iter().map(|arg| environment::in_project(arg)));
        let start = || {
            // A relative path is one of the program's own files, or else starts from the project's folder.
            let program = match Path::new(args.first().map_or("", String::as_str)) {
                bare if bare.components().count() < 2 => bare.to_owned(),
                path if folder.join(path).exists() => folder.join(path),
                path => std::path::absolute(path)?,
            };
            let (input, output) = match streams {
                Streams::Piped => (Stdio::piped(), Stdio::piped()),
                Streams::Logged => (Stdio::null(), log.try_clone()?.into()),
            };
            let mut command = Command::new(program);
            environment::apply(&mut command, settings, variables);
            command.args(args.iter().skip(1)).current_dir(folder).stdin(input).stdout(output).stderr(log.try_clone()?);
            ProcessGroup::start(command, |command| watch::spawn(command, spawn))
        };
        let ((child, _launcher), group) = start().map_err(|cause| {
            let cure = match cause.kind() {
                io::ErrorKind::ArgumentListTooLong => "let the program list the folder inputs/PORT/ itself",
                _ => "check `args`, and that the program is installed",
            };
            Error::failure(format!("cannot start {name}: {cause}")).hint(cure)
        })?;
        Ok(Self { child, group, log, name, _launcher })
    }

    /// Makes an error from the program's name, followed by `what` and the end of its log.
    pub fn blame(&self, what: impl std::fmt::Display) -> Error {
        let output = files::end(&self.log, 1200).unwrap_or_default();
        Error::failure(format!("{} {what}", self.name)).with_output(output.trim_end())
    }
}

/// Spawns with retries, since a newly written script is "busy" while another thread's child still holds it open.
fn spawn(command: &mut Command) -> io::Result<Child> {
    for _ in 0..100 {
        match command.spawn() {
            Err(cause) if cause.kind() == io::ErrorKind::ExecutableFileBusy => thread::sleep(Duration::from_millis(10)),
            outcome => return outcome,
        }
    }
    command.spawn()
}

impl Drop for Process {
    fn drop(&mut self) {
        self.group.end(&mut self.child);
    }
}
