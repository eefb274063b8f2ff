//! Finds the causes of a task's state, by comparing it with its last run: the one in the cache, which is known in every
//! detail, or else the one that the manifest lists.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use super::{Cause, State, Survey};
use crate::{
    inputs::{
        data::{self, FileChange},
        declared::{Files, tree_digest},
        found,
    },
    key::{
        change::{Change, changes, flatten},
        code::{self, Listing},
        digest::Digest,
        reads::{Changed, Seen, full_key},
        recipe::Recipe,
    },
    plan::{Source, TaskId, outline},
    results::{
        Results, TaskOutput,
        manifest::Listed,
        store::{Store, TaskRecord},
    },
    watch,
};

/// It remembers its answers, because many tasks share them.
pub struct Explainer<'a> {
    survey: &'a Survey<'a>,
    /// The changed parameters, for each stage and listed group.
    parameters: HashMap<(usize, String), Vec<Change>>,
    /// The changed code, for each listed group and digest of the current code.
    listed_code: HashMap<(String, Digest), Vec<Cause>>,
    /// The changed code, for each pair of an earlier and a current digest.
    stored_code: HashMap<[Digest; 2], Vec<Cause>>,
    /// The changed files, for each change to a parameter that stands for a folder.
    folders: HashMap<Change, Vec<Change>>,
}

impl<'a> Explainer<'a> {
    pub fn new(survey: &'a Survey) -> Self {
        let (parameters, listed_code, stored_code, folders) = Default::default();
        Self { survey, parameters, listed_code, stored_code, folders }
    }

    /// Why the task would run. A task with nothing to do has no cause, and any other has at least one.
    pub fn causes(&mut self, id: TaskId) -> Vec<Cause> {
        let (survey, results) = (self.survey, self.survey.results);
        match survey.state(id) {
            State::Outside | State::Pinned | State::Current => return Vec::new(),
            State::MayBeNeeded | State::Needed => return vec![Cause::BytesNeeded],
            State::Waiting | State::Stale => {}
        }
        let (recipe, assumed, listed) = (survey.recipe(id), survey.assumed_recipe(id), results.committed.named(id));
        if let Some(error) = results.given.unavailable.get(&id) {
            return vec![Cause::Unavailable(error.to_string())];
        } else if recipe.as_ref().is_some_and(|recipe| results.committed.index.is_disputed(key_as(listed, recipe))) {
            return vec![Cause::Disputed];
        } else if assumed.as_ref().is_some_and(|recipe| results.find(id, recipe).is_some()) {
            return vec![Cause::FollowsStale];
        }
        if let Some(causes) = assumed.as_ref().and_then(|recipe| self.by_reads(id, recipe)) {
            return causes;
        }
        // Compare with the run behind the published results, or else with the most similar one. A carried result is
        // compared with the code that it was carried to, which only the manifest knows.
        let mut earlier = results.store.history(&results.plan.stage_of(id).name, &results.plan.tasks[id].coordinates);
        if let Some(listed) = listed {
            let is_carried = results.committed.index.carries_of(&listed.group).next().is_some();
            earlier.retain(|record| !is_carried && listed.entry().key == record.key().into());
        }
        let compared =
            earlier.iter().map(|record| (self.since_stored(id, record, recipe.as_ref()), Reverse(record.finished)));
        let mut causes = match (compared.min_by_key(|(causes, age)| (causes.len(), *age)), listed) {
            (Some((causes, _)), _) if !causes.is_empty() => causes,
            (_, None) if results.lack_their_part.contains(&id) => vec![Cause::MissingPart],
            (Some(_), _) => Vec::new(),
            (None, Some(listed)) => self.since_listed(id, listed, assumed.as_ref()),
            (None, None) => vec![Cause::NeverRan],
        };
        if causes.is_empty() {
            causes.push(match recipe {
                None => Cause::FollowsStale,
                Some(_) if earlier.is_empty() => Cause::OtherInputs,
                Some(recipe) if results.stored(recipe.key()).is_some() => Cause::Outranked,
                Some(_) => Cause::Lost,
            });
        }
        causes.sort();
        causes
    }

    /// The causes, if the task is listed with this recipe and only what its programs read has changed. Of several carries,
    /// the nearest one counts.
    fn by_reads(&self, id: TaskId, recipe: &Recipe) -> Option<Vec<Cause>> {
        let (results, key) = (self.survey.results, recipe.key());
        let distance = |known: &TaskOutput| {
            let binding = known.changes().iter().filter(|change| change.is_binding()).count();
            (binding, known.changes().len(), Reverse(known.seen.as_ref().map(|seen| seen.reads.items.len())))
        };
        let known = results.committed.candidates(id, recipe, key).into_iter().min_by_key(distance)?;
        let mut causes = reads_since(known.seen.as_ref());
        if known.fits_the_files() && !causes.is_empty() && !results.is_upgraded(key, &known, &known.changes()) {
            causes.push(Cause::StageRuns);
        }
        Some(causes).filter(|causes| !causes.is_empty())
    }

    fn since_stored(&mut self, id: TaskId, record: &TaskRecord, new: Option<&Recipe>) -> Vec<Cause> {
        let Results { plan, store, given, .. } = self.survey.results;
        let (old, task, operation) = (&record.recipe, &plan.tasks[id], &plan.stage_of(id).operation);
        if old.operation != *operation {
            return vec![Cause::Operation { was: old.operation.clone(), is: operation.clone() }];
        }
        let seen = store.outcome(record.key()).and_then(|outcome| store.seen(&outcome));
        let mut causes = reads_since(seen.as_ref());
        if old.params != task.params() {
            for change in changes(&flatten(&old.params), &flatten(&task.params())) {
                let within = self.folders.entry(change).or_insert_with_key(|change| by_file(change, store));
                causes.extend(within.iter().cloned().map(Cause::Parameter));
            }
        }
        let listing = record.data.and_then(|digest| store.listing::<data::Listing>(digest));
        let files = listing.map(|earlier| data::changes(given.data_of(id), &earlier)).unwrap_or_default();
        for (input, connection) in new.iter().flat_map(|new| &new.inputs).zip(&task.inputs) {
            let is_named =
                !files.is_empty() && connection.sources.iter().all(|source| matches!(source, Source::File(_)));
            if !old.inputs.contains(input) && !is_named {
                let name = |source: &Source| match source {
                    Source::File(file) => file.glob.as_deref().unwrap_or(&file.path).to_owned(),
                    Source::Graph(_) => "graph".into(),
                    Source::Task(input) => format!("`{}`", plan.stage_of(*input).name),
                };
                causes
                    .push(Cause::Input(BTreeSet::from_iter(connection.sources.iter().map(name)).into_iter().collect()));
            }
        }
        causes.extend(files.into_iter().map(|(path, change)| Cause::File(path, change)));
        if causes.is_empty() && new.is_some_and(|new| new.inputs != old.inputs) {
            causes.push(Cause::InputsRearranged);
        }
        let today = &task.shared.code;
        let code = self.stored_code.entry([old.code, today.digest]).or_insert_with(|| {
            match store.listing::<Listing>(old.code) {
                Some(listing) => code::differences(&listing, &today.listing).into_iter().map(Cause::of_unit).collect(),
                None => Vec::from_iter((old.code != today.digest).then_some(Cause::UnknownCode)),
            }
        });
        [&causes[..], code].concat()
    }

    fn since_listed(&mut self, id: TaskId, listed: &Listed, recipe: Option<&Recipe>) -> Vec<Cause> {
        let Results { plan, given, committed, .. } = self.survey.results;
        let (task, code) = (&plan.tasks[id], self.listed_code(id, listed));
        let code = [reads_since(listed.entry().seen.as_ref()), code].concat();
        let earlier = recipe.and_then(|recipe| committed.index.earlier(listed, recipe, &task.shared.code));
        if earlier.zip(recipe).is_some_and(|(earlier, recipe)| earlier.params == recipe.params) {
            return if code.is_empty() { vec![Cause::UnknownCode] } else { code };
        }
        let (recorded, today) = (&listed.provenance().inputs, given.data_read_by([id]));
        let pins = task.upstream().filter_map(|input| plan.tasks[input].pin.as_ref());
        let pins = pins.filter(|&pin| recorded.get(pin).zip(today.get(pin)).is_some_and(|(old, new)| old != new));
        let files = data::changes(given.data_of(id), recorded)
            .into_iter()
            .chain(pins.map(|pin| (pin.clone(), FileChange::Edited)));
        let files = files.map(|(path, change)| Cause::File(path, change));
        self.listed_parameters(id, listed).into_iter().chain(files).chain(code).collect()
    }

    /// A manifest records the parameters' values only for a whole group, so whole groups are compared.
    fn listed_parameters(&mut self, id: TaskId, listed: &Listed) -> Vec<Cause> {
        let Results { plan, committed, .. } = self.survey.results;
        let (stage, task) = (plan.stage_of(id), &plan.tasks[id]);
        let changed = self.parameters.entry((task.stage, listed.group.id.clone())).or_insert_with(|| {
            let is_in_group = |&id: &TaskId| committed.named(id).is_some_and(|other| other.group.id == listed.group.id);
            changes(
                &listed.provenance().parameters,
                &outline::parameters(plan, stage.tasks.clone().filter(is_in_group)),
            )
        });
        let own = if changed.is_empty() { BTreeMap::new() } else { outline::parameters(plan, [id]) };
        let is_own = |change: &&Change| change.is.is_none() || own.contains_key(&change.name);
        changed.iter().filter(is_own).cloned().map(Cause::Parameter).collect()
    }

    /// The code that has changed since the task was computed or was carried, whichever list is shorter.
    fn listed_code(&mut self, id: TaskId, listed: &Listed) -> Vec<Cause> {
        let Results { plan, committed, .. } = self.survey.results;
        let today = &plan.tasks[id].shared.code;
        let since = |old: &Listing| -> Vec<Cause> {
            let changed = today.listing.iter().filter(|(unit, digest)| old.get(*unit) != Some(digest));
            changed.map(|(unit, _)| Cause::of_unit(unit.clone())).collect()
        };
        let shortest = || {
            let carried_to = committed.index.carries_of(&listed.group).map(|carry| &carry.code);
            let lists = carried_to.chain([&listed.provenance().listing]).map(since);
            lists.min_by_key(|units| (units.len(), units.clone())).unwrap_or_default()
        };
        self.listed_code.entry((listed.group.id.clone(), today.digest)).or_insert_with(shortest).clone()
    }
}

/// The key of `recipe`, if its programs read what the listed task's did.
fn key_as(listed: Option<&Listed>, recipe: &Recipe) -> Digest {
    full_key(recipe.key(), listed.and_then(|listed| Some(listed.entry().seen.as_ref()?.digest)))
}

/// Other software is named only if no file has changed, since it seldom is why a task must run.
fn reads_since(seen: Option<&Seen>) -> Vec<Cause> {
    let changes = seen.map(watch::changes).unwrap_or_default();
    let has_files = changes.iter().any(Changed::is_binding);
    changes.iter().filter(|change| change.is_binding() == has_files).cloned().map(Cause::Read).collect()
}

/// The files behind a change to a folder of `files`, if both listings are at hand. Any other change stays as it is.
fn by_file(change: &Change, store: &Store) -> Vec<Change> {
    let listing = |found: &str| match Files::behind(found) {
        Some(files) => Some(files.listing.clone()),
        None => store.listing(tree_digest(found)?),
    };
    let unfolded = |value: &Option<String>| {
        let mut record = BTreeMap::from([(change.name.clone(), value.clone()?)]);
        found::unfold(&mut record, listing);
        Some(record).filter(|record| !record.contains_key(&change.name))
    };
    unfolded(&change.was).zip(unfolded(&change.is)).map_or_else(|| vec![change.clone()], |(was, is)| changes(&was, &is))
}
