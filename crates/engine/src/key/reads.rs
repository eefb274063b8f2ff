//! What a task's programs were seen to read. Like a compiler's dependency file, it is known only once the task has run.

use std::{collections::BTreeSet, fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::digest::Digest;

/// The state of anything that is not there.
pub const ABSENT: &str = "absent";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Script,
    Data,
    /// The names in a folder.
    Folder,
    PythonPackage,
    RPackage,
    Program,
    /// A library, a setting or any other file that belongs to installed software.
    Installed,
    /// An environment variable that says where packages are found.
    Variable,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Item {
    pub kind: Kind,
    /// A path as `watch::Places` spells it, or the name of a package, a program or a variable.
    pub name: String,
    /// The folder that a package is installed in.
    pub library: String,
}

/// An item as a task found it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Read {
    pub item: Item,
    /// A version, a digest, or `ABSENT`.
    pub state: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reads {
    pub items: BTreeSet<Read>,
    /// Whether the programs were watched throughout. If not, they may have read more.
    pub is_complete: bool,
}

/// The reads of one result, with the key that its task had before it ran.
#[derive(Debug, Clone, PartialEq)]
pub struct Seen {
    pub declared: Digest,
    /// The digest of `reads`.
    pub digest: Digest,
    pub reads: Arc<Reads>,
}

/// An item that is no longer as a task found it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Changed {
    pub was: Read,
    pub is: String,
}

/// The key of a result: that of its recipe, joined with the digest of its reads if it ran a program.
pub fn full_key(declared: Digest, reads: Option<Digest>) -> Digest {
    reads.map_or(declared, |reads| Digest::of(&(declared, reads)))
}

impl Seen {
    pub fn new(declared: Digest, reads: Arc<Reads>) -> Self {
        Self { declared, digest: Digest::of(&reads), reads }
    }

    pub fn key(&self) -> Digest {
        full_key(self.declared, Some(self.digest))
    }
}

impl Kind {
    pub fn is_software(self) -> bool {
        self >= Self::PythonPackage
    }
}

impl Item {
    pub fn new(kind: Kind, name: impl Into<String>) -> Self {
        Self { kind, name: name.into(), library: String::new() }
    }

    /// Whether both are the same thing, wherever each is installed.
    pub fn is_namesake_of(&self, other: &Self) -> bool {
        (self.kind, &self.name) == (other.kind, &other.name)
    }

    pub fn is_in_project(&self) -> bool {
        !self.kind.is_software() && !self.name.starts_with(['/', '~'])
    }
}

impl Reads {
    /// What stands in for reads that the cache has lost. No file has this state.
    pub fn lost() -> Self {
        let read = Read { item: Item::new(Kind::Data, "that the cache listed"), state: "lost".into() };
        Self { items: [read].into(), is_complete: false }
    }

    pub fn software(&self) -> impl Iterator<Item = &Read> {
        self.items.iter().filter(|read| read.item.kind.is_software())
    }

    /// These reads, with `later` in the place of their namesakes.
    pub fn overlaid(&self, later: &BTreeSet<Read>) -> Self {
        let names = BTreeSet::from_iter(later.iter().map(|read| (read.item.kind, &read.item.name)));
        let kept = self.items.iter().filter(|read| !names.contains(&(read.item.kind, &read.item.name)));
        Self { items: kept.chain(later).cloned().collect(), is_complete: self.is_complete }
    }

    /// How the namesakes in `later` differ.
    pub fn changes_in<'a>(&'a self, later: &'a Self) -> impl Iterator<Item = Changed> {
        self.items.difference(&later.items).filter_map(|was| {
            let first = Read { item: Item::new(was.item.kind, &was.item.name), state: String::new() };
            let is = later.items.range(first..).next().filter(|is| is.item.is_namesake_of(&was.item))?;
            (is.state != was.state).then(|| Changed { was: was.clone(), is: is.state.clone() })
        })
    }
}

impl Changed {
    /// Whether it makes a result stale on any machine. Another machine may have other software, and may lack data that
    /// lies outside the project.
    pub fn is_binding(&self) -> bool {
        let item = &self.was.item;
        item.is_in_project() || !(item.kind.is_software() || self.is == ABSENT)
    }

    pub fn is_data(&self) -> bool {
        matches!(self.was.item.kind, Kind::Data | Kind::Folder)
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            Kind::Script | Kind::Data | Kind::Installed => "file",
            Kind::Folder => "folder",
            Kind::PythonPackage => "Python package",
            Kind::RPackage => "R package",
            Kind::Program => "program",
            Kind::Variable => "variable",
        };
        write!(f, "the {what} {}", self.name)
    }
}

impl fmt::Display for Read {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.item.kind {
            Kind::PythonPackage | Kind::RPackage => write!(f, "{} {}", self.item.name, self.state),
            _ => f.write_str(&self.item.name),
        }
    }
}

impl fmt::Display for Changed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Read { item, state: was } = &self.was;
        match item.kind {
            Kind::PythonPackage | Kind::RPackage | Kind::Variable => write!(f, "{item} was {was}, is {}", self.is),
            _ if self.is == ABSENT => write!(f, "{item} is not here"),
            _ if was == ABSENT => write!(f, "{item} is new"),
            Kind::Folder => write!(f, "{item} has other files"),
            _ => write!(f, "{item} changed"),
        }
    }
}
