//! calibo's errors as Python exceptions.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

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

/// Like `released`, but Ctrl-C ends the wait. The work then finishes unseen, on its own thread.
pub fn interruptible<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> calibo::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (done, outcome) = mpsc::channel();
    thread::Builder::new().spawn(move || drop(done.send(work())))?;
    py.detach(move || {
        loop {
            match outcome.recv_timeout(Duration::from_millis(100)) {
                Ok(outcome) => return outcome.map_err(raised),
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
                Err(RecvTimeoutError::Disconnected) => return Err(Error::new_err("the work ended in a panic")),
            }
        }
    })
}

fn raised(error: calibo::Error) -> PyErr {
    let message = error.advice().map_or_else(|| error.to_string(), |cure| format!("{error}\nhelp: {cure}"));
    if error.kind() == ErrorKind::Input { InputError::new_err(message) } else { Error::new_err(message) }
}
