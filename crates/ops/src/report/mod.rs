//! Tables, figures, prose and the page, as people read them.

pub(crate) mod curve_figure;
pub(crate) mod landscape_figure;
pub(crate) mod page;
pub(crate) mod path_figure;
pub(crate) mod picture;
pub(crate) mod plot;
pub(crate) mod presentation;
pub(crate) mod rank_figure;
pub(crate) mod scaling_figure;
pub(crate) mod table;
pub(crate) mod text;
