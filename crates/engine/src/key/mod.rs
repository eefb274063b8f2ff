//! What a task's key is made of.

pub mod change;
pub mod code;
pub mod digest;
pub mod reads;
pub mod recipe;
