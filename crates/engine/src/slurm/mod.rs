//! Sending a plan's tasks to a Slurm cluster that shares the project's file system.

mod cluster;
mod controller;
mod packing;
mod settings;
mod spool;
mod worker;

pub use cluster::start_workers_with;
pub use controller::execute;
pub use settings::Settings;
pub use worker::work;
