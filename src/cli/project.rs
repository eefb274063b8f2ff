//! The options that say which study is meant, and where its cache is.

use std::{
    num::{NonZeroU32, NonZeroUsize},
    path::{Path, PathBuf},
};

use calibo_base::{Error, Result};
use calibo_engine::{
    spec::{
        Selection, Spec,
        resources::{self, Capacity},
    },
    system::host,
};
use calibo_ops::{Extensions, Registries, study::run_check};
use clap::Args;

use super::{output::note, progress};
use crate::fingerprints::FINGERPRINTS;

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Project {
    /// Work as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub folder: Option<PathBuf>,
    /// The cache's folder [default: .calibo]
    #[arg(long, global = true, value_name = "DIR", env = "CALIBO_CACHE")]
    cache: Option<PathBuf>,
    /// How many cores the running tasks may use; a task takes one unless its stage sets `threads` [default: all]
    #[arg(short, long, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How much `memory` the running tasks may ask for between them, such as 16G [default: the machine's]
    #[arg(long, global = true, value_name = "SIZE", value_parser = resources::mebibytes)]
    memory: Option<NonZeroU32>,
    /// One of the profiles in pipeline.toml
    #[arg(long, global = true, value_name = "NAME")]
    profile: Option<String>,
    /// Override a variable, or a key under `stages.`; the results get a folder of their own
    #[arg(long = "set", global = true, value_name = "KEY=VALUE")]
    overrides: Vec<String>,
    /// The name of the folder for the results
    #[arg(long, global = true, value_name = "NAME")]
    tag: Option<String>,
    #[arg(skip = Registries::new(calibo_grids::operations(), Extensions::default(), &FINGERPRINTS))]
    pub registries: Registries,
}

impl Project {
    /// The study in the working folder.
    pub fn open(&self) -> Result<calibo_engine::Project<'_>> {
        check_freshness()?;
        if !FINGERPRINTS.is_locked {
            note(crate::fingerprints::UNLOCKED);
        }
        let selection =
            Selection { profile: self.profile.clone(), overrides: self.overrides.clone(), tag: self.tag.clone() };
        Ok(calibo_engine::Project { selection, ..self.open_in(Path::new("")) })
    }

    /// The study in the folder `root`, under its default profile.
    pub fn open_in(&self, root: &Path) -> calibo_engine::Project<'_> {
        let threads = self.threads().try_into().unwrap_or(u32::MAX);
        calibo_engine::Project {
            root: root.into(),
            cache: self.cache(root),
            selection: Selection::default(),
            operations: &self.registries.operations,
            capacity: Capacity { threads, mebibytes: self.memory.map_or_else(host::mebibytes, NonZeroU32::get) },
            describe: run_check::first_difference,
            note,
            on_progress: Box::new(progress::display()),
            watch_for_interrupt: progress::watch_for_interrupt,
        }
    }

    pub fn spec(&self) -> Result<Spec> {
        self.open()?.spec()
    }

    /// The folder of the cache of the study in the folder `root`.
    pub fn cache(&self, root: &Path) -> PathBuf {
        self.cache.clone().unwrap_or_else(|| root.join(".calibo"))
    }

    pub fn threads(&self) -> usize {
        self.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }
}

/// Refuses to work in a checkout of other source than this program's. It would pass old code's results as the new code's.
fn check_freshness() -> Result<()> {
    let stale = FINGERPRINTS.stale_sources(Path::new(""));
    let Some(first) = stale.first() else { return Ok(()) };
    let others = if stale.len() > 1 { format!(" and {} more", stale.len() - 1) } else { String::new() };
    Err(Error::failure(format!("this calibo was built from another version of {first}{others}")).hint(format!(
        "use `cargo run --`. If cargo builds nothing, it has missed the change: touch {}",
        stale.join(" ")
    )))
}
