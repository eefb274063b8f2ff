//! A program of the user's, with all that decides what it does.

use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    path::{Component, Path},
    process::{Command, Stdio},
    sync::{Arc, Mutex, PoisonError},
};

use calibo_base::{Error, Result, settings::require};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_CODE_BYTES: u64 = 1 << 30;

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
    /// The files that are copied to its scratch folder. They are snapshots, so an edit during the run has no effect.
    pub files: Vec<(String, Arc<Snapshot>)>,
    /// The digest of each file and variable, and what each tool printed. The operation puts these among its settings.
    pub found: BTreeMap<String, String>,
    /// The first of those files and tools that this machine lacks.
    pub missing: Option<Error>,
}

impl Program {
    pub fn new(args: &[Word], files: &[String], env: &[String], tools: &[Vec<String>]) -> Result<Self> {
        static FILES: Mutex<BTreeMap<String, Result<Arc<Snapshot>>>> = Mutex::new(BTreeMap::new());
        static TOOLS: Mutex<BTreeMap<Vec<String>, Result<String>>> = Mutex::new(BTreeMap::new());
        require("args", !args.is_empty(), "name a program")?;
        let args = args.iter().map(Word::text).collect();
        let mut program = Self { args, files: Vec::new(), found: BTreeMap::new(), missing: None };
        for file in files {
            check_inside("files", file)?;
            match once(&FILES, file, || snapshot(file)) {
                Ok(snapshot) => {
                    program.found.insert(file.clone(), snapshot.digest.clone());
                    program.files.push((file.clone(), snapshot));
                }
                Err(error) => drop(program.missing.get_or_insert(error.under("files"))),
            }
        }
        // Only a digest is kept, because a value may be a secret and settings are written to the manifest.
        let value =
            |name: &String| std::env::var_os(name).map_or("unset".to_owned(), |value| digest(value.as_encoded_bytes()));
        program.found.extend(env.iter().map(|name| (format!("${name}"), value(name))));
        for tool in tools {
            require("tools", !tool.is_empty(), "not hold an empty command")?;
            match once(&TOOLS, tool, || version(tool)) {
                Ok(said) => drop(program.found.insert(tool.join(" "), said)),
                Err(error) => drop(program.missing.get_or_insert(error.under("tools"))),
            }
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

/// Calls `find` once for each key and remembers the answer, so that every task of a plan sees the same one.
fn once<K: Ord + Clone, V: Clone>(known: &Mutex<BTreeMap<K, V>>, key: &K, find: impl FnOnce() -> V) -> V {
    known.lock().unwrap_or_else(PoisonError::into_inner).entry(key.clone()).or_insert_with(find).clone()
}

fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}

fn snapshot(file: &str) -> Result<Arc<Snapshot>> {
    let failed = |cause| Error::reading(Path::new(file), cause).hint("paths start from the folder of pipeline.toml");
    let metadata = fs::metadata(file).map_err(failed)?;
    require(
        "files",
        metadata.is_file() && metadata.len() <= MAX_CODE_BYTES,
        &format!("hold files of at most 1 GiB, unlike {file}"),
    )?;
    let bytes = fs::read(file).map_err(failed)?;
    Ok(Arc::new(Snapshot { digest: digest(&bytes), bytes, permissions: metadata.permissions() }))
}

fn version(tool: &[String]) -> Result<String> {
    let refuse = |cause: String| {
        Error::input(format!("cannot ask `{}` for its version: {cause}", tool.join(" ")))
            .hint("install it, or take it out of `tools`")
    };
    let output = Command::new(&tool[0])
        .args(&tool[1..])
        .stdin(Stdio::null())
        .output()
        .map_err(|cause| refuse(cause.to_string()))?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned();
    match said.len() {
        _ if !output.status.success() => Err(refuse(said)),
        ..=200 => Ok(said),
        _ => Ok(digest(said.as_bytes())),
    }
}
