//! The cache: append-only packs of checksummed records, and an index that can be rebuilt from them.

mod cache;
mod folder;
mod foreign;
mod index;
pub mod outranked;
pub(crate) mod pack;
mod record;
mod shards;
mod usage;

pub use cache::{LARGE_BYTES, Store};
pub use folder::Access;
pub use index::Outcome;
pub use record::{FinishedTask, TaskRecord};
pub use usage::Usage;
