//! Removing from the cache what nothing needs.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use calibo_base::Result;
use serde::Serialize;

use crate::{
    key::{code::Operations, digest::Digest},
    plan::expand,
    results::{
        Mode, Results,
        manifest::{
            self, Manifest,
            part::{Part, ShortKey},
        },
        store::{LARGE_BYTES, Store, Usage},
    },
    run::log::Unfinished,
    spec::{Selection, Spec},
    survey::Survey,
    system::{files, git, scratch},
};

#[derive(Debug, Default, Serialize)]
pub struct Sweep {
    pub kept_tasks: usize,
    /// How many of those this study does not need. They stay because another study or branch may.
    pub spared_tasks: usize,
    pub removed_tasks: usize,
    pub kept_bytes: u64,
    pub freed_bytes: u64,
}

#[derive(Clone, Copy)]
pub struct Options {
    pub dry_run: bool,
    /// Whether to remove the results of other studies and branches too.
    pub all: bool,
}

/// What the study has a use for, in any profile or result set.
#[derive(Default)]
struct Needs {
    /// The outputs that are needed under each key.
    results: HashMap<ShortKey, HashSet<Digest>>,
    /// The logs of its tasks that have failed.
    logs: HashSet<PathBuf>,
}

/// Removes the results that this project has used on this git branch, that it no longer needs, and that nobody else
/// has used.
pub fn collect(
    spec: &Spec,
    operations: &Operations,
    store: &Store,
    Options { dry_run, all }: Options,
) -> Result<Sweep> {
    let logs = Unfinished::list(store.folder());
    let mut needs = Needs::of(spec, operations, store, &logs)?;
    for part in if all { Vec::new() } else { parts_of_branches(&spec.root) } {
        part.groups.iter().flat_map(|group| &group.entries).for_each(|entry| needs.add(entry.key, entry.output));
    }
    let usage = Usage::of_runs(store.folder(), &spec.root);
    let (own, others) = (usage.keys(), usage.keys_of_others());
    let may_go = |key: &ShortKey| all || (own.contains(key) && others.as_ref().is_some_and(|it| !it.contains(key)));

    let (mut sweep, mut kept) = (Sweep::default(), HashSet::new());
    for key in store.keys() {
        let needed = needs.results.get(&key.into());
        let mut outcomes = store.outcomes(key);
        if may_go(&key.into()) {
            outcomes.retain(|outcome| needed.is_some_and(|outputs| outputs.contains(&outcome.contents.digest())));
        }
        *if outcomes.is_empty() { &mut sweep.removed_tasks } else { &mut sweep.kept_tasks } += 1;
        sweep.spared_tasks += usize::from(!outcomes.is_empty() && needed.is_none());
        for outcome in outcomes {
            kept.extend(store.records(&outcome, true)?.iter().map(|record| record.blob.digest));
        }
    }
    let mut kept_in = HashMap::<PathBuf, u64>::new();
    for (record, pack, _) in kept.iter().filter_map(|&digest| store.locate(digest).ok()) {
        *kept_in.entry(pack).or_default() += record.length();
    }
    let mut packs = store.settled_packs();
    let length = |pack: &PathBuf| fs::metadata(pack).map_or(0, |metadata| metadata.len());
    let unneeded = |pack: &PathBuf| length(pack).saturating_sub(kept_in.get(pack).copied().unwrap_or(0));
    (sweep.kept_bytes, sweep.freed_bytes) = (kept_in.values().sum(), packs.iter().map(unneeded).sum());
    if dry_run {
        return Ok(sweep);
    }
    scratch::sweep();
    logs.all().filter(|log| all || needs.logs.contains(*log)).try_for_each(|log| files::remove(log))?;
    // Small packs are merged. A large one is left alone if all of it is needed.
    packs.retain(|pack| length(pack) < LARGE_BYTES || unneeded(pack) > 0);
    if sweep.freed_bytes > 0 || packs.len() > 1 {
        store.rewrite(&packs, &|digest| kept.contains(&digest))?;
    }
    // A result that others have used stays on their lists, and goes when the last of them is done with it.
    usage.retain(|key| needs.results.contains_key(key)).map(|()| sweep)
}

impl Needs {
    fn of(spec: &Spec, operations: &Operations, store: &Store, logs: &Unfinished) -> Result<Self> {
        let mut needs = Self::default();
        needs.add_study(spec, operations, store, logs)?;
        for profile in spec.profiles.iter().filter(|profile| **profile != spec.result_set) {
            let selection = Selection { profile: Some(profile.clone()), ..Selection::default() };
            needs.add_study(&Spec::load(&spec.root, &selection)?, operations, store, logs)?;
        }
        for result_set in manifest::result_sets(&spec.root) {
            let manifest = Manifest::read(&spec.root, &result_set)?;
            manifest.groups().flat_map(|group| &group.entries).for_each(|entry| needs.add(entry.key, entry.output));
        }
        Ok(needs)
    }

    fn add(&mut self, key: ShortKey, output: Digest) {
        self.results.entry(key).or_default().insert(output);
    }

    fn add_study(&mut self, spec: &Spec, operations: &Operations, store: &Store, logs: &Unfinished) -> Result<()> {
        let plan = expand(spec, operations, &spec.stage_names())?;
        let results = Results::open(&plan, store, &plan.goals, Mode::default())?;
        let survey = Survey::new(&results);
        // Where a file or a tool is missing, keys are unknown. Such a task keeps every result that it ever had.
        let mut is_unknown = vec![false; plan.tasks.len()];
        for (id, task) in plan.tasks.iter().enumerate() {
            self.logs.extend(logs.of(&plan, id).iter().cloned());
            survey.output(id).iter().for_each(|known| self.add(known.key.into(), known.digest));
            is_unknown[id] = survey.output(id).is_none()
                && (results.given.unavailable.contains_key(&id) || task.upstream().any(|input| is_unknown[input]));
            if is_unknown[id] {
                let history = store.history(&plan.stage_of(id).name, &task.coordinates);
                history.iter().for_each(|record| self.add(record.key().into(), record.contents.digest()));
            }
        }
        Ok(())
    }
}

/// The parts of manifests that some local branch has committed, and that the working tree lacks.
fn parts_of_branches(root: &Path) -> Vec<Part> {
    let text =
        |arguments: &[&str]| String::from_utf8_lossy(&git::ask(root, arguments).unwrap_or_default()).into_owned();
    let mut commits = BTreeMap::new();
    for commit in text(&["for-each-ref", "--format=%(objectname)", "refs/heads"]).lines() {
        let paths = text(&["ls-tree", "-r", "-z", "--name-only", commit, "results"]);
        let absent = paths.split('\0').filter(|path| path.ends_with(".part") && !root.join(path).exists());
        commits.extend(absent.map(|path| (path.to_owned(), commit.to_owned())));
    }
    let read = |(path, commit): (String, String)| {
        Part::parse(Path::new(&path), &git::ask(root, &["cat-file", "blob", &format!("{commit}:./{path}")]).ok()?).ok()
    };
    commits.into_iter().filter_map(read).collect()
}
