//! `calibo log`

use calibo_base::{Error, Result};
use calibo_engine::{commands::logs, plan::matching, results::Mode, run::log::Unfinished};
use clap::Args;
use serde_json::json;

use super::{
    output::{Reply, note},
    project::Project,
};

#[derive(Args)]
pub struct Log {
    /// A stage, or a task as STAGE[axis=value,…]
    stage: String,
    /// Take only the tasks that have this coordinate; repeatable
    #[arg(long = "where", value_name = "AXIS=VALUE")]
    conditions: Vec<String>,
}

impl Log {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let project = project.open()?;
        let spec = project.spec()?;
        let task = self.stage.strip_suffix(']').and_then(|task| task.split_once('['));
        let (stage, coordinates) = task.filter(|_| !spec.stages.contains_key(&self.stage)).unwrap_or((&self.stage, ""));
        let plan = project.plan(&spec, &[stage.to_owned()])?;
        let conditions = Vec::from_iter(self.conditions.iter().map(String::as_str).chain([coordinates]));
        let ids = matching(&plan, &conditions)?;
        let unfinished = Unfinished::list(&project.cache);
        let found = project.survey(&plan, &ids, Mode::default(), |survey| {
            ids.iter().map(|&id| logs::find(survey, &unfinished, id)).collect::<Result<Vec<_>>>()
        })?;
        let (mut text, mut logs) = (String::new(), Vec::new());
        for (&id, found) in ids.iter().zip(found) {
            let Some(found) = found else { continue };
            let name = plan.name(id);
            if let Some(file) = &found.unfinished {
                note(&format!("{name} is running, or has failed. Its log is the file {}.", file.display()));
            }
            if ids.len() > 1 && !found.text.is_empty() {
                text += &format!("{}==> {name} <==\n", if text.is_empty() { "" } else { "\n" });
            }
            // A progress bar draws over itself with carriage returns.
            text += &found.text.replace("\r\n", "\n").replace('\r', "\n");
            logs.push(json!({ "task": name, "finished": found.unfinished.is_none(), "log": found.text }));
        }
        if logs.is_empty() {
            return Err(Error::input(format!("no such task of `{stage}` has run with this cache, so there is no log"))
                .hint(format!("`calibo repro {stage}` runs it")));
        } else if text.is_empty() {
            note("Nothing was printed, or the result came without its log.");
        }
        Ok(Reply { text, json: json!({ "logs": logs }), status: 0 })
    }
}
