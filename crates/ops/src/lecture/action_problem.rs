//! A table with a known objective, as a problem of choosing actions.

use calibo_base::{
    Error, Result,
    component::Component,
    settings::{positive, require, within},
    table::Table,
};
use calibo_core::{
    numeric::{
        Seed,
        summary::{max, min},
    },
    problem::{Action, Domain, Goal, Observations, Scale, logged_matrix},
    search::fitted_prior,
    surrogate::{
        Gp,
        gp::{Hyperparameters, Kernel},
    },
};
use ndarray::{Array2, Axis};
use rand::seq::index;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ActionProblem {
    pub inputs: Vec<String>,
    /// Inputs whose logarithm the GP sees.
    #[serde(default)]
    log: Vec<String>,
    objective: String,
    goal: GoalSetting,
    /// The noise levels, with their costs. Each row can be measured at any of them.
    pub levels: Vec<Level>,
    /// Adds to a row's cost in proportion to a column, from that column's lowest value up.
    surcharge: Option<Surcharge>,
    /// The cost of a unit of distance from the previous row, in the inputs' own units.
    #[serde(default)]
    travel: f64,
    /// An input whose highest value alone counts towards the goal.
    fidelity: Option<String>,
    /// Whether only that highest fidelity is offered.
    #[serde(default)]
    top_fidelity_only: bool,
    /// If the table has more rows than this, this many are drawn at random.
    most_rows: Option<usize>,
    model: Model,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum GoalSetting {
    Maximize,
    Minimize,
    Threshold(f64),
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Level {
    pub noise_variance: f64,
    pub cost: f64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Surcharge {
    column: String,
    per_unit: f64,
}

/// Where the GP's kernel comes from. A kernel that is fitted sees standardised inputs.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Model {
    /// The kernel is given. The prior has mean 0 and variance 1, and the inputs are not standardised.
    Known {
        #[schemars(with = "String")]
        kernel: Kernel,
        lengthscale: f64,
    },
    /// The kernel is fitted once to `rows` random rows, whose values the search itself does not see.
    Pilot {
        #[schemars(with = "Value")]
        gp: Gp,
        rows: usize,
    },
    /// The kernel is fitted to the search's own results, once in every `every` rounds.
    Refit {
        #[schemars(with = "Value")]
        gp: Gp,
        every: usize,
    },
}

/// A problem, ready to be searched.
pub struct PosedProblem {
    pub rows: Table,
    pub domain: Domain,
    pub truth: Vec<f64>,
    pub goal: Goal,
    pub prior: Hyperparameters,
    pub refit: Option<(Gp, usize)>,
    /// Each action's fidelity, or its noise variance if the problem has no fidelity.
    pub grades: Vec<f64>,
}

impl ActionProblem {
    pub fn check(&self) -> Result<()> {
        require("levels", !self.levels.is_empty(), "hold at least one level")?;
        self.levels.iter().try_for_each(|level| positive("cost", level.cost)).map_err(|error| error.under("levels"))?;
        require("travel", self.travel >= 0.0, "not be negative")?;
        require("most_rows", self.most_rows != Some(0), "be above zero")?;
        let model = match &self.model {
            Model::Known { lengthscale, .. } => positive("lengthscale", *lengthscale),
            Model::Pilot { gp, rows: count } | Model::Refit { gp, every: count } => {
                gp.check().and(within("model", *count, 1..=5000))
            }
        };
        model.map_err(|error| error.under("model"))
    }

    pub fn pose(&self, table: &Table, seed: Seed) -> Result<PosedProblem> {
        let sample = |purpose: &str, rows: usize, most: usize| {
            index::sample(&mut seed.child(purpose).rng(), rows, most.min(rows)).into_vec()
        };
        let mut rows =
            self.most_rows.map_or_else(|| table.clone(), |most| table.select(&sample("rows", table.rows(), most)));
        if let Some(fidelity) = self.fidelity.as_ref().filter(|_| self.top_fidelity_only) {
            let fidelities = rows.numbers(fidelity)?;
            let top = max(fidelities.clone());
            rows = rows.select(&(0..rows.rows()).filter(|&row| fidelities[row] == top).collect::<Vec<_>>());
        }
        let data = Observations::new(logged_matrix(&rows, &self.inputs, &self.log)?, rows.numbers(&self.objective)?)?;
        let (mut x, truth) = (data.x().rows().to_owned(), data.y().to_vec());
        if !matches!(self.model, Model::Known { .. }) {
            for (input, mut column) in x.columns_mut().into_iter().enumerate() {
                let scale = Scale::of(data.x().column(input));
                column.mapv_inplace(|value| scale.apply(value));
            }
        }
        let (prior, refit) = match &self.model {
            Model::Known { kernel, lengthscale } => (Hyperparameters::new(*kernel, vec![*lengthscale]), None),
            Model::Pilot { gp, rows } => {
                let pilot = sample("pilot", truth.len(), *rows);
                (
                    fitted_prior(gp, &Observations::new(x.select(Axis(0), &pilot), data.select(&pilot).y().to_vec())?)?,
                    None,
                )
            }
            Model::Refit { gp, every } => (Hyperparameters::new(gp.kernel, vec![1.0]), Some((gp.clone(), *every))),
        };
        let goal = match self.goal {
            GoalSetting::Maximize => Goal::Maximize,
            GoalSetting::Minimize => Goal::Minimize,
            GoalSetting::Threshold(threshold) => Goal::Threshold(threshold),
        };
        let domain = self.domain(table, &rows, x)?;
        let fidelities = self.fidelity.as_ref().map(|fidelity| rows.numbers(fidelity)).transpose()?;
        let grade =
            |action: &Action| fidelities.as_ref().map_or(action.noise_variance, |fidelities| fidelities[action.point]);
        Ok(PosedProblem {
            grades: domain.actions().iter().map(grade).collect(),
            rows,
            domain,
            truth,
            goal,
            prior,
            refit,
        })
    }

    fn domain(&self, table: &Table, rows: &Table, x: Array2<f64>) -> Result<Domain> {
        let mut surcharges = vec![0.0; rows.rows()];
        if let Some(Surcharge { column, per_unit }) = &self.surcharge {
            let lowest = min(table.numbers(column)?);
            surcharges = rows.numbers(column)?.iter().map(|value| per_unit * (value - lowest)).collect();
        }
        let offers = |(point, surcharge): (usize, f64)| {
            self.levels.iter().map(move |level| Action::new(point, level.noise_variance, level.cost + surcharge))
        };
        let mut domain = Domain::new(x, surcharges.into_iter().enumerate().flat_map(offers).collect())?;
        if self.travel > 0.0 {
            domain = domain.with_travel(rows.matrix(&self.inputs)? * self.travel)?;
        }
        let Some(fidelity) = &self.fidelity else { return Ok(domain) };
        let input = self.inputs.iter().position(|input| input == fidelity);
        domain.with_fidelity(input.ok_or_else(|| Error::unknown("input", fidelity, &self.inputs).under("fidelity"))?)
    }
}
