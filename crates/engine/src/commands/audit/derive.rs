//! Derives the tables again from the committed runs. This catches a table that was edited together with its manifest.

use calibo_base::Result;

use super::Findings;
use crate::{
    commands::recheck::Recheck,
    key::recipe::Contents,
    plan::TaskId,
    results::{Results, TaskOutput},
    run::control::Control,
    spec::leniency::Tolerance,
    survey::Survey,
    system::{blob::MAX_BYTES, files},
};

/// Runs every current or carried derivation whose inputs are committed, are pinned or can themselves be derived.
pub fn derive(survey: &Survey, recheck: &mut Recheck, control: &Control, findings: &mut Findings) -> Result<()> {
    let results = survey.results;
    let plan = results.plan;
    let mut derivations = Vec::new();
    for &id in results.wanted.iter().filter(|&&id| survey.holds(id)) {
        check_makers(survey, id, findings);
        if plan.tasks[id].shared.is_derivation {
            if recheck.cost(id) == 0 { derivations.push(id) } else { explain_gap(survey, id, findings) }
        }
    }
    recheck.run(&derivations, control)?;
    for (&id, result) in &recheck.fresh {
        let Some(derived) = findings.attempt(plan.name(id), result.clone()) else { continue };
        let is_foreign = recheck.other_platform(id).is_some();
        let files_agree = compare(results, id, &derived, is_foreign, findings)?;
        if files_agree && !recheck.agrees(id) && !is_foreign {
            findings.problem(plan.name(id), "deriving it again gives other bytes than were recorded");
        }
    }
    Ok(())
}

/// Reports published files that another version of the task made. An interrupted run can leave such files.
fn check_makers(survey: &Survey, id: TaskId, findings: &mut Findings) {
    let results = survey.results;
    let key = survey.recorded[id].as_ref().map(TaskOutput::computed_key);
    for (_, path) in &results.plan.tasks[id].publish {
        if results.manifest.files.get(path).is_some_and(|file| Some(file.key) != key) {
            findings.problem(
                path,
                format!("it was not made by {} as it is now; `repro` replaces it", results.plan.name(id)),
            );
        }
    }
    let Some(all) = survey.recorded[id].as_ref().and_then(|known| results.committed.all_files(known)) else { return };
    check_files_are_its_own(results, id, &all, findings);
}

/// Reports each file that the manifest lists as the task's, but that is not the one in its output, `all`.
pub fn check_files_are_its_own(results: &Results, id: TaskId, all: &Contents, findings: &mut Findings) {
    for (_, digest, path) in results.plan.tasks[id].published(all) {
        if results.manifest.files.get(&path).is_some_and(|file| file.digest != digest) {
            findings.problem(path, format!("it is not the file that {} made", results.plan.name(id)));
        }
    }
}

/// Reports each published input of a derivation that is not intact. An output that is not published whole is no
/// fault if the manifest spells it out.
fn explain_gap(survey: &Survey, id: TaskId, findings: &mut Findings) {
    let results = survey.results;
    let plan = results.plan;
    let is_partial = |&input: &TaskId| {
        survey.recorded[input].as_ref().and_then(|known| results.committed.all_files(known)).is_none()
    };
    for input in plan.tasks[id].upstream().filter(is_partial).filter(|&id| !plan.tasks[id].shared.is_derivation) {
        if let Some((_, file)) = plan.tasks[input].publish.first() {
            let (input, derivation) = (plan.name(input), plan.name(id));
            let message = format!(
                "it is not the whole output of {input} in the manifest, so {derivation} cannot be derived; `repro --force` makes it anew"
            );
            findings.problem(file, message);
        }
    }
}

/// Compares the task's published files with those of `derived`, and returns whether they agree.
fn compare(
    results: &Results,
    id: TaskId,
    derived: &TaskOutput,
    is_foreign: bool,
    findings: &mut Findings,
) -> Result<bool> {
    let problems = findings.problems.len();
    let files = results.plan.tasks[id].published(&derived.contents);
    for (_, digest, file) in files.into_iter().filter(|(.., file)| results.manifest.files.contains_key(file)) {
        let Some(published) = files::read(&results.plan.spec.root.join(&file), MAX_BYTES)? else { continue };
        findings.checked.derived += 1;
        let ours = results.blobs.read(digest)?;
        if *ours == *published {
            continue;
        } else if is_foreign && Tolerance::ROUNDING.check(&published, &ours).is_ok() {
            findings
                .note(file, "it was made on another platform, and differs from the one derived here only by rounding");
        } else {
            findings.problem(file, "it is not what its published inputs give");
        }
    }
    Ok(findings.problems.len() == problems)
}
