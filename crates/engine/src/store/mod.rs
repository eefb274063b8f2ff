//! The cache: append-only packs of checksummed records.

mod cache;
mod folder;
pub(super) mod pack;
mod record;

pub use cache::{Access, Store, read_located};
pub use record::{FinishedTask, TaskRecord};
