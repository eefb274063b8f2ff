//! A program running in a scratch folder. Nothing that it starts outlives it, or calibo.

use std::{
    ffi::OsStr,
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
    watch,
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
            let variables = environment::of(settings, variables);
            // A relative path is one of the program's own files, or else starts from the project's folder. Given a bare
            // name and a new environment, the standard library would fork, which is slow in a large process.
            let program = match Path::new(&args[0]) {
                bare if bare.components().count() < 2 => variables
                    .get(OsStr::new("PATH"))
                    .and_then(|path| watch::find_program(&args[0], path, folder))
                    .unwrap_or_else(|| bare.to_owned()),
                path if folder.join(path).exists() => folder.join(path),
                path => std::path::absolute(path)?,
            };
            let (input, output) = match streams {
                Streams::Piped => (Stdio::piped(), Stdio::piped()),
                Streams::Logged => (Stdio::null(), log.try_clone()?.into()),
            };
            let mut command = Command::new(program);
            command.env_clear().envs(variables);
            command.args(args.iter().skip(1)).current_dir(folder).stdin(input).stdout(output).stderr(log.try_clone()?);
            ProcessGroup::start(command, |command| watch::spawn(command, spawn))
        };
        let (child, group) = start().map_err(|cause| {
            let cure = match cause.kind() {
                io::ErrorKind::ArgumentListTooLong => "let the program list the folder inputs/PORT/ itself",
                _ => "check `args`, and that the program is installed",
            };
            Error::failure(format!("cannot start {name}: {cause}")).hint(cure)
        })?;
        Ok(Self { child, group, log, name })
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
