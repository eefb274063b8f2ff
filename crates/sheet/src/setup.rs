//! An optimiser, from what a user says in words. The command line and the Python package both come through here.

use calibo_base::{Result, component::Component};
use calibo_core::{
    numeric::Seed,
    problem::{Requirement, Space},
    protocol::Protocol,
    search::{Method, Methods, Objective, Optimizer},
    surrogate::Gp,
};
use serde_json::Value;

/// How the experiments are to be chosen.
pub struct Setup<'a> {
    pub methods: &'a Methods,
    pub protocol: Protocol,
    /// A name, or a table of `name` and settings.
    pub surrogate: Value,
    /// By default the problem decides.
    pub method: Option<&'a str>,
    pub seed: Seed,
}

impl Setup<'_> {
    /// An optimiser that has been told nothing yet. The `requirements` are those on outcomes.
    pub fn optimizer(
        &self,
        space: Space,
        objectives: Vec<Objective>,
        requirements: Vec<Requirement>,
    ) -> Result<Optimizer> {
        let method = self.method.map(|name| self.method(name, space.domain().has_costs())).transpose()?;
        let optimizer = Optimizer::for_objectives(space, objectives, self.seed)?;
        let optimizer = requirements.into_iter().try_fold(optimizer, Optimizer::with_requirement)?;
        let optimizer = method.into_iter().fold(optimizer, Optimizer::with_method);
        // The optimiser has a GP of its own, which rules need, and which it fits once for a whole batch.
        if self.surrogate == Gp::NAME {
            return Ok(if self.protocol == Protocol::Sound { optimizer } else { optimizer.with_gp(Gp::default()) });
        }
        let surrogate = self.methods.surrogates.select(&self.protocol.surrogate(self.surrogate.clone()))?;
        Ok(optimizer.with_surrogate(surrogate.ready()?))
    }

    /// A method that can weigh costs does so wherever there are any.
    fn method(&self, name: &str, has_costs: bool) -> Result<Method> {
        let mut chosen = self.methods.select(&self.protocol.completed(&name.into()), false)?;
        if let Some(per_cost) = chosen.settings.get_mut("per_cost") {
            *per_cost = has_costs.into();
            chosen = self.methods.select(&chosen.settings, false)?;
        }
        Ok(*chosen.ready()?)
    }
}

/// Sorts conditions into the limits, which name only `inputs`, and the requirements on outcomes.
pub fn limits_and_requirements(
    conditions: Vec<Requirement>,
    inputs: &[String],
) -> (Vec<Requirement>, Vec<Requirement>) {
    conditions.into_iter().partition(|condition| condition.names().all(|name| inputs.iter().any(|input| input == name)))
}
