//! The command line: the only code that prints.

mod assess;
mod audit;
mod command;
mod data;
mod diff;
mod gc;
mod graph;
mod output;
mod progress;
mod project;
mod regress;
mod repro;
mod run;
mod show;
mod status;
mod transfer;

pub use command::main;
