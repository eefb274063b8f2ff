//! The operation `rank`.

use calibo_base::{
    Error, Result,
    component::Component,
    number::significant,
    table::{Table, filter::Filter},
};
use calibo_core::{
    numeric::summary::mean,
    stats::rank_tests::{Friedman, holm, wilcoxon},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{contest::Contest, summarise::measured};
use crate::table_files;

const LEVEL: f64 = 0.05;

/// Methods in order of a loss, marking those that the paired runs cannot tell apart from the best.
///
/// Ports: `runs`*.
///
/// Files: `table.csv`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rank {
    /// The columns that name a method. Each method needs one run for each problem and `seed`.
    by: Vec<String>,
    /// The columns that name a problem. By default they are `problem` and `dim`, if the runs have them.
    #[serde(skip_serializing_if = "Option::is_none")]
    over: Option<Vec<String>>,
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
        let is_usual = |name: &&str| ["problem", "dim"].contains(name) && !self.by.iter().any(|own| own == name);
        let usual = Vec::from_iter(runs.names().filter(is_usual).map(str::to_owned));
        let contest = Contest::new(&runs, &self.by, self.over.as_ref().unwrap_or(&usual))?;
        let chosen = self.baseline.rows(&runs)?;
        let baseline = contest.methods.iter().position(|rows| chosen.contains(&rows[0]));
        let baseline = baseline.ok_or_else(|| Error::input("no method is the baseline").hint("check `baseline`"))?;
        let column = runs.numbers(&self.loss)?;
        let losses = Vec::from_iter((0..contest.methods.len()).map(|method| contest.values(method, &column)));
        let gap = |own: usize, other: usize| {
            let differences = Vec::from_iter(losses[own].iter().zip(&losses[other]).map(|(own, other)| own - other));
            contest.interval(&differences, losses.len() - 1)
        };
        let means = Vec::from_iter(losses.iter().map(|losses| contest.means(losses)));
        let overall = |method: usize| mean(means[method].iter().copied());
        let p = (contest.problems.len() > 1).then(|| pairwise(&means));
        let on_problem = |problem: usize| Vec::from_iter(means.iter().map(|own| own[problem]));
        let friedman = Friedman::new(&Vec::from_iter((0..contest.problems.len()).map(on_problem)));
        let mean_rank = |method: usize| friedman.mean_ranks[method];
        let is_behind = |own: usize, other: usize| match &p {
            Some(p) => p[own][other] < LEVEL,
            None => gap(own, other).is_ok_and(|[low, ..]| low > 0.0),
        };
        let mut order = Vec::from_iter(0..losses.len());
        order.sort_by(|&a, &b| mean_rank(a).total_cmp(&mean_rank(b)).then(overall(a).total_cmp(&overall(b))));

        let mut measures = vec![(self.loss.as_str(), ["low".to_owned(), "high".to_owned()], column.clone())];
        for name in &self.also {
            let ends = [format!("{name}_low"), format!("{name}_high")];
            measures.push((name, ends, measured(&runs, name, &contest.methods)?));
        }
        let (mut ranking, mut leaders, mut winners) = (Table::default(), Vec::new(), 0);
        for (place, &method) in order.iter().enumerate() {
            let cell = |name: &String| Ok(runs.column(name)?.text(contest.methods[method][0]));
            let cells = self.by.iter().map(cell).collect::<Result<Vec<_>>>()?;
            let name = method_name(&cells, method == baseline);
            let [low, difference, high] = if method == baseline { [f64::NAN; 3] } else { gap(method, baseline)? };
            let against = match () {
                () if method == baseline => "",
                () if high < 0.0 => "better",
                () if low > 0.0 => "worse",
                () => "unclear",
            };
            winners += usize::from(against == "better");
            let standing = match place {
                0 => "best",
                _ if is_behind(method, order[0]) => "behind",
                _ => "tied",
            };
            leaders.extend((standing != "behind").then(|| name.clone()));
            let mut numbers = vec![("rank", place as f64 + 1.0)];
            for (name, [low_name, high_name], column) in &measures {
                let [low, centre, high] = contest.interval(&contest.values(method, column), 1)?;
                // A mean of regrets or errors cannot be negative, however skewed they are.
                let low = if low < 0.0 && !column.iter().any(|&value| value < 0.0) { 0.0 } else { low };
                numbers.extend([(*name, centre), (low_name.as_str(), low), (high_name.as_str(), high)]);
            }
            numbers.push(("share_of_baseline", overall(method) / overall(baseline)));
            numbers.extend([("difference", difference), ("difference_low", low), ("difference_high", high)]);
            // From this method on, the tie lasts until one is behind any before it.
            let joins = |&next: &usize| order[place..next].iter().all(|&earlier| !is_behind(order[next], earlier));
            let last_tie = place + (place..order.len()).take_while(joins).count();
            numbers.extend([("mean_rank", mean_rank(method)), ("tied_to_rank", last_tie as f64)]);
            numbers.push(("p", p.as_ref().map_or(f64::NAN, |p| p[method][baseline])));
            let texts = [("method", name), ("standing", standing.to_owned()), ("against_baseline", against.to_owned())];
            let own = self.by.iter().map(String::as_str).zip(cells);
            ranking.append(&table_files::row(own.chain(texts), numbers)?);
        }
        let scope = if p.is_some() && contest.seed_counts().iter().all(|&seeds| seeds > 1) {
            "On these very problems, by the intervals, "
        } else {
            ""
        };
        let gain = format!("{scope}{winners} of {} methods are clearly better than the baseline.", losses.len() - 1);
        let verdicts = [lead(&contest, &leaders), gain];
        let notes = [runs.notes(), &verdicts, &p.map_or_else(Vec::new, |_| test_notes(&contest, &friedman))].concat();
        let how = "The 95% intervals are Student's, over seeds. A difference from the baseline has that of a paired \
            t-test, widened by Bonferroni's correction.";
        Ok(table_files::with_notes(table_files::write_csv(&ranking)?, &[notes, vec![how.to_owned()]].concat()))
    }
}

/// Random search as a baseline is the same under any surrogate, and an optimiser has the acquisition `none`.
fn method_name(cells: &[String], is_baseline: bool) -> String {
    match cells {
        [.., last] if is_baseline && last == "random" => last.clone(),
        [first, last] if last == "none" => first.clone(),
        _ => cells.join(" + "),
    }
}

fn lead(contest: &Contest, leaders: &[String]) -> String {
    let evidence = match (contest.problems.len(), contest.seed_counts()[0]) {
        (1, 1) => "1 seed".to_owned(),
        (1, seeds) => format!("{seeds} seeds"),
        (problems, _) => format!("{problems} problems"),
    };
    let rivals = match &leaders[1..] {
        [] => return format!("{} is ahead of every other method.", leaders[0]),
        tied if tied.len() > 5 => format!("{} others", tied.len()),
        tied => tied.join(", "),
    };
    format!("{} leads, but {evidence} can't tell it apart from {rivals}.", leaders[0])
}

/// The corrected p-value of each pair of methods. `means` holds each method's loss on every problem.
fn pairwise(means: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let pairs = Vec::from_iter((0..means.len()).flat_map(|a| (0..a).map(move |b| (a, b))));
    let test = |&(a, b): &(usize, usize)| wilcoxon(&Vec::from_iter(means[a].iter().zip(&means[b]).map(|(a, b)| a - b)));
    let mut p = vec![vec![f64::NAN; means.len()]; means.len()];
    for (&(a, b), corrected) in pairs.iter().zip(holm(&Vec::from_iter(pairs.iter().map(test)))) {
        (p[a][b], p[b][a]) = (corrected, corrected);
    }
    p
}

fn test_notes(contest: &Contest, friedman: &Friedman) -> Vec<String> {
    let (problems, methods) = (contest.problems.len(), contest.methods.len());
    let pairs = methods * (methods - 1) / 2;
    let seeds = match contest.seed_counts() {
        [1, 1] => "1 seed".to_owned(),
        [fewest, most] if fewest == most => format!("{most} seeds"),
        [fewest, most] => format!("{fewest} to {most} seeds"),
    };
    let mut notes = vec![format!(
        "The ranks are of means over seeds, on {problems} problems with {seeds} each. Friedman's test gives χ² = {} and \
        p = {}. Every pair of methods is compared by Wilcoxon's signed-rank test over the problems, under Holm's correction.",
        significant(friedman.statistic, 3),
        significant(friedman.p, 2),
    )];
    // The least p-value is that of a method that wins on every problem.
    let needed = (1..).find(|&count| pairs as f64 * libm::exp2(1.0 - count as f64) < LEVEL).unwrap_or(0);
    notes.extend((problems < needed).then(|| {
        format!("With fewer than {needed} problems, that test can separate no pair at 5%, whatever the results.")
    }));
    notes
}
