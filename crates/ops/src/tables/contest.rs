//! Methods' runs, paired by problem and seed, and the intervals of their means.

use calibo_base::{
    Error, Result,
    table::{
        Table,
        filter::{group_numbers, groups},
    },
};
use calibo_core::{numeric::summary::mean, stats::paired::interval};

use super::sampling::{clustered_error, divide};

pub struct Contest {
    /// The rows of each method. Every method has the same problem and seed at the same position.
    pub methods: Vec<Vec<usize>>,
    /// The positions of each problem.
    pub problems: Vec<Vec<usize>>,
    /// The number of the seed at each position.
    seeds: Vec<usize>,
}

impl Contest {
    /// The columns `by` name a method, and the columns `over` a problem.
    pub fn new(runs: &Table, by: &[String], over: &[String]) -> Result<Self> {
        let (problem, seed) = (group_numbers(runs, over)?, group_numbers(runs, &["seed".into()])?);
        let case = |&row: &usize| (problem[row], seed[row]);
        let mut methods = groups(runs, by)?;
        methods.iter_mut().for_each(|rows| rows.sort_by_key(case));
        let first = methods.first().ok_or_else(|| Error::input("there are no runs to rank"))?;
        let is_unpaired = |rows: &&Vec<usize>| {
            !rows.iter().map(case).eq(first.iter().map(case)) || !rows.iter().map(case).is_sorted_by(|a, b| a < b)
        };
        if let Some(rows) = methods.iter().find(is_unpaired) {
            let words = by.iter().map(|name| Ok(runs.column(name)?.text(rows[0]))).collect::<Result<Vec<_>>>()?;
            let cause =
                format!("`{}` does not have one run for each problem and seed of the others", words.join(" + "));
            return Err(Error::input(cause)
                .hint("give each method a name of its own, and list the columns that name a problem under `over`"));
        }
        let problem_at = Vec::from_iter(first.iter().map(|&row| problem[row]));
        let problems = divide(&Vec::from_iter(0..first.len()), &problem_at);
        Ok(Self { problems, seeds: first.iter().map(|&row| seed[row]).collect(), methods })
    }

    /// A method's cells of `column`, by position.
    pub fn values(&self, method: usize, column: &[f64]) -> Vec<f64> {
        self.methods[method].iter().map(|&row| column[row]).collect()
    }

    /// The mean of `values` on each problem.
    pub fn means(&self, values: &[f64]) -> Vec<f64> {
        self.problems.iter().map(|places| mean(places.iter().map(|&place| values[place]))).collect()
    }

    /// The fewest and the most seeds that a problem has.
    pub fn seed_counts(&self) -> [usize; 2] {
        let counts = || self.problems.iter().map(Vec::len);
        [counts().min().unwrap_or(0), counts().max().unwrap_or(0)]
    }

    /// The mean over the problems, with the ends of one of `comparisons` intervals that hold together. The problems
    /// are fixed, and the seeds are random.
    pub fn interval(&self, values: &[f64], comparisons: usize) -> Result<[f64; 3]> {
        let each = |places: &Vec<usize>| Vec::from_iter(places.iter().map(|&place| vec![place]));
        let cells = |places: &Vec<usize>| Vec::from_iter(places.iter().map(|&place| values[place]));
        let (strata, cells): (Vec<_>, Vec<_>) =
            self.problems.iter().map(|places| (each(places), cells(places))).unzip();
        let error = clustered_error(&strata, &cells, &self.seeds);
        interval(mean(self.means(values)), error, self.seed_counts()[0], comparisons)
    }
}
