//! The cache: append-only packs of checksummed records.

mod cache;
mod folder;
pub(super) mod pack;

pub use cache::{Access, Store, TaskRecord};
