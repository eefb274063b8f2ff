//! One module per figure. Each gives its SVG, and a note on what stands behind it.

pub(crate) mod curves;
pub(crate) mod landscapes;
pub(crate) mod paths;
pub(crate) mod plot;
pub(crate) mod scaling;
