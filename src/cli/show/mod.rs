//! `calibo show`

mod command;
mod contents;
mod lineage;

pub use command::Show;
