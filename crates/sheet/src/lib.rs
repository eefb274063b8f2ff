//! A user's own table: what its columns are, which experiments to run next, and a study that compares methods on it.
//! It reads and writes no file, and prints nothing.
//!
//! A sheet passes through `columns`, `roles`, `experiments` and `round`, in that order. `listing` and `figure` lay the
//! round out, and `percent` gives a percentage one meaning in the sheet and in the options.
//! The command line and the Python package both make their optimiser with `setup`.

pub mod columns;
pub mod comparison;
pub mod experiments;
pub mod figure;
mod hindsight;
pub mod listing;
pub mod percent;
pub mod roles;
pub mod round;
pub mod setup;
