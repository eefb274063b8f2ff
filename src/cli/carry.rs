//! `calibo carry`

use std::{num::NonZeroUsize, sync::atomic::Ordering};

use calibo_base::{Error, Result};
use calibo_engine::{
    carry::{self, Class},
    manifest::Manifest,
    plan::Plan,
    scheduler::Control,
    spec::Spec,
    standing::{self, Review},
    store::Access,
};
use clap::Args;
use serde_json::json;

use super::{
    changes::first_difference,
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
        let chosen = project.spec()?;
        let store = project.store(Access::Write)?;
        let manifest = Manifest::read(&chosen.root, &chosen.result_set)?;
        if manifest.is_empty() {
            return Err(Error::input(format!("there are no results in results/{} to carry", chosen.result_set))
                .hint("name the result set with --profile or --tag, or make it with `repro`"));
        }
        let spec = Spec::load(&chosen.root, &manifest.selection(&chosen.result_set))?;
        let plan = match self.targets.is_empty() {
            true => standing::plan(&spec, &project.registries.operations, &manifest)?,
            false => Plan::new(&spec, &project.registries.operations, &self.targets)?,
        };
        let interrupted = progress::watch_for_interrupt();
        let control = Control {
            machine: project.machine(),
            keep_going: true,
            interrupted,
            deadline: None,
            on_progress: &progress::display(),
        };
        let classes = carry::carry(&plan, &store, self.sample.get(), &first_difference, &control)?;
        if interrupted.load(Ordering::Relaxed) {
            let text = "Stopped. The tasks that have run are kept, and the next `carry` goes on from them.\n".into();
            return Ok(Reply { text, json: json!({}), status: progress::INTERRUPTED_STATUS });
        }
        carry::refresh_reports(&plan, &store, &first_difference, &control)?;

        let ledger = standing::ledger(&plan, &store)?;
        let review = Review::new(&ledger);
        let stale = ledger.wanted.iter().filter(|&&id| !review.holds(id) && !ledger.pins.contains_key(&id)).count();
        let total = |count: fn(&Class) -> usize| classes.iter().map(count).sum::<usize>();
        let carried = total(|class| if class.carried { class.tasks } else { 0 });
        let (checked, differed) = (total(|class| class.checked), total(|class| class.differed));
        let mut text = table(&classes);
        for class in &classes {
            class.difference.iter().for_each(|how| text += &format!("{} differs, first in {how}\n", class.class));
        }
        text += &match classes.is_empty() {
            true => "No task is stale by its code alone, so there is nothing to carry.\n".to_owned(),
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

fn table(classes: &[Class]) -> String {
    let row = |class: &Class| {
        let verdict = match &class.difference {
            _ if class.carried => "carried",
            Some(_) => "refused",
            None => "not checked",
        };
        let bound = class.bound.map_or(String::new(), |bound| format!("{:.0}%", (100.0 * bound).ceil()));
        let counts = [class.tasks, class.checked, class.differed].map(|count| count.to_string());
        [std::slice::from_ref(&class.class), &counts[..], &[verdict.to_owned(), bound]].concat()
    };
    let headings = ["class", "tasks", "checked", "differed", "", "unseen"].map(str::to_owned).to_vec();
    let rows: Vec<Vec<String>> = [headings].into_iter().chain(classes.iter().map(row)).collect();
    if classes.is_empty() { String::new() } else { aligned(&rows) + "\n" }
}
