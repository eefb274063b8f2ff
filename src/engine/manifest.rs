//! `results/<set>/manifest.json`: what made each published file. It serves as a lock file too.

use std::{
    collections::{BTreeMap, BTreeSet},
    env::consts::{ARCH, OS},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    code::Listing,
    digest::Digest,
    files,
    plan::{Plan, TaskId},
    spec::Selection,
};
use crate::error::{Error, Result};

const FORMAT: u32 = 1;

/// Where results are computed. Libraries that choose their own vector width can differ between these.
pub fn platform() -> String {
    #[cfg(target_arch = "x86_64")]
    let vectors = [("-avx512", is_x86_feature_detected!("avx512f")), ("-avx2", is_x86_feature_detected!("avx2"))];
    #[cfg(not(target_arch = "x86_64"))]
    let vectors = [("", true)];
    let widest = vectors.iter().find(|(_, present)| *present).map_or("", |(name, _)| name);
    format!("{OS}-{ARCH}{widest}{}", if cfg!(feature = "lapack") { "-lapack" } else { "" })
}

/// The folders under `results/` and `reports/`.
pub fn result_sets(root: &Path) -> BTreeSet<String> {
    let folders =
        ["results", "reports"].into_iter().filter_map(|folder| root.join(folder).read_dir().ok()).flatten().flatten();
    folders
        .filter(|entry| entry.path().is_dir())
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect()
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    pub profile: String,
    pub overrides: Vec<String>,
    /// By path in the project.
    pub files: BTreeMap<String, PublishedFile>,
    pub stages: BTreeMap<String, StageEntry>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PublishedFile {
    pub digest: Digest,
    pub stage: String,
    /// The key of the task that made it, and its name in that task's artifact.
    pub key: Digest,
    pub name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StageEntry {
    pub platform: String,
    pub parameters: BTreeMap<String, String>,
    pub code: Listing,
    /// By coordinates.
    pub tasks: BTreeMap<String, TaskEntry>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct TaskEntry {
    pub key: Digest,
    pub output: Digest,
}

impl Manifest {
    pub fn path(root: &Path, result_set: &str) -> PathBuf {
        root.join("results").join(result_set).join("manifest.json")
    }

    /// It is empty if there is none.
    pub fn read(root: &Path, result_set: &str) -> Result<Self> {
        let path = Self::path(root, result_set);
        let manifest: Self = files::read_record(&path, FORMAT)?.unwrap_or_default();
        let is_published = |file: &String| {
            files::is_contained(file) && ["results/", "reports/"].iter().any(|folder| file.starts_with(folder))
        };
        match manifest.files.keys().find(|file| !is_published(file)) {
            Some(file) => Err(Error::input(format!("{} lists {file}, which is no published file", path.display()))
                .hint("restore it from version control")),
            None => Ok(manifest),
        }
    }

    /// The entry of a task's name, whatever its key is now.
    pub fn entry(&self, plan: &Plan, id: TaskId) -> Option<TaskEntry> {
        self.stages.get(&plan.stage_of(id).name)?.tasks.get(&plan.tasks[id].coordinates.to_string()).copied()
    }

    /// The variant of the study that gave this result set.
    pub fn selection(&self, result_set: &str) -> Selection {
        let (profile, tag) =
            (Some(self.profile.clone()), Some(result_set.to_owned()).filter(|name| *name != self.profile));
        Selection { profile, overrides: self.overrides.clone(), tag }
    }

    pub fn write(mut self, root: &Path, result_set: &str) -> Result<()> {
        self.format = FORMAT;
        files::write_record(&Self::path(root, result_set), &self)
    }
}
