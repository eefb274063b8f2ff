//! `calibo gc`

use calibo_base::Result;
use calibo_engine::commands::gc;
use clap::Args;

use super::{
    output::{Reply, counted, size},
    project::Project,
};

#[derive(Args)]
pub struct Gc {
    /// Say what would be freed, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Also remove the results of other studies, folders and git branches
    #[arg(long)]
    all: bool,
}

impl Gc {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let sweep = project.open()?.gc(gc::Options { dry_run: self.dry_run, all: self.all })?;
        let (removed, kept) = (counted(sweep.removed_tasks, "result"), counted(sweep.kept_tasks, "result"));
        let verb = if self.dry_run { "Would remove" } else { "Removed" };
        let spared = match sweep.spared_tasks {
            0 => String::new(),
            count => format!(
                "This study does not need {count} of those, but another study or branch may. `gc --all` removes them.\n"
            ),
        };
        Reply::new(
            format!(
                "{verb} {removed}, which frees {}. That leaves {kept} in {}.\n{spared}",
                size(sweep.freed_bytes),
                size(sweep.kept_bytes)
            ),
            sweep,
        )
    }
}
