//! Works out which result the argument of `show` names, and prints it.

use std::path::Path;

use calibo_base::{Error, Result};
use calibo_engine::{
    commands::lineage,
    plan::{TaskId, matching},
    results::{Mode, Origin, Results, TaskOutput, manifest::Evidence, store::TaskRecord},
    spec::Spec,
    survey::Survey,
};
use clap::Args;
use serde_json::json;

use super::{contents, lineage::describe, rows};
use crate::cli::{
    output::{Reply, aligned, counted},
    project::Project,
};

#[derive(Args)]
pub struct Show {
    /// A stage, a task as STAGE[axis=value,…], a digest or its start, or a published file
    target: String,
    /// Name the rows and the runs behind the rows of its table that have this cell; repeatable
    #[arg(long = "where", value_name = "COLUMN=VALUE", conflicts_with = "full")]
    conditions: Vec<String>,
    /// How many rows of a table, or tasks of a stage, to print [default: 40, or 5 with --where]
    #[arg(long, value_name = "N")]
    rows: Option<usize>,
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
    fn most_rows(&self) -> usize {
        self.rows.unwrap_or(if self.conditions.is_empty() { 40 } else { 5 })
    }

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
        let project = project.open()?;
        let mut spec = project.spec()?;
        let meant = self.meant(&spec);
        // A published file names its own result set.
        if let Subject::File(path) = &meant
            && let Some(("results" | "reports", rest)) = path.split_once('/')
            && let Some((set, _)) = rest.split_once('/')
            && let Some((own, _)) = project.result_set(set)?
        {
            spec = own;
        }
        let plan = project.plan(
            &spec,
            &if let Subject::Stage { name, .. } = meant { vec![name.to_owned()] } else { spec.stage_names() },
        )?;
        let written = |id: TaskId| plan.tasks[id].publish.iter().map(|(_, path)| path).chain(&plan.tasks[id].pin);
        let ids = match &meant {
            Subject::Stage { conditions, .. } => matching(&plan, &[conditions])?,
            Subject::File(path) => {
                let is_its_maker =
                    |&id: &TaskId| plan.tasks[id].publishes(path) || plan.tasks[id].pin.as_ref() == Some(path);
                let unknown = || Error::unknown("published file", path, (0..plan.tasks.len()).flat_map(written));
                vec![(0..plan.tasks.len()).find(is_its_maker).ok_or_else(unknown)?]
            }
            Subject::Digest => plan.goals.clone(),
        };
        project.survey(&plan, &ids, Mode::default(), |survey| {
            self.found(survey, ids.clone(), matches!(meant, Subject::Digest))
        })
    }

    fn found(&self, survey: &Survey, mut ids: Vec<TaskId>, is_digest: bool) -> Result<Reply> {
        if is_digest {
            ids.retain(|&id| survey.output(id).is_some_and(|known| known.has_digest(&self.target.to_lowercase())));
            if ids.is_empty() {
                return self.earlier(survey.results);
            }
        }
        let mut reply = match ids[..] {
            [id] if !self.conditions.is_empty() => return rows::behind(survey, id, &self.conditions, self.most_rows()),
            _ if !self.conditions.is_empty() => {
                return Err(Error::input(format!("--where needs one table, but {} match", counted(ids.len(), "task")))
                    .hint("name one task, as STAGE[axis=value]"));
            }
            [id] => self.task(survey.results, id, survey.output(id))?,
            _ => self.list(survey, &ids)?,
        };
        let steps = lineage::steps(survey, &ids);
        reply.text += &describe(&steps, self.full);
        reply.json["lineage"] = json!(steps);
        Ok(reply)
    }

    fn task(&self, results: &Results, id: TaskId, current: Option<&TaskOutput>) -> Result<Reply> {
        let name = results.plan.name(id);
        let listed = || {
            let entry = results.committed.named(id)?.entry();
            let stored = results.store.keys().into_iter().find(|&key| entry.key == key.into());
            Some(stored.map_or_else(|| results.committed.outdated(entry), |key| results.committed.output(key, entry)))
        };
        let Some(known) = current.cloned().or_else(listed) else {
            return Reply::new(
                format!("{name} has not run; `repro` runs it.\n\n"),
                json!({ "task": name, "state": state(None) }),
            );
        };
        let mut reply = contents::describe(results, &name, &known, self.most_rows())?;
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

    fn list(&self, survey: &Survey, ids: &[TaskId]) -> Result<Reply> {
        let plan = survey.results.plan;
        let row = |&id: &TaskId| {
            vec![
                plan.name(id),
                state(survey.output(id)).to_owned(),
                survey.output(id).map_or(String::new(), |known| known.digest.short()),
            ]
        };
        let rows: Vec<Vec<String>> = ids.iter().take(self.most_rows()).map(row).collect();
        let more =
            if ids.len() > rows.len() { format!("… of {}. ", counted(ids.len(), "task")) } else { String::new() };
        let entry = |&id: &TaskId| {
            let known = survey.output(id);
            let (key, digest) = known.map(|known| (known.computed_key(), known.digest)).unzip();
            json!({ "task": plan.name(id), "state": state(known), "key": key, "digest": digest })
        };
        Reply::new(
            format!("{}{more}Name one, or its digest, to see its contents.\n\n", aligned(&rows)),
            json!({ "tasks": ids.iter().map(entry).collect::<Vec<_>>() }),
        )
    }

    /// A result that the cache holds from another profile, or from an earlier state of the study.
    fn earlier(&self, results: &Results) -> Result<Reply> {
        let mut keys = results.store.keys();
        keys.sort();
        let known = keys
            .into_iter()
            .filter_map(|key| Some(TaskOutput::of_outcome(results.store, key, &*results.store.outcome(key)?)))
            .find(|known| known.has_digest(&self.target.to_lowercase()));
        let Some((outcome, known)) = known.and_then(|known| Some((results.store.outcome(known.key)?, known))) else {
            return Err(Error::input(format!("no result has a digest that starts with {}", self.target))
                .hint("if it is a committed result's, name its --profile"));
        };
        let TaskRecord { recipe, stage, coordinates, .. } = results.store.task(outcome.record)?;
        let mut reply = contents::describe(results, &coordinates.name_in(&stage), &known, self.most_rows())?;
        reply.text += &format!(
            "It is not part of `{}` as it is now. It was made by `{}` with {}\n",
            results.plan.spec.result_set, recipe.operation, recipe.params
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
