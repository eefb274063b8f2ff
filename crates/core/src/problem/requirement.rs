//! Linear conditions such as `purity >= 95` and `a + b + c = 1`.

use std::{fmt, str::FromStr};

use calibo_base::{Error, Result};

const MAX_BYTES: usize = 10_000;

/// A condition on an outcome, such as `purity >= 95`, or a linear one on inputs, such as `a + 2 * b <= 10`.
///
/// It may have two bounds, as in `6 <= pH <= 8`. `95%` is 0.95. A name may have spaces, and one that holds an operator
/// stands in backticks. `<` and `>` mean the same as `<=` and `>=`.
#[derive(Debug, Clone, PartialEq)]
pub struct Requirement {
    text: String,
    /// Each name with its factor. Their sum must lie from `low` to `high`.
    pub(crate) terms: Vec<(String, f64)>,
    pub(crate) low: f64,
    pub(crate) high: f64,
}

impl Requirement {
    /// The inputs or the outcome that it names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.terms.iter().map(|(name, _)| name.as_str())
    }

    /// Replaces each name by a table's own spelling of it.
    pub fn respelt(mut self, spelling: impl Fn(&str) -> Result<String>) -> Result<Self> {
        for (name, _) in &mut self.terms {
            *name = spelling(name).map_err(|error| error.context(format_args!("in `{}`", self.text)))?;
        }
        Ok(self)
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The error for requirements that nothing can meet.
pub(crate) fn impossible<'a>(requirements: impl IntoIterator<Item = &'a Requirement>, subject: &str) -> Error {
    let quoted: Vec<String> = requirements.into_iter().map(|requirement| format!("`{requirement}`")).collect();
    let together = if quoted.len() > 1 { " together" } else { "" };
    Error::input(format!("no {subject} meets {}{together}", quoted.join(" and ")))
        .hint("loosen or remove one, and check the units")
}

impl FromStr for Requirement {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |cause: &str| {
            Error::input(format!("cannot read the requirement `{text}`: {cause}")).hint(
                "write it like `purity >= 95` or `a + 2 * b = 1`, with backticks around a name that holds + - * < > or =",
            )
        };
        if text.len() > MAX_BYTES {
            return Err(Error::input(format!("a requirement may have at most {MAX_BYTES} bytes")));
        }
        let plain = [("<=", "<"), (">=", ">"), ("==", "="), ("≤", "<"), ("≥", ">")]
            .iter()
            .fold(text.to_owned(), |text, (long, short)| text.replace(long, short));
        let (signs, sides): (Vec<char>, Vec<&str>) = split(&plain, &['<', '>', '=']).into_iter().unzip();
        let sides = sides.into_iter().map(Sum::parse).collect::<Option<Vec<_>>>();
        let sides = sides.ok_or_else(|| refuse("a term must be a number, a name, or a number times a name"))?;
        let (sum, mut low, mut high) = match (&signs[1..], &sides[..]) {
            ([sign], [left, right]) => {
                let low = if *sign == '<' { f64::NEG_INFINITY } else { 0.0 };
                (left.minus(right), low, if *sign == '>' { f64::INFINITY } else { 0.0 })
            }
            (['<', '<'], [low, sum, high]) | (['>', '>'], [high, sum, low])
                if low.terms.is_empty() && high.terms.is_empty() =>
            {
                (sum.minus(&Sum::default()), low.constant, high.constant)
            }
            _ => return Err(refuse("it needs one of <=, >= and =, or a sum between two numbers")),
        };
        if sum.terms.is_empty() {
            return Err(refuse("it names no column"));
        }
        if low > high {
            return Err(refuse("its lower bound lies above its upper one"));
        }
        (low, high) = (low - sum.constant, high - sum.constant);
        Ok(Self { text: text.trim().to_owned(), terms: sum.terms, low, high })
    }
}

#[derive(Default)]
struct Sum {
    terms: Vec<(String, f64)>,
    constant: f64,
}

impl Sum {
    fn parse(text: &str) -> Option<Self> {
        let mut sum = Self::default();
        let terms = split(text, &['+', '-']);
        let has_leading_sign = terms.len() > 1 && terms[0].1.trim().is_empty();
        for &(sign, term) in &terms[usize::from(has_leading_sign)..] {
            let mut factor = if sign == '-' { -1.0 } else { 1.0 };
            let mut name = None;
            for (_, part) in split(term, &['*']) {
                match number(part) {
                    Some(value) => factor *= value,
                    None if name.is_some() || part.trim().is_empty() => return None,
                    None => name = Some(part.trim().replace('`', "")),
                }
            }
            match name {
                _ if !factor.is_finite() => return None,
                Some(name) => sum.terms.push((name, factor)),
                None => sum.constant += factor,
            }
        }
        Some(sum)
    }

    /// The difference, with each name once.
    fn minus(&self, other: &Self) -> Self {
        let mut terms: Vec<(String, f64)> = Vec::new();
        let signed = self.terms.iter().map(|term| (term, 1.0)).chain(other.terms.iter().map(|term| (term, -1.0)));
        for ((name, factor), sign) in signed {
            match terms.iter_mut().find(|(known, _)| known == name) {
                Some((_, sum)) => *sum += sign * factor,
                None => terms.push((name.clone(), sign * factor)),
            }
        }
        terms.retain(|(_, factor)| *factor != 0.0);
        Self { terms, constant: self.constant - other.constant }
    }
}

fn number(text: &str) -> Option<f64> {
    let text = text.trim();
    let plain = text.strip_suffix('%').map_or(text.to_owned(), |percent| format!("{}e-2", percent.trim_end()));
    plain.parse().ok().filter(|value: &f64| value.is_finite())
}

/// The parts of `text` between `operators`, each with the operator before it. Backticks and exponents are kept whole.
fn split<'a>(text: &'a str, operators: &[char]) -> Vec<(char, &'a str)> {
    let mut parts = Vec::new();
    let (mut operator, mut start, mut is_quoted) = (' ', 0, false);
    for (at, c) in text.char_indices() {
        is_quoted ^= c == '`';
        let mantissa = || text[start..at].rsplit('*').next()?.strip_suffix(['e', 'E']).and_then(number);
        if operators.contains(&c) && !is_quoted && mantissa().is_none() {
            parts.push((operator, &text[start..at]));
            (operator, start) = (c, at + 1);
        }
    }
    parts.push((operator, &text[start..]));
    parts
}

#[cfg(test)]
mod tests {
    use super::Requirement;

    #[test]
    fn every_term_moves_to_one_side() {
        const ANY: f64 = f64::INFINITY;
        for (text, terms, low, high) in [
            ("purity >= 95%", vec![("purity", 1.0)], 0.95, ANY),
            ("-1e-3 <= pH (final) + 1 < 8", vec![("pH (final)", 1.0)], -1.001, 7.0),
            ("2*a + `b-1` = 3 - a * 0.5", vec![("a", 2.5), ("b-1", 1.0)], 3.0, 3.0),
            ("time ≤ -2 * size", vec![("time", 1.0), ("size", 2.0)], -ANY, 0.0),
        ] {
            let read: Requirement = text.parse().unwrap();
            let named: Vec<(&str, f64)> = read.terms.iter().map(|(name, factor)| (name.as_str(), *factor)).collect();
            assert_eq!((named, read.low, read.high), (terms, low, high), "{text}");
        }
        for text in ["", "a", "a * b > 1", "1 < 2", "a > ", "a < b < c", "1 < a > 0", "a - a = 0", "a + > 1"] {
            assert!(text.parse::<Requirement>().unwrap_err().advice().is_some(), "{text}");
        }
    }
}
