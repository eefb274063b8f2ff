//! Keys each wanted task in order, and looks for its result. `status`, `repro`, `audit`, `carry` and the transfers all
//! go by this walk, so they cannot disagree.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    convert::Infallible,
};

use crate::{
    key::{
        digest::Digest,
        reads::{Changed, Seen},
        recipe::Recipe,
    },
    plan::TaskId,
    results::{Outputs, Results, TaskOutput},
    watch,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    /// No goal needs it.
    Outside,
    Pinned,
    /// Its result counts, and so do those of all tasks before it.
    Current,
    /// It is current but known only by its digest, and a waiting task would need its bytes.
    MayBeNeeded,
    /// It is current but known only by its digest, and it must run because its bytes are needed.
    Needed,
    /// It follows a stale task, so its key is not yet known.
    Waiting,
    /// No result counts for it.
    Stale,
}

pub struct Survey<'a> {
    pub results: &'a Results<'a>,
    states: Vec<State>,
    /// Each task's output. Where none counts, it is what the manifest lists, so that later tasks can be judged too.
    pub recorded: Outputs,
    /// For each task, whether it or an earlier one has changed in more than its code.
    is_changed: Vec<bool>,
    /// The other tasks whose own code, scripts or software have changed, each with the digest of the code that computed it.
    pub carriable: BTreeMap<TaskId, Digest>,
    /// The tasks that would share the run of an earlier one, because they have its key.
    repeats: HashSet<TaskId>,
}

impl<'a> Survey<'a> {
    pub fn new(results: &'a Results) -> Self {
        let Ok(survey) = Self::fetching(results, |_, _| Ok::<(), Infallible>(()));
        survey
    }

    /// Like `new`, but each task whose key is known first goes to `fetch`, which may bring its result into the cache.
    pub fn fetching<E>(
        results: &'a Results,
        mut fetch: impl FnMut(TaskId, &Recipe) -> Result<(), E>,
    ) -> Result<Self, E> {
        loop {
            let survey = Self::walk(results, &mut fetch)?;
            if survey.mixing_stages().into_iter().filter(|&stage| results.renew(stage)).count() == 0 {
                return Ok(survey);
            }
        }
    }

    fn walk<E>(results: &'a Results, fetch: &mut impl FnMut(TaskId, &Recipe) -> Result<(), E>) -> Result<Self, E> {
        let count = results.plan.tasks.len();
        let mut survey = Self {
            results,
            states: vec![State::Outside; count],
            recorded: vec![None; count],
            is_changed: vec![false; count],
            carriable: BTreeMap::new(),
            repeats: HashSet::new(),
        };
        for &id in &results.wanted {
            let recipe = survey.assumed_recipe(id);
            recipe.iter().filter(|_| !survey.follows_stale(id)).try_for_each(|recipe| fetch(id, recipe))?;
            survey.judge(id, recipe.as_ref());
        }
        survey.demand_bytes();
        let mut keys = HashSet::new();
        let is_repeat = |&id: &TaskId| survey.may_run(id) && survey.recipe(id).is_some_and(|it| !keys.insert(it.key()));
        survey.repeats = results.wanted.iter().copied().filter(is_repeat).collect();
        Ok(survey)
    }

    /// The stages that have results under other software beside a task that must run here, or that already has.
    fn mixing_stages(&self) -> Vec<usize> {
        let is_mixing = |ids: &&[TaskId]| {
            let watched = ids.iter().filter_map(|&id| self.output(id)?.seen.as_ref());
            let distinct = BTreeMap::from_iter(watched.map(|seen| (seen.digest, seen)));
            let (native, other): (Vec<&Seen>, Vec<&Seen>) =
                distinct.values().partition(|it| watch::changes(it).is_empty());
            let differs = |seen: &&Seen| native.iter().any(|own| seen.reads.changes_in(&own.reads).next().is_some());
            let must_run = |&id: &TaskId| matches!(self.states[id], State::Needed | State::Stale);
            // A result that only lacks its data here was made with the same software.
            let has_other_software =
                |seen: &&Seen| watch::changes(seen).iter().any(|it| it.was.item.kind.is_software());
            other.iter().any(has_other_software) && (ids.iter().any(must_run) || other.iter().any(differs))
        };
        let plan = self.results.plan;
        plan.by_stage(&self.results.wanted).filter(is_mixing).map(|ids| plan.tasks[ids[0]].stage).collect()
    }

    /// How this machine differs from those that made the results which count all the same, each with its stages.
    pub fn other_software(&self) -> BTreeMap<String, BTreeSet<String>> {
        let mut stages = BTreeMap::<Changed, BTreeSet<String>>::new();
        for (id, known) in self.results.wanted.iter().filter_map(|&id| Some((id, self.output(id)?))) {
            for change in known.changes().iter().filter(|change| !change.is_binding()) {
                stages.entry(change.clone()).or_default().insert(self.results.plan.stage_of(id).name.clone());
            }
        }
        stages.into_iter().map(|(change, stages)| (change.to_string(), stages)).collect()
    }

    /// Surveys every task again.
    pub fn renew(&mut self) {
        self.recorded = Vec::new();
        *self = Self::new(self.results);
    }

    /// Judges the task again, now that the tasks before it have ended. Returns its recipe if it must run and can.
    pub fn revisit(&mut self, id: TaskId) -> Option<Recipe> {
        let (was_needed, recipe) = (self.states[id] == State::Needed, self.assumed_recipe(id));
        self.judge(id, recipe.as_ref());
        if was_needed && self.output(id).is_some_and(|known| !known.is_whole) {
            self.states[id] = State::Needed;
        }
        recipe.filter(|_| matches!(self.states[id], State::Needed | State::Stale) && !self.follows_stale(id))
    }

    /// `recipe` assumes that the stale tasks before this one will give what the manifest lists.
    fn judge(&mut self, id: TaskId, recipe: Option<&Recipe>) {
        let (results, task) = (self.results, &self.results.plan.tasks[id]);
        if let Some(pin) = results.given.pins.get(&id) {
            (self.states[id], self.recorded[id]) = (State::Pinned, Some(pin.output.clone()));
            return;
        }
        let found = recipe.and_then(|recipe| results.find(id, recipe));
        let must_run = results.is_forced(id) || results.given.unavailable.contains_key(&id);
        self.states[id] = match &found {
            _ if self.follows_stale(id) && !must_run => State::Waiting,
            Some(known) if !self.follows_stale(id) => {
                if lacks_a_file(results, id, known) {
                    State::Needed
                } else {
                    State::Current
                }
            }
            _ => State::Stale,
        };
        self.is_changed[id] = task.upstream().any(|input| self.is_changed[input]);
        self.recorded[id] = found.or_else(|| self.as_listed(id, recipe));
    }

    /// What the manifest lists for a task whose result it does not vouch for.
    fn as_listed(&mut self, id: TaskId, recipe: Option<&Recipe>) -> Option<TaskOutput> {
        let (committed, code) = (&self.results.committed, &self.results.plan.tasks[id].shared.code);
        let listed = committed.named(id);
        let earlier = listed.zip(recipe).and_then(|(listed, recipe)| {
            let earlier = committed.index.earlier(listed, recipe, code)?;
            let seen = listed.entry().seen.as_ref();
            let changes = seen.map(watch::changes).unwrap_or_default();
            // A carry may have brought scripts that the listed reads lack.
            let was_carried = seen.is_some() && committed.index.carries_of(&listed.group).next().is_some();
            let is_code_alone =
                (earlier != *recipe || !changes.is_empty() || was_carried) && !changes.iter().any(Changed::is_data);
            is_code_alone.then(|| (earlier.code, seen.map_or_else(|| earlier.key(), Seen::key)))
        });
        let Some((from, key)) = earlier else {
            self.is_changed[id] = true;
            return Some(committed.outdated(listed?.entry()));
        };
        if !self.is_changed[id] {
            self.carriable.insert(id, from);
        }
        Some(committed.output(key, listed?.entry()))
    }

    /// Marks the tasks whose bytes a later task needs, from the last task back.
    fn demand_bytes(&mut self) {
        for &id in self.results.wanted.iter().rev() {
            let demand = match self.states[id] {
                State::Outside | State::Pinned | State::Current => continue,
                State::MayBeNeeded | State::Waiting => State::MayBeNeeded,
                State::Needed | State::Stale => State::Needed,
            };
            for input in self.results.plan.tasks[id].upstream() {
                if self.output(input).is_some_and(|known| !known.is_whole) {
                    self.states[input] = self.states[input].max(demand);
                }
            }
        }
    }

    pub fn state(&self, id: TaskId) -> State {
        self.states[id]
    }

    /// Whether the task is current or carried, and so is all that it depends on. A pin is neither.
    pub fn holds(&self, id: TaskId) -> bool {
        (State::Current..=State::Needed).contains(&self.states[id])
    }

    pub fn is_stale(&self, id: TaskId) -> bool {
        self.states[id] >= State::Waiting
    }

    pub fn follows_stale(&self, id: TaskId) -> bool {
        self.results.plan.tasks[id].upstream().any(|input| self.is_stale(input))
    }

    /// Whether a run may have to compute it. Tasks that share a key count once.
    pub fn may_run(&self, id: TaskId) -> bool {
        self.states[id] > State::Current && !self.repeats.contains(&id)
    }

    pub fn is_idle(&self) -> bool {
        self.states.iter().all(|&state| state <= State::Current)
    }

    /// The task's output, if one counts.
    pub fn output(&self, id: TaskId) -> Option<&TaskOutput> {
        self.recorded[id].as_ref().filter(|_| !self.is_stale(id))
    }

    /// The task's recipe, if the outputs of all its inputs are known.
    pub fn recipe(&self, id: TaskId) -> Option<Recipe> {
        if self.follows_stale(id) { None } else { self.assumed_recipe(id) }
    }

    /// The task's recipe, if the stale tasks before it give what the manifest lists.
    pub fn assumed_recipe(&self, id: TaskId) -> Option<Recipe> {
        if self.results.is_pinned(id) { None } else { self.results.given.recipe(id, &self.recorded) }
    }

    /// The outputs of the tasks that are left with nothing to do.
    pub fn into_finished(self) -> Outputs {
        self.recorded
            .into_iter()
            .zip(self.states)
            .map(|(known, state)| known.filter(|_| state < State::Needed))
            .collect()
    }
}

/// Whether a file of the output must be pinned, kept in a part or published, and is not at hand.
fn lacks_a_file(results: &Results, id: TaskId, known: &TaskOutput) -> bool {
    let task = &results.plan.tasks[id];
    !known.is_whole
        && (task.pin.is_some()
            || results.plan.stage_of(id).is_in_parts
            || task.publish.iter().any(|(name, path)| lacks_published(results, known, name, path)))
}

/// Whether the file or folder `name`, which is published to `path`, is not all among the available files of `known`.
fn lacks_published(results: &Results, known: &TaskOutput, name: &str, path: &str) -> bool {
    if !path.ends_with('/') {
        return known.contents.file(name).is_none();
    }
    if let Some(all) = results.committed.all_files(known) {
        return all.names().any(|file| file.starts_with(name) && known.contents.file(file).is_none());
    }
    let within = results.manifest.files.range(path.to_owned()..).take_while(|(other, _)| other.starts_with(path));
    let mut own = within.filter(|(_, file)| file.key == known.computed_key()).peekable();
    own.peek().is_none() || own.any(|(_, file)| known.contents.file(&file.name).is_none())
}
