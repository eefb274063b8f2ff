//! A pack file holds records back to back. Each has a marker, a length, a digest and then its bytes.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    path::Path,
};

use calibo_base::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{
    key::digest::Digest,
    system::blob::{self, Blob, SMALL_BYTES, Storage},
};

const PREFIX: &[u8; 6] = b"calibo";
pub const HEADER: u64 = 8 + 8 + 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// A file of an artifact, a log or a listing.
    Blob,
    /// A `TaskRecord`.
    Task,
}

impl Kind {
    fn tag(self) -> &'static [u8; 2] {
        match self {
            Self::Blob => b"BB",
            Self::Task => b"tt",
        }
    }
}

#[derive(Clone)]
pub struct Record {
    pub kind: Kind,
    pub blob: Blob,
}

impl Record {
    pub fn of_blob(blob: Blob) -> Self {
        Self { kind: Kind::Blob, blob }
    }

    /// The number of bytes that it takes in a pack.
    pub fn length(&self) -> u64 {
        HEADER + self.blob.size
    }

    pub fn write(&self, to: &mut dyn Write, failed: &dyn Fn(io::Error) -> Error) -> Result<()> {
        let header = [&PREFIX[..], self.kind.tag(), &self.blob.size.to_le_bytes(), &self.blob.digest.0].concat();
        to.write_all(&header).map_err(failed)?;
        self.blob.copy_to(to, failed)
    }
}

/// Reads a record's header. Returns its kind, size and digest if it is well formed and fits in `room` bytes.
fn header(from: &mut impl Read, room: u64) -> io::Result<Option<(Kind, u64, Digest)>> {
    let mut marker = [0; 8];
    let mut size = [0; 8];
    let mut digest = Digest([0; 32]);
    if room < HEADER {
        return Ok(None);
    }
    [&mut marker[..], &mut size, &mut digest.0].into_iter().try_for_each(|field| from.read_exact(field))?;
    let kind = [Kind::Blob, Kind::Task].into_iter().find(|kind| marker.strip_prefix(PREFIX) == Some(kind.tag()));
    let size = u64::from_le_bytes(size);
    Ok(kind.filter(|_| size <= room - HEADER).map(|kind| (kind, size, digest)))
}

/// Where the bytes of the record at `offset` are.
pub fn storage(path: &Path, offset: u64) -> Storage {
    Storage { path: path.into(), offset: Some(offset + HEADER), index: None }
}

/// The blob that is said to be at `offset`. Its bytes are checked when they are read.
pub fn blob_at(path: &Path, offset: u64, digest: Digest) -> Result<Blob> {
    let read = || {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(offset))?;
        let room = file.metadata()?.len().saturating_sub(offset);
        header(&mut file, room)
    };
    let size = read().map_err(|cause| Error::reading(path, cause))?.map_or(0, |(_, size, _)| size);
    Ok(Blob::stored(digest, size, storage(path, offset)))
}

/// Reads the record at `offset`, where `reader` stands, if it is intact.
fn next(reader: &mut impl Read, path: &Path, offset: u64, room: u64) -> io::Result<Option<Record>> {
    let Some((kind, size, digest)) = header(reader, room)? else { return Ok(None) };
    let blob = if size <= SMALL_BYTES {
        let mut bytes = vec![0; size as usize];
        reader.read_exact(&mut bytes)?;
        Blob::held(bytes)
    } else {
        Blob::stored(blob::hash(reader.take(size))?.0, size, storage(path, offset))
    };
    Ok((blob.digest == digest).then_some(Record { kind, blob }))
}

/// Visits every intact record from `start` on with its offset, and returns where each damaged stretch begins.
pub fn scan(path: &Path, start: u64, mut visit: impl FnMut(Record, u64) -> Result<()>) -> Result<Vec<u64>> {
    let failed = |cause| Error::reading(path, cause);
    let file = File::open(path).map_err(failed)?;
    let length = file.metadata().map_err(failed)?.len();
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let mut offset = reader.seek(SeekFrom::Start(start)).map_err(failed)?;
    let mut damage = Vec::new();
    let mut is_lost = false;
    while offset < length {
        if let Some(record) = next(&mut reader, path, offset, length - offset).map_err(failed)? {
            let end = offset + record.length();
            visit(record, offset)?;
            (offset, is_lost) = (end, false);
            continue;
        }
        if !is_lost {
            damage.push(offset);
        }
        is_lost = true;
        offset = find_header(&mut reader, offset + 1, length).map_err(failed)?.unwrap_or(length);
    }
    Ok(damage)
}

/// Moves the reader to the next well-formed header from `offset` on, and returns its position if there is one.
fn find_header(reader: &mut BufReader<File>, mut offset: u64, length: u64) -> io::Result<Option<u64>> {
    loop {
        reader.seek(SeekFrom::Start(offset))?;
        let window = reader.fill_buf()?;
        let is_header =
            |&at: &usize| matches!(header(&mut &window[at..], length.saturating_sub(offset + at as u64)), Ok(Some(_)));
        match memchr::memmem::find_iter(window, PREFIX).find(is_header) {
            Some(distance) => {
                reader.consume(distance);
                return Ok(Some(offset + distance as u64));
            }
            None if window.len() as u64 <= HEADER => return Ok(None),
            None => offset += window.len() as u64 - HEADER,
        }
    }
}
