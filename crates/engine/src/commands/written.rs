//! Files that a command writes among the user's own. It replaces one only if that is still as calibo left it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use calibo_base::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{inputs::snapshot::Snapshot, key::digest::Digest, system::files};

const FORMAT: u32 = 1;

/// The digest of each file that calibo has written to a folder, by name. It lies hidden in that folder.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    format: u32,
    files: BTreeMap<String, Digest>,
}

/// Writes all of `outputs`, or none if one would replace a file of the user's. `cure` completes that error's hint.
pub fn write(outputs: &[(PathBuf, Vec<u8>)], cure: &str) -> Result<()> {
    for (path, bytes) in outputs {
        let own = read(path)?.files.get(&name(path)).copied();
        if ![None, own, Some(Digest::of_bytes(bytes))].contains(&Snapshot::digest(path)?) {
            let cause = if own.is_some() { "has been edited since calibo wrote it" } else { "is not calibo's" };
            return Err(Error::input(format!("{} {cause}, so it is left as it is", path.display()))
                .hint(format!("nothing was written; delete that file, or {cure}")));
        }
    }
    for (path, bytes) in outputs {
        files::replace(path, bytes)?;
        let mut record = Record { format: FORMAT, ..read(path)? };
        record.files.insert(name(path), Digest::of_bytes(bytes));
        files::write_record(&record_beside(path), &record)?;
    }
    Ok(())
}

fn read(path: &Path) -> Result<Record> {
    Ok(files::read_record(&record_beside(path), FORMAT)?.unwrap_or_default())
}

fn record_beside(path: &Path) -> PathBuf {
    path.with_file_name(".calibo-written.json")
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
