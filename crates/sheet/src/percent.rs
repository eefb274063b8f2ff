//! One meaning for a percentage, in a column and in what refers to it: 95% is 95, as the sheet shows it.

use std::str::FromStr;

use calibo_base::{Error, Result, table::Table};
use calibo_core::problem::Requirement;

/// A number that the user gave, with or without a % sign.
#[derive(Debug, Clone, Copy)]
pub struct Amount {
    pub value: f64,
    pub has_sign: bool,
}

impl FromStr for Amount {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let bare = text.trim().strip_suffix('%');
        let value = bare.unwrap_or(text).trim().parse().ok().filter(|value: &f64| value.is_finite());
        let value = value.ok_or_else(|| format!("`{text}` is not a number such as 1234.5"))?;
        Ok(Self { value, has_sign: bare.is_some() })
    }
}

/// The columns of a sheet that hold percentages.
pub struct Percentages<'a> {
    pub sheet: &'a Table,
    pub columns: Vec<String>,
}

impl Percentages<'_> {
    /// Refuses an amount that could be on either of two scales. A sign makes a column without numbers one of percentages.
    pub fn check(&mut self, name: &str, Amount { value, has_sign }: Amount) -> Result<()> {
        let name = self.sheet.spelling(name)?;
        let mut numbers = self.sheet.column(name)?.numbers();
        numbers.retain(|number| !number.is_nan());
        let is_listed = self.columns.iter().any(|column| column == name);
        let is_named_so = name.contains('%') && numbers.iter().any(|&number| number > 1.0);
        let shifted = |by: i8| format!("{value}e{by}").parse().unwrap_or(f64::NAN);
        let (cause, cure) = match (has_sign, is_listed) {
            (true, false) if numbers.is_empty() => {
                self.columns.push(name.to_owned());
                return Ok(());
            }
            (true, false) if value != 0.0 && !is_named_so => (
                format!("`{value}%` may be {value} or {}, since the cells of `{name}` have no % sign", shifted(-2)),
                "write it without the sign, on the scale of those cells",
            ),
            (false, true) if value != 0.0 && value.abs() <= 1.0 => (
                format!("`{value}` may be {value}% or {}%, since `{name}` holds percentages", shifted(2)),
                "write it with a % sign",
            ),
            _ => return Ok(()),
        };
        Err(self.sheet.blame(Error::input(cause).hint(cure), None))
    }

    /// Reads a requirement, with its bounds on the scale of the columns that it names.
    pub fn requirement(&mut self, text: &str) -> Result<Requirement> {
        const OPERATORS: [char; 9] = ['<', '>', '=', '≤', '≥', '+', '-', '*', '`'];
        let (mut plain, mut bounds) = (String::new(), Vec::new());
        for part in text.split_inclusive(OPERATORS) {
            let is_bound = plain.matches('`').count() % 2 == 0 && !plain.ends_with('*') && !part.ends_with('*');
            let amount = part.trim_end_matches(OPERATORS).parse::<Amount>().ok().filter(|_| is_bound);
            plain += &if amount.is_some() { part.replace('%', "") } else { part.to_owned() };
            bounds.extend(amount);
        }
        let requirement = plain.parse::<Requirement>()?.respelt(|name| self.sheet.spelling(name).map(str::to_owned))?;
        for name in requirement.names() {
            bounds.iter().try_for_each(|&bound| self.check(name, bound))?;
        }
        Ok(requirement)
    }
}
