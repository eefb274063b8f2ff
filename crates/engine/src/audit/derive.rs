//! Derives the tables again from the committed runs. This catches a table that was edited together with its manifest.

use calibo_base::Result;

use super::{Findings, result_set::other_platform};
use crate::{
    blob::MAX_BYTES,
    files,
    ledger::{Ledger, TaskOutput},
    leniency::Tolerance,
    plan::TaskId,
    recheck::Recheck,
    recipe::Contents,
    scheduler::Control,
    standing::Review,
};

/// Runs every current or carried derivation whose inputs are committed, are pinned or can themselves be derived.
pub fn derive(
    ledger: &Ledger,
    review: &Review,
    recheck: &mut Recheck,
    control: &Control,
    findings: &mut Findings,
) -> Result<()> {
    let plan = ledger.plan;
    let mut derivations = Vec::new();
    for &id in ledger.wanted.iter().filter(|&&id| review.holds(id)) {
        check_makers(ledger, review, id, findings);
        if plan.tasks[id].operation.is_derivation() {
            if recheck.cost(id) == 0 { derivations.push(id) } else { explain_gap(ledger, review, id, findings) }
        }
    }
    recheck.run(&derivations, |id| other_platform(ledger, review, id).is_some(), control);
    for (&id, result) in &recheck.results {
        let Some(derived) = findings.attempt(plan.name(id), result.clone()) else { continue };
        let is_foreign = other_platform(ledger, review, id).is_some();
        let files_agree = compare(ledger, id, &derived, is_foreign, findings)?;
        if files_agree && !recheck.agrees(id) && !is_foreign {
            findings.problem(plan.name(id), "deriving it again gives other bytes than were recorded");
        }
    }
    Ok(())
}

/// Reports published files that another version of the task made. An interrupted run can leave such files.
fn check_makers(ledger: &Ledger, review: &Review, id: TaskId, findings: &mut Findings) {
    let key = review.outputs[id].as_ref().map(TaskOutput::computed_key);
    for (_, path) in &ledger.plan.tasks[id].publish {
        if ledger.manifest.files.get(path).is_some_and(|file| Some(file.key) != key) {
            findings.problem(
                path,
                format!("it was not made by {} as it is now; `repro` replaces it", ledger.plan.name(id)),
            );
        }
    }
    let Some(all) = review.outputs[id].as_ref().and_then(|known| ledger.all_files(known)) else { return };
    check_files_are_its_own(ledger, id, &all, findings);
}

/// Reports each file that the manifest lists as the task's, but that is not the one in its output, `all`.
pub fn check_files_are_its_own(ledger: &Ledger, id: TaskId, all: &Contents, findings: &mut Findings) {
    for (_, digest, path) in ledger.plan.tasks[id].published(all) {
        if ledger.manifest.files.get(&path).is_some_and(|file| file.digest != digest) {
            findings.problem(path, format!("it is not the file that {} made", ledger.plan.name(id)));
        }
    }
}

/// Reports each published input of a derivation that is not intact. An output that is not published whole is no
/// fault if the manifest spells it out.
fn explain_gap(ledger: &Ledger, review: &Review, id: TaskId, findings: &mut Findings) {
    let plan = ledger.plan;
    let is_partial =
        |&input: &TaskId| review.outputs[input].as_ref().and_then(|known| ledger.all_files(known)).is_none();
    for input in plan.tasks[id].upstream().filter(is_partial).filter(|&id| !plan.tasks[id].operation.is_derivation()) {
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
    ledger: &Ledger,
    id: TaskId,
    derived: &TaskOutput,
    is_foreign: bool,
    findings: &mut Findings,
) -> Result<bool> {
    let problems = findings.problems.len();
    let files = ledger.plan.tasks[id].published(&derived.contents);
    for (_, digest, file) in files.into_iter().filter(|(.., file)| ledger.manifest.files.contains_key(file)) {
        let Some(published) = files::read(&ledger.plan.spec.root.join(&file), MAX_BYTES)? else { continue };
        findings.checked.derived += 1;
        let ours = ledger.read(digest)?;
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
