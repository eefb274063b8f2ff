//! Works out which code each module of calibo can reach, from the source alone.
//!
//! The build script of each crate reads that crate's source into a [`Package`]. The build script of `calibo` joins the
//! packages into a [`Graph`] of files and dependencies, each with a digest. A task's key then holds the digests of all
//! that its operation can reach in that graph.

mod dependencies;
mod graph;
mod module;
mod package;

pub use graph::{Graph, Unit};
pub use module::Module;
pub use package::{Failure, Package, describe_this_crate, described_dependencies};
