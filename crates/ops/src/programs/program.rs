//! A program of the user's, with all that decides what it does.

use std::{
    collections::BTreeMap,
    path::Path,
    process::{Command, Stdio},
    sync::{Arc, Mutex, PoisonError},
};

use calibo_base::{
    Error, Result,
    component::Selected,
    settings::{canonical, require},
};
use calibo_engine::inputs::{declared::Files, snapshot::Snapshot};

use super::{
    environment,
    settings::{Settings, Word, check_inside},
};

type Script = Option<(String, String)>;

#[derive(Clone)]
pub struct Program {
    /// With the defaults filled in, and with all that was `found`.
    pub settings: Settings,
    pub args: Vec<String>,
    /// The files that are copied to its scratch folder.
    pub files: Vec<Arc<Files>>,
    /// The program itself and its digest, if it is a file of the project that `files` doesn't list.
    script: Script,
    /// The name and the text of a script of calibo's own, which is put in its scratch folder too.
    pub runner: Option<(&'static str, &'static str)>,
    /// The first of its files and tools that this machine lacks.
    pub missing: Option<Error>,
}

impl Program {
    /// The program that the setting `args` names.
    pub fn of_args(mut settings: Settings) -> Result<Self> {
        settings.env.get_or_insert_default();
        let args = settings.args.iter().flatten().map(Word::text).collect();
        Self::new(settings, args, &[])
    }

    /// Looks up all that the program depends on. It needs the project's `modules` as well as its `files`.
    pub fn new(settings: Settings, args: Vec<String>, modules: &[String]) -> Result<Self> {
        static TOOLS: Mutex<BTreeMap<[Vec<String>; 2], Result<String>>> = Mutex::new(BTreeMap::new());
        static SCRIPTS: Mutex<BTreeMap<String, Result<Script>>> = Mutex::new(BTreeMap::new());
        require("args", !args.is_empty(), "name a program")?;
        let mut program = Self { settings, args, files: Vec::new(), script: None, runner: None, missing: None };
        let mut found = BTreeMap::new();
        for entry in modules.iter().chain(&program.settings.files) {
            check_inside("files", entry)?;
            match Files::of(entry) {
                Ok(files) => {
                    found.insert(entry.clone(), files.found.clone());
                    program.files.push(files);
                }
                Err(error) => drop(program.missing.get_or_insert(error.under("files"))),
            }
        }
        if !program.is_given(program.args[0].trim_start_matches("./")) {
            program.script = once(&SCRIPTS, &program.args[0], || script(&program.args[0]))?;
            found.extend(program.script.clone());
        }
        let variables = Vec::from(program.settings.env.clone().unwrap_or_default());
        for entry in &variables {
            require(
                "env",
                !entry.is_empty() && !entry.starts_with('=') && !entry.contains('\0'),
                "name its variables",
            )?;
            if !entry.contains('=') {
                // Only a digest is kept, because a value may be a secret and settings are written to the manifest.
                let value =
                    std::env::var_os(entry).map_or("unset".to_owned(), |value| digest(value.as_encoded_bytes()));
                found.insert(format!("${entry}"), value);
            }
        }
        for tool in &program.settings.tools {
            require("tools", !tool.is_empty(), "not hold an empty command")?;
            let asked = [tool.clone(), [&variables[..], &program.settings.pass_env].concat()];
            match once(&TOOLS, &asked, || version(tool, &program.settings)) {
                Ok(said) => drop(found.insert(tool.join(" "), said)),
                Err(error) => drop(program.missing.get_or_insert(error.under("tools"))),
            }
        }
        program.settings.found = found;
        Ok(program)
    }

    /// Whether its `files` hold this path.
    pub fn is_given(&self, path: &str) -> bool {
        self.files.iter().any(|files| files.listing.contains_key(path))
    }

    /// The component that `build` makes of the program, with its settings.
    pub fn select<T: ?Sized>(self, build: impl FnOnce(Self) -> Box<T>) -> Result<Selected<T>> {
        let (settings, missing) = (canonical(&self.settings)?, self.missing.clone());
        Ok(Selected::new(settings, build(self)).lacking(missing))
    }

    /// Fails if the program has been edited since the run began. Unlike its `files`, it runs from where it is.
    pub fn check_unchanged(&self) -> Result<()> {
        match &self.script {
            Some((path, _)) if script(&self.args[0])? != self.script => {
                Err(Error::input(format!("{path} has changed since this run began")).hint("run the command again"))
            }
            _ => Ok(()),
        }
    }
}

/// Calls `find` once for each key and remembers the answer, so that every task of a plan sees the same one.
pub fn once<K: Ord + Clone, V: Clone>(known: &Mutex<BTreeMap<K, V>>, key: &K, find: impl FnOnce() -> V) -> V {
    known.lock().unwrap_or_else(PoisonError::into_inner).entry(key.clone()).or_insert_with(find).clone()
}

fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}

/// The path from the project's folder and the digest of `program`, if it names a file there. A link out of the
/// project, such as a virtual environment's Python, is software and not such a file.
fn script(program: &str) -> Result<Script> {
    let path = Path::new(program)
        .canonicalize()
        .ok()
        .filter(|path| path.is_file() && Path::new(program).components().count() > 1);
    let within = path
        .zip(Path::new(".").canonicalize().ok())
        .and_then(|(path, root)| Some(path.strip_prefix(root).ok()?.to_owned()));
    let Some(path) = within else { return Ok(None) };
    Ok(Snapshot::digest(&path)?.map(|digest| (path.display().to_string(), digest.to_string()[..32].to_owned())))
}

/// Whether a tool's output is a plain version, such as `Python 3.11.7`. Anything else could hold a secret.
fn is_plain_version(said: &str) -> bool {
    let (name, number) = said.split_once(' ').unwrap_or(("", said));
    let parts = Vec::from_iter(number.trim_start_matches('v').split('.'));
    let is_small = |part: &&str| (1..=4).contains(&part.len()) && part.bytes().all(|digit| digit.is_ascii_digit());
    name.len() <= 12
        && name.chars().all(char::is_alphabetic)
        && (2..=3).contains(&parts.len())
        && parts.iter().all(is_small)
}

fn version(tool: &[String], settings: &Settings) -> Result<String> {
    let refuse = |cause: String| {
        Error::input(format!("cannot ask `{}` for its version: {cause}", tool.join(" ")))
            .hint("install it, or take it out of `tools`")
    };
    let mut command = Command::new(&tool[0]);
    command.env_clear().envs(environment::of(settings, &[]));
    let output = command.args(&tool[1..]).stdin(Stdio::null()).output().map_err(|cause| refuse(cause.to_string()))?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned();
    match output.status.success() {
        false => Err(refuse(said)),
        true if is_plain_version(&said) => Ok(said),
        true => Ok(digest(said.as_bytes())),
    }
}
