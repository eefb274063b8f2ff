//! `calibo gc`

use calibo_base::Result;
use calibo_engine::{gc, store::Access};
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
}

impl Gc {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        // The study is read twice. The first reading avoids making a cache outside a study. The second happens under
        // the lock, since the study may have changed while we waited for another run.
        project.spec()?;
        let store = project.store(if self.dry_run { Access::Peek } else { Access::Write })?;
        let sweep = gc::collect(&project.spec()?, &project.registries.operations, &store, self.dry_run)?;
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
