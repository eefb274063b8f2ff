//! `calibo export` and `calibo import`

use std::path::PathBuf;

use calibo_base::Result;
use calibo_engine::{
    archive::{self, Archive},
    ledger::Ledger,
    plan::Plan,
    store::Access,
};
use clap::Args;
use serde_json::json;

use super::{
    output::{Reply, counted},
    project::Project,
};

#[derive(Args)]
pub struct Export {
    /// Targets or stages [default: all]
    targets: Vec<String>,
    /// The archive to write
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
}

impl Export {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let spec = project.spec()?;
        let store = project.store(Access::Read)?;
        let plan = Plan::new(&spec, &project.registries.operations, &self.targets)?;
        let tasks = archive::export(&Ledger::new(&plan, &store, &plan.goals, &[])?.trusting_manifests()?, &self.out)?;
        Reply::new(
            format!("Wrote {} to {}.\n", counted(tasks, "result"), self.out.display()),
            json!({ "tasks": tasks }),
        )
    }
}

#[derive(Args)]
pub struct Import {
    archive: PathBuf,
}

impl Import {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let archive = Archive::open(&self.archive)?;
        archive.import(&project.store(Access::Write)?)?;
        Reply::new(
            format!("Imported {}. `repro` publishes them.\n", counted(archive.tasks, "result")),
            json!({ "tasks": archive.tasks }),
        )
    }
}
