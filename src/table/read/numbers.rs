//! Numbers as people write them: decimal commas, thousands separators and percentages.

use super::{
    Decimal,
    grid::{Column, Grid},
};
use crate::{error::Result, table::columns::is_missing};

/// What groups thousands beside the mark that isn't the decimal one.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// The cell as Rust spells numbers, if it is one under this decimal mark.
fn spelt(cell: &str, decimal: Decimal) -> Option<String> {
    let (mark, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let percent = cell.strip_suffix('%').map(str::trim_end);
    let signed = percent.unwrap_or(cell);
    let unsigned = signed.strip_prefix(['-', '−', '+']).unwrap_or(signed);
    let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) =
        mantissa.split_once(mark).map_or((mantissa, None), |(whole, fraction)| (whole, Some(fraction)));
    let groups: Vec<&str> = whole.split(|c| c == other || SPACERS.contains(&c)).collect();
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !whole.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    let is_digits = groups.iter().chain(&fraction).all(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
    if !is_digits || (groups.len() > 1 && !is_grouped) {
        return None;
    }
    let sign = if signed.starts_with(['-', '−']) { "-" } else { "" };
    let text = [sign, &groups.concat(), fraction.map_or("", |_| "."), fraction.unwrap_or(""), exponent].concat();
    let value: f64 = text.parse().ok()?;
    // Moving the exponent keeps 12.3% the very number that 0.123 is.
    Some(if percent.is_some() { format!("{text}e-2").parse().unwrap_or(value / 100.0).to_string() } else { text })
}

pub(super) fn is_number(cell: &str) -> bool {
    [Decimal::Point, Decimal::Comma].into_iter().any(|decimal| spelt(cell, decimal).is_some())
}

/// How a column's cells read under the two marks.
#[derive(Default)]
struct Evidence {
    only_point: usize,
    only_comma: usize,
    /// The first row that is a different number under each, as 1,234 is.
    doubtful: Option<usize>,
    numbers: usize,
    words: usize,
}

impl Evidence {
    fn of(cells: &[String]) -> Self {
        let mut evidence = Self::default();
        for (row, cell) in cells.iter().enumerate().filter(|(_, cell)| !is_missing(cell)) {
            match (spelt(cell, Decimal::Point), spelt(cell, Decimal::Comma)) {
                (None, None) => {
                    evidence.words += 1;
                    continue;
                }
                (Some(_), None) => evidence.only_point += 1,
                (None, Some(_)) => evidence.only_comma += 1,
                (point, comma) => evidence.doubtful = evidence.doubtful.or((point != comma).then_some(row)),
            }
            evidence.numbers += 1;
        }
        evidence
    }

    /// A column of labels stays as it is, even where one looks like a number.
    fn is_numeric(&self) -> bool {
        self.numbers > 0 && self.numbers >= self.words
    }
}

/// Spells the numbers of every numeric column in the plain way. A cell that goes against its column stays as
/// it is, and so is refused by name where a number is needed.
pub(super) fn normalise(
    columns: &mut [Column],
    grid: &Grid,
    stated: Option<Decimal>,
    notes: &mut Vec<String>,
) -> Result<()> {
    let is_semicolons = grid.delimiter == Some(b';');
    let is_plain = |cell: &String| cell.parse::<f64>().is_ok() || !is_number(cell);
    if !is_semicolons && stated.is_none() && columns.iter().all(|(_, cells)| cells.iter().all(is_plain)) {
        return Ok(());
    }
    let evidence: Vec<Evidence> = columns.iter().map(|(_, cells)| Evidence::of(cells)).collect();
    let any = |count: fn(&Evidence) -> usize| evidence.iter().any(|column| column.is_numeric() && count(column) > 0);
    let of_file = match (any(|column| column.only_point), any(|column| column.only_comma)) {
        (true, false) => Some(Decimal::Point),
        (false, true) => Some(Decimal::Comma),
        _ => None,
    };
    let mut changed = Vec::new();
    for ((name, cells), own) in columns.iter_mut().zip(&evidence).filter(|(_, own)| own.is_numeric()) {
        let of_column = (own.only_point != own.only_comma).then_some(if own.only_point > own.only_comma {
            Decimal::Point
        } else {
            Decimal::Comma
        });
        // A workbook's numbers come with points, whatever its text cells have.
        let of_workbook =
            (grid.delimiter.is_none() && cells.iter().all(|cell| !cell.contains(','))).then_some(Decimal::Point);
        let decimal = match (of_workbook.or(stated).or(of_column).or(of_file), own.doubtful) {
            (Some(decimal), _) => decimal,
            (None, Some(row)) if cells[row].contains(',') != is_semicolons => {
                let cause =
                    format!("`{}` in column `{name}` may have a decimal mark, or a thousands separator", cells[row]);
                return Err(grid
                    .refuse(grid.lines[row], cause)
                    .hint("say which mark is the decimal one: --decimal point or --decimal comma"));
            }
            (None, _) if is_semicolons => Decimal::Comma,
            (None, _) => Decimal::Point,
        };
        let is_bare =
            |cell: &&String| !cell.ends_with('%') && spelt(cell, decimal).is_some_and(|text| text.parse() != Ok(0.0));
        if let (Some(row), Some(bare)) =
            (cells.iter().position(|cell| cell.ends_with('%') && is_number(cell)), cells.iter().find(is_bare))
        {
            notes.push(format!(
                "`{name}` mixes `{}` with `{bare}`, so its percentages are not read as numbers.",
                cells[row]
            ));
            cells.iter_mut().filter(|cell| !cell.ends_with('%')).for_each(|cell| drop(respell(cell, decimal)));
        } else if let Some(example) =
            cells.iter_mut().filter_map(|cell| respell(cell, decimal)).reduce(|first, _| first)
        {
            changed.push(example);
        }
    }
    if !changed.is_empty() {
        changed.truncate(3);
        notes.push(format!("Numbers are read like this: {}.", changed.join("; ")));
    }
    Ok(())
}

/// Says what it changed.
fn respell(cell: &mut String, decimal: Decimal) -> Option<String> {
    let text = spelt(cell, decimal).filter(|text| text != cell && cell.strip_prefix('+') != Some(text))?;
    let change = format!("{cell} is {text}");
    *cell = text;
    Some(change)
}

#[cfg(test)]
mod tests {
    use super::{Decimal, spelt};

    #[test]
    fn a_cell_is_a_number_under_one_mark_both_or_none() {
        for (cell, point, comma) in [
            ("1,234.5", Some("1234.5"), None),
            ("−1.234,5", None, Some("-1234.5")),
            ("1 234 567", Some("1234567"), Some("1234567")),
            ("1,234", Some("1234"), Some("1.234")),
            ("0,234", None, Some("0.234")),
            ("12,3 %", None, Some("0.123")),
            ("1,5E-3", None, Some("1.5E-3")),
            ("1,2,3", None, None),
            ("inf", None, None),
            ("%", None, None),
        ] {
            let read = [Decimal::Point, Decimal::Comma].map(|decimal| spelt(cell, decimal));
            assert_eq!([read[0].as_deref(), read[1].as_deref()], [point, comma], "{cell}");
        }
    }
}
