//! `calibo suggest`

mod command;
mod layout;
mod report;

pub use command::Suggest;
