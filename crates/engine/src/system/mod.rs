//! Files, folders, git and the machine. Nothing here knows of tasks.

pub mod blob;
pub mod conflict;
pub mod files;
pub mod git;
pub mod host;
pub mod platform;
pub mod scratch;
pub mod tree;
