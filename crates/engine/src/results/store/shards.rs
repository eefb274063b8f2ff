//! A map from digests that is stored in pieces, each of which is read only when one of its keys is asked for.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    sync::Arc,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::key::digest::{Digest, encode};

/// A stretch of the index's file.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Piece {
    offset: u64,
    length: u64,
    digest: Digest,
}

impl Piece {
    pub fn write(to: &mut File, bytes: &[u8]) -> io::Result<Self> {
        let piece = Self { offset: to.stream_position()?, length: bytes.len() as u64, digest: Digest::of_bytes(bytes) };
        to.write_all(bytes).map(|()| piece)
    }

    /// Its bytes, if they are intact.
    pub fn read(self, mut from: &File) -> Option<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.length.min(1 << 24) as usize);
        from.seek(SeekFrom::Start(self.offset)).and_then(|_| from.take(self.length).read_to_end(&mut bytes)).ok()?;
        (Digest::of_bytes(&bytes) == self.digest).then_some(bytes)
    }
}

struct Shard<V> {
    /// Where its entries are, until they have been read.
    unread: Option<(Arc<File>, Piece)>,
    entries: HashMap<Digest, V>,
}

/// One shard for each value of a digest's first byte.
pub struct Shards<V> {
    shards: [Shard<V>; 256],
    /// Whether a shard could not be read, so that answers may lack something.
    pub is_damaged: bool,
}

impl<V> Default for Shards<V> {
    fn default() -> Self {
        Self { shards: std::array::from_fn(|_| Shard { unread: None, entries: HashMap::new() }), is_damaged: false }
    }
}

impl<V: Serialize + DeserializeOwned> Shards<V> {
    pub fn stored_in(file: &Arc<File>, pieces: Vec<(u8, Piece)>) -> Self {
        let mut stored = Self::default();
        for (byte, piece) in pieces {
            stored.shards[usize::from(byte)].unread = Some((file.clone(), piece));
        }
        stored
    }

    /// The entries among which `key` belongs.
    pub fn around(&mut self, key: Digest) -> &mut HashMap<Digest, V> {
        self.entries(key.0[0])
    }

    pub fn get(&mut self, key: Digest) -> Option<&V> {
        self.around(key).get(&key)
    }

    pub fn keys(&mut self) -> Vec<Digest> {
        (0..=u8::MAX).flat_map(|byte| Vec::from_iter(self.entries(byte).keys().copied())).collect()
    }

    fn entries(&mut self, byte: u8) -> &mut HashMap<Digest, V> {
        let shard = &mut self.shards[usize::from(byte)];
        if let Some((file, piece)) = shard.unread.take() {
            match piece.read(&file).and_then(|bytes| postcard::from_bytes(&bytes).ok()) {
                Some(entries) => shard.entries = entries,
                None => self.is_damaged = true,
            }
        }
        &mut shard.entries
    }

    /// Writes the shards that hold anything, and returns where they are.
    pub fn write(&self, to: &mut File) -> io::Result<Vec<(u8, Piece)>> {
        let mut pieces = Vec::new();
        for (byte, shard) in (0..=u8::MAX).zip(&self.shards) {
            let bytes = match &shard.unread {
                Some((file, piece)) => piece.read(file).ok_or(io::ErrorKind::InvalidData)?,
                None if shard.entries.is_empty() => continue,
                None => encode(&shard.entries),
            };
            pieces.push((byte, Piece::write(to, &bytes)?));
        }
        Ok(pieces)
    }
}
