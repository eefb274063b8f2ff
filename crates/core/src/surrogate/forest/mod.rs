//! The random forest (Breiman 2001), tuned at every fit.

mod grow;
mod search;
mod tree;

pub use search::{Features, RandomForest};
