//! Draws charts and lays out tables and pages. The operations in `report` use it.

pub(crate) mod chart;
pub(crate) mod escape;
pub mod names;
pub mod page;
pub mod pdf;
pub mod plot;
pub mod raster;
pub mod rounding;
pub mod section;
pub mod sources;
pub mod table;
