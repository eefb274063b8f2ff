//! Tables as lists of columns.

use std::path::PathBuf;

use calibo::table::{Table, Values};
use calibo_engine::{
    commands::stored,
    results::store::{Access, Store},
};
use calibo_ops::study::steps;
use calibo_table::read::{self, Options};
use numpy::PyArray1;
use pyo3::{Bound, IntoPyObjectExt, PyAny, PyResult, Python, pyfunction};

use crate::error::released;

type Columns<'py> = Vec<(String, Bound<'py, PyAny>)>;

fn columns<'py>(py: Python<'py>, table: &Table) -> PyResult<Columns<'py>> {
    let convert = |cells: &Values| match cells {
        Values::Numbers(numbers) => PyArray1::from_slice(py, numbers).into_bound_py_any(py),
        Values::Integers(integers) => PyArray1::from_slice(py, integers).into_bound_py_any(py),
        texts => Vec::from_iter((0..table.rows()).map(|row| Some(texts.text(row)).filter(|text| !text.is_empty())))
            .into_bound_py_any(py),
    };
    table.columns().map(|(name, cells)| Ok((name.to_owned(), convert(cells)?))).collect()
}

#[pyfunction]
pub fn read_table(py: Python<'_>, path: PathBuf) -> PyResult<Columns<'_>> {
    columns(py, &released(py, || read::file(&path, &Options::default()))?)
}

/// The steps of each run of a result set whose trace is in the cache.
#[pyfunction]
pub fn read_steps<'py>(py: Python<'py>, root: PathBuf, result_set: &str, cache: PathBuf) -> PyResult<Columns<'py>> {
    let table = released(py, || {
        let mut all = Table::default();
        stored::each_with(
            &root,
            result_set,
            &Store::open(&cache, Access::Peek, &|_| ())?,
            steps::RECORDS,
            |stage, trace| {
                let steps = steps::with_coordinates(trace)?;
                let stages = Values::Texts(vec![stage.to_owned(); steps.rows()]);
                steps.with("stage", stages).map(|steps| all.append(&steps))
            },
        )?;
        Ok(all)
    })?;
    columns(py, &table)
}
