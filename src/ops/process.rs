//! A program running in a scratch folder. Nothing that it starts outlives it, or calibo.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use tempfile::{NamedTempFile, TempDir};

use super::program::Program;
use crate::error::{Error, Result};

/// A folder with the program's files, and a log beside it.
pub struct Scratch {
    folder: TempDir,
    log: NamedTempFile,
}

impl Scratch {
    pub fn new(program: &Program) -> Result<Self> {
        let failed = |cause| Error::writing(&std::env::temp_dir(), cause);
        let scratch = Self {
            folder: TempDir::with_prefix("calibo-").map_err(failed)?,
            log: NamedTempFile::new().map_err(failed)?,
        };
        for (name, file) in &program.files {
            scratch.write(name, &file.bytes)?;
            fs::set_permissions(scratch.path(name), file.permissions.clone()).map_err(failed)?;
        }
        Ok(scratch)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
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
    /// It leads the child's process group, and kills that group once its input closes, as it does even if calibo is killed.
    guard: Option<Child>,
    pub scratch: Scratch,
    name: String,
}

impl Process {
    /// With `is_piped`, standard input and output are pipes. All other output goes to the log.
    pub fn start(scratch: Scratch, args: &[String], is_piped: bool) -> Result<Self> {
        let name = format!("`{}`", args.join(" "));
        let start = || {
            // A relative path is one of the program's own files, or else starts from the project's folder.
            let program = match Path::new(args.first().map_or("", String::as_str)) {
                bare if bare.components().count() < 2 => bare.to_owned(),
                path if scratch.folder.path().join(path).exists() => scratch.folder.path().join(path),
                path => std::path::absolute(path)?,
            };
            let (mut command, log) = (Command::new(program), || scratch.log.as_file().try_clone());
            let (input, output) =
                if is_piped { (Stdio::piped(), Stdio::piped()) } else { (Stdio::null(), log()?.into()) };
            command
                .args(args.iter().skip(1))
                .current_dir(scratch.folder.path())
                .stdin(input)
                .stdout(output)
                .stderr(log()?);
            let mut guard = guard(&mut command)?;
            match spawn(&mut command) {
                Ok(child) => Ok((child, guard)),
                Err(cause) => guard.as_mut().map(Child::wait).transpose().and(Err(cause)),
            }
        };
        let (child, guard) = start().map_err(|cause| {
            Error::failure(format!("cannot start {name}: {cause}"))
                .hint("check `args`, and that the program is installed")
        })?;
        Ok(Self { child, guard, scratch, name })
    }

    /// The last `bytes` of the log.
    pub fn log(&self, bytes: u64) -> String {
        let mut tail = Vec::new();
        let mut read = |mut file: File| {
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
            file.take(bytes).read_to_end(&mut tail)
        };
        drop(self.scratch.log.reopen().and_then(&mut read));
        String::from_utf8_lossy(&tail).into_owned()
    }

    /// `what` completes a sentence about the program.
    pub fn blame(&self, what: impl std::fmt::Display) -> Error {
        Error::failure(match self.log(1200).trim_end() {
            "" => format!("{} {what}", self.name),
            log => format!("{} {what}. Its output ends:\n{log}", self.name),
        })
    }
}

/// A script that was just written counts as busy while another thread's new process still holds it open.
fn spawn(command: &mut Command) -> io::Result<Child> {
    for _ in 0..100 {
        match command.spawn() {
            Err(cause) if cause.kind() == io::ErrorKind::ExecutableFileBusy => thread::sleep(Duration::from_millis(10)),
            outcome => return outcome,
        }
    }
    command.spawn()
}

#[cfg(unix)]
fn guard(guarded: &mut Command) -> io::Result<Option<Child>> {
    use std::os::unix::process::CommandExt;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "read line; kill -s KILL 0"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let guard = command.process_group(0).spawn()?;
    guarded.process_group(guard.id() as i32);
    Ok(Some(guard))
}

#[cfg(not(unix))]
fn guard(_: &mut Command) -> io::Result<Option<Child>> {
    Ok(None)
}

impl Drop for Process {
    fn drop(&mut self) {
        // Waiting closes the guard's input first.
        drop((self.guard.as_mut().map(Child::wait), self.child.kill(), self.child.wait()));
    }
}
