//! The experiments of Scarlett's lecture: fields, campaigns on them, and their outcomes.

pub(crate) mod action_problem;
pub(crate) mod campaign;
pub(crate) mod drawn_field;
pub(crate) mod guarantee;
pub(crate) mod matrix_field;
pub(crate) mod outcomes;
