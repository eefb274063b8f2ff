//! Checks on the paths that tasks read and write.

use std::{
    collections::HashMap,
    path::{Component, Path, PathBuf},
};

use calibo_base::{Error, Result};
use unicode_normalization::UnicodeNormalization;

use crate::{spec::node::Node, system::tree::PUBLISHED};

/// Paths that must be able to exist side by side, even on a disk that ignores case and the form of accents.
#[derive(Default)]
pub struct Layout(HashMap<String, String>);

impl Layout {
    /// Adds a file, or a folder whose path ends in `/`.
    pub fn add(&mut self, path: &str) -> Result<()> {
        for end in path.match_indices('/').map(|(slash, _)| slash + 1).chain([path.len()]) {
            let spelt = &path[..end];
            let folded = spelt.trim_end_matches('/').to_lowercase().nfc().collect();
            let other = self.0.entry(folded).or_insert_with(|| spelt.to_owned());
            if other != spelt {
                let place = if other.ends_with('/') == spelt.ends_with('/') { " on macOS and Windows" } else { "" };
                return Err(Error::input(format!(
                    "{other} and {spelt} cannot both be written, as they are one path{place}"
                ))
                .hint("give one of them another name"));
            }
        }
        Ok(())
    }
}

/// Refuses an input that holds what the run itself publishes, which would change with every run.
pub fn check_unpublished(input: &str, result_set: &str) -> Result<()> {
    let path: PathBuf = Path::new(input).components().filter(|part| *part != Component::CurDir).collect();
    let mut own = PUBLISHED.iter().map(|folder| Path::new(folder).join(result_set));
    match own.find(|own| own.starts_with(&path) || path.starts_with(own)) {
        Some(own) => Err(Error::input(format!("the input {input} overlaps {}, which this run writes", own.display()))
            .hint("take a result from its stage, with { stage = \"NAME\" }, and name other files more narrowly")),
        None => Ok(()),
    }
}

/// Refuses to publish a folder that is none of a program's `outputs`. Later it could not be told from an empty one.
pub fn check_declared(published: &str, outputs: Option<&Node>) -> Result<()> {
    let Some(outputs) = outputs.filter(|_| published.ends_with('/')) else { return Ok(()) };
    let outputs = Vec::from_iter(outputs.items().iter().filter_map(|output| output.text().ok()));
    let may_fill = |output: &&str| match output.split_once(['*', '?', '[']) {
        Some((fixed, _)) => published.starts_with(fixed) || fixed.starts_with(published),
        None => Path::new(published).starts_with(output) || Path::new(output).starts_with(published),
    };
    if outputs.iter().any(may_fill) { Ok(()) } else { Err(Error::unknown("output", published, outputs)) }
}
