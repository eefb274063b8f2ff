//! Why tasks would run.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::{
    code::{self, Listing},
    digest::Digest,
    forecast::{Forecast, Prospect},
    ledger::Ledger,
    outline,
    plan::{Source, TaskId},
    recipe::{Recipe, changes, flatten},
};

/// Tasks that would run for the same reasons.
#[derive(Debug, Default, Serialize)]
pub struct Group {
    pub causes: Vec<String>,
    /// False if they only follow tasks that may give what they gave before.
    pub certain: bool,
    /// Numbers of tasks.
    pub stages: BTreeMap<String, usize>,
    /// Core time, from earlier runs of like tasks.
    pub seconds: f64,
    /// The tasks that have no earlier run to go by.
    pub untimed: usize,
}

/// The groups in the order that they would start.
pub fn explain(ledger: &Ledger, forecast: &Forecast) -> Vec<Group> {
    let mut explainer = Explainer { ledger, forecast, code_changes: HashMap::new(), stage_changes: HashMap::new() };
    let (mut groups, mut positions) = (Vec::<Group>::new(), HashMap::new());
    for &id in ledger.wanted.iter().filter(|&&id| forecast.may_run(id)) {
        let recipe = ledger.recipe(id, &forecast.outputs);
        let (causes, certain) = explainer.causes(id, recipe.as_ref());
        let position = *positions.entry((causes.clone(), certain)).or_insert_with(|| {
            groups.push(Group { causes, certain, ..Group::default() });
            groups.len() - 1
        });
        let group = &mut groups[position];
        *group.stages.entry(ledger.plan.stage_of(id).name.clone()).or_default() += 1;
        match ledger.store.typical_seconds(ledger.plan.tasks[id].class) {
            Some(seconds) => group.seconds += seconds,
            None => group.untimed += 1,
        }
    }
    groups
}

struct Explainer<'a> {
    ledger: &'a Ledger<'a>,
    forecast: &'a Forecast,
    code_changes: HashMap<[Digest; 2], Vec<String>>,
    stage_changes: HashMap<usize, Vec<String>>,
}

impl Explainer<'_> {
    fn causes(&mut self, id: TaskId, recipe: Option<&Recipe>) -> (Vec<String>, bool) {
        let (ledger, prospect) = (self.ledger, self.forecast.prospects[id]);
        if matches!(prospect, Prospect::Needed | Prospect::MayBeNeeded) {
            return (
                vec!["the committed results hold its digest, but not the bytes that are needed".into()],
                prospect == Prospect::Needed,
            );
        }
        let (stage, task) = (ledger.plan.stage_of(id), &ledger.plan.tasks[id]);
        let listed = ledger.manifest.entry(ledger.plan, id);
        // Compare with the run behind the published results, or else with the likest one.
        let published = listed
            .and_then(|entry| ledger.store.outcome(entry.key))
            .and_then(|outcome| ledger.store.decode(outcome.record).ok());
        let earlier =
            published.map_or_else(|| ledger.store.history(&stage.name, &task.coordinates), |record| vec![record]);
        let compared =
            earlier.iter().map(|record| (self.differences(id, &record.recipe, recipe), u64::MAX - record.finished));
        let causes = match (compared.min_by_key(|(causes, age)| (causes.len(), *age)), listed) {
            (Some((causes, _)), _) => causes,
            (None, Some(_)) => self.against_manifest(id),
            (None, None) => return (vec!["it has never run".into()], true),
        };
        match (causes.is_empty(), recipe) {
            (false, _) => (causes, true),
            (true, None) => (vec!["it follows tasks that will run".into()], false),
            (true, Some(_)) if earlier.is_empty() => {
                (vec!["its inputs differ from those behind the committed results".into()], true)
            }
            (true, Some(_)) => (vec!["its stored output is lost or damaged".into()], true),
        }
    }

    fn differences(&mut self, id: TaskId, old: &Recipe, new: Option<&Recipe>) -> Vec<String> {
        let (plan, store) = (self.ledger.plan, self.ledger.store);
        let (operation, task) = (&plan.stage_of(id).operation, &plan.tasks[id]);
        if old.operation != *operation {
            return vec![format!("the operation was `{}`, is `{operation}`", old.operation)];
        }
        let mut causes = Vec::new();
        if old.params != task.params {
            causes.extend(
                changes(&flatten(&old.params), &flatten(&task.params))
                    .into_iter()
                    .map(|change| format!("the parameter {change}")),
            );
        }
        for (input, wire) in new.iter().flat_map(|new| &new.inputs).zip(&task.inputs) {
            if !old.inputs.contains(input) {
                let name = |source: &Source| match source {
                    Source::File(file) => file.0.clone(),
                    Source::Graph(_) => "graph".into(),
                    Source::Task(input) => format!("`{}`", plan.stage_of(*input).name),
                };
                let names: BTreeSet<String> = wire.sources.iter().map(name).collect();
                causes.push(format!("the input {} changed", Vec::from_iter(names).join(" or ")));
            }
        }
        let changed = self.code_changes.entry([old.code, task.code.digest]).or_insert_with(|| {
            match store.decode::<Listing>(old.code) {
                Ok(listing) => name_code(code::differences(&listing, &task.code.listing)),
                Err(_) => Vec::from_iter((old.code != task.code.digest).then(|| "its code changed".to_owned())),
            }
        });
        [causes, changed.clone()].concat()
    }

    /// A manifest has the parameters and the code of whole stages only.
    fn against_manifest(&mut self, id: TaskId) -> Vec<String> {
        let (plan, task) = (self.ledger.plan, &self.ledger.plan.tasks[id]);
        let (stage, own) = (plan.stage_of(id), flatten(&task.params));
        let entry = &self.ledger.manifest.stages[&stage.name];
        let changed = self
            .stage_changes
            .entry(task.stage)
            .or_insert_with(|| changes(&entry.parameters, &outline::parameters(plan, stage.tasks.clone())));
        let is_own =
            |change: &&String| own.keys().any(|name| change.starts_with(&format!("`{}.{name}`", stage.operation)));
        let units = task
            .code
            .listing
            .iter()
            .filter(|(name, digest)| entry.code.get(*name) != Some(digest))
            .map(|(name, _)| name.clone());
        changed
            .iter()
            .filter(is_own)
            .map(|change| format!("the parameter {change}"))
            .chain(name_code(units.collect()))
            .collect()
    }
}

fn name_code(units: Vec<String>) -> Vec<String> {
    units.into_iter().map(|unit| format!("the code changed: {unit}")).collect()
}
