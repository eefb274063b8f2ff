//! Counts the current, carried and stale tasks, and says why each stale one is stale.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::findings::{CarriedClass, Findings};
use crate::{
    plan::{TaskId, outline::spell_stages},
    results::{Results, manifest::part::ShortKey},
    survey::{Cause, Explainer, State, Survey},
};

const MAX_CAUSES: usize = 6;

pub fn check_standing(survey: &Survey, allow_stale: bool, findings: &mut Findings) {
    let Results { plan, wanted, .. } = survey.results;
    let result_set = &plan.spec.result_set;
    let mut explainer = Explainer::new(survey);
    let mut carried = BTreeSet::new();
    let mut changed_code = BTreeSet::new();
    // Maps causes to the first task that has them, and to the number of such tasks in each stage.
    let mut stale = BTreeMap::<Vec<Cause>, (TaskId, BTreeMap<String, usize>)>::new();
    let mut add = |causes: Vec<Cause>, id: TaskId, stage: &str| {
        *stale.entry(causes).or_insert((id, BTreeMap::new())).1.entry(stage.to_owned()).or_default() += 1;
    };
    for &id in wanted.iter().filter(|&&id| survey.state(id) != State::Pinned) {
        findings.lenient.tasks += usize::from(plan.tasks[id].leniency.is_some());
        let seen = survey.output(id).and_then(|known| known.seen.as_ref());
        findings.unwatched += usize::from(seen.is_some_and(|seen| !seen.reads.is_complete));
        match survey.output(id).map(|known| &known.carried) {
            Some(Some(task)) => {
                findings.tasks.carried += 1;
                carried.insert((&task.evidence, &plan.stage_of(id).operation));
            }
            Some(None) => findings.tasks.current += 1,
            None => {
                let mut causes = explainer.causes(id);
                // One edit can affect every class of task, so all changes of code are reported together.
                if causes.iter().all(Cause::is_code) {
                    changed_code.extend(causes.drain(..));
                }
                add(causes, id, &plan.stage_of(id).name)
            }
        }
    }
    undeclared(survey).into_iter().for_each(|stage| add(vec![Cause::Undeclared], TaskId::MAX, stage));

    let mut report = |subject: String, message: String| {
        if allow_stale { findings.note(subject, message) } else { findings.problem(subject, message) }
    };
    for file in unpublished(survey.results) {
        report(file.clone(), "no task publishes it now, so it cannot be checked; `repro` removes it".into());
    }
    let mut stale = Vec::from_iter(stale);
    stale.sort_by_key(|(_, (first, _))| *first);
    for (causes, (_, stages)) in &stale {
        let causes = if causes.is_empty() { Vec::from_iter(&changed_code) } else { Vec::from_iter(causes) };
        report(format!("results/{result_set}: {}", spell_stages(stages)), format!("stale: {}", shortened(&causes)));
    }
    findings.tasks.stale += stale.iter().flat_map(|(_, (_, stages))| stages.values()).sum::<usize>();
    for (change, stages) in survey.other_software() {
        let subject = format!("results/{result_set}: {}", Vec::from_iter(stages).join(", "));
        findings.note(subject, format!("since it was computed, {change}"));
    }
    findings.can_carry |= !survey.carriable.is_empty();
    findings
        .carried
        .extend(carried.iter().map(|(evidence, operation)| CarriedClass::new(result_set, operation, evidence)));
}

fn shortened(causes: &[&Cause]) -> String {
    let mut causes = Vec::from_iter(causes.iter().map(ToString::to_string));
    if causes.len() > MAX_CAUSES + 1 {
        let more = causes.drain(MAX_CAUSES..).count();
        causes.push(format!("and {more} more, which `status` lists"));
    }
    causes.join("; ")
}

/// The listed files that no task publishes.
fn unpublished<'a>(results: &'a Results) -> impl Iterator<Item = &'a String> {
    let paths =
        HashSet::<&str>::from_iter(results.plan.tasks.iter().flat_map(|task| &task.publish).map(|(_, path)| &**path));
    results.manifest.files.keys().filter(move |file| {
        !paths.contains(file.as_str()) && !file.match_indices('/').any(|(slash, _)| paths.contains(&file[..=slash]))
    })
}

/// Finds the listed tasks whose name and key are both gone from the study, and returns the stage of each.
fn undeclared<'a>(survey: &'a Survey) -> Vec<&'a str> {
    let results = survey.results;
    let plan = results.plan;
    let keys: HashSet<ShortKey> = survey.recorded.iter().flatten().map(|known| known.computed_key().into()).collect();
    let names: HashSet<(&str, String)> =
        (0..plan.tasks.len()).map(|id| (&*plan.stage_of(id).name, plan.tasks[id].coordinates.to_string())).collect();
    let listed =
        results.manifest.groups().flat_map(|group| group.entries.iter().map(|entry| (&*group.provenance.stage, entry)));
    let unknown =
        listed.filter(|(stage, entry)| !keys.contains(&entry.key) && !names.contains(&(stage, entry.name.clone())));
    unknown.map(|(stage, _)| stage).collect()
}
