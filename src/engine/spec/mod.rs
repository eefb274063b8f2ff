//! The study as its TOML declares it.

mod load;
pub(super) mod matrix;
pub(super) mod node;
mod stage;
pub(super) mod template;

pub use load::{Selection, Spec};
pub use stage::Stage;
