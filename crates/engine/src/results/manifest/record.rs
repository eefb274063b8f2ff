//! Reading and writing a manifest's files.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use calibo_base::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{
    Carry, Listed,
    part::{Group, Part, ShortKey},
    version1,
};
use crate::{
    key::{digest::Digest, recipe::Contents},
    spec::{Selection, Spec},
    system::{blob::MAX_BYTES, conflict, files, tree::PUBLISHED},
};

const FORMAT: u32 = 2;
pub const MISSING_PART: &str = "a part of the manifest is missing, as after `git commit -a`, which leaves out new files; \
    commit it with `git add results` where it was computed, or run `calibo repro`";

/// The folders under `results/` and `reports/`.
pub fn result_sets(root: &Path) -> BTreeSet<String> {
    let folders = PUBLISHED.into_iter().filter_map(|folder| root.join(folder).read_dir().ok()).flatten().flatten();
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
    /// The name and digest of every file of some outputs that are published only in part. With these, the published
    /// files can be checked against their task, and a stage's leniency can be checked file by file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Contents>,
    /// If a merge has left a conflict in the manifest, the other side's published files.
    #[serde(skip)]
    pub merged_files: Option<BTreeMap<String, PublishedFile>>,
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
        let read = files::read(&path, MAX_BYTES)?.map(|bytes| Self::parse(&bytes, &path));
        let mut manifest = read.transpose()?.unwrap_or_else(unnamed);
        PublishedFile::check_paths(manifest.known_files().map(|(path, _)| path), &path)?;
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

    fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        files::parse_record(bytes, path, FORMAT).or_else(|error| {
            let [Ok(mut ours), Ok(theirs)] =
                conflict::sides(bytes).map(|side| files::parse_record::<Self>(&side, path, FORMAT))
            else {
                return Err(error);
            };
            ours.targets.extend(theirs.targets);
            ours.outputs.extend(theirs.outputs);
            ours.files = theirs.files.clone().into_iter().chain(ours.files).collect();
            Ok(Self { merged_files: Some(theirs.files), ..ours })
        })
    }

    /// Each published file, with the version of each side of a merge.
    pub fn known_files(&self) -> impl Iterator<Item = (&String, &PublishedFile)> {
        self.files.iter().chain(self.merged_files.iter().flatten())
    }

    /// Whether git has put the published file together from two versions.
    pub fn is_merged(&self, root: &Path, path: &str) -> bool {
        let versions = self.merged_files.as_ref().and_then(|files| files.get(path)).zip(self.files.get(path));
        versions.is_some_and(|(theirs, ours)| theirs.digest != ours.digest) || files::holds_conflict(&root.join(path))
    }

    /// The tasks that two parts list differently, as when two branches that changed them have been merged.
    pub fn listed_twice(&self) -> Vec<[Listed; 2]> {
        let mut first = HashMap::new();
        let mut twice = Vec::new();
        for group in self.groups() {
            for (entry, listed) in group.entries.iter().zip(Listed::all(group)) {
                let other = first.entry((&group.provenance.stage, &entry.name)).or_insert_with(|| listed.clone());
                if (other.entry().key, other.entry().output) != (entry.key, entry.output) {
                    twice.push([other.clone(), listed]);
                }
            }
        }
        twice
    }

    /// Says what git has left half done in this manifest, and how to mend that.
    pub fn git_trouble(&self, spec: &Spec) -> Option<&'static str> {
        if self.merged_files.is_some() || !self.listed_twice().is_empty() {
            return Some(
                "it joins two versions, as after a merge; `calibo repro` keeps what fits the study, and computes the rest",
            );
        }
        // No part lists a pinned task.
        let is_listed = |file: &&PublishedFile| spec.stages.get(&file.stage).is_some_and(|stage| stage.pin.is_none());
        let mut unlisted: HashSet<ShortKey> =
            self.files.values().filter(is_listed).map(|file| file.key.into()).collect();
        self.groups().flat_map(|group| &group.entries).for_each(|entry| _ = unlisted.remove(&entry.key));
        (!unlisted.is_empty()).then_some(MISSING_PART)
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
