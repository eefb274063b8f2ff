//! `calibo suggest`

mod candidates;
mod choice;
mod command;
mod figure;
mod sheet;

pub use command::Suggest;
