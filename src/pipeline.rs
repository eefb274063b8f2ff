//! Adding surrogates, acquisitions, rules and operations of your own to the `calibo` command.
//!
//! ```no_run
//! use calibo::{
//!     Component, Result,
//!     pipeline::{Artifact, Extensions, Inputs, Operation, Port, read_table},
//! };
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct CountRows {}
//!
//! impl Component for CountRows {
//!     const NAME: &'static str = "count_rows";
//!     const MODULE: &'static str = module_path!();
//!     const SOURCES: &'static [&'static str] = &[include_str!("main.rs")];
//! }
//!
//! impl Operation for CountRows {
//!     fn ports(&self) -> &'static [Port] {
//!         &[Port::One("table")]
//!     }
//!
//!     fn run(&self, inputs: &Inputs) -> Result<Artifact> {
//!         Ok(Artifact::default().with("count.txt", read_table(inputs.one("table")?)?.rows().to_string()))
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     calibo::cli::main_with(Extensions::default().operation::<CountRows>())
//! }
//! ```

pub use calibo_engine::{
    coordinates::{Coordinates, Scalar},
    operation::{Artifact, Input, Inputs, Operation, Port},
};
pub use calibo_ops::{
    Extensions,
    table_files::{read as read_table, write_csv},
};
