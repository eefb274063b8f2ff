//! How a number is rounded for readers, in a table's cell or in prose.

use calibo_base::{
    Result,
    number::{fixed, significant},
    settings::within,
    table::Table,
};

/// A column of numbers, and what is shown with each.
pub struct Rounded<'a> {
    pub column: &'a str,
    pub digits: Option<usize>,
    pub significant: Option<usize>,
    pub error: Option<&'a String>,
    pub interval: Option<&'a [String; 2]>,
}

impl Rounded<'_> {
    pub fn check(&self) -> Result<()> {
        within("digits", self.digits.max(self.significant).unwrap_or(0), 0..=17)
    }

    pub fn is_stated(&self) -> bool {
        self.digits.or(self.significant).is_some()
    }

    /// Each row's cell. One that is no number stays as it is.
    pub fn cells(&self, table: &Table) -> Result<Vec<String>> {
        let values = table.column(self.column)?;
        let others = self.error.into_iter().chain(self.interval.into_iter().flatten());
        let others = others.map(|name| table.column(name)).collect::<Result<Vec<_>>>()?;
        let cell = |row: usize| match values.number(row) {
            Some(value) => self
                .spelt(value, &Vec::from_iter(others.iter().filter_map(|cells| cells.number(row))))
                .replace('-', "−"),
            None => values.text(row),
        };
        Ok((0..table.rows()).map(cell).collect())
    }

    /// A value with its error or its interval. Neither an error nor a p-value is rounded to zero.
    fn spelt(&self, value: f64, others: &[f64]) -> String {
        let spell = |value: f64| {
            self.digits.map_or_else(|| significant(value, self.significant.unwrap_or(3)), |digits| fixed(value, digits))
        };
        let vanishes = |value: f64| self.digits.is_some() && spell(value).parse() == Ok(0.0);
        match *others {
            [0.0] if self.error.is_some() => format!("{} ± 0", spell(value)),
            [error] if self.error.is_some() && vanishes(error) => match -libm::log10(error.abs()).floor() as usize {
                digits @ ..=6 => format!("{} ± {}", fixed(value, digits), fixed(error, digits)),
                _ => format!("{} ± {error:.0e}", spell(value)),
            },
            [error] if self.error.is_some() => format!("{} ± {}", spell(value), spell(error)),
            [low, high] => format!("{} ({} to {})", spell(value), spell(low), spell(high)),
            _ if self.column == "p" && vanishes(value) => {
                format!("< {}", spell(libm::pow(0.1, self.digits.unwrap_or_default() as f64)))
            }
            _ => spell(value),
        }
    }
}
