//! calibo's errors as Python exceptions.

use calibo::ErrorKind;
use pyo3::{
    PyErr, PyResult, Python, create_exception,
    exceptions::{PyRuntimeError, PyValueError},
};

create_exception!(calibo, InputError, PyValueError, "A file, a setting or an argument is wrong.");
create_exception!(calibo, Error, PyRuntimeError, "The input was valid, but the work failed.");

/// Does some work without the GIL. An error says what the command would: the cause, and then the cure.
pub fn released<T: Send>(py: Python<'_>, work: impl FnOnce() -> calibo::Result<T> + Send) -> PyResult<T> {
    py.detach(work).map_err(raised)
}

fn raised(error: calibo::Error) -> PyErr {
    let message = error.advice().map_or_else(|| error.to_string(), |cure| format!("{error}\nhelp: {cure}"));
    if error.kind() == ErrorKind::Input { InputError::new_err(message) } else { Error::new_err(message) }
}
