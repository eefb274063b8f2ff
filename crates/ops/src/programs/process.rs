//! A program running in a scratch folder. Nothing that it starts outlives it, or calibo.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use calibo_base::{Error, Result};
use calibo_engine::scratch;

use super::{process_group::ProcessGroup, program::Program};

/// A folder with the program's files, and a log beside it.
pub struct Scratch(scratch::Scratch);

impl Scratch {
    pub fn new(program: &Program) -> Result<Self> {
        program.missing.clone().map_or(Ok(()), Err)?;
        let scratch = Self(scratch::Scratch::new()?);
        for (name, file) in &program.files {
            scratch.write(name, &file.bytes)?;
            let path = scratch.path(name);
            fs::set_permissions(&path, file.permissions.clone()).map_err(|cause| Error::writing(&path, cause))?;
        }
        Ok(scratch)
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.folder().join(name)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap_or(&path))
            .and_then(|()| fs::write(&path, bytes))
            .map_err(|cause| Error::writing(&path, cause))
    }
}

pub struct Process {
    pub child: Child,
    pub group: ProcessGroup,
    pub scratch: Scratch,
    name: String,
}

impl Process {
    /// Starts the program. If `is_piped`, its standard input and output are pipes. All other output goes to the log.
    pub fn start(scratch: Scratch, args: &[String], is_piped: bool) -> Result<Self> {
        let name = format!("`{}`", args.join(" "));
        let start = || {
            // A relative path is one of the program's own files, or else starts from the project's folder.
            let program = match Path::new(args.first().map_or("", String::as_str)) {
                bare if bare.components().count() < 2 => bare.to_owned(),
                path if scratch.path(path).exists() => scratch.path(path),
                path => std::path::absolute(path)?,
            };
            let mut command = Command::new(program);
            let log = || scratch.0.file().as_file().try_clone();
            let (input, output) =
                if is_piped { (Stdio::piped(), Stdio::piped()) } else { (Stdio::null(), log()?.into()) };
            command
                .args(args.iter().skip(1))
                .current_dir(scratch.0.folder())
                .stdin(input)
                .stdout(output)
                .stderr(log()?);
            ProcessGroup::start(&mut command, spawn)
        };
        let (child, group) = start().map_err(|cause| {
            Error::failure(format!("cannot start {name}: {cause}"))
                .hint("check `args`, and that the program is installed")
        })?;
        Ok(Self { child, group, scratch, name })
    }

    /// The last `bytes` of the log.
    pub fn log(&self, bytes: u64) -> String {
        let mut tail = Vec::new();
        let mut read = |mut file: File| {
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
            file.take(bytes).read_to_end(&mut tail)
        };
        drop(self.scratch.0.file().reopen().and_then(&mut read));
        String::from_utf8_lossy(&tail).into_owned()
    }

    /// Makes an error from the program's name, followed by `what` and the end of its log.
    pub fn blame(&self, what: impl std::fmt::Display) -> Error {
        Error::failure(match self.log(1200).trim_end() {
            "" => format!("{} {what}", self.name),
            log => format!("{} {what}. Its output ends:\n{log}", self.name),
        })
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
