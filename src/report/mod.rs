//! Tables, figures and the page, for people to read.

mod chart;
mod escape;
pub(crate) mod figures;
pub(crate) mod number;
pub(crate) mod page;
pub(crate) mod raster;
pub(crate) mod section;
pub(crate) mod sources;
pub(crate) mod table;
