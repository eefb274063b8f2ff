//! Sending a plan's tasks to a Slurm cluster that shares the project's file system.

mod cluster;
mod controller;
mod packing;
mod spool;
mod submitted;
mod worker;

pub use cluster::start_workers_with;
pub use controller::with;
pub use worker::work;
