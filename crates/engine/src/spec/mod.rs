//! The study as its TOML declares it.

pub mod keys;
mod load;
pub(super) mod matrix;
pub(super) mod node;
mod stage;
pub mod template;

pub use load::MAIN_FILE;
pub use load::{Selection, Spec};
pub use stage::Stage;
