//! The tasks that belong to a committed result set.

use std::collections::HashSet;

use calibo_base::Result;

use crate::{
    key::code::Operations,
    plan::{Plan, TaskId, expand},
    results::manifest::{Manifest, part::Part},
    spec::Spec,
};

/// Plans the stages of a result set: those that it was asked to hold, and those that it lists.
pub fn plan<'a>(spec: &'a Spec, operations: &'a Operations, manifest: &Manifest) -> Result<Plan<'a>> {
    let exists = |name: &String| spec.stages_of(std::slice::from_ref(name)).is_ok();
    let targets: Vec<String> = manifest.targets.iter().filter(|name| exists(name)).cloned().collect();
    let stages = HashSet::<&str>::from_iter(manifest.parts.iter().map(Part::stage));
    let mut listed = spec.stage_names();
    listed.retain(|name| stages.contains(name.as_str()));
    let mut plan = expand(spec, operations, &[&targets[..], &listed].concat())?;

    // If a stage was not asked for, only the tasks that the manifest lists belong to the result set.
    let asked: HashSet<String> = spec.stages_of(&targets)?.into_iter().collect();
    let names =
        manifest.groups().flat_map(|group| group.entries.iter().map(|entry| (&group.provenance.stage, &entry.name)));
    let names: HashSet<(&String, &String)> = names.collect();
    let belongs = |&id: &TaskId| {
        let stage = &plan.stage_of(id).name;
        asked.contains(stage) || names.contains(&(stage, &plan.tasks[id].coordinates.to_string()))
    };
    plan.goals = plan.goals.iter().copied().filter(belongs).collect();
    Ok(plan)
}
