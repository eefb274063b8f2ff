//! A content-addressed build system, which knows nothing of Bayesian optimisation.
//!
//! `spec` reads a study's TOML, and `plan` expands its stages into tasks. The `ledger` knows which results exist, in the
//! `store`, in a `pin` or in a `manifest`. The `scheduler` runs the other tasks, each of which is an `operation`. The
//! remaining modules are the commands built on those, such as `repro`, `audit` and `carry`.

pub mod archive;
pub mod audit;
pub mod blob;
pub mod carry;
mod causes;
pub mod code;
mod conflict;
pub mod coordinates;
pub mod data;
pub mod digest;
pub mod explain;
pub mod files;
pub mod forecast;
pub mod gc;
mod git;
pub mod host;
pub mod ledger;
pub mod leniency;
pub mod lineage;
pub mod log;
pub mod manifest;
pub mod operation;
mod order;
pub mod outline;
pub mod pin;
pub mod plan;
mod platform;
pub mod publish;
pub mod recheck;
pub mod recipe;
pub mod remote;
pub mod replication;
pub mod repro;
pub mod resources;
pub mod scheduler;
pub mod scratch;
pub mod slurm;
pub mod snapshot;
pub mod spec;
pub mod standing;
pub mod store;
pub mod stored;
pub mod termination;
pub mod tree;
pub mod work;
pub mod written;
