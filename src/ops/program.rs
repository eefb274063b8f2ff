//! A program of the user's, with all that decides what it does.

use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    path::{Component, Path},
    process::{Command, Stdio},
    sync::{Arc, Mutex, PoisonError},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Result},
    settings::require,
};

const MOST_CODE_BYTES: u64 = 1 << 30;

/// An argument. `"${n}"` keeps the type of `n`, so it may be a number.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a text, a number or a boolean")]
pub enum Word {
    Text(String),
    Number(serde_json::Number),
    Flag(bool),
}

impl Word {
    fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
            Self::Flag(flag) => flag.to_string(),
        }
    }
}

/// A file as it was when the run began.
pub struct Snapshot {
    pub bytes: Vec<u8>,
    pub permissions: Permissions,
    digest: String,
}

pub struct Program {
    pub args: Vec<String>,
    /// Its scratch folder gets these, so an edit during the run changes nothing.
    pub files: Vec<(String, Arc<Snapshot>)>,
    /// The digest of each file and variable, and what each tool printed. The operation puts these among its settings.
    pub found: BTreeMap<String, String>,
}

impl Program {
    pub fn new(args: &[Word], files: &[String], env: &[String], tools: &[Vec<String>]) -> Result<Self> {
        static FILES: Mutex<BTreeMap<String, Arc<Snapshot>>> = Mutex::new(BTreeMap::new());
        static TOOLS: Mutex<BTreeMap<Vec<String>, String>> = Mutex::new(BTreeMap::new());
        require("args", !args.is_empty(), "name a program")?;
        let mut program =
            Self { args: args.iter().map(Word::text).collect(), files: Vec::new(), found: BTreeMap::new() };
        for file in files {
            let snapshot = once(&FILES, file, || snapshot(file)).map_err(|error| error.under("files"))?;
            program.found.insert(file.clone(), snapshot.digest.clone());
            program.files.push((file.clone(), snapshot));
        }
        // A value may be a secret, and settings are written to the manifest.
        let value =
            |name: &String| std::env::var_os(name).map_or("unset".to_owned(), |value| digest(value.as_encoded_bytes()));
        program.found.extend(env.iter().map(|name| (format!("${name}"), value(name))));
        for tool in tools {
            program
                .found
                .insert(tool.join(" "), once(&TOOLS, tool, || version(tool)).map_err(|error| error.under("tools"))?);
        }
        Ok(program)
    }
}

/// Refuses the setting `key` unless `path` stays inside the folder that it starts from.
pub fn check_inside(key: &str, path: &str) -> Result<()> {
    let is_inside = !path.is_empty() && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    require(
        key,
        is_inside,
        &format!("hold paths that neither start with `/` or `./` nor go through `..`, unlike `{path}`"),
    )
}

/// Every task of a plan sees the same answer.
fn once<K: Ord + Clone, V: Clone>(
    known: &Mutex<BTreeMap<K, V>>,
    key: &K,
    find: impl FnOnce() -> Result<V>,
) -> Result<V> {
    let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
    if !known.contains_key(key) {
        known.insert(key.clone(), find()?);
    }
    Ok(known[key].clone())
}

fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}

fn snapshot(file: &str) -> Result<Arc<Snapshot>> {
    check_inside("files", file)?;
    let failed = |cause| Error::reading(Path::new(file), cause).hint("paths start from the folder of pipeline.toml");
    let metadata = fs::metadata(file).map_err(failed)?;
    require(
        "files",
        metadata.is_file() && metadata.len() <= MOST_CODE_BYTES,
        &format!("hold files of at most 1 GiB, unlike {file}"),
    )?;
    let bytes = fs::read(file).map_err(failed)?;
    // A checkout's line ends are not a change of code.
    let digest =
        str::from_utf8(&bytes).map_or_else(|_| digest(&bytes), |text| digest(text.replace("\r\n", "\n").as_bytes()));
    Ok(Arc::new(Snapshot { bytes, permissions: metadata.permissions(), digest }))
}

fn version(tool: &[String]) -> Result<String> {
    let refuse = |cause: String| {
        Error::input(format!("cannot ask `{}` for its version: {cause}", tool.join(" ")))
            .hint("install it, or take it out of `tools`")
    };
    let (program, args) = tool.split_first().ok_or_else(|| refuse("it is empty".into()))?;
    let output =
        Command::new(program).args(args).stdin(Stdio::null()).output().map_err(|cause| refuse(cause.to_string()))?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned();
    match said.len() {
        _ if !output.status.success() => Err(refuse(said)),
        ..=200 => Ok(said),
        _ => Ok(digest(said.as_bytes())),
    }
}
