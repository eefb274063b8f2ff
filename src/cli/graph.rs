//! `calibo graph`

use calibo_base::Result;
use calibo_engine::plan::outline::{self, Stage};
use clap::{Args, ValueEnum};
use serde_json::json;

use super::{
    output::{Reply, counted},
    project::Project,
};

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

impl Graph {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let project = project.open()?;
        let spec = project.spec()?;
        let plan = project.plan(&spec, &self.targets)?;
        let stages = outline::stages(&plan, &Vec::from_iter(0..plan.tasks.len()));
        let text = match self.format {
            Format::Text => stages.iter().map(line).collect(),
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

fn label(stage: &Stage) -> String {
    let pinned = if stage.pinned { ", pinned" } else { "" };
    format!("{}: {}, {}{pinned}", stage.name, stage.operation, counted(stage.tasks, "task"))
}

fn line(stage: &Stage) -> String {
    let sources: Vec<&str> = stage.inputs.iter().chain(&stage.files).copied().collect();
    if sources.is_empty() {
        format!("{}\n", label(stage))
    } else {
        format!("{}\n    from {}\n", label(stage), sources.join(", "))
    }
}

fn diagram(stages: &[Stage], node: impl Fn(usize, String) -> String, arrow: &str) -> String {
    let mut text = String::new();
    for (id, stage) in stages.iter().enumerate() {
        text += &format!("  {}\n", node(id, label(stage)));
        for input in (0..id).filter(|&input| stage.inputs.contains(stages[input].name)) {
            text += &format!("  s{input} {arrow} s{id}\n");
        }
    }
    text
}
