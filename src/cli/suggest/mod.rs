//! `calibo suggest`

mod command;
mod findings;
mod layout;
mod listing;

pub use command::Suggest;
