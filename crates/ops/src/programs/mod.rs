//! A user's own program, as a stage or as a surrogate, and their Python functions.

pub(crate) mod command;
mod environment;
pub(crate) mod external;
pub(crate) mod layout;
mod link;
pub(crate) mod optimiser;
pub(crate) mod process;
pub(crate) mod process_group;
pub(crate) mod program;
pub(crate) mod python;
pub(crate) mod recalibrator;
pub(crate) mod settings;
