//! A program together with every process that it starts. Only Unix has such groups; elsewhere it is the program alone.

use std::{
    io,
    process::{Child, Command},
};
#[cfg(unix)]
use std::{io::Write, os::unix::process::CommandExt, process::Stdio};

#[cfg(unix)]
use nix::{
    sys::{
        signal::{Signal, killpg},
        wait::{WaitPidFlag, WaitStatus, waitpid},
    },
    unistd::Pid,
};

#[cfg(unix)]
pub struct ProcessGroup {
    id: Pid,
    /// It kills the group once its input closes, as happens if calibo is killed.
    guard: Child,
}

#[cfg(unix)]
impl ProcessGroup {
    pub fn start(command: &mut Command, spawn: fn(&mut Command) -> io::Result<Child>) -> io::Result<(Child, Self)> {
        // In a container nothing else may collect orphans, and those that have ended would seem to run for ever.
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_child_subreaper(true)?;
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", "read group || exit; read line; kill -s KILL -- -$group"]).process_group(0);
        let mut guard = guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let child = spawn(command.process_group(0)).inspect_err(|_| drop(guard.wait()))?;
        // A guard that has gone leaves the group unguarded only if calibo is killed as well.
        drop(guard.stdin.as_mut().map(|input| input.write_all(format!("{}\n", child.id()).as_bytes())));
        let id = Pid::from_raw(child.id() as i32);
        Ok((child, Self { id, guard }))
    }

    /// Whether any process is left. The program itself must have been waited for.
    pub fn is_running(&self) -> bool {
        self.collect(Some(WaitPidFlag::WNOHANG));
        killpg(self.id, None).is_ok()
    }

    pub fn end(&mut self, child: &mut Child) {
        let is_killed = killpg(self.id, Signal::SIGKILL).is_ok();
        drop((child.kill(), child.wait(), self.guard.kill(), self.guard.wait()));
        self.collect((!is_killed).then_some(WaitPidFlag::WNOHANG));
    }

    fn collect(&self, flags: Option<WaitPidFlag>) {
        let members = Pid::from_raw(-self.id.as_raw());
        while waitpid(members, flags).is_ok_and(|status| status != WaitStatus::StillAlive) {}
    }
}

#[cfg(not(unix))]
pub struct ProcessGroup;

#[cfg(not(unix))]
impl ProcessGroup {
    pub fn start(command: &mut Command, spawn: fn(&mut Command) -> io::Result<Child>) -> io::Result<(Child, Self)> {
        Ok((spawn(command)?, Self))
    }

    pub fn is_running(&self) -> bool {
        false
    }

    pub fn end(&mut self, child: &mut Child) {
        drop((child.kill(), child.wait()));
    }
}
