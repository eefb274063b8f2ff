//! `calibo export`, `import`, `push` and `pull`

use std::path::{Path, PathBuf};

use calibo_base::{Error, Result};
use calibo_engine::{
    archive::{self, Archive},
    ledger::Ledger,
    plan::Plan,
    remote::{self, Transfer, Watch},
    store::Access,
};
use clap::Args;
use serde_json::json;

use super::{
    output::{Reply, counted, note, size},
    progress,
    project::Project,
};

#[derive(Args)]
pub struct Export {
    /// Targets or stages [default: all]
    targets: Vec<String>,
    /// The archive to write
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    logs: Logs,
}

#[derive(Args)]
struct Logs {
    /// Copy what the programs printed too, which may be private
    #[arg(long)]
    with_logs: bool,
}

impl Export {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let spec = project.spec()?;
        let store = project.store(Access::Read)?;
        let plan = Plan::new(&spec, &project.registries.operations, &self.targets)?;
        let tasks = archive::export(
            &Ledger::new(&plan, &store, &plan.goals, &[])?.trusting_manifests()?,
            &self.out,
            self.logs.with_logs,
        )?;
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

#[derive(Args)]
pub struct Share {
    /// The shared cache's folder
    remote: PathBuf,
    /// Targets or stages [default: all]
    targets: Vec<String>,
}

#[derive(Args)]
pub struct Push {
    #[command(flatten)]
    share: Share,
    #[command(flatten)]
    logs: Logs,
}

impl Push {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let push =
            |ledger: &Ledger, remote: &Path, watch: &Watch| remote::push(ledger, remote, self.logs.with_logs, watch);
        self.share.reply(&self.share.transfer(project, Access::Read, &push)?, "to", "`repro` computes them")
    }
}

type Direction<'a> = &'a dyn Fn(&Ledger, &Path, &Watch) -> Result<Transfer>;

impl Share {
    pub fn pull(&self, project: &Project) -> Result<Reply> {
        if !self.remote.join("format").is_file() {
            return Err(Error::input(format!("{} is not a cache", self.remote.display()))
                .hint("check the path, and that its file system is mounted; `calibo push` makes one"));
        }
        let transfer = self.transfer(project, Access::Write, &remote::pull)?;
        self.reply(&transfer, "from", "`repro` computes them, and publishes the rest")
    }

    fn transfer(&self, project: &Project, own: Access, direction: Direction) -> Result<Transfer> {
        if let Some((scheme, _)) = self.remote.to_string_lossy().split_once("://") {
            return Err(Error::input(format!("a shared cache is a folder, not an address of {scheme}"))
                .hint("mount the storage, and give its path"));
        }
        let spec = project.spec()?;
        let plan = Plan::new(&spec, &project.registries.operations, &self.targets)?;
        let store = project.store(own)?;
        let ledger = Ledger::new(&plan, &store, &plan.goals, &[])?.trusting_manifests()?;
        ledger.require_available()?;
        direction(&ledger, &self.remote, &Watch { note: &note, on_progress: &progress::display() })
    }

    fn reply(&self, transfer: &Transfer, preposition: &str, cure: &str) -> Result<Reply> {
        let mut text = format!(
            "Copied {} ({}) {preposition} {}; {} needed no copying.\n",
            counted(transfer.copied, "result"),
            size(transfer.bytes),
            self.remote.display(),
            transfer.present
        );
        if transfer.missing > 0 {
            text += &format!("Neither cache has {}: {cure}.\n", counted(transfer.missing, "result"));
        }
        for task in &transfer.damaged {
            text +=
                &format!("The stored bytes of {task} are damaged, and were not copied. `repro` computes them again.\n");
        }
        Ok(Reply { status: u8::from(!transfer.damaged.is_empty()), ..Reply::new(text, transfer)? })
    }
}
