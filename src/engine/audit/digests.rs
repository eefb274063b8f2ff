//! Bytes against their digests: in the cache, in the pins and in the published files.

use std::path::Path;

use super::Findings;
use crate::engine::{
    digest::Digest,
    files::{self, MOST_BYTES},
    manifest::Manifest,
    pin,
    plan::Plan,
    store::Store,
};

/// Opening the store has checked every record already.
pub fn check_store(store: &Store, findings: &mut Findings) {
    findings.checked.records = store.digests().len();
    for (pack, offset) in &store.damage {
        findings.problem(pack.display(), format!("the record at byte {offset} is damaged or cut short; it is never served, and the next `repro` repairs the pack"));
    }
}

pub fn check_pins(plan: &Plan, findings: &mut Findings) {
    for (id, file) in plan.tasks.iter().enumerate().filter_map(|(id, task)| Some((id, task.pin.as_ref()?))) {
        findings.checked.pins += 1;
        if let Some(pinned) =
            findings.attempt(file, pin::load(plan, id)).filter(|pinned| !pinned.changed_code.is_empty())
        {
            findings.note(file, format!("code has changed since it was pinned: {}", pinned.changed_code.join(", ")));
        }
    }
}

pub fn check_files(root: &Path, result_set: &str, manifest: &Manifest, findings: &mut Findings) {
    for (file, listed) in &manifest.files {
        findings.checked.files += 1;
        match findings.attempt(file, files::read(&root.join(file), MOST_BYTES)) {
            Some(None) => findings.problem(file, "it is in the manifest, but missing; `repro` restores it"),
            Some(Some(bytes)) if Digest::of_bytes(&bytes) != listed.digest => {
                findings.problem(
                    file,
                    "it differs from its manifest; if no edit of yours is in it, delete it and run `repro`",
                );
            }
            _ => {}
        }
    }
    for folder in ["results", "reports"].map(|folder| format!("{folder}/{result_set}")) {
        for file in files::below(&root.join(&folder)).into_iter().map(|file| format!("{folder}/{file}")) {
            if file.ends_with(".edited") {
                findings.note(file, "it is an edited copy that `repro --force` set aside");
            } else if !manifest.files.contains_key(&file) && root.join(&file) != Manifest::path(root, result_set) {
                findings.problem(file, "it is in no manifest, so nothing vouches for it; move it elsewhere");
            }
        }
    }
}
