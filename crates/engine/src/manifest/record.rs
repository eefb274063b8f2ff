//! Reading and writing a manifest's files.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use calibo_base::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{
    Carry,
    part::{Group, Part},
    version1,
};
use crate::{digest::Digest, files, spec::Selection};

const FORMAT: u32 = 2;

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
    /// What `repro` was asked for. The result set is whole once it holds every task behind these.
    #[serde(default)]
    pub targets: BTreeSet<String>,
    /// The published files, by their path in the project.
    pub files: BTreeMap<String, PublishedFile>,
    /// Version 1 lists its tasks here. `read` moves them to `parts`.
    #[serde(default, skip_serializing)]
    stages: BTreeMap<String, version1::Stage>,
    #[serde(skip)]
    pub parts: Vec<Part>,
    #[serde(skip)]
    pub carries: Vec<Arc<Carry>>,
    /// The files in its folder when it was read. `write` removes no others, since a long run may be adding parts.
    #[serde(skip)]
    found: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PublishedFile {
    pub digest: Digest,
    pub stage: String,
    /// The key of the task that made it, and its name in that task's artifact.
    pub key: Digest,
    pub name: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
}

impl Manifest {
    pub fn path(root: &Path, result_set: &str) -> PathBuf {
        Self::folder(root, result_set).with_extension("json")
    }

    fn folder(root: &Path, result_set: &str) -> PathBuf {
        root.join("results").join(result_set).join("manifest")
    }

    /// Reads a result set's manifest, or returns an empty one if there is none.
    pub fn read(root: &Path, result_set: &str) -> Result<Self> {
        let (path, folder) = (Self::path(root, result_set), Self::folder(root, result_set));
        let unnamed = || Self { profile: result_set.to_owned(), ..Self::default() };
        let mut manifest: Self = files::read_record(&path, FORMAT)?.unwrap_or_else(unnamed);
        PublishedFile::check_paths(manifest.files.keys(), &path)?;
        manifest.parts = Part::read_all(&folder)?;
        manifest.found = manifest.parts.iter().map(|part| part.name.clone()).collect();
        let migrated = version1::parts(std::mem::take(&mut manifest.stages));
        manifest.parts.extend(migrated.filter(|part| !manifest.found.contains(&part.name)));
        for (name, carry) in Carry::read_all(&folder)? {
            manifest.found.insert(name);
            manifest.carries.push(carry);
        }
        Ok(manifest)
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.parts.is_empty()
    }

    pub fn groups(&self) -> impl Iterator<Item = &Arc<Group>> {
        self.parts.iter().flat_map(|part| &part.groups)
    }

    /// Whether `file`, a path relative to `results/SET/`, is one of the manifest's own files.
    pub fn consists_of(&self, file: &str) -> bool {
        file == "manifest.json" || file.strip_prefix("manifest/").is_some_and(|name| self.found.contains(name))
    }

    /// The variant of the study that gave this result set.
    pub fn selection(&self, result_set: &str) -> Selection {
        let tag = Some(result_set.to_owned()).filter(|name| *name != self.profile);
        Selection { profile: Some(self.profile.clone()), overrides: self.overrides.clone(), tag }
    }

    /// Writes the new files before it removes the old ones, so nothing is lost if the process is killed.
    pub fn write(mut self, root: &Path, result_set: &str) -> Result<()> {
        let folder = Self::folder(root, result_set);
        let mut outdated = std::mem::take(&mut self.found);
        for part in &self.parts {
            part.write(&folder)?;
            outdated.remove(&part.name);
        }
        let groups: BTreeSet<&String> = self.groups().map(|group| &group.id).collect();
        for carry in &self.carries {
            if carry.classes.iter().flat_map(|evidence| &evidence.groups).any(|id| groups.contains(id)) {
                files::write_record(&folder.join(carry.name()), carry)?;
                outdated.remove(&carry.name());
            }
        }
        self.format = FORMAT;
        files::write_record(&Self::path(root, result_set), &self)?;
        outdated.iter().try_for_each(|name| files::remove(&folder.join(name)))
    }
}

impl PublishedFile {
    /// Refuses paths outside `results/` and `reports/`, since calibo replaces and removes the files that it lists.
    pub fn check_paths<'a>(mut files: impl Iterator<Item = &'a String>, record: &Path) -> Result<()> {
        let is_published = |file: &String| {
            files::is_contained(file) && ["results/", "reports/"].iter().any(|folder| file.starts_with(folder))
        };
        match files.find(|file| !is_published(file)) {
            Some(file) => Err(Error::input(format!("{} lists {file}, which is no published file", record.display()))
                .hint("restore it from version control")),
            None => Ok(()),
        }
    }
}
