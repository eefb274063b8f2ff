//! What `repro` tells of the committed results: how its own compare with them, and what it has done to them.

use calibo_engine::{
    commands::{
        publish::Publication,
        replication::{Comparison, Difference},
    },
    plan::outline::spell_stages,
    spec::leniency::DECLARE,
};

use super::{output::counted, status::edited_note};

const MOST_NAMED: usize = 5;

pub fn of_publication(publication: &Publication) -> Vec<String> {
    let Publication { edited, set_aside, replaced_from_cache, removed, dropped, withdrawn } = publication;
    let mut lines = Vec::from_iter(edited.iter().map(|file| edited_note(file)));
    lines.extend(
        set_aside.iter().map(|path| format!("A file that calibo did not write was in its way, and is kept as {path}.")),
    );
    if !replaced_from_cache.is_empty() {
        lines
            .push(format!("Replaced from the cache, to fit the study as it is now: {}.", some_of(replaced_from_cache)));
    }
    if !removed.is_empty() {
        lines.push(format!("Removed what the study no longer publishes: {}.", some_of(removed)));
    }
    if !dropped.is_empty() {
        lines.push(format!(
            "The manifest has dropped tasks that the study no longer has, from: {}.",
            spell_stages(dropped)
        ));
    }
    lines.extend(withdrawn.iter().map(|class| {
        format!(
            "A carried task of {class} has now given other bytes, so that class is stale again. Run `repro` once more."
        )
    }));
    lines
}

fn some_of(files: &[String]) -> String {
    match files.len().saturating_sub(MOST_NAMED) {
        0 => files.join(", "),
        more => format!("{} and {more} more", files[..MOST_NAMED].join(", ")),
    }
}

/// The lines that a run ends with. Its own result set gets one only if a task has come out differently.
pub fn of_comparison(own_set: &str, comparison: &Comparison) -> String {
    let Comparison { result_set, equal, tolerated, differences } = comparison;
    let is_own = *result_set == own_set;
    let mut text = String::new();
    if !is_own {
        let same: usize = equal.values().sum();
        let mut operations = Vec::from_iter(equal);
        operations.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let most = operations.first().map_or(String::new(), |(name, count)| format!(", {count} of them `{name}`"));
        let shared = counted(same + tolerated + differences.len(), "task");
        text += &format!("results/{result_set} also holds {shared} of this run. Equal bit for bit: {same}{most}.\n");
    }
    if *tolerated > 0 {
        text += &format!("Within their stage's tolerance of results/{result_set}: {}.\n", counted(*tolerated, "task"));
    }
    for Difference { task, how, other_platform, .. } in differences.iter().take(MOST_NAMED) {
        let elsewhere = other_platform.as_ref().map_or(String::new(), |it| format!(", which was computed on {it}"));
        let verb = if is_own { "has replaced a different result in" } else { "differs from" };
        text += &format!("{task} {verb} results/{result_set}{elsewhere}: {}.\n", how.as_deref().unwrap_or_default());
    }
    if differences.len() > MOST_NAMED {
        text += &format!("In all, {} differ; --json lists them.\n", counted(differences.len(), "task"));
    }
    if differences.iter().any(|difference| difference.may_be_random) {
        text += &format!("The same key gave other bytes; {DECLARE}.\n");
    }
    text
}
