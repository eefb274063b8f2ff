//! Checks the cache, the pins and the published files against their digests.

use std::path::Path;

use super::Findings;
use crate::{
    commands::publish::{Occupant, occupant},
    plan::Plan,
    results::{manifest::Manifest, pin, store::Store},
    system::{files, tree::PUBLISHED},
};

/// Reports the damage that was found when the store was opened, which checks every record.
pub fn check_store(store: &Store, findings: &mut Findings) {
    findings.checked.records = store.digests().len();
    for (pack, offset) in store.damage() {
        findings.problem(pack.display(), format!("the record at byte {offset} is damaged or cut short; it is never served, and the next `repro` repairs the pack"));
    }
}

pub fn check_pins(plan: &Plan, findings: &mut Findings) {
    let mut made_by_other_code = Vec::new();
    for (id, file) in plan.tasks.iter().enumerate().filter_map(|(id, task)| Some((id, task.pin.as_ref()?))) {
        findings.checked.pins += 1;
        findings.attempt(file, pin::read_parts(plan, id));
        if findings.attempt(file, pin::load(plan, id)).is_some_and(|pinned| !pinned.changed_code.is_empty()) {
            made_by_other_code.push(plan.name(id));
        }
    }
    if !made_by_other_code.is_empty() {
        let names = made_by_other_code.join(", ");
        findings.note("data", format!("code has changed since these were pinned, which forces nothing: {names}"));
    }
}

pub fn check_files(root: &Path, result_set: &str, manifest: &Manifest, findings: &mut Findings) {
    for (file, listed) in &manifest.files {
        findings.checked.files += 1;
        match findings.attempt(file, occupant(root, file)) {
            Some(Occupant::Nothing) => {
                findings.problem(file, "it is in the manifest, but missing; `repro` restores it")
            }
            Some(found) if found != Occupant::File(listed.digest) => {
                let message = match manifest.is_merged(root, file) {
                    true => "a merge has changed it; `repro` makes it anew",
                    false => "it differs from its manifest; if no edit of yours is in it, delete it and run `repro`",
                };
                findings.problem(file, message);
            }
            _ => {}
        }
    }
    for top in PUBLISHED {
        for name in findings.attempt(top, files::below(&root.join(top).join(result_set))).unwrap_or_default() {
            let file = format!("{top}/{result_set}/{name}");
            let is_listed = manifest.files.contains_key(&file) || (top == "results" && manifest.consists_of(&name));
            if file.ends_with(".edited") || file.contains(".edited/") {
                findings.note(file, "it is an edited copy that `repro` set aside");
            } else if !is_listed {
                findings.problem(file, "it is in no manifest, so nothing vouches for it; move it elsewhere");
            }
        }
    }
}
