//! A part: some finished tasks of one stage, in a file that is named for its contents.
//!
//! The file is one line that names the format, and then a list of groups in postcard's encoding, packed by gzip.
//! In version 2, what the tasks' programs read follows that list. A part without programs is written as version 1.

use std::{
    collections::BTreeMap,
    io::{Read, Write},
    path::Path,
    sync::Arc,
};

use calibo_base::{Error, Result};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{
    key::{
        code::Listing,
        digest::{Digest, encode},
        reads::{Reads, Seen},
    },
    plan::{Plan, TaskId, outline},
    system::{blob::MAX_BYTES, files},
};

const FORMATS: [&[u8]; 2] = [b"calibo part 1\n", b"calibo part 2\n"];

/// The distinct reads of a part, and for each entry in turn its recipe's key and the position of its reads.
type Appendix = (Vec<Arc<Reads>>, Vec<Option<(Digest, usize)>>);

/// The first 96 bits of a key. They tell tasks apart, and full keys would make a large manifest a sixth larger.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ShortKey([u8; 12]);

impl From<Digest> for ShortKey {
    fn from(key: Digest) -> Self {
        Self(std::array::from_fn(|index| key.0[index]))
    }
}

/// One finished task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Its coordinates, as text.
    pub name: String,
    pub key: ShortKey,
    pub output: Digest,
    /// The name and bytes of each file of its output, if its stage has `parts`.
    pub files: Vec<(String, Bytes)>,
    #[serde(skip)]
    pub seen: Option<Seen>,
}

impl Entry {
    /// The key of its recipe.
    pub fn declared(&self) -> ShortKey {
        self.seen.as_ref().map_or(self.key, |seen| seen.declared.into())
    }
}

/// A file that a part keeps. It is encoded as a list of bytes is, but in one piece.
#[derive(Debug, Clone, PartialEq)]
pub struct Bytes(pub Arc<[u8]>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(|bytes| Self(bytes.into()))
    }
}

/// What some tasks of a stage have in common.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    pub stage: String,
    pub platform: String,
    /// The digest of the code that computed them. A version 1 manifest has none, and lists the whole stage's code.
    pub code: Option<Digest>,
    pub listing: Listing,
    /// The parameters and the inputs are kept so that later changes to them can be named.
    pub parameters: BTreeMap<String, String>,
    pub inputs: BTreeMap<String, Digest>,
    /// The id of the group that first listed these tasks, if a carry refers to that group.
    pub first_group: Option<String>,
    /// The mean time of one task. Only a pin's parts record it, because result sets hold no timings.
    pub seconds: Option<f64>,
}

impl Provenance {
    /// Describes `tasks`, which must all be of one class and have been computed by the current code.
    pub fn new(plan: &Plan, tasks: &[TaskId], platform: String, inputs: BTreeMap<String, Digest>) -> Self {
        let code = &plan.tasks[tasks[0]].shared.code;
        Self {
            stage: plan.stage_of(tasks[0]).name.clone(),
            platform,
            code: Some(code.digest),
            listing: code.listing.clone(),
            parameters: outline::parameters(plan, tasks.iter().copied()),
            inputs,
            first_group: None,
            seconds: None,
        }
    }
}

/// Tasks of one stage that the same code computed on one platform.
#[derive(Debug)]
pub struct Group {
    /// The id by which a carry refers to this group.
    pub id: String,
    pub provenance: Provenance,
    pub entries: Vec<Entry>,
}

impl Group {
    pub fn new(provenance: Provenance, entries: Vec<Entry>) -> Arc<Self> {
        let id = provenance.first_group.clone().unwrap_or_else(|| Digest::of(&(&provenance, &entries)).short());
        Arc::new(Self { id, provenance, entries })
    }
}

/// A task in a manifest.
#[derive(Debug, Clone)]
pub struct Listed {
    pub group: Arc<Group>,
    index: usize,
}

impl Listed {
    pub fn all(group: &Arc<Group>) -> impl Iterator<Item = Self> {
        (0..group.entries.len()).map(|index| Self { group: group.clone(), index })
    }

    pub fn entry(&self) -> &Entry {
        &self.group.entries[self.index]
    }

    pub fn provenance(&self) -> &Provenance {
        &self.group.provenance
    }
}

#[derive(Debug, Clone)]
pub struct Part {
    /// The name of its file.
    pub name: String,
    pub groups: Vec<Arc<Group>>,
}

impl Part {
    /// Makes a part from one or more groups of the same stage.
    pub fn new(groups: Vec<Arc<Group>>) -> Self {
        Self { name: file_name(&groups[0].provenance.stage, &encoded(&groups)), groups }
    }

    pub fn stage(&self) -> &str {
        &self.groups[0].provenance.stage
    }

    /// Returns a copy without the entries for which `is_gone` is true, or `None` if no entry is left.
    pub fn without(&self, is_gone: impl Fn(&Entry) -> bool) -> Option<Self> {
        let rest = |group: &Arc<Group>| {
            let entries: Vec<Entry> = group.entries.iter().filter(|entry| !is_gone(entry)).cloned().collect();
            (!entries.is_empty()).then(|| Group::new(group.provenance.clone(), entries))
        };
        Some(self.groups.iter().filter_map(rest).collect::<Vec<_>>()).filter(|groups| !groups.is_empty()).map(Self::new)
    }

    /// Every part in `folder`, in order of name.
    pub fn read_all(folder: &Path) -> Result<Vec<Self>> {
        let paths = files::matching(folder, "*.part").unwrap_or_default();
        paths.iter().filter_map(|path| Self::read(path).transpose()).collect()
    }

    /// Reads a part. Returns `None` if the file is gone, as when another run has just removed it while publishing.
    fn read(path: &Path) -> Result<Option<Self>> {
        files::read(path, MAX_BYTES)?.map(|bytes| Self::parse(path, &bytes)).transpose()
    }

    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let damaged = || {
            Error::input(format!("{} is damaged, or is a part that only a newer calibo can read", path.display()))
                .hint("restore it from version control, or delete it to compute its tasks anew")
        };
        let packed = FORMATS.iter().find_map(|format| bytes.strip_prefix(*format)).ok_or_else(damaged)?;
        let mut encoded = Vec::new();
        GzDecoder::new(packed).take(MAX_BYTES).read_to_end(&mut encoded).map_err(|_| damaged())?;
        let (mut groups, rest): (Vec<(Provenance, Vec<Entry>)>, _) =
            postcard::take_from_bytes(&encoded).map_err(|_| damaged())?;
        let (reads, places): Appendix =
            if rest.is_empty() { Appendix::default() } else { postcard::from_bytes(rest).map_err(|_| damaged())? };
        let reads = Vec::from_iter(reads.into_iter().map(|reads| (Digest::of(&reads), reads)));
        for (entry, place) in groups.iter_mut().flat_map(|(_, entries)| entries).zip(places) {
            let Some((declared, position)) = place else { continue };
            let (digest, reads) = reads.get(position).ok_or_else(damaged)?.clone();
            entry.seen = Some(Seen { declared, digest, reads });
        }
        let name = file_name(&groups.first().ok_or_else(damaged)?.0.stage, &encoded);
        if !path.ends_with(&name) {
            return Err(damaged());
        }
        let groups = groups.into_iter().map(|(provenance, entries)| Group::new(provenance, entries)).collect();
        Ok(Self { name, groups })
    }

    /// Writes it to `folder`, unless it is there already.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let path = folder.join(&self.name);
        if path.exists() {
            return Ok(());
        }
        let encoded = encoded(&self.groups);
        if encoded.len() as u64 > MAX_BYTES {
            return Err(Error::input(format!("the outputs of `{}` are too large to keep in a part", self.stage()))
                .hint("a part holds up to 1 GiB; move `parts` to a stage that summarises them"));
        }
        let mut packer = GzEncoder::new(FORMATS[usize::from(has_programs(&self.groups))].to_vec(), Compression::best());
        let bytes = packer.write_all(&encoded).and_then(|()| packer.finish());
        files::replace(&path, &bytes.map_err(|cause| Error::writing(&path, cause))?)
    }
}

fn encoded(groups: &[Arc<Group>]) -> Vec<u8> {
    let mut bytes = encode(&groups.iter().map(|group| (&group.provenance, &group.entries)).collect::<Vec<_>>());
    if has_programs(groups) {
        let (mut distinct, mut positions) = (Vec::new(), BTreeMap::new());
        let mut place = |seen: &Seen| {
            let position = positions.entry(seen.digest).or_insert_with(|| {
                distinct.push(seen.reads.clone());
                distinct.len() - 1
            });
            (seen.declared, *position)
        };
        let places =
            groups.iter().flat_map(|group| &group.entries).map(|it| it.seen.as_ref().map(&mut place)).collect();
        let appendix: Appendix = (distinct, places);
        bytes.extend(encode(&appendix));
    }
    bytes
}

fn has_programs(groups: &[Arc<Group>]) -> bool {
    groups.iter().flat_map(|group| &group.entries).any(|entry| entry.seen.is_some())
}

/// Names a part's file. A stage's name may hold any character, so only letters, digits and `_` are kept.
fn file_name(stage: &str, encoded: &[u8]) -> String {
    let plain: String = stage.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(40).collect();
    format!("{plain}-{}.part", Digest::of_bytes(encoded).short())
}
