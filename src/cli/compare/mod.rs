//! `calibo compare`

mod command;
mod study;

pub use command::Compare;
