//! A content-addressed build system, which knows nothing of Bayesian optimisation.
//!
//! A task passes through the rooms in this order. `spec` reads the study's TOML, and `plan` expands its stages into
//! tasks. `inputs` reads the project's files, and `key` names what each task depends on. `results` knows what exists
//! already, and `survey` gives each task a state and a cause. `run` carries out those that are due, and `watch` sees
//! what their programs read. `commands` are built on these, and each is reached through a [`Project`].

pub mod commands;
pub mod coordinates;
pub mod inputs;
pub mod key;
pub mod operation;
pub mod plan;
mod project;
pub mod results;
pub mod run;
pub mod spec;
pub mod survey;
pub mod system;
pub mod watch;

pub use project::Project;
