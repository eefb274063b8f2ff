//! `calibo diff`

mod command;
mod side;

pub use command::Diff;
