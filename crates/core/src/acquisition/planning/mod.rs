//! Rules that choose among actions with a GP: the methods of Scarlett's lecture, *Advanced Bayesian
//! Optimization Methods* (2021). They maximise.

mod ei;
mod entropy;
mod glasses;
mod gp_ucb;
mod lse;
mod max_value;
mod minimum_regret;
mod random;
mod registry;
mod representers;
mod rule;
mod straddle;
mod truvar;
mod two_step;
mod variance;

pub use ei::Improvement;
pub use entropy::EntropySearch;
pub use glasses::Glasses;
pub use gp_ucb::GpUcb;
pub use lse::Lse;
pub use max_value::MaxValueEntropy;
pub use minimum_regret::MinimumRegret;
pub use random::RandomAction;
pub use registry::rules;
pub use rule::{Capabilities, Rule, RuleContext, RuleState};
pub use straddle::Straddle;
pub use truvar::TruVar;
pub(crate) use truvar::variance_drops;
pub use two_step::TwoStep;
pub use variance::LargestVariance;
