//! The command line: the only code that prints.

mod assess;
mod audit;
mod carry;
mod changes;
mod command;
mod compare;
mod data;
mod diff;
mod editor;
mod gc;
mod graph;
mod init;
mod inputs;
mod log;
mod models;
mod output;
mod progress;
mod project;
mod regress;
mod repro;
mod run;
mod show;
mod status;
mod suggest;
mod transfer;
mod worker;

pub use command::{main, main_from, main_with};
