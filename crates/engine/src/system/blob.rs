//! Bytes with a known digest, in memory or in a file. Those in a file are streamed, and checked each time they are read.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use calibo_base::{Error, Result};

use crate::key::digest::Digest;

/// The most bytes that are read into memory at once, as an operation other than `command` reads its inputs.
pub const MAX_BYTES: u64 = 1 << 30;
/// Up to this size, holding a file is cheaper than opening it again.
pub const SMALL_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone)]
pub struct Blob {
    pub digest: Digest,
    pub size: u64,
    bytes: Bytes,
}

#[derive(Debug, Clone)]
enum Bytes {
    Held(Arc<[u8]>),
    Stored(Arc<Storage>),
}

/// Where the bytes are.
#[derive(Debug)]
pub struct Storage {
    pub path: PathBuf,
    /// Where they start if the file is a pack, or `None` if they are the whole file.
    pub offset: Option<u64>,
    /// The index that gave their digest. It is removed if they turn out to differ, so that the next run looks again.
    pub index: Option<PathBuf>,
}

impl Blob {
    pub fn held(bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        Self { digest: Digest::of_bytes(&bytes), size: bytes.len() as u64, bytes: Bytes::Held(bytes) }
    }

    pub fn stored(digest: Digest, size: u64, storage: Storage) -> Self {
        Self { digest, size, bytes: Bytes::Stored(Arc::new(storage)) }
    }

    /// Reads a file through to find its digest.
    pub fn of_file(path: &Path) -> io::Result<Self> {
        let (digest, size) = hash(File::open(path)?)?;
        Ok(Self::stored(digest, size, Storage { path: path.into(), offset: None, index: None }))
    }

    pub fn is_held(&self) -> bool {
        matches!(self.bytes, Bytes::Held(_))
    }

    pub fn read(&self) -> Result<Arc<[u8]>> {
        if let Bytes::Held(bytes) = &self.bytes {
            return Ok(bytes.clone());
        }
        if self.size > MAX_BYTES {
            return Err(Error::input(format!("a file of {} MiB is too large to read into memory", self.size >> 20))
                .hint("only a `command` stage takes files of more than 1 GiB"));
        }
        let mut bytes = Vec::with_capacity(self.size as usize);
        self.copy_to(&mut bytes, &|cause| Error::failure(cause.to_string())).map(|()| bytes.into())
    }

    /// Writes the bytes, and fails at the end if they were not the right ones. `failed` describes a failure to write.
    pub fn copy_to(&self, to: &mut dyn Write, failed: &dyn Fn(io::Error) -> Error) -> Result<()> {
        let storage = match &self.bytes {
            Bytes::Held(bytes) => return to.write_all(bytes).map_err(failed),
            Bytes::Stored(storage) => storage,
        };
        let unreadable = |cause: io::Error| match cause.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::UnexpectedEof => storage.disown(self.digest),
            _ => Error::reading(&storage.path, cause),
        };
        let mut file = File::open(&storage.path).map_err(unreadable)?;
        file.seek(SeekFrom::Start(storage.offset.unwrap_or(0))).map_err(unreadable)?;
        let mut hasher = blake3::Hasher::new();
        let mut buffer = vec![0; self.size.min(SMALL_BYTES) as usize];
        while hasher.count() < self.size {
            let piece = &mut buffer[..(self.size - hasher.count()).min(SMALL_BYTES) as usize];
            file.read_exact(piece).map_err(unreadable)?;
            hasher.update(piece);
            to.write_all(piece).map_err(failed)?;
        }
        if Digest(hasher.finalize().into()) == self.digest { Ok(()) } else { Err(storage.disown(self.digest)) }
    }

    /// Writes the bytes to a new file, in a folder that is made if need be.
    pub fn save(&self, path: &Path, is_executable: bool) -> Result<()> {
        let failed = |cause| Error::writing(path, cause);
        fs::create_dir_all(path.parent().unwrap_or(path)).map_err(failed)?;
        let mut file = File::create(path).map_err(failed)?;
        self.copy_to(&mut file, &failed)?;
        set_executable(&file, is_executable).map_err(failed)
    }
}

impl Storage {
    /// Removes the index that promised `digest` here, and returns the error for its absence.
    fn disown(&self, digest: Digest) -> Error {
        self.index.iter().for_each(|index| drop(fs::remove_file(index)));
        let path = self.path.display();
        match self.offset {
            Some(_) => Error::damage(format!("the cache has lost {} from {path}", digest.short()))
                .hint("run `repro` again, which repairs it"),
            None => Error::failure(format!("{path} has changed since this run began"))
                .hint("run the command again once nothing is writing to that file"),
        }
    }
}

/// The digest and the number of the bytes that `from` yields.
pub fn hash(from: impl Read) -> io::Result<(Digest, u64)> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(from)?;
    Ok((Digest(hasher.finalize().into()), hasher.count()))
}

/// Whether its owner may run the file. Only Unix records that.
pub fn is_executable(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0;
    #[cfg(not(unix))]
    return (metadata, false).1;
}

/// Lets everyone who may read the file run it too, if `is_wanted`.
pub fn set_executable(file: &File, is_wanted: bool) -> io::Result<()> {
    #[cfg(unix)]
    if is_wanted {
        use std::os::unix::fs::PermissionsExt;
        let mode = file.metadata()?.permissions().mode();
        file.set_permissions(fs::Permissions::from_mode(mode | (mode & 0o444) >> 2))?;
    }
    #[cfg(not(unix))]
    let _ = (file, is_wanted);
    Ok(())
}
