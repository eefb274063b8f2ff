//! The study of Foldager et al. (2023): splits, runs, their metrics, and simulated calibration curves.

pub(crate) mod added_split;
pub(crate) mod authors_grid;
pub(crate) mod bo;
pub(crate) mod curve_simulation;
pub(crate) mod grid_statistics;
pub(crate) mod metric;
pub(crate) mod metrics;
pub(crate) mod python_split;
pub(crate) mod reliability;
pub mod run_check;
pub(crate) mod scaling_simulation;
pub(crate) mod split;
pub(crate) mod step_means;
pub(crate) mod step_sums;
pub mod steps;
pub(crate) mod synthetic_split;
pub(crate) mod table_split;
pub(crate) mod trace;
