//! NumPy's `.npy` files.

use calibo_base::{
    Error, Result, number,
    table::{Table, Values},
};
use ndarray::Array2;
use ndarray_npy::{ReadNpyError, ReadNpyExt, ReadableElement, WriteNpyExt};

use crate::read::{Outcome, limits};

/// Reads a two-dimensional array of numbers. Its columns are named `x1`, `x2`, … and the last `y`.
pub(super) fn read(bytes: &[u8], file: &str) -> Outcome<Table> {
    check_size(bytes)?;
    let array = (numbers::<f64>(bytes, |x| x).or_else(|| numbers::<f32>(bytes, f64::from)))
        .or_else(|| numbers::<i64>(bytes, |x| x as f64).or_else(|| numbers::<u64>(bytes, |x| x as f64)))
        .or_else(|| numbers::<i32>(bytes, f64::from).or_else(|| numbers::<u32>(bytes, f64::from)))
        .or_else(|| numbers::<i16>(bytes, f64::from).or_else(|| numbers::<u16>(bytes, f64::from)))
        .or_else(|| numbers::<i8>(bytes, f64::from).or_else(|| numbers::<u8>(bytes, f64::from)))
        .or_else(|| numbers::<bool>(bytes, f64::from))
        .ok_or("it holds neither integers nor floats of 32 or 64 bits")??;
    let name = |column: usize| if column + 1 == array.ncols() { "y".to_owned() } else { format!("x{}", column + 1) };
    let columns = (0..array.ncols()).map(|column| (name(column), Values::Numbers(array.column(column).to_vec())));
    Ok(Table::new(columns)?.read_from(file, None))
}

/// Reads an array of `T` as `f64`. Returns `None` if the array holds another type.
fn numbers<T: ReadableElement + Copy>(bytes: &[u8], widen: fn(T) -> f64) -> Option<Outcome<Array2<f64>>> {
    match Array2::<T>::read_npy(bytes) {
        Err(ReadNpyError::WrongDescriptor(_)) => None,
        array => Some(array.map(|array| array.mapv(widen)).map_err(Into::into)),
    }
}

/// The library allocates what the header claims, so the claims are checked against the file first.
fn check_size(bytes: &[u8]) -> Outcome<()> {
    let has_short_header = matches!(bytes.get(6..12), Some([1, ..] | [.., 0, 0]));
    let header = String::from_utf8_lossy(&bytes[..bytes.len().min(256)]);
    let shape = header.split_once("'shape':").and_then(|(_, rest)| rest.split(')').next()).filter(|_| has_short_header);
    let sides = shape.ok_or("it has no header")?.split([' ', '(', ',']).filter(|side| !side.is_empty());
    let [rows, columns] = sides.map(str::parse).collect::<std::result::Result<Vec<usize>, _>>()?[..] else {
        return Err("it must have two dimensions, with the objective in its last column".into());
    };
    limits::check(rows, columns, 0)?;
    if (1..bytes.len()).contains(&(rows * columns)) { Ok(()) } else { Err("it is empty, or cut short".into()) }
}

pub fn write(array: &Array2<f64>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    array
        .mapv(number::canonical)
        .write_npy(&mut bytes)
        .map_err(|cause| Error::failure(format!("cannot write an array: {cause}")))?;
    Ok(bytes)
}
