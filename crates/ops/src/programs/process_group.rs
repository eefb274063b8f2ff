//! A program together with every process that it starts. Only Unix has such groups; elsewhere it is the program alone.

use std::{
    io,
    process::{Child, Command},
};
#[cfg(unix)]
use std::{os::unix::process::CommandExt, process::Stdio};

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
    /// A shell that kills the group when its own input closes, which happens if calibo is killed.
    guard: Child,
}

#[cfg(unix)]
impl ProcessGroup {
    pub fn start(command: &mut Command, spawn: fn(&mut Command) -> io::Result<Child>) -> io::Result<(Child, Self)> {
        // Adopt orphans. In a container nothing else may reap them, and ended ones would seem to run for ever.
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_child_subreaper(true)?;
        // A placeholder founds the group, so that the guard knows the group's id before the program starts.
        let mut founder = start_waiting("")?;
        let id = Pid::from_raw(founder.id() as i32);
        let started = start_waiting(&format!("kill -s KILL -- -{id}")).and_then(|mut guard| {
            let child = spawn(command.process_group(id.as_raw())).inspect_err(|_| drop(guard.wait()))?;
            Ok((child, Self { id, guard }))
        });
        drop(founder.wait());
        started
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

/// Starts a shell in a group of its own, which runs `then` once its input closes.
#[cfg(unix)]
fn start_waiting(then: &str) -> io::Result<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("read line; {then}")]).process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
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
