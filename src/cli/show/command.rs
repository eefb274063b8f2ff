//! Works out which result the argument of `show` names, and prints it.

use std::path::Path;

use calibo_base::{Error, Result};
use calibo_engine::{
    forecast::Forecast,
    ledger::{Ledger, Origin, TaskOutput},
    lineage,
    manifest::{Evidence, Manifest},
    plan::{Plan, TaskId},
    spec::Spec,
    store::{Access, TaskRecord},
};
use clap::Args;
use serde_json::json;

use super::{contents, lineage::describe};
use crate::cli::{
    output::{Reply, aligned, counted},
    project::Project,
};

#[derive(Args)]
pub struct Show {
    /// A stage, a task as STAGE[axis=value,…], a digest or its start, or a published file
    target: String,
    /// How many rows of a table, or tasks of a stage, to print
    #[arg(long, value_name = "N", default_value_t = 40)]
    rows: usize,
    /// List every parameter and source file of every stage in the lineage
    #[arg(long)]
    full: bool,
}

enum Subject<'a> {
    Stage { name: &'a str, conditions: &'a str },
    File(String),
    Digest,
}

impl Show {
    fn meant(&self, spec: &Spec) -> Subject<'_> {
        let target = self.target.as_str();
        let path =
            Path::new(target).strip_prefix(std::env::current_dir().unwrap_or_default()).unwrap_or(Path::new(target));
        let path = path.strip_prefix(".").unwrap_or(path);
        match target.strip_suffix(']').and_then(|task| task.split_once('[')) {
            _ if spec.stages.contains_key(target) => Subject::Stage { name: target, conditions: "" },
            Some((name, conditions)) => Subject::Stage { name, conditions },
            None if target.contains('/') => Subject::File(path.to_string_lossy().into_owned()),
            None if target.len() >= 6 && target.bytes().all(|digit| digit.is_ascii_hexdigit()) => Subject::Digest,
            None => Subject::Stage { name: target, conditions: "" },
        }
    }

    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let mut spec = project.spec()?;
        let store = project.store(Access::Peek)?;
        let meant = self.meant(&spec);
        // A published file names its own result set.
        if let Subject::File(path) = &meant
            && let Some(("results" | "reports", rest)) = path.split_once('/')
            && let Some((set, _)) = rest.split_once('/')
            && let Some(manifest) = Some(Manifest::read(&spec.root, set)?).filter(|manifest| !manifest.is_empty())
        {
            spec = Spec::load(&spec.root, &manifest.selection(set))?;
        }
        let plan = Plan::new(
            &spec,
            &project.registries.operations,
            &if let Subject::Stage { name, .. } = meant { vec![name.to_owned()] } else { spec.stage_names() },
        )?;
        let written = |id: TaskId| plan.tasks[id].publish.iter().map(|(_, path)| path).chain(&plan.tasks[id].pin);
        let mut ids = match &meant {
            Subject::Stage { conditions, .. } => lineage::matching(&plan, &[conditions])?,
            Subject::File(path) => {
                let is_its_maker =
                    |&id: &TaskId| plan.tasks[id].publishes(path) || plan.tasks[id].pin.as_ref() == Some(path);
                let unknown = || Error::unknown("published file", path, (0..plan.tasks.len()).flat_map(written));
                vec![(0..plan.tasks.len()).find(is_its_maker).ok_or_else(unknown)?]
            }
            Subject::Digest => plan.goals.clone(),
        };
        let ledger = Ledger::new(&plan, &store, &ids, &[])?.trusting_manifests()?;
        let outputs = Forecast::new(&ledger, &|_| false).outputs;
        if let Subject::Digest = meant {
            ids.retain(|&id| {
                outputs[id].as_ref().is_some_and(|known| lineage::has_digest(known, &self.target.to_lowercase()))
            });
            if ids.is_empty() {
                return self.earlier(&ledger);
            }
        }
        let mut reply = if let [id] = ids[..] {
            self.task(&ledger, id, outputs[id].as_ref())?
        } else {
            self.list(&plan, &ids, &outputs)?
        };
        let steps = lineage::steps(&ledger, &outputs, &ids);
        reply.text += &describe(&steps, self.full);
        reply.json["lineage"] = json!(steps);
        Ok(reply)
    }

    fn task(&self, ledger: &Ledger, id: TaskId, current: Option<&TaskOutput>) -> Result<Reply> {
        let name = ledger.plan.name(id);
        let listed = || {
            let entry = ledger.committed.named(ledger.plan, id)?.entry();
            let stored = ledger.store.keys().into_iter().find(|&key| entry.key == key.into());
            Some(stored.map_or_else(|| ledger.outdated(entry), |key| ledger.listed(key, entry)))
        };
        let Some(known) = current.cloned().or_else(listed) else {
            return Reply::new(
                format!("{name} has not run; `repro` runs it.\n\n"),
                json!({ "task": name, "state": state(None) }),
            );
        };
        let mut reply = contents::describe(ledger, &name, &known, self.rows)?;
        reply.json["state"] = current.map_or("out of date", |known| state(Some(known))).into();
        if let Some(carried) = &known.carried {
            let Evidence { class, from, to, checked, tasks, .. } = &*carried.evidence;
            reply.text += &format!(
                "It was computed by the code {}, and carried to today's, {}: {checked} of the {tasks} tasks of {class} \
                 were run again and gave the same bytes.\n\n",
                from.short(),
                to.short()
            );
            reply.json["carried"] =
                json!({ "class": class, "from": from, "to": to, "checked": checked, "tasks": tasks });
        }
        if current.is_none() {
            reply.text += "This is the published result, which is out of date: `status` says why. The lineage is of the study as it is now.\n\n";
        }
        Ok(reply)
    }

    fn list(&self, plan: &Plan, ids: &[TaskId], outputs: &[Option<TaskOutput>]) -> Result<Reply> {
        let row = |&id: &TaskId| {
            vec![
                plan.name(id),
                state(outputs[id].as_ref()).to_owned(),
                outputs[id].as_ref().map_or(String::new(), |known| known.digest.short()),
            ]
        };
        let rows: Vec<Vec<String>> = ids.iter().take(self.rows).map(row).collect();
        let more =
            if ids.len() > rows.len() { format!("… of {}. ", counted(ids.len(), "task")) } else { String::new() };
        let entry = |&id: &TaskId| {
            let known = outputs[id].as_ref();
            let (key, digest) = known.map(|known| (known.computed_key(), known.digest)).unzip();
            json!({ "task": plan.name(id), "state": state(known), "key": key, "digest": digest })
        };
        Reply::new(
            format!("{}{more}Name one, or its digest, to see its contents.\n\n", aligned(&rows)),
            json!({ "tasks": ids.iter().map(entry).collect::<Vec<_>>() }),
        )
    }

    /// A result that the cache holds from another profile, or from an earlier state of the study.
    fn earlier(&self, ledger: &Ledger) -> Result<Reply> {
        let mut keys = ledger.store.keys();
        keys.sort();
        let known = keys
            .into_iter()
            .filter_map(|key| ledger.stored(key))
            .find(|known| lineage::has_digest(known, &self.target.to_lowercase()));
        let Some((outcome, known)) = known.and_then(|known| Some((ledger.store.outcome(known.key)?, known))) else {
            return Err(Error::input(format!("no result has a digest that starts with {}", self.target))
                .hint("if it is a committed result's, name its --profile"));
        };
        let TaskRecord { recipe, stage, coordinates, .. } = ledger.store.task(outcome.record)?;
        let mut reply = contents::describe(ledger, &coordinates.name_in(&stage), &known, self.rows)?;
        reply.text += &format!(
            "It is not part of `{}` as it is now. It was made by `{}` with {}\n",
            ledger.plan.spec.result_set, recipe.operation, recipe.params
        );
        recipe.inputs.iter().for_each(|(port, digest)| reply.text += &format!("  input {port}: {}\n", digest.short()));
        reply.json["recipe"] = json!(recipe);
        Ok(reply)
    }
}

fn state(known: Option<&TaskOutput>) -> &'static str {
    match known.map(|known| known.origin) {
        _ if known.is_some_and(|known| known.carried.is_some()) => "carried",
        Some(Origin::Stored) => "cached",
        Some(Origin::Pinned) => "pinned",
        Some(Origin::Committed) => "committed",
        None => "not run",
    }
}
