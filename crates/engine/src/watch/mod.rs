//! Watches which files a task's programs open, names them as files and software, and tells what has changed since.

// Elsewhere nothing is watched, but the records of other machines are still read.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_variables))]

mod observer;
mod places;
mod present;
mod python;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod seccomp;
mod sorting;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod supervisor;
mod trace;

pub use observer::{Observer, spawn};
pub use places::find_program;
pub use present::{changes, state};
