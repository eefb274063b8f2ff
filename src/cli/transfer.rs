//! `calibo export`, `import`, `push` and `pull`

use std::path::{Path, PathBuf};

use calibo_base::{Error, Result};
use calibo_engine::commands::transfer::Transfer;
use clap::Args;
use serde_json::json;

use super::{
    output::{Reply, counted, size},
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
        let tasks = project.open()?.export(&self.targets, &self.out, self.logs.with_logs)?;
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
        let tasks = project.open_in(Path::new("")).import(&self.archive)?;
        Reply::new(
            format!("Imported {}. `repro` publishes them.\n", counted(tasks, "result")),
            json!({ "tasks": tasks }),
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
        let transfer = project.open()?.push(&self.share.targets, self.share.folder()?, self.logs.with_logs)?;
        self.share.reply(&transfer, "to", "`repro` computes them")
    }
}

impl Share {
    pub fn pull(&self, project: &Project) -> Result<Reply> {
        let transfer = project.open()?.pull(&self.targets, self.folder()?)?;
        self.reply(&transfer, "from", "`repro` computes them, and publishes the rest")
    }

    fn folder(&self) -> Result<&Path> {
        match self.remote.to_string_lossy().split_once("://") {
            Some((scheme, _)) => Err(Error::input(format!("a shared cache is a folder, not an address of {scheme}"))
                .hint("mount the storage, and give its path")),
            None => Ok(&self.remote),
        }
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
