//! What every other crate of calibo shares: the error type, typed settings, the registries that a study selects
//! components from, and tables in memory. It reads no file and knows no science.

#![warn(missing_docs)]

pub mod component;
mod error;
pub mod number;
pub mod settings;
pub mod table;

pub use error::{Error, ErrorKind, Place, Result};
