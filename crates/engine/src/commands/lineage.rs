//! What a result came from.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{
    inputs::data::Data,
    key::{code::Listing, digest::Digest, reads::ABSENT},
    plan::{TaskId, outline},
    results::software_of,
    survey::Survey,
};

/// The tasks of one stage among the ancestors.
#[derive(Debug, Serialize)]
pub struct Step {
    pub stage: String,
    pub operation: String,
    pub tasks: usize,
    /// The task's name and output, if there is only one.
    pub task: Option<String>,
    pub output: Option<Digest>,
    /// How many of the tasks were computed by earlier code.
    pub carried: usize,
    pub pins: Vec<String>,
    pub parameters: BTreeMap<String, String>,
    pub inputs: BTreeSet<String>,
    /// The digest of each input file, or `None` for a file that only a pinned task needs, since it is not read.
    pub files: BTreeMap<String, Option<Digest>>,
    pub code: Listing,
    /// The packages and programs that the tasks were seen to use.
    pub software: Vec<String>,
    /// The other files and folders that they were seen to read.
    pub seen: BTreeSet<String>,
    /// How many of them may have read more, unseen.
    pub unwatched: usize,
}

/// Lists the stages from `tasks` back to the data, including the stages that pins stand in for.
pub fn steps(survey: &Survey, tasks: &[TaskId]) -> Vec<Step> {
    let results = survey.results;
    let plan = results.plan;
    let step = |ids: &[TaskId]| {
        let stage = plan.stage_of(ids[0]);
        let only = (ids.len() == 1).then_some(ids[0]);
        let each = || ids.iter().map(|&id| &plan.tasks[id]);
        let unprefixed = |(name, values): (String, String)| (name[stage.operation.len() + 1..].to_owned(), values);
        let outputs = || ids.iter().filter_map(|&id| survey.output(id));
        let reads = || outputs().flat_map(|known| &known.seen).map(|seen| &seen.reads);
        let files =
            reads().flat_map(|reads| &reads.items).filter(|it| !it.item.kind.is_software() && it.state != ABSENT);
        Step {
            software: software_of(outputs()),
            seen: files.map(|read| read.item.name.clone()).collect(),
            unwatched: reads().filter(|reads| !reads.is_complete).count(),
            stage: stage.name.clone(),
            operation: stage.operation.clone(),
            tasks: ids.len(),
            task: only.map(|id| plan.name(id)),
            output: only.and_then(|id| Some(survey.output(id)?.digest)),
            carried: ids.iter().filter(|&&id| survey.output(id).is_some_and(|known| known.carried.is_some())).count(),
            pins: each().filter_map(|task| task.pin.clone()).collect(),
            parameters: outline::parameters(plan, ids.iter().copied()).into_iter().map(unprefixed).collect(),
            inputs: each().flat_map(|task| task.upstream()).map(|input| plan.stage_of(input).name.clone()).collect(),
            files: each()
                .flat_map(|task| task.files())
                .map(|source| (source.path.clone(), results.given.data(source).map(Data::digest)))
                .collect(),
            code: outline::code(plan, ids.iter().copied()),
        }
    };
    let mut steps = Vec::from_iter(plan.by_stage(&plan.ancestry(tasks, |_| false)).map(step));
    steps.reverse();
    steps
}
