//! A user's Python function or class, as an acquisition, a metric or a problem.

use std::{
    collections::BTreeMap,
    fs,
    process::{Command, Stdio},
    sync::Mutex,
};

use calibo_base::{
    Error, Result,
    component::{Component, Selected},
    settings::{canonical, positive, require},
};
use calibo_core::{
    acquisition::{Acquisition, AcquisitionContext},
    numeric::{Points, Rng},
    surrogate::Spread,
};
use rand::RngExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    link::{Link, lock, rows, ten_minutes},
    process,
    program::{Environment, Program, Word, check_inside, once},
};
use crate::study::metric::Metric;

const RUNNER: &str = include_str!("python.py");
const RUNNER_FILE: &str = "calibo-runner.py";

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Python {
    /// A file of the project and a function or class in it, such as `ideas.py:margin`.
    function: String,
    /// Keyword arguments, for the function or for the class's constructor.
    #[serde(default)]
    settings: Map<String, Value>,
    /// The interpreter, with any launcher before it.
    #[serde(default = "python3")]
    python: Vec<String>,
    /// Files that it needs besides the project's modules that it imports.
    #[serde(default)]
    files: Vec<String>,
    /// Commands, such as `["pip", "freeze"]`, whose output is in the key.
    #[serde(default)]
    tools: Vec<Vec<String>>,
    /// What was found for the modules, `files` and `tools`. calibo fills it in.
    #[serde(default)]
    found: BTreeMap<String, String>,
    /// How long one call may take.
    #[serde(default = "ten_minutes")]
    timeout_seconds: f64,
}

fn python3() -> Vec<String> {
    vec!["python3".into()]
}

impl Component for Python {
    const NAME: &'static str = "python";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        let is_named = self.function.rsplit_once(".py:").is_some_and(|(_, name)| !name.is_empty());
        require("function", is_named, "name a file and a function in it, as in `ideas.py:margin`")?;
        check_inside("function", self.file())?;
        require("python", !self.python.is_empty(), "name an interpreter")?;
        positive("timeout_seconds", self.timeout_seconds)
    }
}

impl Python {
    pub fn acquisition(self) -> Result<Selected<dyn Acquisition>> {
        self.select(|function| Box::new(function) as _)
    }

    pub fn metric(self) -> Result<Selected<dyn Metric>> {
        self.select(|function| Box::new(function) as _)
    }

    /// Hashes the function's file with the project's modules that it imports.
    pub fn select<T: ?Sized>(mut self, boxed: impl FnOnce(Function) -> Box<T>) -> Result<Selected<T>> {
        static MODULES: Mutex<BTreeMap<Vec<String>, Result<Vec<String>>>> = Mutex::new(BTreeMap::new());
        let modules = once(&MODULES, &[&self.python[..], &[self.file().to_owned()]].concat(), || self.modules());
        let files = [modules.clone().unwrap_or_default(), self.files.clone()].concat();
        let args = self.python.iter().map(String::as_str).chain([RUNNER_FILE, &self.function]);
        let args: Vec<Word> = args.map(|word| Word::Text(word.to_owned())).collect();
        let mut program = Program::new(&args, &files, &Environment::default(), &self.tools)?;
        program.missing = modules.err().map(|error| error.under("function")).or(program.missing);
        self.found = program.found.clone();
        let (settings, missing) = (canonical(&self)?, program.missing.clone());
        let function = Function { python: self, program, running: Mutex::new(None) };
        Ok(Selected::new(settings, boxed(function)).lacking(missing))
    }

    fn file(&self) -> &str {
        self.function.rsplit_once(':').map_or("", |(file, _)| file)
    }

    fn modules(&self) -> Result<Vec<String>> {
        let refuse = |cause: &str| Error::input(format!("cannot read {}: {}", self.file(), cause.trim()));
        let mut command = Command::new(&self.python[0]);
        // With -I, no module of the project can stand in for one that the runner imports.
        command.args(&self.python[1..]).args(["-I", "-c", RUNNER, "--imports", self.file()]).stdin(Stdio::null());
        let absent = |cause| refuse(&format!("{}: {cause}", self.python[0])).hint("install Python, or set `python`");
        let output = command.output().map_err(absent)?;
        serde_json::from_slice(&output.stdout).map_err(|_| {
            refuse(&String::from_utf8_lossy(&output.stderr))
                .hint("mend it; paths start from the folder of pipeline.toml")
        })
    }
}

/// A function in another process, which starts at the first call and ends when this is dropped.
pub struct Function {
    python: Python,
    program: Program,
    running: Mutex<Option<Running>>,
}

struct Running {
    link: Link,
    /// The arguments that the function takes.
    wants: Vec<String>,
    calls: usize,
}

#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    wants: Vec<String>,
    #[serde(default)]
    values: Vec<f64>,
}

impl Function {
    /// Another handle on the same function, which will start a process of its own.
    pub fn fresh(&self) -> Self {
        Self { python: self.python.clone(), program: self.program.clone(), running: Mutex::new(None) }
    }

    pub fn at(&self, points: &Points) -> Result<Vec<f64>> {
        self.call(&["x"], points.count(), |_, _| rows(points).into())
    }

    /// Calls it with those of the `offered` arguments that it takes. `argument` also gets the number of the call.
    fn call(&self, offered: &[&str], count: usize, mut argument: impl FnMut(&str, usize) -> Value) -> Result<Vec<f64>> {
        let mut slot = lock(&self.running);
        let running = match slot.take() {
            Some(running) => slot.insert(running),
            None => slot.insert(self.start(offered)?),
        };
        running.calls += 1;
        let arguments: Map<_, _> =
            running.wants.iter().map(|name| (name.clone(), argument(name, running.calls))).collect();
        let Answer { values, .. } = running.link.ask(json!({ "request": "call", "arguments": arguments }))?;
        running.link.check("its result", &values, count, f64::MIN).map(|()| values)
    }

    fn start(&self, offered: &[&str]) -> Result<Running> {
        let scratch = process::prepare(&self.program)?;
        let runner = scratch.folder().join(RUNNER_FILE);
        fs::write(&runner, RUNNER).map_err(|cause| Error::writing(&runner, cause))?;
        let mut link = Link::open(&self.program, scratch, self.python.timeout_seconds)?;
        let Answer { wants, .. } =
            link.ask(json!({ "request": "load", "settings": self.python.settings, "offered": offered }))?;
        Ok(Running { link, wants, calls: 0 })
    }
}

impl Acquisition for Function {
    fn scores(&self, context: &AcquisitionContext, rng: &mut Rng) -> Result<Vec<f64>> {
        let (means, sds): (Vec<f64>, Vec<f64>) = context.beliefs(Some(Spread::Plain))?.unzip();
        self.call(&["mean", "sd", "best", "x", "step", "rng"], means.len(), |name, call| match name {
            "mean" => json!(means),
            "sd" => json!(sds),
            "best" => context.best.into(),
            "x" => rows(context.candidates).into(),
            "step" => call.into(),
            _ => rng.random::<u32>().into(),
        })
    }
}

impl Metric for Function {
    fn of(&self, y: &[f64], mean: &[f64], sd: &[f64]) -> Result<f64> {
        let argument = |name: &str, _| match name {
            "y" => json!(y),
            "mean" => json!(mean),
            _ => json!(sd),
        };
        Ok(self.call(&["y", "mean", "sd"], 1, argument)?[0])
    }
}
