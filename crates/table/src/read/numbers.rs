//! Numbers as people write them: decimal commas, thousands separators and percentages.

use std::{collections::HashMap, ops::Range};

use calibo_base::{Result, table::is_missing};

use super::{Decimal, grid::Grid};

const HINT: &str = "say which mark is the decimal one: --decimal point or --decimal comma";

/// Thousands separators other than the point and the comma.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// Rewrites the cell in Rust's number syntax, if it is a number under this decimal mark.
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
    // Shifting the exponent, rather than dividing, makes 12.3% exactly the same float as 0.123.
    Some(if percent.is_some() { format!("{text}e-2").parse().unwrap_or(value / 100.0).to_string() } else { text })
}

pub(super) fn is_number(cell: &str) -> bool {
    cell.bytes().any(|byte| byte.is_ascii_digit())
        && [Decimal::Point, Decimal::Comma].into_iter().any(|decimal| spelt(cell, decimal).is_some())
}

/// Whether it is text that a column of measurements would not hold.
pub(super) fn is_word(cell: &str) -> bool {
    !is_missing(cell) && !is_number(cell) && !["failed", "pending"].iter().any(|state| cell.eq_ignore_ascii_case(state))
}

/// Puts points for the commas of a column that plainly holds decimals, as one with `0,5` does. `1,2` may be two lanes.
pub(super) fn point_plain_decimals(cells: &mut [String]) {
    let is_decimal = |cell: &String| is_missing(cell) || (is_number(cell) && !cell.contains('.'));
    if cells.iter().all(is_decimal) && cells.iter().any(|cell| cell.trim_start_matches('-').starts_with("0,")) {
        cells.iter_mut().for_each(|cell| *cell = cell.replace(',', "."));
    }
}

/// How a column's cells read under the two marks.
#[derive(Default)]
struct Evidence {
    only_point: usize,
    only_comma: usize,
    /// The mark of a cell that shows both its decimals and its thousands, as 1.234,5 does.
    proven: Option<Decimal>,
    /// The first row whose value depends on the mark, as that of 1,234 does.
    doubtful: Option<usize>,
    /// The first row with a comma, if the numbers could also be labels: either every one is a list of whole numbers,
    /// such as 2,6, or the column also holds words.
    listed: Option<usize>,
    has_points: bool,
    words: usize,
}

impl Evidence {
    /// Returns `None` for a column that is mostly words, which is left as it is.
    fn of(grid: &Grid, column: usize, rows: Range<usize>) -> Option<Self> {
        let mut own = Self::default();
        let mut numbers = 0;
        let mut may_list = true;
        for (row, cell) in rows.clone().zip(grid.column(column, rows)) {
            let (mark, other) = match (spelt(cell, Decimal::Point), spelt(cell, Decimal::Comma)) {
                (None, None) => {
                    own.words += usize::from(is_word(cell));
                    continue;
                }
                (Some(_), None) => (Some(Decimal::Point), ','),
                (None, Some(_)) => (Some(Decimal::Comma), '.'),
                (point, comma) => {
                    own.doubtful = own.doubtful.or((point != comma).then_some(row));
                    (None, '.')
                }
            };
            own.only_point += usize::from(mark == Some(Decimal::Point));
            own.only_comma += usize::from(mark == Some(Decimal::Comma));
            own.proven = own.proven.or(mark.filter(|_| cell.contains(other)));
            own.has_points |= mark != Some(Decimal::Comma) && cell.contains('.');
            may_list &= cell.split(',').all(|part| !part.starts_with('0') && part.parse::<u32>().is_ok());
            own.listed = own.listed.or(cell.contains(',').then_some(row));
            numbers += 1;
        }
        own.listed = own.listed.filter(|_| may_list || own.words > 0);
        (numbers > 0 && numbers >= own.words).then_some(own)
    }

    fn mark(&self) -> Option<Decimal> {
        let commoner = if self.only_point > self.only_comma { Decimal::Point } else { Decimal::Comma };
        (self.only_point != self.only_comma).then_some(commoner)
    }
}

/// The decimal mark of each column whose numbers must be respelt. Where two readings fit, it warns or refuses.
pub(super) fn marks(
    grid: &mut Grid,
    columns: Vec<(usize, &str)>,
    rows: Range<usize>,
    stated: Option<Decimal>,
) -> Result<HashMap<usize, Decimal>> {
    let is_semicolons = grid.delimiter == Some(b';');
    let is_odd = |cell: &str| cell.parse::<f64>().is_err() && is_number(cell);
    let odd = columns.iter().find_map(|&(column, name)| {
        rows.clone().find(|&row| is_odd(grid.cell(row, column))).map(|row| (row, grid.cell(row, column), name))
    });
    if stated.is_none() && (grid.delimiter.is_none() || odd.is_none() && !is_semicolons) {
        if let Some((row, cell, name)) = odd {
            grid.warn(
                row,
                format!("`{cell}` in column `{name}` is saved as text, and stays text. If it is a number, {HINT}"),
            );
        }
        return Ok(HashMap::new());
    }
    let weigh = |(column, name)| Some((column, name, Evidence::of(grid, column, rows.clone())?));
    let mut columns: Vec<_> = columns.into_iter().filter_map(weigh).collect();
    if let Some(mark) = stated {
        return Ok(columns.into_iter().map(|(column, ..)| (column, mark)).collect());
    }
    let has_points =
        columns.iter().any(|(.., own)| own.words == 0 && own.has_points && own.mark() != Some(Decimal::Comma));
    columns.retain(|(column, name, own)| {
        let is_usual = is_semicolons && !has_points && own.words == 0;
        let listed = own.listed.filter(|_| own.mark() == Some(Decimal::Comma) && !is_usual);
        let Some(row) = listed else { return true };
        let cell = grid.cell(row, *column);
        let is_number = is_semicolons || !has_points;
        let [number, label] = [format!("the number {}", cell.replace(',', ".")), "a label".into()];
        let [taken, other] = if is_number { [number, label] } else { [label, number] };
        let cure = format!("--decimal comma or --categorical \"{name}\" settles it");
        grid.warn(row, format!("`{cell}` in column `{name}` is read as {taken}, but may be {other}; {cure}"));
        is_number
    });
    let any = |count: fn(&Evidence) -> usize| columns.iter().any(|(.., own)| own.words == 0 && count(own) > 0);
    let of_file = match (any(|own| own.only_point), any(|own| own.only_comma)) {
        (true, false) => Some(Decimal::Point),
        (false, true) => Some(Decimal::Comma),
        _ => None,
    };
    let usual = if is_semicolons { Decimal::Comma } else { Decimal::Point };
    let settle = |(column, name, own): (usize, &str, Evidence)| {
        let likely = own.mark().or(of_file);
        let Some(row) = own.doubtful.filter(|_| own.proven.is_none() || own.proven != own.mark()) else {
            return Ok((column, likely.unwrap_or(usual)));
        };
        let cell = grid.cell(row, column);
        let [point, comma] = [Decimal::Point, Decimal::Comma].map(|mark| spelt(cell, mark).unwrap_or_default());
        let written = if cell.contains('.') { Decimal::Point } else { Decimal::Comma };
        let mark = match likely {
            // A program that separates cells by commas writes decimal points.
            _ if written == Decimal::Point && grid.delimiter == Some(b',') => written,
            Some(mark) => mark,
            None if written == usual => usual,
            None => {
                let cause = format!("`{cell}` in column `{name}` may be {point} or {comma}");
                return Err(grid.refuse(grid.lines[row], cause).hint(HINT));
            }
        };
        let is_clear =
            mark == written && likely.unwrap_or(Decimal::Point) == mark && (mark == usual || own.mark().is_some());
        if !is_clear {
            let [taken, other] = if mark == Decimal::Point { [point, comma] } else { [comma, point] };
            grid.warn(row, format!("`{cell}` in column `{name}` is read as {taken}, but may be {other}; {HINT}"));
        }
        Ok((column, mark))
    };
    columns.into_iter().map(settle).collect()
}

/// Rewrites a column's numbers in plain syntax, and returns an example. A cell that doesn't fit the column's format
/// is left alone, so that an error names it later if a number is needed.
pub(super) fn respell(name: &str, cells: &mut [String], decimal: Decimal, notes: &mut Vec<String>) -> Option<String> {
    let is_bare =
        |cell: &&String| !cell.ends_with('%') && spelt(cell, decimal).is_some_and(|text| text.parse() != Ok(0.0));
    let percentage = cells.iter().find(|cell| cell.ends_with('%') && is_number(cell));
    let mixture = percentage.and_then(|percentage| Some((percentage, cells.iter().find(is_bare)?)));
    let is_mixed = mixture.is_some();
    let mut example = None;
    if let Some((percentage, bare)) = mixture {
        notes.push(format!("`{name}` mixes `{percentage}` with `{bare}`, so its percentages are not read as numbers."));
    }
    for cell in cells.iter_mut().filter(|cell| !(is_mixed && cell.ends_with('%'))) {
        if let Some(text) = spelt(cell, decimal).filter(|text| text != cell && cell.strip_prefix('+') != Some(text)) {
            example.get_or_insert_with(|| format!("{cell} is {text}"));
            *cell = text;
        }
    }
    example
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
