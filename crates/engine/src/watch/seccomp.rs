//! Seccomp's user notifications, which stop a system call until another thread has looked at it. They need no
//! privileges. This is the only unsafe code in calibo; see seccomp_unotify(2).
#![allow(unsafe_code)]

use std::{
    ffi::c_long,
    io,
    mem::offset_of,
    os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
};

use nix::{
    errno::Errno,
    libc,
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::prctl,
};

/// `AUDIT_ARCH_X86_64` or `AUDIT_ARCH_AARCH64`. The calls of a 32-bit program have other numbers, and pass unseen.
const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };
/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`, with which the caller and the listener hand one core back and forth.
const SYNC_WAKE_UP: u64 = 1;

pub type Call = libc::seccomp_notif;

pub struct Listener(OwnedFd);

impl Listener {
    /// Makes each of `calls` wait for an answer, in this thread and in all processes that it starts, for good.
    pub fn install(calls: &[c_long]) -> io::Result<Self> {
        let step = |code: u32, k: u32, jt: usize, jf: usize| libc::sock_filter {
            code: code as u16,
            jt: jt as u8,
            jf: jf as u8,
            k,
        };
        let load = |offset: usize| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32, 0, 0);
        let skip = |value, if_equal, if_not| step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value, if_equal, if_not);
        let mut steps = vec![
            load(offset_of!(libc::seccomp_data, arch)),
            skip(ARCHITECTURE, 0, calls.len() + 1),
            load(offset_of!(libc::seccomp_data, nr)),
        ];
        steps.extend(calls.iter().enumerate().map(|(index, &call)| skip(call as u32, calls.len() - index, 0)));
        steps.extend([libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF].map(|end| step(libc::BPF_RET, end, 0, 0)));
        let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };

        prctl::set_no_new_privs()?;
        let install = |more: libc::c_ulong| {
            // This is no sandbox, so the program is not slowed by the guards against speculation that one gets.
            let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW | more;
            // SAFETY: `filter` points to `len` steps, and both outlive the call.
            Errno::result(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &filter) })
        };
        // Linux has the first flag from 5.19 on. With it, no signal interrupts a call that is being looked at.
        let descriptor = install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(0))?;
        // SAFETY: the call has returned a new descriptor, which nothing else owns.
        let listener = Self(unsafe { OwnedFd::from_raw_fd(descriptor as i32) });
        // SAFETY: this request takes a plain number. It only saves time, and fails before Linux 6.6.
        unsafe { libc::ioctl(listener.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        Ok(listener)
    }

    /// Waits for a call. Returns `None` once no process is left that could make one.
    pub fn next(&self) -> Option<Call> {
        loop {
            let mut waiting = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)];
            match poll(&mut waiting, PollTimeout::NONE) {
                Err(Errno::EINTR) => continue,
                Ok(_) if waiting[0].revents()?.contains(PollFlags::POLLIN) => {}
                _ => return None,
            }
            let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
            let mut call = Call { id: 0, pid: 0, flags: 0, data };
            // SAFETY: the request writes one `seccomp_notif`. It fails if the caller has died in the meantime.
            if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) } == 0 {
                return Some(call);
            }
        }
    }

    /// Lets the call go ahead, or makes it fail with `refusal`.
    pub fn answer(&self, call: &Call, refusal: Option<Errno>) {
        let (error, flags) = refusal.map_or((0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32), |it| (-(it as i32), 0));
        let mut answer = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
        // SAFETY: the request reads one `seccomp_notif_resp`. It fails if the caller has died, and then nobody waits.
        while unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) } != 0
            && Errno::last() == Errno::EINTR
        {}
    }
}
