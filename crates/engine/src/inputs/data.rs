//! The project's files and folders that tasks take as inputs.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::Arc,
};

use calibo_base::{Error, Place, Result};

use super::{declared::is_bytecode, snapshot::Snapshot};
use crate::{
    coordinates::{Coordinates, Scalar},
    key::{digest::Digest, recipe::Contents},
    spec::node::Node,
    system::{
        blob::Blob,
        tree::{self, Tree},
    },
};

/// The digest of each file, by its path from the project's folder.
pub type Listing = BTreeMap<String, Digest>;

/// A file or a folder that the TOML names as an input.
#[derive(Debug)]
pub struct DataSource {
    /// Its path from the project's folder.
    pub path: String,
    pub place: Place,
    /// The glob that found it. If there is one, its path is in the key as the coordinate `file`.
    pub glob: Option<Arc<str>>,
    pub coordinates: Coordinates,
}

/// What a `DataSource` held when the run began.
#[derive(Debug)]
pub struct Data {
    pub contents: Arc<Contents>,
    pub contents_digest: Digest,
    pub listing: Listing,
    pub is_folder: bool,
}

impl Data {
    /// The digest of the file, or of the folder's contents.
    pub fn digest(&self) -> Digest {
        if self.is_folder { self.contents_digest } else { self.contents.0[0].1 }
    }
}

impl DataSource {
    /// The sources that a path or a glob stands for. A glob without a match stands for one that is missing.
    pub fn all(root: &Path, node: &Node) -> Result<Vec<Self>> {
        let text = node.text()?;
        let named = |path| Self { path, place: node.place.clone(), glob: None, coordinates: Coordinates::default() };
        let tree = Tree::project(root);
        let found =
            if tree.is_glob(text) { tree.matching(text).map_err(|error| error.at(&node.place))? } else { vec![] };
        if found.is_empty() {
            return Ok(vec![named(text.to_owned())]);
        }
        let (axis, glob): (Arc<str>, Arc<str>) = ("file".into(), text.into());
        let matched = |path: String| Self {
            glob: Some(glob.clone()),
            coordinates: Coordinates(vec![(axis.clone(), Scalar::Text(path.as_str().into()))]),
            ..named(path)
        };
        Ok(found.into_iter().map(matched).collect())
    }

    /// Sources with the same id have the same data.
    pub fn id(&self) -> (String, bool) {
        (self.path.clone(), self.glob.is_some())
    }

    /// Reads it and hands each file to `keep`. Returns `None` if it does not exist.
    pub fn read(&self, root: &Path, mut keep: impl FnMut(Blob)) -> Result<Option<Data>> {
        let is_folder = root.join(&self.path).is_dir();
        let mut paths = if is_folder { Tree::at(root).files(&self.path)? } else { vec![self.path.clone()] };
        paths.retain(|path| !(is_folder && is_bytecode(path)));
        let (mut files, mut listing) = (Vec::new(), Listing::new());
        for path in paths {
            let Some(Snapshot { blob, is_executable }) = Snapshot::of(&root.join(&path))? else { return Ok(None) };
            // The extension says how to read a single file, so it is in the key. The rest of the path is not.
            let extension = || Path::new(&path).extension().unwrap_or_default().to_string_lossy().to_lowercase();
            let name = match path.strip_prefix(&tree::join(&self.path, "")) {
                Some(within) => within.to_owned(),
                None => format!("file.{}", extension()),
            };
            // Some file systems call every file executable, which must not change the key of a single data file.
            let is_executable = is_executable && (is_folder || self.glob.is_some());
            listing.insert(path, if is_executable { Digest::of(&(blob.digest, true)) } else { blob.digest });
            files.push((name, blob.digest, is_executable));
            keep(blob);
        }
        let contents = Arc::new(Contents::new(files));
        Ok(Some(Data { contents_digest: contents.digest(), contents, listing, is_folder }))
    }

    pub fn missing(&self) -> Error {
        Error::input(format!("there is no file {}", self.path)).hint("paths start from the folder of pipeline.toml")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FileChange {
    Edited,
    New,
    Gone,
}

/// Each file of `sources` that differs from the `earlier` listing, which may hold other files too.
pub fn changes<'a>(
    sources: impl Iterator<Item = (&'a DataSource, &'a Data)>,
    earlier: &Listing,
) -> Vec<(String, FileChange)> {
    let mut present = BTreeMap::new();
    let mut trees = BTreeSet::new();
    for (source, data) in sources {
        let tree =
            source.glob.as_deref().map(str::to_owned).or(data.is_folder.then(|| glob::Pattern::escape(&source.path)));
        present.extend(data.listing.iter().map(|(path, digest)| (path, (digest, tree.is_some()))));
        trees.extend(tree);
    }
    let changed = present.iter().filter_map(|(&path, &(digest, is_in_a_tree))| match earlier.get(path) {
        Some(old) => (old != digest).then_some((path, FileChange::Edited)),
        None => is_in_a_tree.then_some((path, FileChange::New)),
    });
    let is_gone = |path: &&String| !present.contains_key(path) && trees.iter().any(|glob| tree::covers(glob, path));
    let gone = earlier.keys().filter(is_gone).map(|path| (path, FileChange::Gone));
    changed.chain(gone).map(|(path, change)| (path.clone(), change)).collect()
}
