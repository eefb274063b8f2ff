//! What a task needs of the machine. None of it is in the task's key.

use std::num::NonZeroU32;

use calibo_base::Result;
use serde::{Deserialize, Serialize};

use super::node::Node;
use crate::coordinates::Scalar;

const MAX_THREADS: u32 = 65_536;
const MAX_RETRIES: u32 = 100;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Resources {
    pub threads: Option<NonZeroU32>,
    pub mebibytes: Option<NonZeroU32>,
    /// How many times it is run again after a failure.
    pub retries: u32,
}

impl Resources {
    /// Reads the resolved values of a stage's `threads`, `memory` and `retries`.
    pub fn read([threads, memory, retries]: [Option<Node>; 3]) -> Result<Self> {
        let whole = |node: Node, key: &str, least: u32, most: u32| match node.scalar()?.normalised() {
            Scalar::Integer(count) if (least.into()..=most.into()).contains(&count) => Ok(count as u32),
            _ => Err(node.refuse(format!("`{key}` must be a whole number from {least} to {most}"))),
        };
        let size = |node: Node| mebibytes(&node.scalar()?.to_string()).map_err(|cause| node.refuse(cause));
        Ok(Self {
            threads: threads.map(|node| whole(node, "threads", 1, MAX_THREADS)).transpose()?.and_then(NonZeroU32::new),
            mebibytes: memory.map(size).transpose()?,
            retries: retries.map(|node| whole(node, "retries", 0, MAX_RETRIES)).transpose()?.unwrap_or(0),
        })
    }

    /// What it gets on a machine that has `capacity`. A task that asks for more than there is gets all of it.
    pub fn within(self, capacity: Capacity) -> Self {
        let at_most = |asked: Option<NonZeroU32>, most: u32| NonZeroU32::new(asked?.get().min(most));
        Self {
            threads: at_most(self.threads, capacity.threads),
            mebibytes: at_most(self.mebibytes, capacity.mebibytes),
            ..self
        }
    }

    fn demand(self) -> (u32, u32) {
        (self.threads.map_or(1, NonZeroU32::get), self.mebibytes.map_or(0, NonZeroU32::get))
    }
}

/// Reads an amount of memory, such as `500M` or `4 GB`. As in Slurm, every unit is a power of 1024.
pub fn mebibytes(text: &str) -> std::result::Result<NonZeroU32, String> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text.trim()).ok();
    // A bare number could mean bytes or megabytes.
    let bytes = bytes.filter(|_| text.trim_end().ends_with(char::is_alphabetic));
    bytes.and_then(|bytes| NonZeroU32::new(bytes.div_ceil(1 << 20).try_into().ok()?)).ok_or_else(|| {
        format!("`{text}` is not an amount of memory; write a number with its unit, as in \"500M\" or \"4G\"")
    })
}

/// The threads and the memory that tasks may use between them, or what is left of those.
#[derive(Debug, Clone, Copy, Default)]
pub struct Capacity {
    pub threads: u32,
    pub mebibytes: u32,
}

impl Capacity {
    pub fn fits(self, resources: Resources) -> bool {
        let (threads, mebibytes) = resources.demand();
        threads <= self.threads && mebibytes <= self.mebibytes
    }

    pub fn take(&mut self, resources: Resources) {
        let (threads, mebibytes) = resources.demand();
        self.threads -= threads;
        self.mebibytes -= mebibytes;
    }

    pub fn release(&mut self, resources: Resources) {
        let (threads, mebibytes) = resources.demand();
        self.threads += threads;
        self.mebibytes += mebibytes;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn memory_needs_a_unit_and_is_rounded_up() {
        let read = |text| super::mebibytes(text).ok().map(u32::from);
        assert_eq!(["500M", "4 GB", "1.5GiB", "1k"].map(read), [500, 4096, 1536, 1].map(Some));
        assert_eq!(["4000", "0G", "-1G", "much", "9999999T"].map(read), [None; 5]);
    }
}
