//! `campaign`: one simulated search over actions, as a table with a row per measurement.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    action_problem::{ActionProblem, Posed},
    formats::tables,
};
use crate::{
    acquisition::planning::Rule,
    component::{Component, Registry, Selected},
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    numeric::Seed,
    search::{Simulation, Step},
    settings::{canonical, positive, within},
    table::Values,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SimulateCampaign {
    problem: ActionProblem,
    /// A name, or a table of `name` and settings.
    rule: Value,
    /// The run's identity. Runs that share it share their start and their pilot.
    seed: Value,
    /// How many random actions come first.
    start: usize,
    /// Actions per round; by default 1.
    batch: Option<usize>,
    /// The most measurements.
    steps: usize,
    /// No round begins once so much is spent.
    budget: Option<f64>,
    /// Whether an action may be taken again.
    #[serde(default)]
    repeats: bool,
}

impl Component for SimulateCampaign {
    const NAME: &'static str = "campaign";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.problem.check().map_err(|error| error.under("problem"))?;
        within("steps", self.steps, 1..=5000)?;
        within("batch", self.batch.unwrap_or(1), 1..=5000)?;
        positive("budget", self.budget.unwrap_or(1.0))
    }
}

impl SimulateCampaign {
    pub fn select(mut self, rules: &Registry<dyn Rule>) -> Result<Selected<dyn Operation>> {
        let Selected { component: rule, settings, code, missing } =
            rules.select(&self.rule).map_err(|error| error.under("rule"))?;
        (self.rule, self.batch) = (settings, self.batch.or(Some(1)));
        Ok(Selected { settings: canonical(&self)?, component: Box::new(Run { settings: self, rule }), code, missing })
    }
}

struct Run {
    settings: SimulateCampaign,
    rule: Box<dyn Rule>,
}

impl Operation for Run {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("table")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let SimulateCampaign { ref problem, start, batch, steps, budget, repeats, .. } = self.settings;
        let seed = Seed::of([&self.settings.seed]);
        let Posed { rows, domain, truth, goal, prior, refit, grades } =
            problem.pose(&tables::read(inputs.one("table")?)?, seed)?;
        let (batch, budget) = (batch.unwrap_or(1), budget.unwrap_or(f64::INFINITY));
        let steps = Simulation { goal, prior, refit, start, batch, steps, budget, repeats }.run(
            &domain,
            &truth,
            &*self.rule,
            seed,
        )?;

        let each = |value: &dyn Fn(&Step) -> f64| Values::Numbers(steps.iter().map(value).collect());
        let running = |value: &dyn Fn(&Step) -> f64| {
            let add = |sum: &mut f64, step: &Step| {
                *sum += value(step);
                Some(*sum)
            };
            Values::Numbers(steps.iter().scan(0.0, add).collect())
        };
        let points: Vec<usize> = steps.iter().map(|step| domain.actions()[step.action].point).collect();
        let mut table = (rows.only(&problem.inputs)?.select(&points))
            .with("step", running(&|_| 1.0))?
            .with("round", each(&|step| step.round as f64))?
            .with("price", each(&|step| step.cost))?
            .with("cost", running(&|step| step.cost))?
            .with("epsilon", each(&|step| step.epsilon))?;
        if goal.threshold().is_some() {
            table = table.with("f1", each(&|step| step.f1.unwrap_or(f64::NAN)))?;
        }
        let mut distinct = grades.clone();
        distinct.sort_by(f64::total_cmp);
        distinct.dedup();
        for (rank, &grade) in distinct.iter().enumerate().take(100) {
            let spent = running(&|step| if grades[step.action] == grade { step.cost } else { 0.0 });
            table = table.with(&format!("cost_{}", rank + 1), spent)?;
        }
        tables::pass_on(&table, rows.notes())
    }
}
