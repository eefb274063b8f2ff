//! A user's own table: what its columns are, which experiment to run next, and a study that compares methods on it.

pub mod columns;
pub mod comparison;
pub mod figure;
pub mod roles;
pub mod sheet;
