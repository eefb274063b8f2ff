//! Published files on disk.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use calibo_base::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{
    inputs::snapshot::Snapshot,
    key::digest::Digest,
    results::{
        Results,
        manifest::{Manifest, PublishedFile},
    },
    spec::Spec,
    system::{blob, files},
};

pub type Files = BTreeMap<String, PublishedFile>;

/// What is at a published path.
#[derive(Debug, PartialEq)]
pub enum Occupant {
    Nothing,
    File(Digest),
    /// The path of a folder that stands where the file belongs, or of a file that stands where its folder does.
    Obstacle(String),
}

pub fn occupant(root: &Path, path: &str) -> Result<Occupant> {
    let whole = root.join(path);
    if whole.is_file() {
        return Ok(Snapshot::digest(&whole)?.map_or(Occupant::Nothing, Occupant::File));
    }
    let mut folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
    let obstacle = if whole.exists() { Some(path) } else { folders.find(|folder| root.join(folder).is_file()) };
    Ok(obstacle.map_or(Occupant::Nothing, |path| Occupant::Obstacle(path.to_owned())))
}

pub fn write(results: &Results, path: &str, file: &PublishedFile) -> Result<()> {
    let path = results.plan.spec.root.join(path);
    let failed = |cause| Error::writing(&path, cause);
    files::replace_with(&path, |to| {
        results.blobs.find(file.digest)?.copy_to(to, &failed)?;
        blob::set_executable(to, file.executable).map_err(failed)
    })
}

/// Removes a published file, and the folders within its result set that this leaves empty.
pub fn remove(root: &Path, path: &str) -> Result<()> {
    files::remove(&root.join(path))?;
    let mut folders = Path::new(path).ancestors().skip(1).filter(|folder| folder.components().count() > 2);
    drop(folders.try_for_each(|folder| fs::remove_dir(root.join(folder))));
    Ok(())
}

/// The files that a run is about to write. If the run is killed, the next one can tell them from a person's edits.
pub struct Journal {
    path: PathBuf,
    /// The files that a killed run wrote before it could list them in the manifest.
    pub written: Files,
}

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    files: Vec<(String, PublishedFile)>,
}

const FORMAT: u32 = 1;

impl Journal {
    pub fn read(spec: &Spec) -> Result<Self> {
        let path = Manifest::path(&spec.root, &spec.result_set).with_file_name(".publishing.json");
        let intended = files::read_record::<Record>(&path, FORMAT)?.map(|record| record.files).unwrap_or_default();
        PublishedFile::check_paths(intended.iter().map(|(path, _)| path), &path)?;
        let mut written = Files::new();
        for (path, file) in intended {
            if occupant(&spec.root, &path)? == Occupant::File(file.digest) {
                written.insert(path, file);
            }
        }
        Ok(Self { path, written })
    }

    pub fn announce(&self, changes: &[(String, PublishedFile)]) -> Result<()> {
        let files = self.written.clone().into_iter().chain(changes.iter().cloned()).collect();
        if changes.is_empty() { Ok(()) } else { files::write_record(&self.path, &Record { format: FORMAT, files }) }
    }

    pub fn close(self) -> Result<()> {
        files::remove(&self.path)
    }
}
