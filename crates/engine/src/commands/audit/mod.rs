//! The checks behind `calibo audit`. None of them changes the project.

mod checks;
mod derive;
mod digests;
mod findings;
mod recompute;
mod stale;

pub use checks::Audit;
pub use findings::Findings;
pub use recompute::Sampling;
