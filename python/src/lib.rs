//! The compiled part of the Python package. It only converts: `python/calibo` gives it a Python face.

mod arrays;
mod error;
mod measures;
mod model;
mod optimizer;
mod own;
mod problem;
mod results;
mod settings;

use pyo3::prelude::pymodule;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::{Python, pyfunction};

    #[pymodule_export]
    use super::{
        error::{Error, InputError},
        measures::measures,
        model::Model,
        optimizer::{Optimizer, names_in},
        problem::{Problem, problems},
        results::{read_steps, read_table},
    };

    /// Runs the `calibo` command, and returns its exit status.
    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| calibo::cli::main_from(arguments))
    }
}
