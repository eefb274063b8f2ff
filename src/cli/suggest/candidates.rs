//! Candidates from ranges and levels, for a sheet that lists none.

use rand::{RngExt, seq::SliceRandom};

use crate::{cli::inputs::finite, numeric::Seed, problem::encoding::Kind, report::number::significant};

/// The values that one input may take.
#[derive(Clone)]
pub enum Space {
    Range { low: f64, high: f64, is_log: bool, is_whole: bool },
    Levels(Vec<String>),
}

pub fn range(text: &str) -> Result<(String, Space), String> {
    const FORM: &str =
        "write COLUMN=LOW:HIGH with LOW below HIGH, then :log for a log scale above zero, or :int for whole numbers";
    let (name, rest) = text.rsplit_once('=').ok_or(FORM)?;
    let [low, high, ref flags @ ..] = rest.split(':').collect::<Vec<_>>()[..] else { return Err(FORM.into()) };
    let (low, high, is_log, is_whole) = (finite(low)?, finite(high)?, flags.contains(&"log"), flags.contains(&"int"));
    let is_sound =
        low < high && (high - low).is_finite() && (low > 0.0 || !is_log) && (low.ceil() <= high || !is_whole);
    if !is_sound || flags.len() != usize::from(is_log) + usize::from(is_whole) {
        return Err(FORM.into());
    }
    Ok((name.to_owned(), Space::Range { low, high, is_log, is_whole }))
}

pub fn levels(text: &str) -> Result<(String, Space), &'static str> {
    let (name, rest) = text.split_once('=').ok_or("write COLUMN=A,B,C")?;
    let levels: Vec<String> = rest.split(',').map(|level| level.trim().to_owned()).collect();
    let is_faulty =
        |(index, level): (usize, &String)| level.is_empty() || level.contains(';') || levels[..index].contains(level);
    if levels.iter().enumerate().any(is_faulty) {
        return Err("separate the levels by commas, give each once, and write numbers with a decimal point");
    }
    Ok((name.to_owned(), Space::Levels(levels)))
}

impl Space {
    /// What the sheet's own rows span.
    pub fn seen(kind: &Kind, values: &[f64]) -> Option<Self> {
        let is_whole = values.iter().all(|value| value.is_nan() || value.fract() == 0.0);
        match kind {
            &(Kind::Linear([low, high]) | Kind::Log([low, high])) => {
                Some(Self::Range { low, high, is_log: matches!(kind, Kind::Log(_)), is_whole })
            }
            Kind::Categorical(labels, _) => Some(Self::Levels(labels.clone())),
            Kind::Constant(value) => Some(Self::Levels(vec![value.clone()])),
            Kind::Unused(_) => None,
        }
    }

    pub fn admits(&self, cell: &str) -> bool {
        let number = cell.parse::<f64>().ok();
        match self {
            Self::Range { low, high, .. } => number.is_some_and(|number| (*low..=*high).contains(&number)),
            Self::Levels(levels) => {
                levels.iter().any(|level| level == cell || (number.is_some() && level.parse().ok() == number))
            }
        }
    }

    /// The value a `share` of the way through, rounded to what someone can set.
    fn at(&self, share: f64) -> String {
        match *self {
            Self::Levels(ref levels) => levels[((share * levels.len() as f64) as usize).min(levels.len() - 1)].clone(),
            Self::Range { low, high, is_log, is_whole } => {
                let (from, to) = if is_whole && !is_log { (low - 0.5, high + 0.5) } else { (low, high) };
                let value = if is_log { from * libm::pow(to / from, share) } else { from + share * (to - from) };
                if is_whole {
                    return (value.round().clamp(low.ceil(), high.floor()) + 0.0).to_string();
                }
                let extra = if is_log { 0.0 } else { libm::log10(value.abs() / (high - low)).ceil() };
                significant(value, (3.0 + extra).clamp(1.0, 15.0) as usize)
                    .parse()
                    .unwrap_or(value)
                    .clamp(low, high)
                    .to_string()
            }
        }
    }
}

/// A column of cells for each space: every combination if they are all levels and there are at most `count`,
/// and else a Latin hypercube (McKay, Beckman and Conover 1979).
pub fn generate(spaces: &[Space], count: usize, seed: Seed) -> Vec<Vec<String>> {
    let sizes: Option<Vec<usize>> =
        spaces.iter().map(|space| if let Space::Levels(levels) = space { Some(levels.len()) } else { None }).collect();
    let combinations =
        sizes.as_ref().and_then(|sizes| sizes.iter().try_fold(1usize, |product, &size| product.checked_mul(size)));
    let column = |(input, space): (usize, &Space)| {
        if let Some((sizes, total)) = sizes.as_ref().zip(combinations.filter(|&total| total <= count)) {
            let (stride, size) = (sizes[input + 1..].iter().product::<usize>(), sizes[input]);
            return (0..total).map(|row| space.at(((row / stride % size) as f64 + 0.5) / size as f64)).collect();
        }
        let (mut strata, mut rng) = (Vec::from_iter(0..count), seed.child("candidates").child(input).rng());
        strata.shuffle(&mut rng);
        strata.into_iter().map(|stratum| space.at((stratum as f64 + rng.random::<f64>()) / count as f64)).collect()
    };
    spaces.iter().enumerate().map(column).collect()
}
