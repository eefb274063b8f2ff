//! Model formulas in Wilkinson's notation: `y ~ x * group + other`.

use std::{fmt, str::FromStr};

use crate::error::{Error, Result};

const MOST_TERMS: usize = 1000;

/// A response and its terms. `a:b` is an interaction, `a * b` is `a + b + a:b`, and there is always an intercept.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Formula {
    pub(super) response: String,
    /// The columns that each term multiplies.
    pub(super) terms: Vec<Vec<String>>,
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
            name => match name.chars().find(|&c| !(c.is_alphanumeric() || "_.".contains(c))) {
                Some(other) => Err(refuse(format!("`{other}` in `{name}` is not supported"))),
                None => Ok(name.to_owned()),
            },
        };
        let too_many = || refuse(format!("it has more than {MOST_TERMS} terms"));
        let (response, right) = text.split_once('~').ok_or_else(|| refuse("it has no `~`".into()))?;
        let mut formula = Self { response: column(response)?, terms: Vec::new() };
        if right.matches(['+', '*', ':']).count() > MOST_TERMS {
            return Err(too_many());
        }
        for product in right.split('+').filter(|product| product.trim() != "1") {
            let mut crossed: Vec<Vec<String>> = vec![Vec::new()];
            for factor in product.split('*') {
                let names = factor.split(':').map(column).collect::<Result<Vec<_>>>()?;
                crossed.extend(crossed.clone().into_iter().map(|term| [term, names.clone()].concat()));
                if crossed.len() + formula.terms.len() > MOST_TERMS {
                    return Err(too_many());
                }
            }
            for names in &crossed[1..] {
                let term: Vec<String> =
                    (0..names.len()).filter(|&i| !names[..i].contains(&names[i])).map(|i| names[i].clone()).collect();
                if term.contains(&formula.response) {
                    return Err(refuse(format!("`{}` stands on both sides", formula.response)));
                }
                if !formula.has(&term) {
                    formula.terms.push(term);
                }
            }
        }
        Ok(formula)
    }
}

impl Formula {
    /// Whether the model has this term, in any order. The empty term is the intercept.
    pub(super) fn has(&self, term: &[String]) -> bool {
        term.is_empty()
            || self.terms.iter().any(|other| other.len() == term.len() && term.iter().all(|name| other.contains(name)))
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let terms: Vec<String> = self.terms.iter().map(|term| term.join(":")).collect();
        write!(f, "{} ~ {}", self.response, if terms.is_empty() { "1".to_owned() } else { terms.join(" + ") })
    }
}
