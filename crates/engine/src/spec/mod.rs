//! The study as its TOML declares it.

mod each;
pub mod keys;
pub mod leniency;
mod load;
pub(super) mod matrix;
pub(super) mod node;
pub mod resources;
pub(crate) mod sheet;
pub mod slurm;
mod stage;
pub mod template;

pub use load::{MAIN_FILE, Selection, Spec};
pub use stage::Stage;
