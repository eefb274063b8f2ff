//! The parameters and code of many tasks, short enough to commit and to read.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{
    code::Listing,
    digest::Digest,
    plan::{Plan, TaskId},
    recipe::flatten,
};

const MOST_LISTED: usize = 10;

/// The values that each parameter takes among `tasks`, under `operation.parameter`.
pub fn parameters(plan: &Plan, tasks: impl IntoIterator<Item = TaskId>) -> BTreeMap<String, String> {
    let distinct: HashSet<(&str, &str)> =
        tasks.into_iter().map(|id| (&*plan.stage_of(id).operation, &*plan.tasks[id].params)).collect();
    let mut values = BTreeMap::<String, BTreeSet<String>>::new();
    for (operation, params) in distinct {
        for (name, value) in flatten(params) {
            values.entry(format!("{operation}.{name}")).or_default().insert(value);
        }
    }
    let spell = |values: BTreeSet<String>| match values.len() {
        ..=MOST_LISTED => Vec::from_iter(values).join(" or "),
        count => format!("one of {count} values ({})", Digest::of(&values).short()),
    };
    values.into_iter().map(|(name, values)| (name, spell(values))).collect()
}

/// All the code that `tasks` can reach.
pub fn code(plan: &Plan, tasks: impl IntoIterator<Item = TaskId>) -> Listing {
    let mut seen = HashSet::new();
    let distinct = tasks.into_iter().map(|id| &plan.tasks[id].code).filter(|code| seen.insert(code.digest));
    distinct.flat_map(|code| code.listing.clone()).collect()
}
