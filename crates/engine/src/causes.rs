//! What has changed since a manifest listed a task.

use std::collections::HashMap;

use crate::{
    code::Listing,
    data,
    digest::Digest,
    ledger::Ledger,
    manifest::Listed,
    outline,
    plan::TaskId,
    recipe::{Recipe, changes, flatten},
};

pub const CODE_CHANGED: &str = "the code changed: ";

/// Explains why listed tasks are stale. It remembers its answers, because the tasks of a group share them.
pub struct Causes<'a> {
    ledger: &'a Ledger<'a>,
    /// The changed parameters, for each stage and group.
    parameters: HashMap<(usize, String), Vec<String>>,
    /// The changed code, for each group and digest of the current code.
    code: HashMap<(String, Digest), Vec<String>>,
}

impl<'a> Causes<'a> {
    pub fn new(ledger: &'a Ledger) -> Self {
        Self { ledger, parameters: HashMap::new(), code: HashMap::new() }
    }

    /// Returns a sentence for each parameter, input file or unit of code in which the task `id` differs from `listed`.
    pub fn since(&mut self, listed: &Listed, id: TaskId, recipe: Option<&Recipe>) -> Vec<String> {
        let ledger = self.ledger;
        let code = self.code(listed, id);
        if recipe
            .is_some_and(|recipe| ledger.committed.earlier_code(listed, recipe, &ledger.plan.tasks[id].code).is_some())
        {
            return if code.is_empty() { vec!["its code changed".into()] } else { code };
        }
        let recorded = &listed.provenance().inputs;
        let mut data = data::changes(ledger.data_of(id), recorded);
        let pins = ledger.plan.tasks[id].upstream().filter_map(|input| ledger.plan.tasks[input].pin.as_ref());
        let today = ledger.data_read_by([id]);
        let changed_pins =
            pins.filter(|&pin| recorded.get(pin).zip(today.get(pin)).is_some_and(|(old, new)| old != new));
        data.extend(changed_pins.map(|pin| format!("the input {pin} changed")));
        [self.parameters(listed, id), data, code].concat()
    }

    /// Names the changed parameters. A manifest records their values only per group, so whole groups are compared.
    fn parameters(&mut self, listed: &Listed, id: TaskId) -> Vec<String> {
        let (ledger, plan) = (self.ledger, self.ledger.plan);
        let stage = plan.stage_of(id);
        let task = &plan.tasks[id];
        let changed = self.parameters.entry((task.stage, listed.group.id.clone())).or_insert_with(|| {
            let is_in_group =
                |&id: &TaskId| ledger.committed.named(plan, id).is_some_and(|other| other.group.id == listed.group.id);
            changes(
                &listed.provenance().parameters,
                &outline::parameters(plan, stage.tasks.clone().filter(is_in_group)),
            )
        });
        let own = if changed.is_empty() { Default::default() } else { flatten(&task.params) };
        let is_own = |change: &&String| {
            change.ends_with(", is unset")
                || own.keys().any(|name| change.starts_with(&format!("`{}.{name}`", stage.operation)))
        };
        changed.iter().filter(is_own).map(|change| format!("the parameter {change}")).collect()
    }

    /// Names the code that has changed since the task was computed or was carried, whichever list is shorter.
    fn code(&mut self, listed: &Listed, id: TaskId) -> Vec<String> {
        let ledger = self.ledger;
        let today = &self.ledger.plan.tasks[id].code;
        let changed = self.code.entry((listed.group.id.clone(), today.digest)).or_insert_with(|| {
            let since = |old: &Listing| -> Vec<String> {
                let changed = today.listing.iter().filter(|(unit, digest)| old.get(*unit) != Some(digest));
                name_code(changed.map(|(unit, _)| unit.clone()).collect())
            };
            let carried_to = ledger.committed.carries_of(&listed.group).map(|carry| &carry.code);
            carried_to
                .chain([&listed.provenance().listing])
                .map(since)
                .min_by_key(|units| (units.len(), units.clone()))
                .unwrap_or_default()
        });
        changed.clone()
    }
}

pub fn name_code(mut units: Vec<String>) -> Vec<String> {
    units.sort_by_key(|unit| is_dependency(unit));
    units.into_iter().map(|unit| format!("{CODE_CHANGED}{unit}")).collect()
}

/// Whether a unit, or a cause that names it, is a dependency. Source files are named before those.
pub fn is_dependency(unit: &str) -> bool {
    unit.trim_start_matches(CODE_CHANGED).starts_with("crate ")
}
