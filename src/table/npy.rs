//! NumPy's `.npy` files.

use ndarray::Array2;
use ndarray_npy::{ReadNpyError, ReadNpyExt, WriteNpyExt};

use super::{Table, Values};
use crate::error::{Error, Result};

/// A two-dimensional array of floats. Its columns are named `x1`, `x2`, … and the last `y`.
pub(crate) fn read(bytes: &[u8], file: &str) -> Result<Table> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::input(format!("cannot read {file}: {cause}"))
            .hint("save a two-dimensional array of floats, with the objective in its last column")
    };
    check_size(bytes).map_err(|cause| refuse(&cause))?;
    let array = match Array2::<f64>::read_npy(bytes) {
        Err(ReadNpyError::WrongDescriptor(_)) => Array2::<f32>::read_npy(bytes).map(|array| array.mapv(f64::from)),
        array => array,
    };
    let array = array.map_err(|cause| refuse(&cause))?;
    let name = |column: usize| if column + 1 == array.ncols() { "y".to_owned() } else { format!("x{}", column + 1) };
    Table::new((0..array.ncols()).map(|column| (name(column), Values::Numbers(array.column(column).to_vec()))))
}

/// The reader allocates what the header claims, so the claim is checked against the file first.
fn check_size(bytes: &[u8]) -> std::result::Result<(), &'static str> {
    let header = String::from_utf8_lossy(&bytes[..bytes.len().min(256)]);
    let shape =
        header.split_once("'shape':").and_then(|(_, rest)| rest.split(')').next()).ok_or("it has no NumPy header")?;
    let cells: f64 = shape.split(|c: char| !c.is_ascii_digit()).filter_map(|side| side.parse::<f64>().ok()).product();
    if cells == 0.0 || cells > bytes.len() as f64 { Err("it is empty, or cut short") } else { Ok(()) }
}

pub(crate) fn write(array: &Array2<f64>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    array.write_npy(&mut bytes).map_err(|cause| Error::failure(format!("cannot write an array: {cause}")))?;
    Ok(bytes)
}
