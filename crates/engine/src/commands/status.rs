//! What a run would do, and why.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use calibo_base::Result;
use serde::Serialize;

use super::{
    publish::{Occupant, occupant},
    repro::{Summary, dry_run},
};
use crate::{
    plan::TaskId,
    results::Results,
    survey::{Cause, Explainer, State, Survey},
};

/// Tasks that would run for the same reasons.
#[derive(Debug, Default, Serialize)]
pub struct Group {
    pub causes: Vec<Cause>,
    /// Whether they are sure to run. They are not if that depends on what earlier tasks give.
    pub certain: bool,
    /// The number of tasks in each stage.
    pub stages: BTreeMap<String, usize>,
    /// The expected core time, estimated from earlier runs of similar tasks.
    pub seconds: f64,
    /// How many of the tasks have no earlier run to estimate their time from.
    pub untimed: usize,
}

/// What is worth knowing before a run starts.
pub struct Advice {
    /// What git has left half done in the manifest, and how to mend that.
    pub git_trouble: Option<String>,
    /// How many tasks would be computed only because their code has changed. Derivations are too quick to count.
    pub carriable: usize,
}

#[derive(Serialize)]
pub struct Status {
    #[serde(flatten)]
    pub summary: Summary,
    /// In the order in which they would start.
    pub groups: Vec<Group>,
    /// The published files that someone has edited, although their tasks need not run.
    pub edited: Vec<String>,
    /// Those that are missing or out of date.
    pub outdated: Vec<String>,
    /// How this machine differs from those that made results which count all the same, each with its stages.
    pub other_software: BTreeMap<String, BTreeSet<String>>,
    /// The pinned tasks whose code has changed.
    #[serde(skip)]
    pub pins_of_other_code: Vec<String>,
    #[serde(skip)]
    pub advice: Advice,
}

impl Advice {
    pub fn of(survey: &Survey) -> Self {
        let Results { plan, manifest, .. } = survey.results;
        let trouble = manifest.git_trouble(plan.spec);
        let is_work = |&&id: &&TaskId| survey.may_run(id) && !plan.tasks[id].shared.is_derivation;
        Self {
            git_trouble: trouble.map(|trouble| format!("results/{}/manifest: {trouble}.", plan.spec.result_set)),
            carriable: survey.carriable.keys().filter(is_work).count(),
        }
    }
}

pub fn status(survey: &Survey) -> Result<Status> {
    let Results { plan, manifest, wanted, given, .. } = survey.results;
    let root = &plan.spec.root;
    let (mut edited, mut outdated) = (Vec::new(), Vec::new());
    let known = wanted.iter().filter_map(|&id| Some((id, survey.output(id)?)));
    for (_, digest, path) in known.flat_map(|(id, known)| plan.tasks[id].published(&known.contents)) {
        let listed = manifest.files.get(&path).map(|file| file.digest);
        match occupant(root, &path)? {
            Occupant::File(found) if found == digest && listed == Some(digest) => {}
            Occupant::File(found) if found != digest && listed != Some(found) && !manifest.is_merged(root, &path) => {
                edited.push(path)
            }
            _ => outdated.push(path),
        }
    }
    Ok(Status {
        summary: dry_run(survey),
        groups: groups(survey),
        edited,
        outdated,
        other_software: survey.other_software(),
        pins_of_other_code: given
            .pins
            .iter()
            .filter(|(_, pin)| pin.has_other_code)
            .map(|(&id, _)| plan.name(id))
            .collect(),
        advice: Advice::of(survey),
    })
}

fn groups(survey: &Survey) -> Vec<Group> {
    let Results { plan, store, wanted, .. } = survey.results;
    let mut explainer = Explainer::new(survey);
    let mut groups = Vec::<Group>::new();
    let mut positions = HashMap::new();
    for &id in wanted.iter().filter(|&&id| survey.may_run(id)) {
        let causes = explainer.causes(id);
        let certain = survey.state(id) != State::MayBeNeeded && causes != [Cause::FollowsStale];
        let position = *positions.entry((causes.clone(), certain)).or_insert_with(|| {
            groups.push(Group { causes, certain, ..Group::default() });
            groups.len() - 1
        });
        let group = &mut groups[position];
        *group.stages.entry(plan.stage_of(id).name.clone()).or_default() += 1;
        match store.typical_seconds(plan.tasks[id].shared.class) {
            Some(seconds) => group.seconds += seconds,
            None => group.untimed += 1,
        }
    }
    groups
}
