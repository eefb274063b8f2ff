//! What is known without running anything: the cache, the manifests and the pins, behind one look-up.

mod blobs;
mod committed;
mod given;
mod lookup;
pub mod manifest;
mod output;
pub mod pin;
pub mod store;

pub use blobs::Blobs;
pub use committed::Committed;
pub use given::{Given, Pinned};
pub use lookup::{Mode, Results, Trust};
pub use output::{Origin, Outputs, TaskOutput, software_of};
