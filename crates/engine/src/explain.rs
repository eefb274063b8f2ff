//! Why tasks would run.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use crate::{
    causes::{Causes, name_code},
    code::{self, Listing},
    data,
    digest::Digest,
    forecast::{Forecast, Prospect},
    ledger::Ledger,
    plan::{Source, TaskId},
    recipe::{Recipe, changes, flatten},
    standing::Review,
    store::TaskRecord,
};

/// Tasks that would run for the same reasons.
#[derive(Debug, Default, Serialize)]
pub struct Group {
    pub causes: Vec<String>,
    /// Whether they are sure to run. They are not if that depends on what earlier tasks give.
    pub certain: bool,
    /// The number of tasks in each stage.
    pub stages: BTreeMap<String, usize>,
    /// The expected core time, estimated from earlier runs of similar tasks.
    pub seconds: f64,
    /// How many of the tasks have no earlier run to estimate their time from.
    pub untimed: usize,
}

/// Groups the tasks that would run by their reasons, in the order that they would start.
pub fn explain(ledger: &Ledger, forecast: &Forecast) -> Vec<Group> {
    let mut explainer =
        Explainer { ledger, forecast, code_changes: HashMap::new(), listed_changes: Causes::new(ledger) };
    let mut groups = Vec::<Group>::new();
    let mut positions = HashMap::new();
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
    listed_changes: Causes<'a>,
}

impl Explainer<'_> {
    fn causes(&mut self, id: TaskId, recipe: Option<&Recipe>) -> (Vec<String>, bool) {
        let ledger = self.ledger;
        let prospect = self.forecast.prospects[id];
        if matches!(prospect, Prospect::Needed | Prospect::MayBeNeeded) {
            return (
                vec!["the committed results hold its digest, but not the bytes that are needed".into()],
                prospect == Prospect::Needed,
            );
        }
        if let Some(error) = ledger.unavailable.get(&id) {
            return (vec![format!("it cannot run here: {error}")], true);
        }
        if recipe.is_some_and(|recipe| ledger.committed.is_disputed(recipe.key())) {
            return (vec!["two merged versions of the results list different outputs for it".into()], true);
        }
        let (stage, task) = (ledger.plan.stage_of(id), &ledger.plan.tasks[id]);
        let listed = ledger.committed.named(ledger.plan, id);
        // Compare with the run behind the published results, or else with the most similar one. A carried result is
        // compared with the code that it was carried to, which only the manifest knows.
        let mut earlier = ledger.store.history(&stage.name, &task.coordinates);
        if let Some(listed) = listed {
            let is_carried = ledger.committed.carries_of(&listed.group).next().is_some();
            earlier.retain(|record| !is_carried && listed.entry().key == record.recipe.key().into());
        }
        let compared = earlier.iter().map(|record| (self.differences(id, record, recipe), u64::MAX - record.finished));
        let causes = match (compared.min_by_key(|(causes, age)| (causes.len(), *age)), listed) {
            (Some((causes, _)), _) => causes,
            (None, Some(listed)) => self.listed_changes.since(listed, id, recipe),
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

    fn differences(&mut self, id: TaskId, record: &TaskRecord, new: Option<&Recipe>) -> Vec<String> {
        let old = &record.recipe;
        let (plan, store) = (self.ledger.plan, self.ledger.store);
        let operation = &plan.stage_of(id).operation;
        let task = &plan.tasks[id];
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
        let listing = record.data.and_then(|digest| store.listing::<data::Listing>(digest));
        let files = listing.map(|earlier| data::changes(self.ledger.data_of(id), &earlier)).unwrap_or_default();
        for (input, connection) in new.iter().flat_map(|new| &new.inputs).zip(&task.inputs) {
            let is_named =
                !files.is_empty() && connection.sources.iter().all(|source| matches!(source, Source::File(_)));
            if !old.inputs.contains(input) && !is_named {
                let name = |source: &Source| match source {
                    Source::File(file) => file.glob.as_deref().unwrap_or(&file.path).to_owned(),
                    Source::Graph(_) => "graph".into(),
                    Source::Task(input) => format!("`{}`", plan.stage_of(*input).name),
                };
                let names: BTreeSet<String> = connection.sources.iter().map(name).collect();
                causes.push(format!("the input {} changed", Vec::from_iter(names).join(" or ")));
            }
        }
        if causes.is_empty() && files.is_empty() && new.is_some_and(|new| new.inputs != old.inputs) {
            causes.push("it has lost an input, or has other axes that tell its replicates apart".into());
        }
        let changed = self.code_changes.entry([old.code, task.code.digest]).or_insert_with(|| {
            match store.listing::<Listing>(old.code) {
                Some(listing) => name_code(code::differences(&listing, &task.code.listing)),
                None => Vec::from_iter((old.code != task.code.digest).then(|| "its code changed".to_owned())),
            }
        });
        [causes, files, changed.clone()].concat()
    }
}

/// How many tasks are about to be computed only because their code has changed. Derivations are too quick to count.
pub fn stale_by_code_alone(ledger: &Ledger, forecast: &Forecast) -> usize {
    let is_work = |id: TaskId| forecast.may_run(id) && !ledger.plan.tasks[id].operation.is_derivation();
    if ledger.manifest.is_empty() || !ledger.wanted.iter().any(|&id| is_work(id)) {
        return 0;
    }
    let review = Review::new(ledger);
    ledger.wanted.iter().filter(|&&id| is_work(id) && review.can_carry(id)).count()
}
