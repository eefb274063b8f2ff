//! The operations that a stage can name. Each takes typed parameters and inputs, and makes files. They are grouped by
//! what they serve, and `registry` lists them all.

pub mod difference;
mod lecture;
mod programs;
mod registry;
pub mod render;
mod report;
pub mod span;
pub mod study;
pub mod table_files;
mod tables;
pub mod unless_default;

pub use registry::{Extensions, Registries};
