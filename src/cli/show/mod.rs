//! `calibo show`

mod command;
mod contents;
mod lineage;
mod rows;

pub use command::Show;
