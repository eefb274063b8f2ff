//! A pack file holds records back to back. Each has a marker, a length, a digest and then its bytes.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    path::Path,
};

use crate::{digest::Digest, files::MAX_BYTES};

const PREFIX: &[u8; 6] = b"calibo";
pub const HEADER: u64 = 8 + 8 + 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A file of an artifact, or a listing of code.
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

pub struct Record<'a> {
    pub kind: Kind,
    pub digest: Digest,
    pub offset: u64,
    pub bytes: &'a [u8],
}

pub fn write(to: &mut impl Write, kind: Kind, digest: Digest, bytes: &[u8]) -> io::Result<()> {
    to.write_all(&[&PREFIX[..], kind.tag(), &(bytes.len() as u64).to_le_bytes(), &digest.0].concat())?;
    to.write_all(bytes)
}

/// Reads the next record into `bytes`. Returns its kind and digest if it is intact and fits in `room` bytes.
fn next(from: &mut impl Read, room: u64, bytes: &mut Vec<u8>) -> io::Result<Option<(Kind, Digest)>> {
    let mut marker = [0; 8];
    let mut length = [0; 8];
    let mut digest = Digest([0; 32]);
    if room < HEADER {
        return Ok(None);
    }
    [&mut marker[..], &mut length, &mut digest.0].into_iter().try_for_each(|field| from.read_exact(field))?;
    let kind = [Kind::Blob, Kind::Task].into_iter().find(|kind| marker.strip_prefix(PREFIX) == Some(kind.tag()));
    let length = u64::from_le_bytes(length);
    if kind.is_none() || length > MAX_BYTES.min(room - HEADER) {
        return Ok(None);
    }
    bytes.resize(length as usize, 0);
    from.read_exact(bytes)?;
    Ok(kind.filter(|_| Digest::of_bytes(bytes) == digest).map(|kind| (kind, digest)))
}

/// The bytes of the record at `offset`, if they still have `digest`.
pub fn read(path: &Path, offset: u64, digest: Digest) -> io::Result<Option<Vec<u8>>> {
    let mut file = File::open(path)?;
    let mut bytes = Vec::new();
    let room = file.metadata()?.len().saturating_sub(offset);
    file.seek(SeekFrom::Start(offset))?;
    let found = next(&mut BufReader::new(file), room, &mut bytes)?;
    Ok(found.is_some_and(|(_, found)| found == digest).then_some(bytes))
}

/// Visits every intact record from `start` on, and returns where each damaged stretch begins.
pub fn scan(path: &Path, start: u64, mut visit: impl FnMut(Record)) -> io::Result<Vec<u64>> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let mut offset = reader.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    let mut damage = Vec::new();
    let mut is_lost = false;
    while offset < length {
        if let Some((kind, digest)) = next(&mut reader, length - offset, &mut bytes)? {
            visit(Record { kind, digest, offset, bytes: &bytes });
            (offset, is_lost) = (offset + HEADER + bytes.len() as u64, false);
            continue;
        }
        if !is_lost {
            damage.push(offset);
        }
        is_lost = true;
        offset = find_marker(&mut reader, offset + 1)?.unwrap_or(length);
    }
    Ok(damage)
}

/// Moves the reader to the next marker from `offset` on, and returns its position if there is one.
fn find_marker(reader: &mut BufReader<File>, mut offset: u64) -> io::Result<Option<u64>> {
    loop {
        reader.seek(SeekFrom::Start(offset))?;
        let window = reader.fill_buf()?;
        match memchr::memmem::find(window, PREFIX) {
            Some(distance) => {
                reader.consume(distance);
                return Ok(Some(offset + distance as u64));
            }
            None if window.len() <= PREFIX.len() => return Ok(None),
            None => offset += (window.len() - PREFIX.len()) as u64,
        }
    }
}
