//! NumPy's `.npy` files, of two dimensions. The crates for this format build a parser of Python to read its header.

use calibo_base::{
    number,
    table::{Table, Values},
};
use ndarray::Array2;

use crate::read::{Outcome, limits};

/// Reads an array of numbers. Its columns are named `x1`, `x2`, … and the last `y`.
pub(super) fn read(bytes: &[u8], file: &str) -> Outcome<Table> {
    let (header, cells) = split(bytes).ok_or("it has no header")?;
    // The header is a dict such as {'descr': '<f8', 'fortran_order': False, 'shape': (3, 2), }.
    let header = String::from_utf8_lossy(header).replace(' ', "").replace('"', "'");
    let entry = |opening: &str, closing: &[char]| {
        let rest = header.split_once(opening).ok_or("its header is damaged")?.1;
        rest.split_once(closing).map(|(value, _)| value).ok_or("its header is damaged")
    };
    let sides = entry("'shape':(", &[')'])?.split_terminator(',').map(str::parse);
    let [rows, columns] = sides.collect::<Result<Vec<usize>, _>>()?[..] else {
        return Err("it must have two dimensions, with the objective in its last column".into());
    };
    limits::check(rows, columns, 0)?;
    let (row_step, column_step) = match entry("'fortran_order':", &[',', '}'])? {
        "True" => (1, rows),
        "False" => (columns, 1),
        _ => return Err("its header is damaged".into()),
    };
    let kind = entry("'descr':'", &['\'']).ok().and_then(Kind::parse);
    let kind = kind.ok_or("it holds neither integers nor floats of 32 or 64 bits")?;
    if cells.is_empty() || cells.len() != rows * columns * kind.size {
        return Err("it is empty, cut short, or longer than its header says".into());
    }
    let column = |column: usize| {
        let name = if column + 1 == columns { "y".to_owned() } else { format!("x{}", column + 1) };
        let cell = |row: usize| kind.number(&cells[(row * row_step + column * column_step) * kind.size..]);
        (name, Values::Numbers((0..rows).map(cell).collect()))
    };
    Ok(Table::new((0..columns).map(column))?.read_from(file, None))
}

/// The header and the cells. The header's length takes two bytes in version 1, and four in later versions.
fn split(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    match *bytes.get(6..)? {
        [1, 0, a, b, ref rest @ ..] => rest.split_at_checked(u16::from_le_bytes([a, b]).into()),
        [2 | 3, 0, a, b, c, d, ref rest @ ..] => rest.split_at_checked(u32::from_le_bytes([a, b, c, d]) as usize),
        _ => None,
    }
}

/// The type of the cells, such as `<f8`.
struct Kind {
    is_big_endian: bool,
    letter: u8,
    size: usize,
}

impl Kind {
    fn parse(text: &str) -> Option<Self> {
        let &[order @ (b'<' | b'>' | b'|'), letter, digit] = text.as_bytes() else { return None };
        matches!((letter, digit), (b'f', b'4' | b'8') | (b'i' | b'u', b'1' | b'2' | b'4' | b'8') | (b'b', b'1'))
            .then(|| Self { is_big_endian: order == b'>', letter, size: usize::from(digit - b'0') })
    }

    /// The number that `bytes` start with.
    fn number(&self, bytes: &[u8]) -> f64 {
        let (cell, spare) = (bytes[..self.size].iter(), 64 - 8 * self.size);
        let push = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = if self.is_big_endian { cell.fold(0, push) } else { cell.rfold(0, push) };
        match (self.letter, self.size) {
            (b'f', 4) => widened(f32::from_bits(bits as u32)),
            (b'f', _) => f64::from_bits(bits),
            (b'i', _) => ((bits << spare) as i64 >> spare) as f64,
            _ => bits as f64,
        }
    }
}

pub fn write(array: &Array2<f64>) -> Vec<u8> {
    // The padding makes the cells start at byte 128, since the format asks for a multiple of 64.
    let header = format!("{:117}\n", format!("{{'descr': '<f8', 'fortran_order': False, 'shape': {:?}}}", array.dim()));
    let mut bytes = [&b"\x93NUMPY\x01\x00"[..], &(header.len() as u16).to_le_bytes(), header.as_bytes()].concat();
    bytes.extend(array.iter().flat_map(|&cell| number::canonical(cell).to_le_bytes()));
    bytes
}

/// The number that a float of 32 bits is shown as, so that its 0.3 equals the 0.3 that a user types.
pub(crate) fn widened(number: f32) -> f64 {
    number.to_string().parse().unwrap_or(f64::NAN)
}
