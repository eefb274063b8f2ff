//! The operation `campaign`.

use calibo_base::{
    Result,
    component::{Component, Selected},
    settings::{canonical, positive, within},
    table::Values,
};
use calibo_core::{
    numeric::Seed,
    search::{Method, Methods, Optimizer, Simulation, Step},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::action_problem::{ActionProblem, PosedProblem};
use crate::table_files;

/// One simulated search over actions, as a table with a row per measurement.
///
/// Ports: `table`.
///
/// Files: `table.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SimulateCampaign {
    problem: ActionProblem,
    /// A rule or an acquisition, as a name or a table of `name` and settings.
    rule: Value,
    /// A surrogate to fit instead of the problem's GP. `rule` must then name an acquisition.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    surrogate: Option<Value>,
    /// The run's seed. Runs with the same seed have the same starting actions and the same pilot rows.
    seed: Value,
    /// How many random actions come first.
    start: usize,
    /// Actions per round; by default 1.
    batch: Option<usize>,
    /// The largest number of measurements to make.
    steps: usize,
    /// No further round begins once this much has been spent.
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
    pub fn select(mut self, methods: &Methods) -> Result<Selected<dyn Operation>> {
        let chosen = self.method(methods)?;
        let (mut code, mut missing) = (chosen.code, chosen.missing);
        self.rule = chosen.settings;
        self.batch = self.batch.or(Some(1));
        if let Some(choice) = &mut self.surrogate {
            let chosen = methods.surrogates.select(choice).map_err(|error| error.under("surrogate"))?;
            *choice = chosen.settings;
            code.extend(chosen.code);
            missing = missing.or(chosen.missing);
        }
        let settings = canonical(&self)?;
        let run = Run { settings: self, methods: methods.clone() };
        Ok(Selected::<dyn Operation>::new(settings, Box::new(run)).reaching(code).lacking(missing))
    }

    fn method(&self, methods: &Methods) -> Result<Selected<Method>> {
        methods.select(&self.rule, self.surrogate.is_none()).map_err(|error| error.under("rule"))
    }
}

struct Run {
    settings: SimulateCampaign,
    /// Each run builds its own method and surrogate, so that any process ends with the run.
    methods: Methods,
}

impl Operation for Run {
    fn ports(&self) -> &'static [Port] {
        &[Port::One("table")]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let SimulateCampaign { ref problem, start, batch, steps, budget, repeats, .. } = self.settings;
        let seed = Seed::of([&self.settings.seed]);
        let PosedProblem { rows, domain, truth, goal, prior, refit, grades } =
            problem.pose(&table_files::read(inputs.one("table")?)?, seed)?;
        let (batch, budget) = (batch.unwrap_or(1), budget.unwrap_or(f64::INFINITY));
        let simulation = Simulation { goal, prior, refit, start, batch, steps, budget, repeats };
        let surrogate =
            self.settings.surrogate.as_ref().map(|choice| self.methods.surrogates.select(choice)).transpose()?;
        let method = *self.settings.method(&self.methods)?.component;
        let configure = |optimizer: Optimizer| {
            let surrogate = surrogate.into_iter().map(|chosen| chosen.component);
            surrogate.fold(optimizer.with_method(method), Optimizer::with_surrogate)
        };
        let steps = simulation.run_with(&domain, &truth, configure, seed)?;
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
        table_files::pass_on(&table, rows.notes())
    }
}
