//! This machine, as one of several that may share a folder.

use std::sync::LazyLock;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::key::digest::Digest;

/// A digest of the host's name, which can stand in a file's name and gives nothing away.
pub fn id() -> &'static str {
    static ID: LazyLock<String> = LazyLock::new(|| Digest::of(&System::host_name()).short());
    &ID
}

pub fn has_process(id: u32) -> bool {
    knowing(id).process(Pid::from_u32(id)).is_some()
}

/// The machine's memory, or a lower limit that is set on this process, as by a container or a Slurm job.
pub fn mebibytes() -> u32 {
    let mut system = knowing(std::process::id());
    system.refresh_memory();
    let own = system.processes().values().filter_map(|process| process.cgroup_limits());
    let limits = own.chain(system.cgroup_limits()).map(|limits| limits.total_memory);
    let bytes = limits.fold(system.total_memory(), u64::min);
    u32::try_from(bytes >> 20).ok().filter(|&mebibytes| mebibytes > 0).unwrap_or(u32::MAX)
}

fn knowing(process: u32) -> System {
    let mut system = System::new();
    let only = ProcessesToUpdate::Some(&[Pid::from_u32(process)]);
    system.refresh_processes_specifics(only, true, ProcessRefreshKind::nothing().without_tasks());
    system
}
