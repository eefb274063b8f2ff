//! A program together with every process that it starts. Only Unix has such groups; elsewhere it is the program alone.

#[cfg(unix)]
use std::{
    collections::BTreeSet,
    io::Write,
    os::unix::process::CommandExt,
    process::Stdio,
    sync::{Mutex, PoisonError},
};
use std::{
    io,
    process::{Child, Command},
};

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
}

#[cfg(unix)]
impl ProcessGroup {
    pub fn start(mut command: Command, spawn: fn(Command) -> io::Result<Child>) -> io::Result<(Child, Self)> {
        // The guard must be there first, so that it hears of the group at once.
        tell_guard(|_| false)?;
        command.process_group(0);
        let child = spawn(command)?;
        let id = Pid::from_raw(child.id() as i32);
        drop(tell_guard(|groups| groups.insert(id)));
        Ok((child, Self { id }))
    }

    /// Whether any process is left. The program itself must have been waited for.
    pub fn is_running(&self) -> bool {
        self.collect(Some(WaitPidFlag::WNOHANG));
        killpg(self.id, None).is_ok()
    }

    pub fn end(&mut self, child: &mut Child) {
        let is_killed = killpg(self.id, Signal::SIGKILL).is_ok();
        drop((child.kill(), child.wait()));
        self.collect((!is_killed).then_some(WaitPidFlag::WNOHANG));
        drop(tell_guard(|groups| groups.remove(&self.id)));
    }

    fn collect(&self, flags: Option<WaitPidFlag>) {
        let members = Pid::from_raw(-self.id.as_raw());
        while waitpid(members, flags).is_ok_and(|status| status != WaitStatus::StillAlive) {}
    }
}

/// Changes the set of living groups. The guard is a shell that kills the groups on the last line that it has read once
/// its input closes, which happens if calibo is killed.
#[cfg(unix)]
fn tell_guard(change: impl FnOnce(&mut BTreeSet<Pid>) -> bool) -> io::Result<()> {
    const SCRIPT: &str =
        "groups=; while read line; do groups=$line; done; for id in $groups; do kill -s KILL -- -$id; done";
    static GUARD: Mutex<(Option<Child>, BTreeSet<Pid>)> = Mutex::new((None, BTreeSet::new()));
    let (guard, groups) = &mut *GUARD.lock().unwrap_or_else(PoisonError::into_inner);
    if guard.is_none() {
        // Adopt orphans. In a container nothing else may reap them, and ended ones would seem to run for ever.
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_child_subreaper(true)?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).current_dir("/").process_group(0);
        *guard = Some(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
    }
    if !change(groups) {
        return Ok(());
    }
    let line: String = groups.iter().map(|id| format!("{id} ")).chain(["\n".to_owned()]).collect();
    guard.iter_mut().flat_map(|guard| &mut guard.stdin).try_for_each(|input| input.write_all(line.as_bytes()))
}

#[cfg(not(unix))]
pub struct ProcessGroup;

#[cfg(not(unix))]
impl ProcessGroup {
    pub fn start(command: Command, spawn: fn(Command) -> io::Result<Child>) -> io::Result<(Child, Self)> {
        Ok((spawn(command)?, Self))
    }

    pub fn is_running(&self) -> bool {
        false
    }

    pub fn end(&mut self, child: &mut Child) {
        drop((child.kill(), child.wait()));
    }
}
