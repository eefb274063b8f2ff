//! What the TOML says of a user's program, be it a stage, a surrogate or a Python function.

use std::{
    collections::BTreeMap,
    path::{Component, Path},
};

use calibo_base::{
    Error, Result,
    settings::{canonical, positive, require},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The keys that every kind of program takes.
const SHARED_KEYS: [&str; 6] = ["files", "env", "pass_env", "tools", "found", "timeout_seconds"];

// A key that a kind of program does not take stays out of its resolved settings. The schema is that of a stage.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("required" = ["args", "outputs"]))]
pub struct Settings {
    /// The program and its arguments. No shell reads them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Vec<Word>>,
    /// A file of the project and a function or class in it, such as `ideas.py:margin`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub function: Option<String>,
    /// Keyword arguments, for the function or for the class's constructor.
    #[serde(rename = "settings", skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub keywords: Option<Map<String, Value>>,
    /// The function's interpreter, with any launcher before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub python: Option<Vec<String>>,
    /// The project's files, folders and globs that it needs. They are in the key, and copied to its scratch folder.
    #[serde(default)]
    pub files: Vec<String>,
    /// Environment variables whose values are in the key. One that is given no value here is inherited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env: Option<Environment>,
    /// Variables that it inherits, such as a token, and that are in no key and no record.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pass_env: Vec<String>,
    /// Commands, such as `["python3", "--version"]`, whose output is in the key.
    #[serde(default)]
    pub tools: Vec<Vec<String>>,
    /// The digest of each file and variable, and of what each tool printed. calibo fills it in.
    #[serde(default)]
    pub found: BTreeMap<String, String>,
    /// The files, folders and globs that it must leave in its folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Vec<String>>,
    /// How long the program may run. By default there is no limit.
    pub timeout_seconds: Option<f64>,
}

impl Settings {
    /// Refuses the settings unless they suit a kind of program, which `needs` some keys and also `takes` others.
    pub fn check(&self, needs: &[&str], takes: &[&str]) -> Result<()> {
        let given = canonical(self)?;
        let known = [needs, takes, &SHARED_KEYS].concat();
        if let Some(key) = given.as_object().into_iter().flat_map(Map::keys).find(|key| !known.contains(&key.as_str()))
        {
            return Err(Error::unknown("key", key, known).under(key));
        }
        if let Some(key) = needs.iter().find(|&&key| given.get(key).is_none()) {
            return Err(Error::input(format!("the key `{key}` is missing")));
        }
        let is_name = |name: &String| !name.is_empty() && !name.contains(['=', '\0', '*']);
        require("pass_env", self.pass_env.iter().all(is_name), "list whole names without values; `env` sets a value")?;
        self.outputs.iter().flatten().try_for_each(|output| check_inside("outputs", output))?;
        positive("timeout_seconds", self.timeout_seconds.unwrap_or(1.0))
    }
}

/// An argument, or a word of a template. `"${n}"` keeps the type of `n`, so it may be a number.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a text, a number or a boolean")]
pub enum Word {
    Text(String),
    Number(serde_json::Number),
    Flag(bool),
}

impl Word {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
            Self::Flag(flag) => flag.to_string(),
        }
    }
}

/// Environment variables: a list of `NAME` or `NAME=VALUE`, or a table of values. It is stored as the list.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a list of names, or a table of values", into = "Vec<String>")]
#[schemars(!into)]
pub enum Environment {
    List(Vec<String>),
    Table(BTreeMap<String, Word>),
}

impl Default for Environment {
    fn default() -> Self {
        Self::List(Vec::new())
    }
}

impl From<Environment> for Vec<String> {
    fn from(environment: Environment) -> Self {
        match environment {
            Environment::List(entries) => entries,
            Environment::Table(values) => {
                values.iter().map(|(name, value)| format!("{name}={}", value.text())).collect()
            }
        }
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
