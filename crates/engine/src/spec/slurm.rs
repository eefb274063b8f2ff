//! The `[slurm]` table. None of its settings affects a task's key.

use calibo_base::{
    Result,
    settings::{parse, positive, within},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{node::Node, template};
use crate::coordinates::Coordinates;

/// How `--executor slurm` uses the cluster.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub partition: Option<String>,
    pub account: Option<String>,
    /// A job's time limit, as sbatch reads it. Keep it well above `job_seconds`.
    pub time: String,
    /// A job's memory, as sbatch reads it.
    pub memory: Option<String>,
    /// Further arguments for sbatch.
    pub options: Vec<String>,
    /// Short tasks are packed into jobs of up to this length.
    pub job_seconds: f64,
    /// How many jobs may be queued or running at once.
    pub most_jobs: usize,
    /// How many times a task is sent again after its job was lost.
    pub retries: usize,
    /// How long to wait for the files of a job that has left the queue without reporting that it finished.
    pub latency_seconds: f64,
    /// The longest pause between two looks at the queue.
    pub poll_seconds: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            partition: None,
            account: None,
            time: "1:00:00".into(),
            memory: None,
            options: Vec::new(),
            job_seconds: 300.0,
            most_jobs: 200,
            retries: 3,
            latency_seconds: 60.0,
            poll_seconds: 15.0,
        }
    }
}

impl Settings {
    pub fn read(table: Option<&Node>, vars: &Node) -> Result<Self> {
        let Some(table) = table else { return Ok(Self::default()) };
        let table = template::resolve(table, vars, &Coordinates::default())?;
        let checked = |settings: Self| {
            positive("job_seconds", settings.job_seconds)?;
            within("most_jobs", settings.most_jobs, 1..=1_000_000)?;
            within("latency_seconds", settings.latency_seconds, 0.0..=86_400.0)?;
            within("poll_seconds", settings.poll_seconds, 0.01..=3600.0).map(|()| settings)
        };
        parse(&table.json()).and_then(checked).map_err(|error| table.locate(error))
    }
}
