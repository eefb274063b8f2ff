//! What a run would do with each task.

use std::collections::HashSet;

use crate::{
    digest::Digest,
    ledger::{Ledger, Outputs, TaskOutput},
    plan::TaskId,
    recipe::Recipe,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Prospect {
    /// Its output is known, or it isn't wanted.
    Stays,
    /// Only its digest is known, from a manifest, and a task that may run would need its bytes.
    MayBeNeeded,
    /// It runs only if the output of an earlier task changes.
    MayRun,
    /// Only its digest is known, from a manifest, and it must run because its bytes are needed.
    Needed,
    Runs,
}

pub struct Forecast {
    pub outputs: Outputs,
    pub prospects: Vec<Prospect>,
    /// For each task, whether an earlier one that may run has the same key. Tasks that share a key run once.
    repeats: Vec<bool>,
}

impl Forecast {
    /// Makes the forecast. Where `force` is true for a task, its existing result is ignored, unless it is a pin.
    pub fn new(ledger: &Ledger, force: &dyn Fn(TaskId) -> bool) -> Self {
        let tasks = &ledger.plan.tasks;
        let mut outputs: Outputs = vec![None; tasks.len()];
        let mut prospects = vec![Prospect::Stays; tasks.len()];
        let mut keys: Vec<Option<Digest>> = vec![None; tasks.len()];
        for &id in &ledger.wanted {
            if let Some((known, _)) = ledger.pins.get(&id) {
                outputs[id] = Some(known.clone());
                continue;
            }
            let recipe = ledger.recipe(id, &outputs);
            keys[id] = recipe.as_ref().map(Recipe::key);
            let sought = recipe.zip(keys[id]).filter(|_| !force(id));
            outputs[id] = sought.and_then(|(recipe, key)| ledger.find_keyed(id, &recipe, key));
            let lacks_a_file = |known: &TaskOutput| {
                !known.is_whole
                    && (tasks[id].pin.is_some()
                        || ledger.plan.stage_of(id).is_in_parts
                        || tasks[id].publish.iter().any(|(name, path)| lacks_published(ledger, known, name, path)))
            };
            prospects[id] = match &outputs[id] {
                Some(known) if lacks_a_file(known) => Prospect::Needed,
                Some(_) => Prospect::Stays,
                None if keys[id].is_some() || ledger.unavailable.contains_key(&id) || force(id) => Prospect::Runs,
                None => Prospect::MayRun,
            };
        }
        for &id in ledger.wanted.iter().rev() {
            let demand = match prospects[id] {
                Prospect::Stays => continue,
                Prospect::MayBeNeeded | Prospect::MayRun => Prospect::MayBeNeeded,
                Prospect::Needed | Prospect::Runs => Prospect::Needed,
            };
            for input in
                tasks[id].upstream().filter(|&input| outputs[input].as_ref().is_some_and(|known| !known.is_whole))
            {
                prospects[input] = prospects[input].max(demand);
            }
        }
        let mut seen = HashSet::new();
        let repeats = keys
            .iter()
            .zip(&prospects)
            .map(|(key, &prospect)| prospect != Prospect::Stays && key.is_some_and(|key| !seen.insert(key)));
        Self { repeats: repeats.collect(), outputs, prospects }
    }

    pub fn is_idle(&self) -> bool {
        self.prospects.iter().all(|&prospect| prospect == Prospect::Stays)
    }

    pub fn may_run(&self, id: TaskId) -> bool {
        self.prospects[id] != Prospect::Stays && !self.repeats[id]
    }
}

/// Whether the file or folder `name`, which is published to `path`, is not all among the available files of `known`.
fn lacks_published(ledger: &Ledger, known: &TaskOutput, name: &str, path: &str) -> bool {
    if !path.ends_with('/') {
        return known.contents.file(name).is_none();
    }
    if let Some(all) = ledger.all_files(known) {
        return all.names().any(|file| file.starts_with(name) && known.contents.file(file).is_none());
    }
    let within = ledger.manifest.files.range(path.to_owned()..).take_while(|(other, _)| other.starts_with(path));
    let mut own = within.filter(|(_, file)| file.key == known.computed_key()).peekable();
    own.peek().is_none() || own.any(|(_, file)| known.contents.file(&file.name).is_none())
}
