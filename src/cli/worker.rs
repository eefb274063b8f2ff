//! `calibo worker`, which Slurm's jobs run.

use std::path::PathBuf;

use calibo_base::Result;
use calibo_engine::run::slurm;
use clap::Args;
use serde_json::json;

use super::{output::Reply, project::Project};

#[derive(Args)]
pub struct Worker {
    batch: PathBuf,
    job: usize,
}

impl Worker {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        slurm::work(&self.batch, self.job, &project.registries.operations)?;
        Reply::new(String::new(), json!({}))
    }
}
