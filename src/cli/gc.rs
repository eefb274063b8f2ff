//! `calibo gc`

use clap::Args;

use super::{
    output::{Reply, counted, size},
    project::Project,
};
use crate::{
    engine::{gc, store::Access},
    error::Result,
};

#[derive(Args)]
pub struct Gc {
    /// Say what would be freed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

impl Gc {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        // The first reading keeps a cache from being made outside a study. The second comes once the lock is ours,
        // since the run that we waited for may have been of a newer study.
        project.spec()?;
        let store = project.store(if self.dry_run { Access::Peek } else { Access::Write })?;
        let sweep = gc::collect(&project.spec()?, &project.parts.operations, &store, self.dry_run)?;
        let (removed, kept) = (counted(sweep.removed_tasks, "result"), counted(sweep.kept_tasks, "result"));
        let verb = if self.dry_run { "Would remove" } else { "Removed" };
        Reply::new(
            format!(
                "{verb} {removed}, which frees {}. That leaves {kept} in {}.\n",
                size(sweep.freed_bytes),
                size(sweep.kept_bytes)
            ),
            sweep,
        )
    }
}
