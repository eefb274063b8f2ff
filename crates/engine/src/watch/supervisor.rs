//! Starts a program under a filter, and turns its system calls into entries of a trace.

use std::{
    ffi::{OsString, c_long},
    fs,
    io::{self, IoSliceMut},
    os::unix::ffi::OsStringExt,
    path::PathBuf,
    process::{Child, Command},
    sync::{Arc, LazyLock, Mutex, PoisonError, mpsc},
    thread,
};

use nix::{
    errno::Errno,
    libc,
    sys::uio::{RemoteIoVec, process_vm_readv},
    unistd::{Pid, gettid},
};

use super::{
    seccomp::{Call, Listener},
    trace::{Trace, Use},
};

/// The calls that read a file by its path. A new hard link counts, since the file can then be read under another name.
const OPENING: &[c_long] = &[
    libc::SYS_openat,
    libc::SYS_openat2,
    libc::SYS_execve,
    libc::SYS_execveat,
    libc::SYS_linkat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_open,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_link,
];
/// After one of these, a program may use a link's target by its own name.
const FOLLOWING: &[c_long] = &[
    libc::SYS_chdir,
    libc::SYS_readlinkat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_readlink,
];
/// After one of these, a path may mean another file than it does to calibo, or a file may be opened without a call.
const ESCAPING: &[c_long] = &[libc::SYS_chroot, libc::SYS_pivot_root, libc::SYS_setns, libc::SYS_io_uring_setup];
const PAGE: usize = 4096;

type Start = fn(&mut Command) -> io::Result<Child>;

/// Whether Linux is 5.8 or later, and so tells a listener when its last process has gone.
static IS_SUPPORTED: LazyLock<bool> = LazyLock::new(|| {
    let release = sysinfo::System::kernel_version().unwrap_or_default();
    Vec::<u32>::from_iter(release.split('.').take(2).filter_map(|part| part.parse().ok())) >= vec![5, 8]
});

thread_local! {
    /// Making one takes as long as a short task does, so each thread that runs tasks keeps its own.
    static LAUNCHER: Option<Launcher> = IS_SUPPORTED.then(Launcher::new).flatten();
}

type Launch = (Command, Start, mpsc::Sender<io::Result<Child>>);
type Slot = Arc<Mutex<Arc<Trace>>>;

/// A thread that starts programs, since a filter can never be taken off the thread that has installed it.
struct Launcher {
    launches: mpsc::Sender<Launch>,
    /// The trace of the task that is running.
    trace: Slot,
}

impl Launcher {
    fn new() -> Option<Self> {
        let ((launches, asked), (installed, listener)) = (mpsc::channel::<Launch>(), mpsc::channel());
        let launch = move || {
            drop(installed.send(Listener::install(&[OPENING, FOLLOWING, ESCAPING].concat()).map(|it| (it, gettid()))));
            asked.into_iter().for_each(|(mut command, start, reply)| {
                let child = start(&mut command);
                // Its copies of the program's pipes must be closed before anyone reads from them.
                drop(command);
                drop(reply.send(child));
            });
        };
        thread::Builder::new().spawn(launch).ok()?;
        let ((listener, launcher), trace) = (listener.recv().ok()?.ok()?, Slot::default());
        let slot = trace.clone();
        thread::Builder::new().spawn(move || supervise(&listener, launcher, &slot)).ok()?;
        Some(Self { launches, trace })
    }
}

/// Starts `command` with `start`, and notes its calls in `trace` if that is possible.
pub fn spawn(mut command: Command, start: Start, trace: Arc<Trace>) -> io::Result<Child> {
    LAUNCHER.with(|launcher| {
        let Some(launcher) = launcher else {
            trace.lose_sight();
            return start(&mut command);
        };
        *launcher.trace.lock().unwrap_or_else(PoisonError::into_inner) = trace;
        let (reply, child) = mpsc::channel();
        drop(launcher.launches.send((command, start, reply)));
        child.recv().map_err(io::Error::other)?
    })
}

/// It answers for as long as any process is left. What a server reads after its own task counts for the next one.
fn supervise(listener: &Listener, launcher: Pid, slot: &Slot) {
    while let Some(call) = listener.next() {
        let is_allowed = call.pid as i32 == launcher.as_raw()
            || note(&call, &slot.lock().unwrap_or_else(PoisonError::into_inner).clone());
        listener.answer(&call, (!is_allowed).then_some(Errno::ENOENT));
    }
}

/// Returns whether the call may go ahead.
fn note(call: &Call, trace: &Trace) -> bool {
    match decode(call) {
        Ok(Some((path, how))) => return trace.note(call.pid, &path, how),
        // The call will fail too, or its process has just been killed.
        Ok(None) | Err(Errno::EFAULT | Errno::ESRCH | Errno::ENOENT) => {}
        Err(_) => trace.lose_sight(),
    }
    true
}

/// The absolute path that a call names, and what it does with that file.
fn decode(call: &Call) -> nix::Result<Option<(PathBuf, Use)>> {
    let (process, [first, second, third, ..]) = (Pid::from_raw(call.pid as i32), call.data.args);
    let here = libc::AT_FDCWD as u64;
    let (folder, address, how) = match c_long::from(call.data.nr) {
        libc::SYS_openat => (first, second, opening(third)),
        libc::SYS_openat2 => {
            let mut flags = [0; 8];
            read(process, third as usize, &mut flags)?;
            (first, second, opening(u64::from_ne_bytes(flags)))
        }
        libc::SYS_execve => (here, first, Some(Use::Execute)),
        libc::SYS_execveat => (first, second, Some(Use::Execute)),
        libc::SYS_linkat => (first, second, Some(Use::Read)),
        libc::SYS_chdir => (here, first, Some(Use::Follow)),
        libc::SYS_readlinkat => (first, second, Some(Use::Follow)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_readlink => (here, first, Some(Use::Follow)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_open => (here, first, opening(second)),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_link => (here, first, Some(Use::Read)),
        _ => return Err(Errno::ENOSYS),
    };
    let Some(how) = how else { return Ok(None) };
    let path = path_at(process, address as usize)?;
    if path.is_absolute() {
        return Ok(Some((path, how)));
    }
    let link = if folder as i32 == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{}", folder as i32) };
    let folder = fs::read_link(format!("/proc/{process}/{link}"));
    Ok(Some((folder.map_err(|cause| Errno::from_raw(cause.raw_os_error().unwrap_or(0)))?.join(path), how)))
}

fn opening(flags: u64) -> Option<Use> {
    let has = |flag: i32| flags as i32 & flag == flag;
    match flags as i32 & libc::O_ACCMODE {
        _ if has(libc::O_PATH) || has(libc::O_TMPFILE) => None,
        libc::O_RDONLY if has(libc::O_DIRECTORY) => Some(Use::List),
        libc::O_RDONLY => Some(Use::Read),
        libc::O_RDWR if !has(libc::O_TRUNC) => Some(Use::Update),
        _ => Some(Use::Write),
    }
}

/// Reads in pieces that end with a page, since the next page may not be mapped.
fn path_at(process: Pid, address: usize) -> nix::Result<PathBuf> {
    let (mut path, mut buffer) = (Vec::new(), [0; 512]);
    while path.len() < libc::PATH_MAX as usize {
        let from = address.wrapping_add(path.len());
        let piece = &mut buffer[..(PAGE - from % PAGE).min(512)];
        read(process, from, piece)?;
        let end = memchr::memchr(0, piece);
        path.extend_from_slice(&piece[..end.unwrap_or(piece.len())]);
        if end.is_some() {
            break;
        }
    }
    Ok(OsString::from_vec(path).into())
}

fn read(process: Pid, base: usize, into: &mut [u8]) -> nix::Result<()> {
    let from = [RemoteIoVec { base, len: into.len() }];
    process_vm_readv(process, &mut [IoSliceMut::new(into)], &from).map(drop)
}
