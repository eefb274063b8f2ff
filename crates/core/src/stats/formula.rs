//! Model formulas in Wilkinson's notation: `y ~ x * group + other`.

use std::{fmt, str::FromStr};

use calibo_base::{Error, Result, table::Table};

const MAX_TERMS: usize = 1000;
const LONGEST_NAME: usize = 1000;
const POWERS: &str = "write a power as in I(x**2), and products as in a * b";

/// A response and its terms. `a:b` is an interaction, `a * b` is `a + b + a:b`, and `0 +` or `- 1` removes the
/// intercept. `log(a)` is the natural logarithm, and `I(a**2)` or `I(a^2)` a power. A name may have spaces; one that
/// holds an operator stands in backticks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Formula {
    pub(super) response: String,
    /// The columns that each term multiplies.
    pub(super) terms: Vec<Vec<String>>,
    pub(super) has_intercept: bool,
    /// How many terms stand before the last `+ 1`, which outranks what they say of the intercept.
    outranked: usize,
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |cause: String| {
            Error::input(format!("cannot read the formula: {cause}"))
                .hint("write column names joined by +, * and :, as in `y ~ x * group + z`")
        };
        let column = |part: &str| match part.trim() {
            "" => Err(refuse("a column name is missing beside an operator".into())),
            name if name.len() > LONGEST_NAME => Err(refuse(format!("a name is longer than {LONGEST_NAME} bytes"))),
            name => Ok(name.replace('`', "")),
        };
        let too_many = || refuse(format!("it has more than {MAX_TERMS} terms"));
        let carets = text.split('`').zip([true, false].into_iter().cycle());
        let carets = carets.map(|(part, is_bare)| if is_bare { part.replace("**", "^") } else { part.to_owned() });
        let text = Vec::from_iter(carets).join("`");
        let [response, right] = split(&text, '~')[..] else { return Err(refuse("it must have one `~`".into())) };
        let mut formula = Self { response: column(response)?, terms: Vec::new(), has_intercept: true, outranked: 0 };
        if right.matches(['+', '*', ':']).count() > MAX_TERMS {
            return Err(too_many());
        }
        for mut product in split(right, '+') {
            // A hyphen without a space before it may belong to a name, as in `IL-1`. `resolved` settles that.
            let rest = product.trim_end().strip_suffix('1').and_then(|rest| rest.trim_end().strip_suffix('-'));
            let rest = rest.filter(|rest| rest.is_empty() || rest.ends_with(' '));
            product = rest.unwrap_or(product).trim();
            if rest.is_some() || product == "0" {
                formula.has_intercept = false;
            } else if product == "1" {
                (formula.has_intercept, formula.outranked) = (true, formula.terms.len());
            }
            if ["0", "1"].contains(&product) || product.is_empty() && rest.is_some() {
                continue;
            }
            let mut crossed: Vec<Vec<String>> = vec![Vec::new()];
            for factor in split(product, '*') {
                let names = split(factor, ':').into_iter().map(column).collect::<Result<Vec<_>>>()?;
                crossed.extend(crossed.clone().into_iter().map(|term| [term, names.clone()].concat()));
                if crossed.len() + formula.terms.len() > MAX_TERMS {
                    return Err(too_many());
                }
            }
            for term in crossed.drain(1..) {
                // statsmodels drops the repeat, though whoever writes `x * x` means a square.
                if let Some(twice) = (0..term.len()).find(|&place| term[..place].contains(&term[place])) {
                    return Err(
                        refuse(format!("`{0}` times itself may be `{0}` or its square", term[twice])).hint(POWERS)
                    );
                }
                if term.contains(&formula.response) {
                    return Err(refuse(format!("`{}` stands on both sides", formula.response)));
                }
                if !formula.has(&term) {
                    formula.terms.push(term);
                }
            }
        }
        if formula.terms.is_empty() && !formula.has_intercept {
            return Err(refuse("it has neither a term nor an intercept".into()));
        }
        Ok(formula)
    }
}

/// Splits `text` at each `operator` that is outside backticks.
fn split(text: &str, operator: char) -> Vec<&str> {
    let mut is_quoted = false;
    let is_cut = |c: char| {
        is_quoted ^= c == '`';
        c == operator && !is_quoted
    };
    text.split(is_cut).collect()
}

enum Function {
    Logarithm,
    Power(f64),
}

/// The function and its argument, if `name` is like `log(a)` or `I(a^2)` and the table has no column of that very name.
fn call<'a>(table: &Table, name: &'a str) -> Option<(Function, &'a str)> {
    let (function, argument) = name.strip_suffix(')')?.split_once('(').filter(|_| table.column(name).is_err())?;
    match function {
        "log" => Some((Function::Logarithm, argument.trim())),
        "I" => {
            let (base, exponent) = argument.rsplit_once('^')?;
            Some((Function::Power(exponent.trim().parse().ok()?), base.trim()))
        }
        _ => None,
    }
}

/// The column that `name` is computed from.
fn source<'a>(table: &Table, name: &'a str) -> &'a str {
    call(table, name).map_or(name, |(_, argument)| source(table, argument))
}

/// The values of `name`, if it is a function of a column.
pub(super) fn computed(table: &Table, name: &str) -> Result<Option<Vec<f64>>> {
    let Some((function, argument)) = call(table, name) else { return Ok(None) };
    let values = computed(table, argument)?.map_or_else(|| table.numbers(argument), Ok)?;
    let (values, cause) = match function {
        Function::Logarithm => {
            (Vec::from_iter(values.into_iter().map(libm::log)), "is not above zero, so it has no logarithm".into())
        }
        Function::Power(exponent) => (
            values.into_iter().map(|base| libm::pow(base, exponent)).collect(),
            format!("has no finite power {exponent}"),
        ),
    };
    if let Some(row) = values.iter().position(|value| !value.is_finite()) {
        let error = Error::input(format!("`{argument}` {cause}")).hint(format!("remove the row, or `{name}`"));
        return Err(table.blame(error, Some(row)));
    }
    Ok(Some(values))
}

impl Formula {
    /// The table's columns that it reads.
    pub fn columns(&self, table: &Table) -> Result<Vec<String>> {
        let Self { response, terms, .. } = self.resolved(table)?;
        Ok([&response].into_iter().chain(terms.iter().flatten()).map(|name| source(table, name).to_owned()).collect())
    }

    /// Reads `x-1` as `x - 1` and refuses a bare `x^2`, unless the table has a column of that very name.
    pub(super) fn resolved(&self, table: &Table) -> Result<Self> {
        let mut formula = self.clone();
        for (place, term) in formula.terms.iter_mut().enumerate() {
            for name in term.iter_mut().filter(|name| table.column(name).is_err()) {
                if let Some(rest) = name.strip_suffix("-1") {
                    *name = rest.to_owned();
                    formula.has_intercept &= place < self.outranked;
                }
                if let Some((base, _)) = name.rsplit_once('^').filter(|_| table.column(source(table, name)).is_err())
                    && table.column(base).is_ok()
                {
                    let cause = format!("`{name}` may be a power, or just `{}` as in statsmodels and R", base.trim());
                    return Err(Error::input(cause).hint(POWERS));
                }
                let inner = source(table, name);
                if table.column(inner).is_err() && (inner.starts_with(['(', '-']) || inner.starts_with("I(")) {
                    let cure = "a term is a column, `log(a)` or `I(a**2)`, joined to others by `+`, `:` or `*`";
                    return Err(Error::input(format!("cannot read `{name}` in the formula")).hint(cure));
                }
            }
        }
        Ok(formula)
    }

    /// Whether the model has this term, in any order.
    fn has(&self, term: &[String]) -> bool {
        self.terms.iter().any(|other| other.len() == term.len() && term.iter().all(|name| other.contains(name)))
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let terms: Vec<String> = self.terms.iter().map(|term| term.join(":")).collect();
        let terms = if terms.is_empty() { "1".to_owned() } else { terms.join(" + ") };
        write!(f, "{} ~ {terms}{}", self.response, if self.has_intercept { "" } else { " - 1" })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

    use super::{Formula, MAX_TERMS};

    const NAMES: [&str; 12] = ["a", "b", "c", "d", "e f", "é", "1", "log(a)", "`a+b`", "`", "y", ""];
    const OPERATORS: [&str; 8] = ["+", " + ", "*", "*", ":", ":", "", "~"];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

        /// `.ci/extended` runs this with many more seeds.
        #[test]
        fn a_mangled_formula_gives_distinct_terms_or_an_error_with_a_cure(
            parts in vec((select(&NAMES[..9]), select(&OPERATORS[..7])), 0..16),
            slips in vec((0..32usize, prop_oneof![
                select([&NAMES[..], &OPERATORS].concat()).prop_map(String::from),
                any::<char>().prop_map(String::from),
            ]), 0..4),
        ) {
            let mut pieces = vec!["y", "~"];
            pieces.extend(parts.into_iter().flat_map(<[&str; 2]>::from).chain(["z"]));
            slips.iter().for_each(|(at, slip)| pieces.insert(at % (pieces.len() + 1), slip));
            match pieces.concat().parse::<Formula>() {
                Ok(Formula { response, mut terms, .. }) => {
                    prop_assert!(terms.len() <= MAX_TERMS && !terms.concat().contains(&response));
                    terms.iter_mut().for_each(|term| term.sort());
                    terms.sort();
                    prop_assert!(terms.windows(2).all(|pair| pair[0] != pair[1]));
                }
                Err(error) => prop_assert!(error.advice().is_some()),
            }
        }
    }
}
