//! The files through which the controller and its jobs talk, under `slurm/` in the cache.
//!
//! Each file has one writer, and is read only after that writer has closed it or died, so it needs no lock.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use calibo_base::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{key::digest::Digest, run::order::Order, system::files};

const FORMAT: u32 = 1;

/// The folder of one array job. Its name is the job's too.
#[derive(Clone, PartialEq)]
pub struct Batch {
    pub folder: PathBuf,
}

/// What one job is to do.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    format: u32,
    pub orders: Vec<Order>,
    /// Where in the cache's packs the inputs are, so that a job need not read the whole cache.
    pub locations: BTreeMap<Digest, (PathBuf, u64)>,
    /// The job starts no task after this.
    #[serde(default)]
    pub deadline: Option<SystemTime>,
}

/// What a job writes when it has finished.
#[derive(Serialize, Deserialize)]
pub struct Receipt {
    format: u32,
    /// The message and the hint of each task that failed, by key.
    pub failures: BTreeMap<Digest, (String, Option<String>)>,
}

impl Batch {
    pub fn create(cache: &Path, script: &str) -> Result<Self> {
        let create = || {
            fs::create_dir_all(cache.join("slurm"))?;
            let folder = tempfile::Builder::new()
                .prefix("calibo-")
                .rand_bytes(12)
                .tempdir_in(cache.canonicalize()?.join("slurm"))?
                .keep();
            let batch = Self { folder };
            fs::write(batch.script(), script).map(|()| batch)
        };
        create().map_err(|cause| Error::writing(&cache.join("slurm"), cause))
    }

    /// The batches that earlier controllers left behind.
    pub fn all(cache: &Path) -> Vec<Self> {
        files::matching(&cache.join("slurm"), "calibo-*").into_iter().flatten().map(|folder| Self { folder }).collect()
    }

    /// The cache's folder.
    pub fn cache(&self) -> &Path {
        self.folder.ancestors().nth(2).unwrap_or(&self.folder)
    }

    pub fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn script(&self) -> PathBuf {
        self.folder.join("job.sh")
    }

    pub fn file(&self, job: usize, ending: &str) -> PathBuf {
        self.folder.join(format!("{job}.{ending}"))
    }

    pub fn assign(
        &self,
        job: usize,
        orders: Vec<Order>,
        locations: BTreeMap<Digest, (PathBuf, u64)>,
        deadline: Option<SystemTime>,
    ) -> Result<()> {
        write(&self.file(job, "orders"), &Assignment { format: FORMAT, orders, locations, deadline })
    }

    pub fn assignment(&self, job: usize) -> Result<Option<Assignment>> {
        files::read_record(&self.file(job, "orders"), FORMAT)
    }

    pub fn sign(&self, job: usize, failures: BTreeMap<Digest, (String, Option<String>)>) -> Result<()> {
        write(&self.file(job, "receipt"), &Receipt { format: FORMAT, failures })
    }

    pub fn receipt(&self, job: usize) -> Result<Option<Receipt>> {
        files::read_record(&self.file(job, "receipt"), FORMAT)
    }

    /// The end of what the job and Slurm printed.
    pub fn last_words(&self, job: usize) -> String {
        let log = fs::read(self.file(job, "log")).unwrap_or_default();
        String::from_utf8_lossy(&log[log.len().saturating_sub(1000)..]).trim().to_owned()
    }

    /// Removes the folder. If a file that is open on another host prevents that, the next controller removes it.
    pub fn remove(&self) {
        drop(fs::remove_dir_all(&self.folder));
    }
}

/// Writes a record atomically. It avoids `files::replace`, since jobs on several hosts write to one folder at once.
fn write(path: &Path, record: &impl Serialize) -> Result<()> {
    let partial = path.with_added_extension("partial");
    let write = || -> io::Result<()> {
        let mut file = File::create(&partial)?;
        file.write_all(&serde_json::to_vec(record)?)?;
        file.sync_all().and_then(|()| fs::rename(&partial, path))
    };
    write().map_err(|cause| Error::writing(path, cause))
}
