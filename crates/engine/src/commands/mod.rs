//! What the commands do. None of them prints.

pub mod archive;
pub mod audit;
pub mod between;
mod carried_programs;
pub mod carry;
pub mod derived;
pub mod gc;
pub mod lineage;
pub mod logs;
pub mod publish;
pub mod recheck;
pub mod recomputed;
mod repin;
pub mod replication;
pub mod repro;
pub mod result_set;
pub mod status;
pub mod stored;
pub mod transfer;
pub mod written;
