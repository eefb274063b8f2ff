//! Why a task would run.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::{
    inputs::data::FileChange,
    key::{change::Change, code, reads::Changed},
    results::manifest::MISSING_PART,
};

/// Causes sort in the order in which they are worth telling.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    /// Only its digest is committed.
    BytesNeeded,
    /// A file or a tool is missing, as the text says.
    Unavailable(String),
    /// A merge has left two outputs under its key.
    Disputed,
    MissingPart,
    NeverRan,
    Operation {
        was: String,
        is: String,
    },
    Parameter(Change),
    /// One of these stages, files or globs has changed.
    Input(Vec<String>),
    InputsRearranged,
    File(String, FileChange),
    /// Something that its program read has changed.
    Read(Changed),
    /// It was computed under other software, and other tasks of its stage are computed here.
    StageRuns,
    /// A source file or a feature has changed.
    Code(String),
    Dependency(String),
    /// The code has changed, but the earlier listing is not at hand.
    UnknownCode,
    /// It has not changed itself, but a task before it has.
    FollowsStale,
    OtherInputs,
    /// A committed result has overruled the one in the cache.
    Outranked,
    Lost,
    /// The manifest lists it, but no stage has it.
    Undeclared,
}

impl Cause {
    /// The cause that names a unit of code.
    pub fn of_unit(unit: String) -> Self {
        if code::is_dependency(&unit) { Self::Dependency(unit) } else { Self::Code(unit) }
    }

    pub fn is_code(&self) -> bool {
        matches!(self, Self::Code(_) | Self::Dependency(_))
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BytesNeeded => {
                f.write_str("the committed results hold its digest, but not the bytes that are needed")
            }
            Self::Unavailable(error) => write!(f, "it cannot run here: {error}"),
            Self::Disputed => f.write_str("two merged versions of the results list different outputs for it"),
            Self::MissingPart => f.write_str(MISSING_PART),
            Self::NeverRan => f.write_str("it has never run"),
            Self::Operation { was, is } => write!(f, "the operation was `{was}`, is `{is}`"),
            Self::Read(change) => change.fmt(f),
            Self::StageRuns => f.write_str("its stage runs here, and must not mix two versions of the software"),
            Self::Parameter(change) if change.file().is_some() => change.fmt(f),
            Self::Parameter(change) => write!(f, "the parameter {change}"),
            Self::Input(names) => write!(f, "the input {} changed", names.join(" or ")),
            Self::InputsRearranged => {
                f.write_str("it has lost an input, or has other axes that tell its replicates apart")
            }
            Self::File(path, FileChange::Edited) => write!(f, "the input {path} changed"),
            Self::File(path, FileChange::New) => write!(f, "the input {path} is new"),
            Self::File(path, FileChange::Gone) => write!(f, "the input {path} is gone"),
            Self::Code(unit) | Self::Dependency(unit) => write!(f, "the code changed: {unit}"),
            Self::UnknownCode => f.write_str("its code changed"),
            Self::FollowsStale => f.write_str("it follows stale tasks"),
            Self::OtherInputs => f.write_str("its inputs differ from those behind the committed results"),
            Self::Outranked => f.write_str("a committed result has since overruled the one in the cache"),
            Self::Lost => f.write_str("its stored output is lost or damaged"),
            Self::Undeclared => f.write_str("the study no longer has it; `repro` removes it"),
        }
    }
}

impl Serialize for Cause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
