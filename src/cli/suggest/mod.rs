//! `calibo suggest`

mod campaign;
mod command;
mod layout;
mod report;

pub use campaign::Suggest;
