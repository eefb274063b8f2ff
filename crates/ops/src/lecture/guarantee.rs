//! The operation `guarantee`.

use calibo_base::{
    Error, Result,
    component::Component,
    settings::{positive, within},
};
use calibo_core::{acquisition::planning::TruVar, numeric::Seed, search::theory};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    action_problem::{ActionProblem, PosedProblem},
    outcomes::arrival,
};
use crate::table_files;

/// What TruVaR spent to become ε-accurate, beside what its theorem and corollaries ask for.
///
/// Ports: `table`, `run`.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Guarantee {
    problem: ActionProblem,
    /// The TruVaR settings of the run. They and `seed` must be those that the run was made with.
    #[schemars(with = "Value")]
    truvar: TruVar,
    seed: Value,
    epsilon: f64,
    /// The T of γ_T in the corollaries.
    horizon: usize,
}

impl Component for Guarantee {
    const NAME: &'static str = "guarantee";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.problem.check().map_err(|error| error.under("problem"))?;
        self.truvar.check().map_err(|error| error.under("truvar"))?;
        positive("epsilon", self.epsilon)?;
        within("horizon", self.horizon, 1..=5000)
    }
}

impl Operation for Guarantee {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("table"), Port::One("run")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let PosedProblem { domain, truth, goal, prior, .. } =
            self.problem.pose(&table_files::read(inputs.one("table")?)?, Seed::of([&self.seed]))?;
        let run = table_files::read(inputs.one("run")?)?;
        let costs = run.numbers("cost")?;
        let measured = arrival(&run.numbers("epsilon")?, self.epsilon).map_or(f64::NAN, |row| costs[row]);
        // The corollaries are stated for a prior of variance 1.
        let epsilon = self.epsilon / prior.outputscale.sqrt();
        let mut levels = Vec::new();
        for level in &self.problem.levels {
            let gamma = theory::information_gain(domain.points(), &prior, level.noise_variance, self.horizon)?.bound;
            levels.push((gamma, (level.noise_variance + prior.noise_variance) / prior.outputscale, level.cost));
        }
        let (best, corollary) =
            theory::best_level(&levels, epsilon).ok_or_else(|| Error::input("there is no level"))?;
        let (gamma, noise_variance, cost) = levels[best];
        let numbers = [
            ("epsilon", self.epsilon),
            ("measured_cost", measured),
            ("theorem_cost", theory::sufficient_cost(&domain, &prior, &truth, goal, &self.truvar, self.epsilon)?),
            ("best_noise_variance", self.problem.levels[best].noise_variance),
            ("gamma", gamma),
            ("corollary_cost", corollary),
            ("ucb_cost", cost * theory::ucb_steps(gamma, noise_variance, epsilon)),
        ];
        table_files::pass_on(&table_files::row([], numbers)?, run.notes())
    }
}
