//! Lists the finished tasks in the manifest's parts. A part whose entries are all still valid is left as it is.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use calibo_base::Result;

use crate::{
    key::{digest::Digest, recipe::Contents},
    plan::{PlannedStage, TaskId},
    results::{
        Origin, Results, TaskOutput,
        manifest::{
            Manifest,
            part::{Bytes, Entry, Group, Part, Provenance},
        },
    },
    system::platform::platform,
};

/// Lists the finished tasks in `manifest`, and returns whether any of them has a name that it lacked.
pub fn list_tasks(results: &Results, outputs: &[Option<TaskOutput>], manifest: &mut Manifest) -> Result<bool> {
    // A result that was carried in another result set brings its evidence with it.
    for carried in outputs.iter().flatten().filter_map(|known| known.carried.as_ref()) {
        if !manifest.carries.iter().any(|carry| Arc::ptr_eq(carry, &carried.carry)) {
            manifest.carries.push(carried.carry.clone());
        }
    }
    let evidence = manifest.carries.iter().flat_map(|carry| &carry.classes);
    let lister = Lister { results, outputs, carried_groups: evidence.flat_map(|class| class.groups.clone()).collect() };
    let mut earlier = BTreeMap::<String, Vec<Part>>::new();
    for part in manifest.parts.drain(..).filter(|part| results.plan.spec.stages.contains_key(part.stage())) {
        earlier.entry(part.stage().to_owned()).or_default().push(part);
    }
    let mut has_new_tasks = false;
    for stage in &results.plan.stages {
        let (parts, is_larger) = lister.parts(stage, earlier.remove(&stage.name).unwrap_or_default())?;
        manifest.parts.extend(parts);
        has_new_tasks |= is_larger;
    }
    manifest.parts.extend(earlier.into_values().flatten());
    Ok(has_new_tasks)
}

/// A finished task as a part lists it.
pub fn entry(results: &Results, id: TaskId, known: &TaskOutput) -> Result<Entry> {
    let kept = known.contents.0.iter().filter(|_| results.plan.stage_of(id).is_in_parts);
    let files =
        kept.map(|(name, digest)| Ok((name.clone(), Bytes(results.blobs.read(*digest)?)))).collect::<Result<_>>()?;
    let name = results.plan.tasks[id].coordinates.to_string();
    let seen = known.carried.as_ref().map_or(&known.seen, |carried| &carried.listed.entry().seen).clone();
    Ok(Entry { name, key: known.computed_key().into(), output: known.digest, files, seen })
}

struct Lister<'a> {
    results: &'a Results<'a>,
    outputs: &'a [Option<TaskOutput>],
    carried_groups: HashSet<String>,
}

impl Lister<'_> {
    fn finished(&self, id: TaskId) -> Option<&TaskOutput> {
        self.outputs[id].as_ref().filter(|known| known.origin != Origin::Pinned)
    }

    /// The stage's parts after this run, and whether they list a task that `earlier` didn't.
    fn parts(&self, stage: &PlannedStage, earlier: Vec<Part>) -> Result<(Vec<Part>, bool)> {
        let plan = self.results.plan;
        let ids: HashMap<String, TaskId> =
            stage.tasks.clone().map(|id| (plan.tasks[id].coordinates.to_string(), id)).collect();
        // A task that this run didn't need keeps its entry, as long as it exists.
        let holds = |group: &Group, entry: &Entry| {
            ids.get(&entry.name).is_some_and(|&id| {
                self.finished(id).is_none_or(|known| {
                    (entry.key, entry.output) == (known.computed_key().into(), known.digest)
                        && entry.files.len() == if stage.is_in_parts { known.contents.0.len() } else { 0 }
                        && known.carried.as_ref().is_none_or(|carried| carried.evidence.groups.contains(&group.id))
                })
            })
        };
        let is_intact =
            |part: &Part| part.groups.iter().all(|group| group.entries.iter().all(|entry| holds(group, entry)));
        let (mut parts, broken): (Vec<Part>, Vec<Part>) = earlier.into_iter().partition(is_intact);
        let listed_in = |parts: &[Part]| -> HashSet<TaskId> {
            let entries = parts.iter().flat_map(|part| &part.groups).flat_map(|group| &group.entries);
            entries.filter_map(|entry| ids.get(&entry.name).copied()).collect()
        };
        let (still_listed, once_listed) = (listed_in(&parts), listed_in(&broken));
        let to_list: Vec<TaskId> =
            stage.tasks.clone().filter(|&id| self.finished(id).is_some() && !still_listed.contains(&id)).collect();

        let mut groups = self.groups(stage, &to_list)?;
        for group in broken.iter().flat_map(|part| &part.groups) {
            let is_left = |entry: &&Entry| ids.get(&entry.name).is_some_and(|&id| self.finished(id).is_none());
            let entries: Vec<Entry> = group.entries.iter().filter(is_left).cloned().collect();
            groups.extend((!entries.is_empty()).then(|| Group::new(self.inherited(stage, group), entries)));
        }
        parts.extend((!groups.is_empty()).then(|| Part::new(groups)));
        Ok((parts, to_list.iter().any(|id| !once_listed.contains(id))))
    }

    /// Sorts finished tasks into groups. A carried task stays with the code that really computed it.
    fn groups(&self, stage: &PlannedStage, tasks: &[TaskId]) -> Result<Vec<Arc<Group>>> {
        let (results, plan) = (self.results, self.results.plan);
        let mut current = BTreeMap::<(Digest, String), (Vec<TaskId>, Vec<Entry>)>::new();
        let mut carried = BTreeMap::<&str, (&Group, Vec<Entry>)>::new();
        for (id, known) in tasks.iter().filter_map(|&id| Some((id, self.finished(id)?))) {
            let entry = entry(results, id, known)?;
            if let Some(group) = known.carried.as_ref().map(|carried| &*carried.listed.group) {
                carried.entry(&group.id).or_insert((group, Vec::new())).1.push(entry);
            } else {
                let (ids, entries) =
                    current.entry((plan.tasks[id].shared.code.digest, self.platform(known))).or_default();
                ids.push(id);
                entries.push(entry);
            }
        }
        let current = current.into_iter().map(|((_, platform), (ids, entries))| {
            Group::new(Provenance::new(plan, &ids, platform, results.given.data_read_by(ids.iter().copied())), entries)
        });
        let carried = carried.into_values().map(|(group, entries)| Group::new(self.inherited(stage, group), entries));
        Ok(current.chain(carried).collect())
    }

    /// The platform that computed the result. For an imported or a committed result, it may not be this one.
    fn platform(&self, known: &TaskOutput) -> String {
        let stored = self.results.outcome_of(known).map(|outcome| outcome.platform.to_string());
        let listed = || Some(self.results.committed.index.with_key(known.key).next()?.provenance().platform.clone());
        stored.or_else(listed).unwrap_or_else(platform)
    }

    /// The provenance to use when some tasks of `group` move to a new part.
    fn inherited(&self, stage: &PlannedStage, group: &Group) -> Provenance {
        let first_group = self.carried_groups.get(&group.id).cloned();
        Provenance { stage: stage.name.clone(), first_group, ..group.provenance.clone() }
    }
}

/// Spells out the outputs that the manifest's published files don't, wherever a check needs them.
pub fn spell_out(results: &Results, outputs: &[Option<TaskOutput>], manifest: &mut Manifest) {
    let mut spelt: BTreeMap<Digest, Contents> = manifest.outputs.drain(..).map(|it| (it.digest(), it)).collect();
    for (id, task) in results.plan.tasks.iter().enumerate() {
        let is_checked = task.leniency.is_some() || !(task.publish.is_empty() || task.shared.is_derivation);
        let Some(all) =
            outputs[id].as_ref().filter(|_| is_checked).and_then(|known| results.committed.all_files(known))
        else {
            continue;
        };
        let published: HashSet<&str> = task.published(&all).into_iter().map(|(name, ..)| name).collect();
        if !results.plan.stage_of(id).is_in_parts && all.names().any(|name| !published.contains(name)) {
            spelt.insert(all.digest(), Contents::clone(&all));
        }
    }
    let entries = manifest.parts.iter().flat_map(|part| &part.groups).flat_map(|group| &group.entries);
    let listed: BTreeMap<_, _> = entries.filter_map(|entry| spelt.remove_entry(&entry.output)).collect();
    manifest.outputs = listed.into_values().collect();
}

/// Withdraws the carry of the class of each task in `refuted`, and returns those classes.
pub fn withdraw(results: &Results, refuted: &[TaskId], manifest: &mut Manifest) -> Vec<String> {
    let codes = refuted.iter().map(|&id| &results.plan.tasks[id].shared.code);
    let classes: BTreeSet<(String, Digest)> = codes.map(|code| (code.class(), code.digest)).collect();
    for carry in manifest.carries.iter_mut().filter(|_| !classes.is_empty()) {
        Arc::make_mut(carry).classes.retain(|evidence| !classes.contains(&(evidence.class.clone(), evidence.to)));
    }
    classes.into_iter().map(|(class, _)| class).collect()
}
