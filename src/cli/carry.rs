//! `calibo carry`

use std::num::NonZeroUsize;

use calibo_base::Result;
use calibo_engine::commands::carry::{Carrying, Class};
use clap::Args;
use serde_json::json;

use super::{
    output::{Reply, aligned, counted},
    progress,
    project::Project,
};

#[derive(Args)]
pub struct Carry {
    /// Targets or stages [default: the whole result set]
    targets: Vec<String>,
    /// How many tasks of each class to run again. If all N agree, fewer than 3/N of the class differ, at 95% confidence
    #[arg(long, value_name = "N", default_value = "20")]
    sample: NonZeroUsize,
}

impl Carry {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let Carrying { classes, stale } = project.open()?.carry(&self.targets, self.sample.get())?;
        if progress::is_interrupted() {
            let text = "Stopped. The tasks that have run are kept, and the next `carry` goes on from them.\n".into();
            return Ok(Reply { text, json: json!({}), status: progress::INTERRUPTED_STATUS });
        }
        let total = |count: fn(&Class) -> usize| classes.iter().map(count).sum::<usize>();
        let carried = total(|class| if class.carried { class.tasks } else { 0 });
        let (checked, differed) = (total(|class| class.checked), total(|class| class.differed));
        let mut text = table(&classes);
        for class in &classes {
            class.difference.iter().for_each(|how| text += &format!("{} differs, first in {how}\n", name(class)));
        }
        text += &match classes.is_empty() {
            true => "No task is stale by its code or software alone, so there is nothing to carry.\n".to_owned(),
            false => format!(
                "Carried {}, after running {checked} again, of which {differed} differed.\n\
                 A sample is no proof: the last column is the share of a class that could differ unseen, at 95% confidence.\n",
                counted(carried, "task")
            ),
        };
        if stale > 0 {
            text += &format!(
                "{} still stale; `status` says why, and `repro` computes them.\n",
                match stale {
                    1 => "1 task is".to_owned(),
                    _ => format!("{stale} tasks are"),
                }
            );
        }
        let status = u8::from(classes.iter().any(|class| !class.carried));
        let json =
            json!({ "carried": carried, "checked": checked, "differed": differed, "stale": stale, "classes": classes });
        Ok(Reply { text, json, status })
    }
}

fn name(class: &Class) -> String {
    class.stage.as_ref().map_or_else(|| class.class.clone(), |stage| format!("{} in {stage}", class.class))
}

fn table(classes: &[Class]) -> String {
    let row = |class: &Class| {
        let verdict = match &class.difference {
            _ if class.carried => "carried",
            Some(_) => "refused",
            None => "not checked",
        };
        let bound = class.bound.map_or(String::new(), |bound| format!("{:.0}%", (100.0 * bound).ceil()));
        let counts = [class.tasks, class.checked, class.differed].map(|count| count.to_string());
        [&[name(class)], &counts[..], &[verdict.to_owned(), bound]].concat()
    };
    let headings = ["class", "tasks", "checked", "differed", "", "unseen"].map(str::to_owned).to_vec();
    let rows: Vec<Vec<String>> = [headings].into_iter().chain(classes.iter().map(row)).collect();
    if classes.is_empty() { String::new() } else { aligned(&rows) + "\n" }
}
