//! How operations lay out their artifacts.

pub(super) mod binary;
pub(super) mod examples;
pub(super) mod split;
pub(crate) mod tables;
pub(super) mod trace;
