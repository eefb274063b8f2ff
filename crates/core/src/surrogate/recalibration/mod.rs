//! Recalibration: by isotonic regression (Kuleshov, Fenner and Ermon 2018), in the two forms of Foldager et al. (2023),
//! and online, by a user's rule.

pub(super) mod as_published;
pub(super) mod as_written;
mod map;
pub(super) mod online;
