//! A result set's record of what made each published file. It serves as a lock file too.
//!
//! `results/SET/manifest.json` lists the published files. The folder `manifest/` beside it holds the tasks, in
//! parts that are written once and never changed, and the record of each carry.

mod carry;
mod index;
pub mod part;
mod record;
mod version1;

pub use carry::{Carry, Evidence, Programs};
pub use index::{Carried, Index};
pub use part::Listed;
pub use record::{MISSING_PART, Manifest, PublishedFile, result_sets};
