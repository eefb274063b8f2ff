//! Numbers as people write them: decimal commas, thousands separators and percentages.

use std::collections::HashSet;

use calibo_base::{Result, table::is_missing};

use super::{
    Decimal::{self, Comma, Point},
    grid::{Column, Grid, Use},
};

const HINT: &str = "say which mark is the decimal one: --decimal point or --decimal comma";

/// A column with more distinct cells than this holds no labels.
const FEW: usize = 12;
/// Thousands separators other than the point and the comma.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// Rewrites the cell in Rust's number syntax, if it is a number under this decimal mark.
fn spelt(cell: &str, decimal: Decimal) -> Option<String> {
    let (mark, other) = if decimal == Point { ('.', ',') } else { (',', '.') };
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
        && (cell.parse::<f64>().is_ok() || [Point, Comma].into_iter().any(|decimal| spelt(cell, decimal).is_some()))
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

/// How a column's cells read. Each array has an entry for the point and one for the comma.
#[derive(Default)]
struct Evidence {
    /// The first row that is a number only with this decimal mark, as 1,5 is with the comma.
    sure: [Option<usize>; 2],
    /// The first row in which this sign may mark the decimals or the thousands, as in 1,234.
    doubtful: [Option<usize>; 2],
    /// Whether a cell shows both its thousands and this decimal mark, as 1.234,5 does.
    groups: [bool; 2],
    /// The first row with a comma, if the cells may be labels: a few lists such as 2,6, or numbers among words.
    listed: Option<usize>,
    has_words: bool,
}

impl Evidence {
    /// Returns `None` for a column that is mostly words, which is left as it is.
    fn of(grid: &Grid, place: usize, rows: &[usize]) -> Option<Self> {
        let (mut own, mut numbers, mut words) = (Self::default(), 0, 0);
        let mut lists = Some(HashSet::new());
        for (&row, cell) in rows.iter().zip(grid.column(place, rows)) {
            match [Point, Comma].map(|mark| spelt(cell, mark)) {
                [None, None] => {
                    words += usize::from(is_word(cell));
                    continue;
                }
                [Some(point), Some(comma)] if point == comma => {}
                [Some(_), Some(_)] => _ = own.doubtful[usize::from(cell.contains(','))].get_or_insert(row),
                [_, comma] => {
                    let mark = usize::from(comma.is_some());
                    own.sure[mark].get_or_insert(row);
                    own.groups[mark] |= cell.contains([',', '.'][mark]);
                }
            }
            let is_list = cell.split(',').all(|part| !part.starts_with('0') && part.parse::<u32>().is_ok());
            lists.take_if(|lists| !is_list || (lists.insert(cell) && lists.len() > FEW));
            numbers += 1;
        }
        own.has_words = words > 0;
        own.listed = own.sure[1].or(own.doubtful[1]).filter(|_| lists.is_some() || own.has_words);
        (numbers > 0 && numbers >= words).then_some(own)
    }
}

/// The decimal mark of each column whose numbers must be respelt.
pub(super) fn marks(
    grid: &mut Grid,
    columns: &[Column],
    rows: &[usize],
    stated: Option<Decimal>,
) -> Result<Vec<Option<Decimal>>> {
    let (is_semicolons, is_workbook) = (grid.delimiter == Some(b';'), grid.delimiter.is_none());
    let is_odd = |cell: &str| cell.parse::<f64>().is_err() && is_number(cell);
    let has_odd = |column: &Column| column.usage == Use::Any && grid.column(column.place, rows).any(is_odd);
    let is_plain = stated.is_none() && !is_semicolons && !columns.iter().any(has_odd);
    let weigh =
        |column: &Column| (column.usage == Use::Any && !is_plain).then(|| Evidence::of(grid, column.place, rows))?;
    let evidence: Vec<Option<Evidence>> = columns.iter().map(weigh).collect();
    let witnesses = || evidence.iter().flatten().filter(|own| own.listed.is_none() && !own.has_words);
    let is_seen = |mark: Decimal| witnesses().any(|own| own.sure[mark as usize].is_some());
    grid.decimal = stated.or(match (is_workbook || is_seen(Point), is_seen(Comma)) {
        (true, true) => None,
        (false, is_commas) if is_commas || is_semicolons => Some(Comma),
        _ => Some(Point),
    });
    let settle = |Column { name, place, .. }: &Column, own: &Evidence| {
        let cell = |row: usize| grid.cell(row, *place);
        let refuse = |row: usize, readings: String, cure: &str| {
            Err(grid.refuse(row, format!("`{}` in column `{name}` {readings}", cell(row))).hint(cure))
        };
        let mark = match own.sure {
            [Some(point), Some(comma)] => {
                let readings = format!("has a decimal comma, but `{}` has a point", cell(point));
                return refuse(comma, readings, "use one mark throughout the column");
            }
            [None, Some(_)] => Some(Comma),
            // A program that separates cells by commas writes decimal points.
            [point, _] if point.is_some() || own.doubtful[0].is_some() && grid.delimiter == Some(b',') => Some(Point),
            _ => grid.decimal,
        };
        let groups = |mark| (mark == Point || !is_workbook) && witnesses().any(|other| other.groups[mark as usize]);
        let doubtful = match mark {
            Some(mark) => own.doubtful[1 - mark as usize].filter(|_| !groups(mark)),
            None => own.doubtful[0].or(own.doubtful[1]),
        };
        if let Some(row) = doubtful.map(|row| own.sure[1].filter(|_| is_workbook).unwrap_or(row)) {
            let [point, comma] = [Point, Comma].map(|mark| spelt(cell(row), mark).unwrap_or("a label".into()));
            return refuse(row, format!("may be {point} or {comma}"), HINT);
        } else if let Some(row) = own.listed.filter(|_| own.has_words || !is_semicolons || grid.decimal != Some(Comma))
        {
            let readings = format!("may be {} or a label", spelt(cell(row), mark.unwrap_or(Comma)).unwrap_or_default());
            return refuse(row, readings, &format!("{HINT}; or say --categorical \"{name}\""));
        }
        Ok(mark.unwrap_or(Point))
    };
    let mark = |(column, own): (&Column, &Option<Evidence>)| {
        own.as_ref().map(|own| stated.map_or_else(|| settle(column, own), Ok)).transpose()
    };
    columns.iter().zip(&evidence).map(mark).collect()
}

/// Rewrites a column's numbers in plain syntax, and says whether they are percentages. A cell that doesn't fit the
/// column's format is left alone, so that an error names it later if a number is needed.
pub(super) fn respell(
    grid: &Grid,
    Column { name, .. }: &Column,
    rows: &[usize],
    cells: &mut [String],
    decimal: Decimal,
    percent_as_shown: bool,
) -> Result<bool> {
    let percentage = cells.iter().position(|cell| cell.ends_with('%') && is_number(cell));
    let bare = |cell: &String| spelt(cell, decimal).filter(|_| !cell.ends_with('%'))?.parse::<f64>().ok();
    let mixture = percentage.and_then(|at| Some((at, cells.iter().find(|cell| bare(cell).is_some_and(|x| x != 0.0))?)));
    if let Some((at, other)) = mixture
        && !(name.contains('%') && cells.iter().filter_map(bare).any(|number| number > 1.0))
    {
        let [shown, share] =
            [cells[at].trim_end_matches(['%', ' ']), &cells[at]].map(|it| spelt(it, decimal).unwrap_or_default());
        let cause =
            format!("`{}` in column `{name}` may be {shown} or {share}, since `{other}` has no % sign", cells[at]);
        let cure =
            "give every cell of the column the sign, or none; if they run from 0 to 100, a % in its name will do";
        return Err(grid.refuse(rows[at], cause).hint(cure));
    }
    let (is_mixed, as_shown) = (mixture.is_some(), percent_as_shown || mixture.is_some());
    for cell in cells {
        let number = cell.strip_suffix('%').filter(|_| as_shown).map_or(&**cell, str::trim_end);
        if let Some(text) = spelt(number, decimal).filter(|text| cell.strip_prefix('+') != Some(text)) {
            *cell = text;
        }
    }
    Ok(percentage.is_some() && !is_mixed)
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
