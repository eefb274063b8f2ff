//! `calibo graph`

use std::collections::BTreeSet;

use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::json;

use super::{
    output::{Reply, counted},
    project::Project,
};
use crate::{engine::plan::Plan, error::Result, ops::operations};

#[derive(Args)]
pub struct Graph {
    /// Targets or stages [default: all]
    targets: Vec<String>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Dot,
    Mermaid,
}

#[derive(Serialize)]
struct Stage<'a> {
    name: &'a str,
    operation: &'a str,
    tasks: usize,
    pinned: bool,
    inputs: BTreeSet<&'a str>,
    files: BTreeSet<&'a str>,
}

impl Graph {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let spec = project.spec()?;
        let plan = Plan::new(&spec, &operations(), &self.targets)?;
        let mut stages = Vec::new();
        for stage in &plan.stages {
            let tasks = &plan.tasks[stage.tasks.clone()];
            stages.push(Stage {
                name: &stage.name,
                operation: &stage.operation,
                tasks: tasks.len(),
                pinned: tasks.iter().any(|task| task.pin.is_some()),
                inputs: tasks
                    .iter()
                    .flat_map(|task| task.upstream())
                    .map(|input| &*plan.stage_of(input).name)
                    .collect(),
                files: tasks.iter().flat_map(|task| task.files()).map(|(path, _)| &**path).collect(),
            });
        }
        let text = match self.format {
            Format::Text => stages.iter().map(Stage::line).collect(),
            Format::Dot => {
                let node = |id, label: String| {
                    format!("s{id} [label=\"{}\"]", label.replace('\\', "\\\\").replace('"', "\\\""))
                };
                format!("digraph {{\n  rankdir=LR\n  node [shape=box]\n{}}}\n", diagram(&stages, node, "->"))
            }
            Format::Mermaid => {
                let spell = |c: char| {
                    if c.is_alphanumeric() || " _,:".contains(c) {
                        c.to_string()
                    } else {
                        format!("#{};", u32::from(c))
                    }
                };
                format!(
                    "flowchart LR\n{}",
                    diagram(
                        &stages,
                        |id, label| format!("s{id}[\"{}\"]", label.chars().map(spell).collect::<String>()),
                        "-->"
                    )
                )
            }
        };
        Reply::new(text, json!({ "stages": stages }))
    }
}

impl Stage<'_> {
    fn label(&self) -> String {
        format!(
            "{}: {}, {}{}",
            self.name,
            self.operation,
            counted(self.tasks, "task"),
            if self.pinned { ", pinned" } else { "" }
        )
    }

    fn line(&self) -> String {
        let sources: Vec<&str> = self.inputs.iter().chain(&self.files).copied().collect();
        if sources.is_empty() {
            format!("{}\n", self.label())
        } else {
            format!("{}\n    from {}\n", self.label(), sources.join(", "))
        }
    }
}

fn diagram(stages: &[Stage], node: impl Fn(usize, String) -> String, arrow: &str) -> String {
    let mut text = String::new();
    for (id, stage) in stages.iter().enumerate() {
        text += &format!("  {}\n", node(id, stage.label()));
        for input in (0..id).filter(|&input| stage.inputs.contains(stages[input].name)) {
            text += &format!("  s{input} {arrow} s{id}\n");
        }
    }
    text
}
