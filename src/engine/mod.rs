//! A content-addressed build system. It knows nothing of the study.

pub mod archive;
pub mod audit;
pub mod code;
pub mod coordinates;
pub mod digest;
pub mod explain;
pub mod files;
pub mod forecast;
pub mod gc;
pub mod ledger;
pub mod lineage;
pub mod manifest;
pub mod operation;
mod order;
pub mod outline;
pub mod pin;
pub mod plan;
mod publish;
pub mod recipe;
pub mod repro;
pub mod scheduler;
pub mod slurm;
pub mod spec;
pub mod store;
pub mod work;
