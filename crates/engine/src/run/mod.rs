//! Running tasks: one scheduler, and the two executors that it hands jobs to.

pub mod control;
pub mod executor;
pub mod job;
pub mod log;
pub mod order;
pub mod pool;
pub mod scheduler;
pub mod slurm;
pub mod termination;
pub mod update;
