//! The command line: the only code that prints.

mod assess;
mod command;
mod data;
mod graph;
mod output;
mod progress;
mod project;
mod regress;
mod repro;
mod run;
mod status;

pub use command::main;
