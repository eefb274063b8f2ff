//! One quantity of ours against its published values, cell by cell.

use std::num::NonZeroU32;

use calibo_base::{
    Result,
    number::fixed,
    table::{Table, Values},
};
use calibo_core::{numeric::summary::quantiles, stats::Correlation};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table_files;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Compared {
    pub column: String,
    pub label: String,
    /// Our column, if it has another name than the published one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ours: Option<String>,
    /// The column of its standard error, in both tables or in ours alone.
    error: Option<String>,
    /// How many units, such as seeds, each published value rests on. The published error is then estimated by rescaling
    /// ours from our `units` to this number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    published_units: Option<Units>,
    /// The published table's columns with the ends of its interval, in which our value should lie.
    interval: Option<[String; 2]>,
    /// Our columns with the ends of a range, in which the published value should lie. It is used if there is no `interval`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    range: Option<[String; 2]>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number above zero, or the name of a column")]
enum Units {
    Everywhere(NonZeroU32),
    /// Our column that gives the number for each row.
    Column(String),
}

pub struct Cell {
    own: f64,
    own_error: f64,
    paper: f64,
    paper_error: f64,
    /// Ours minus the paper's, in errors.
    gap: f64,
    /// The ends of the interval or the range, and whether the other side's value lies between them.
    ends: [f64; 2],
    is_inside: Option<bool>,
}

/// The value of the last digit of a printed number.
fn last_digit(printed: &str) -> f64 {
    libm::pow(0.1, printed.split_once('.').map_or(0, |(_, fraction)| fraction.len()) as f64)
}

impl Compared {
    /// The two tables have the same rows.
    pub fn cells(&self, ours: &Table, theirs: &Table) -> Result<Vec<Cell>> {
        let blank = || vec![f64::NAN; ours.rows()];
        let errors = |table: &Table| {
            self.error.as_ref().and_then(|name| table.column(name).ok()).map_or_else(blank, Values::numbers)
        };
        let (own, own_errors) = (ours.numbers(self.ours.as_ref().unwrap_or(&self.column))?, errors(ours));
        let (paper, printed) = (theirs.numbers(&self.column)?, theirs.texts(&self.column)?);
        // Rounding to a digit u leaves a variance of u²/12. A printed error is rounded too, perhaps to zero.
        let (paper_errors, roundings) = match &self.published_units {
            Some(published) => {
                let published = match published {
                    Units::Everywhere(units) => vec![units.get().into(); ours.rows()],
                    Units::Column(name) => ours.numbers(name)?,
                };
                let units = ours.numbers("units")?;
                ((0..ours.rows()).map(|row| own_errors[row] * (units[row] / published[row]).sqrt()).collect(), 1.0)
            }
            None => (errors(theirs), 2.0),
        };
        let [lows, highs] = match (&self.interval, &self.range) {
            (Some([low, high]), _) => [theirs.numbers(low)?, theirs.numbers(high)?],
            (None, Some([low, high])) => [ours.column(low)?.numbers(), ours.column(high)?.numbers()],
            (None, None) => [blank(), blank()],
        };
        let cell = |row: usize| {
            let (own, own_error, paper, paper_error) = (own[row], own_errors[row], paper[row], paper_errors[row]);
            let digit = last_digit(&printed[row]);
            let variance = own_error * own_error + paper_error * paper_error + roundings * digit * digit / 12.0;
            let (low, high) = (lows[row], highs[row]);
            let is_inside = (low <= high).then(|| match self.interval {
                Some(_) => (low..=high).contains(&own),
                None => (low - digit / 2.0..=high + digit / 2.0).contains(&paper),
            });
            let gap = (own - paper) / variance.sqrt();
            Cell { own, own_error, paper, paper_error, gap, ends: [low, high], is_inside }
        };
        Ok((0..ours.rows()).map(cell).collect())
    }

    /// Adds a column to `table` for each figure of `cells`.
    pub fn extend(&self, mut table: Table, cells: &[Cell]) -> Result<Table> {
        let numbers = |figure: fn(&Cell) -> f64| Values::Numbers(cells.iter().map(figure).collect());
        let word = |cell: &Cell| cell.is_inside.map_or("", |is_inside| if is_inside { "yes" } else { "no" }).to_owned();
        for (ending, column) in [
            ("ours", numbers(|cell| cell.own)),
            ("ours_error", numbers(|cell| cell.own_error)),
            ("paper", numbers(|cell| cell.paper)),
            ("paper_error", numbers(|cell| cell.paper_error)),
            ("gap", numbers(|cell| cell.gap)),
            ("inside", Values::Texts(cells.iter().map(word).collect())),
            ("low", numbers(|cell| cell.ends[0])),
            ("high", numbers(|cell| cell.ends[1])),
        ] {
            table = table.with(&format!("{}_{ending}", self.column), column)?;
        }
        Ok(table)
    }

    /// A row on how well `cells` agree.
    pub fn summary(&self, cells: &[Cell]) -> Result<Table> {
        let score = Score::of(cells);
        let count = |hits: Option<usize>| hits.map_or(String::new(), |hits| format!("{hits} of {}", cells.len()));
        // Spearman's correlation is Pearson's of the ranks, with ties sharing theirs.
        let ranks = |side: fn(&Cell) -> f64| {
            let rank = |own: f64| cells.iter().map(side).map(|x| f64::from(x < own) + f64::from(x <= own)).sum();
            Values::Numbers(cells.iter().map(side).map(rank).collect())
        };
        let ranked = Table::new([("ours", ranks(|cell| cell.own)), ("paper", ranks(|cell| cell.paper))])?;
        let rank_correlation =
            Correlation::new(&ranked, "ours", "paper", None).map_or(f64::NAN, |correlation| correlation.r);
        table_files::row(
            [
                ("quantity", self.label.clone()),
                ("within_two_errors", count(score.near)),
                ("inside_interval", count(score.inside)),
            ],
            [("rank_correlation", rank_correlation), ("median_percent_off", score.median_percent_off)],
        )
    }

    /// One sentence on how well `cells` agree. `names` says where each stands in its table.
    pub fn sentence(&self, cells: &[Cell], names: &[String]) -> String {
        let Score { near, inside, median_percent_off } = Score::of(cells);
        let place = match self.interval {
            Some(_) => "ours lies in the printed interval",
            None => "the printed value lies in our range",
        };
        let clauses = [
            inside.map(|count| format!("{place} in {count}")),
            near.map(|count| format!("the gap is at most two errors in {count}")),
        ];
        let counts: String = clauses.into_iter().flatten().map(|clause| clause + ", ").collect();
        let joint = if counts.is_empty() { "" } else { "and " };
        let median = fixed(median_percent_off, usize::from(median_percent_off < 10.0));
        let gaps = cells.iter().map(|cell| cell.gap.abs()).zip(names).filter(|(gap, _)| gap.is_finite());
        let largest = gaps
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(String::new(), |(gap, name)| format!("; the largest gap is {} errors ({name})", fixed(gap, 1)));
        format!("Of {} cells, {counts}{joint}the median difference is {median}%{largest}.", cells.len())
    }
}

/// A count is `None` if no cell can be judged that way.
struct Score {
    near: Option<usize>,
    inside: Option<usize>,
    /// The median of |ours − paper| / |paper|, leaving out printed zeros.
    median_percent_off: f64,
}

impl Score {
    fn of(cells: &[Cell]) -> Self {
        let count =
            |judge: fn(&Cell) -> Option<bool>| cells.iter().filter_map(judge).map(usize::from).reduce(|a, b| a + b);
        let percents = cells.iter().map(|cell| 100.0 * (cell.own / cell.paper - 1.0).abs());
        let percents: Vec<f64> = percents.filter(|percent| percent.is_finite()).collect();
        Self {
            near: count(|cell| cell.gap.is_finite().then(|| cell.gap.abs() <= 2.0)),
            inside: count(|cell| cell.is_inside),
            median_percent_off: if percents.is_empty() { f64::NAN } else { quantiles(percents, [0.5])[0] },
        }
    }
}
