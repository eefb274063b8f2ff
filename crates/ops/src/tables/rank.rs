//! `rank`: methods in order of a loss, marking those that the paired seeds cannot tell apart from the best.

use calibo_base::{
    Error, Result,
    component::Component,
    table::{
        Table,
        filter::{Filter, groups},
    },
};
use calibo_core::{numeric::summary::mean, stats::paired::interval};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table_files;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rank {
    /// The columns that name a method. Each method needs one run for each `seed`.
    by: Vec<String>,
    /// The column to rank by. Lower is better.
    loss: String,
    /// Selects the runs of the method that the others are compared with.
    baseline: Filter,
    /// Further columns to average.
    #[serde(default)]
    also: Vec<String>,
}

impl Component for Rank {
    const NAME: &'static str = "rank";
    const MODULE: &'static str = module_path!();
}

impl Operation for Rank {
    fn ports(&self) -> &'static [Port] {
        &[Port::Many("runs")]
    }

    fn is_derivation(&self) -> bool {
        true
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let runs = table_files::gather(inputs, "runs", false)?.0;
        let seeds = runs.numbers("seed")?;
        let losses = runs.numbers(&self.loss)?;
        let mut methods = groups(&runs, &self.by)?;
        methods.iter_mut().for_each(|rows| rows.sort_by(|&a, &b| seeds[a].total_cmp(&seeds[b])));
        let of = |rows: &[usize], values: &[f64]| rows.iter().map(|&row| values[row]).collect::<Vec<f64>>();
        let baseline = self.baseline.rows(&runs)?;
        let baseline = methods.iter().find(|rows| baseline.contains(&rows[0])).cloned();
        let Some(baseline) =
            baseline.filter(|baseline| methods.iter().all(|rows| of(rows, &seeds) == of(baseline, &seeds)))
        else {
            return Err(Error::input("a ranking needs a baseline, and the same seeds for every method"));
        };
        methods.sort_by(|a, b| mean(of(a, &losses)).total_cmp(&mean(of(b, &losses))));
        let gap = |own: &[usize], other: &[usize]| {
            interval(
                &own.iter().zip(other).map(|(&own, &other)| losses[own] - losses[other]).collect::<Vec<_>>(),
                methods.len() - 1,
            )
        };
        let mut ranking = Table::default();
        let mut leaders = Vec::new();
        let mut winners = 0;
        for (place, rows) in methods.iter().enumerate() {
            let cells = self
                .by
                .iter()
                .map(|name| Ok((name.as_str(), runs.column(name)?.text(rows[0]))))
                .collect::<Result<Vec<_>>>()?;
            let mut words: Vec<&str> = cells.iter().map(|(_, cell)| cell.as_str()).collect();
            if *rows == baseline {
                words.drain(..words.len().saturating_sub(1));
            }
            let against = match gap(rows, &baseline)? {
                _ if *rows == baseline => "",
                [_, _, high] if high < 0.0 => "better",
                [low, _, _] if low > 0.0 => "worse",
                _ => "unclear",
            };
            let is_leader = gap(rows, &methods[0])?[0] <= 0.0;
            let method = words.join(" + ");
            leaders.extend(is_leader.then(|| method.clone()));
            winners += usize::from(against == "better");
            let standing = if place == 0 {
                "best"
            } else if is_leader {
                "tied"
            } else {
                "behind"
            };
            let texts =
                [("method", method), ("standing", standing.to_owned()), ("against_baseline", against.to_owned())];
            let [low, loss, high] = interval(&of(rows, &losses), 1)?;
            let mut numbers = vec![
                ("rank", place as f64 + 1.0),
                (self.loss.as_str(), loss),
                ("low", low),
                ("high", high),
                ("share_of_baseline", loss / mean(of(&baseline, &losses))),
            ];
            for name in &self.also {
                numbers.push((name, mean(of(rows, &runs.numbers(name)?))));
            }
            ranking.append(&table_files::row(cells.iter().cloned().chain(texts), numbers)?);
        }
        let lead = match &leaders[1..] {
            [] => format!("{} is ahead of every other method.", leaders[0]),
            tied if tied.len() > 5 => format!(
                "{} leads, but {} seeds can't tell it apart from the {} that are marked as tied.",
                leaders[0],
                baseline.len(),
                tied.len()
            ),
            tied => format!(
                "{} leads, but {} seeds can't tell it apart from {}.",
                leaders[0],
                baseline.len(),
                tied.join(", ")
            ),
        };
        let gain = format!("{winners} of {} methods are clearly better than the baseline.", methods.len() - 1);
        Ok(table_files::with_notes(table_files::write_csv(&ranking)?, &[runs.notes(), &[lead, gain]].concat()))
    }
}
