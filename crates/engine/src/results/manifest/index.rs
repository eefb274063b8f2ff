//! Finding a task among those that manifests list.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use super::{
    Carry, Evidence, Listed, Manifest, Programs,
    part::{Group, ShortKey},
    version1,
};
use crate::{
    inputs::found,
    key::{
        code::Code,
        digest::Digest,
        reads::Seen,
        recipe::{FILE_NAMES, Recipe},
    },
    plan::{Plan, TaskId},
};

/// The evidence that lets a result of earlier code count as a result of the current code.
#[derive(Debug, Clone)]
pub struct Carried {
    /// Its key under the code that computed it.
    pub key: Digest,
    pub listed: Listed,
    pub carry: Arc<Carry>,
    pub evidence: Arc<Evidence>,
}

type CarriedClass = (Arc<Carry>, Arc<Evidence>);

#[derive(Default)]
pub struct Index {
    groups: Vec<Arc<Group>>,
    /// Every listed task, sorted by key. Equal tasks in several stages have the same key.
    by_key: Vec<(ShortKey, Listed)>,
    /// The listed tasks that ran programs, by the keys of their recipes.
    by_declared: HashMap<Digest, Vec<Listed>>,
    /// The keys under which one task is listed with two outputs. Neither counts, so the task runs again.
    disputed: HashSet<ShortKey>,
    /// The keys of the tasks that are listed twice, as after a merge.
    merged: HashSet<ShortKey>,
    /// Every listed task, by the digest of its stage's name and its own. The map is built on first use.
    by_name: OnceLock<HashMap<Digest, Listed>>,
    /// The carried classes, by the digest of the code that they were carried to.
    carries: HashMap<Digest, Vec<CarriedClass>>,
    carries_by_group: HashMap<String, Vec<Arc<Carry>>>,
    /// The remembered answers of `version1::possible_code`, for each group and digest of the current code.
    possible_code: Mutex<HashMap<(String, Digest), [Digest; 2]>>,
}

impl Index {
    /// Indexes `manifests`. If several of them list a task, the first one counts.
    pub fn new<'a>(manifests: impl IntoIterator<Item = &'a Manifest>) -> Self {
        let mut index = Self::default();
        for manifest in manifests {
            index.groups.extend(manifest.groups().cloned());
            for [first, second] in manifest.listed_twice().into_iter().map(|pair| pair.map(|it| it.entry().key)) {
                index.merged.extend([first, second]);
                index.disputed.extend((first == second).then_some(first));
            }
            for carry in &manifest.carries {
                for evidence in &carry.classes {
                    index.carries.entry(evidence.to).or_default().push((carry.clone(), evidence.clone()));
                }
                for group in carry.classes.iter().flat_map(|evidence| &evidence.groups).collect::<HashSet<_>>() {
                    index.carries_by_group.entry(group.clone()).or_default().push(carry.clone());
                }
            }
        }
        index.by_key = index.groups.iter().flat_map(Listed::all).map(|listed| (listed.entry().key, listed)).collect();
        index.by_key.retain(|(key, _)| !index.disputed.contains(key));
        for (_, listed) in &index.by_key {
            let declared = listed.entry().seen.iter().map(|seen| seen.declared);
            declared.for_each(|key| index.by_declared.entry(key).or_default().push(listed.clone()));
        }
        index.by_key.sort_by_key(|(key, _)| *key);
        index
    }

    pub fn with_key(&self, key: Digest) -> impl Iterator<Item = &Listed> {
        let key = ShortKey::from(key);
        let from_first = &self.by_key[self.by_key.partition_point(|(other, _)| *other < key)..];
        from_first.iter().take_while(move |(other, _)| *other == key).map(|(_, listed)| listed)
    }

    /// The results of the recipe with the key `declared` that ran programs. Each has its own reads, and so its own key.
    pub fn variants(&self, declared: Digest) -> &[Listed] {
        self.by_declared.get(&declared).map_or(&[], Vec::as_slice)
    }

    pub fn is_disputed(&self, key: Digest) -> bool {
        self.disputed.contains(&key.into())
    }

    pub fn is_merged(&self, key: ShortKey) -> bool {
        self.merged.contains(&key)
    }

    /// The result that is listed under `key`. If equal tasks are listed with different outputs, it is that of `id`.
    pub fn result(&self, plan: &Plan, id: TaskId, key: Digest) -> Option<&Listed> {
        let mut output = self.with_key(key).next()?.entry().output;
        if self.with_key(key).any(|other| other.entry().output != output) {
            let own = self.named(plan, id).map(Listed::entry).filter(|own| own.key == key.into());
            output = own.map_or(output, |own| own.output);
        }
        let equal = self.with_key(key).filter(|listed| listed.entry().output == output);
        equal.min_by_key(|listed| listed.entry().files.is_empty())
    }

    /// The listed task with the same stage and coordinates as `id`, even if its key has changed.
    pub fn named(&self, plan: &Plan, id: TaskId) -> Option<&Listed> {
        let named = |listed: Listed| (Digest::of(&(&listed.provenance().stage, &listed.entry().name)), listed);
        let by_name = self.by_name.get_or_init(|| self.groups.iter().rev().flat_map(Listed::all).map(named).collect());
        by_name.get(&Digest::of(&(&plan.stage_of(id).name, plan.tasks[id].coordinates.to_string())))
    }

    /// The results of `recipe` that earlier code computed and that were carried to the current code, `today`.
    pub fn carried(&self, recipe: &Recipe, today: &Code) -> Vec<Carried> {
        let Some(carries) = self.carries.get(&today.digest) else { return Vec::new() };
        // Two components of one module have the same code, but the evidence for one says nothing of the other.
        let class = today.class();
        let of_class = carries.iter().filter(|(_, evidence)| evidence.class == class);
        let mut all = of_class.flat_map(|(carry, evidence)| {
            let found = self.covered(recipe, evidence).into_iter();
            found.map(|(key, listed)| Carried { key, listed, carry: carry.clone(), evidence: evidence.clone() })
        });
        if found::has_program(&recipe.params) { all.collect() } else { Vec::from_iter(all.next()) }
    }

    /// The results that `evidence` lets stand for `recipe`, each with the key that it was computed under.
    fn covered(&self, recipe: &Recipe, evidence: &Evidence) -> Vec<(Digest, Listed)> {
        let is_covered = |listed: &&Listed| evidence.groups.contains(&listed.group.id);
        let under = |declared: Digest| {
            let listed = self.with_key(declared).chain(self.variants(declared)).filter(is_covered);
            listed.map(move |listed| (listed.entry().seen.as_ref().map_or(declared, Seen::key), listed.clone()))
        };
        let Some(programs) = &evidence.programs else { return under(recipe.key_under(evidence.from)).collect() };
        let groups = self.groups.iter().filter(|group| evidence.groups.contains(&group.id));
        let fitting = groups.filter(|group| {
            group.entries.first().is_some_and(|entry| programs.declared.contains(&Programs::declared(recipe, entry)))
        });
        let earlier = fitting.flat_map(|group| earlier_recipes(recipe, group));
        BTreeSet::from_iter(earlier.map(|it| it.key_under(evidence.from))).into_iter().flat_map(under).collect()
    }

    /// The recipe that computed `listed`, if it differs from `recipe` in nothing but calibo's code, scripts and tools.
    pub fn earlier(&self, listed: &Listed, recipe: &Recipe, today: &Code) -> Option<Recipe> {
        let possible = listed.provenance().code.map_or_else(
            || {
                let mut known = self.possible_code.lock().unwrap_or_else(PoisonError::into_inner);
                let find = || version1::possible_code(&listed.provenance().listing, today);
                *known.entry((listed.group.id.clone(), today.digest)).or_insert_with(find)
            },
            |code| [code; 2],
        );
        earlier_recipes(recipe, &listed.group).into_iter().find_map(|earlier| {
            let code =
                possible.into_iter().find(|&code| listed.entry().declared() == earlier.key_under(code).into())?;
            Some(Recipe { code, ..earlier })
        })
    }

    /// Each carry that has covered `group`.
    pub fn carries_of<'a>(&'a self, group: &'a Group) -> impl Iterator<Item = &'a Carry> {
        self.carries_by_group.get(&group.id).into_iter().flatten().map(|carry| &**carry)
    }
}

/// What `recipe` may have been when the tasks of `group` ran, but for calibo's code. A program of a release up to 0.1
/// was not watched, and did not see the names of its input files.
fn earlier_recipes(recipe: &Recipe, group: &Group) -> Vec<Recipe> {
    if !found::has_program(&recipe.params) {
        return vec![recipe.clone()];
    }
    let was_watched = group.entries.iter().any(|entry| entry.seen.is_some());
    let mut inputs = recipe.inputs.clone();
    inputs.retain(|(port, _)| was_watched || port != FILE_NAMES);
    let params = found::with_earlier_code(&recipe.operation, &recipe.params, &group.provenance.parameters, was_watched);
    let earlier = params.map(|params| Recipe { params, inputs: inputs.clone(), ..recipe.clone() });
    [recipe.clone()].into_iter().chain(earlier).collect()
}
