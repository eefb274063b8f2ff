//! A user's Python function or class, as a part of a study. `python.py` serves it.

use std::{
    collections::BTreeMap,
    process::{Command, Stdio},
    sync::Mutex,
};

use calibo_base::{
    Error, Result,
    component::{Component, Selected},
    settings::{self, require},
};
use calibo_core::{
    acquisition::{Acquisition, AcquisitionContext},
    numeric::{Points, Rng},
    search::PoolOptimiser,
    surrogate::{Recalibrator, Spread, Surrogate},
};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    environment, external,
    link::{Server, rows},
    optimiser,
    program::{Program, once},
    settings::{Settings, check_inside},
};
use crate::study::metric::Metric;

const RUNNER: &str = include_str!("python.py");
const RUNNER_FILE: &str = "calibo-runner.py";

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct Python(Settings);

impl Component for Python {
    const NAME: &'static str = "python";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.0.check(&["function"], &["settings", "python"])?;
        let is_named = self.function().rsplit_once(".py:").is_some_and(|(_, name)| !name.is_empty());
        require("function", is_named, "name a file and a function in it, as in `ideas.py:margin`")?;
        check_inside("function", self.file())?;
        require("python", self.0.python.as_ref().is_none_or(|words| !words.is_empty()), "name an interpreter")
    }
}

impl Python {
    /// What `FILE.py:NAME`, or a table with that as its `function`, names.
    pub fn of(choice: &Value) -> Result<Self> {
        let table = if choice.is_string() { json!({ "function": choice }) } else { choice.clone() };
        settings::parse::<Self>(&table).and_then(|python| python.check().map(|()| python))
    }

    pub fn optimiser(self) -> Result<Selected<dyn PoolOptimiser>> {
        optimiser::select(self.program()?)
    }

    pub fn recalibrator(self) -> Result<Selected<dyn Recalibrator>> {
        Server::select(self.program()?, &["levels", "pit"], |server| Box::new(Function(server)) as _)
    }

    pub fn surrogate(self) -> Result<Selected<dyn Surrogate>> {
        external::surrogate(self.program()?)
    }

    pub fn acquisition(self) -> Result<Selected<dyn Acquisition>> {
        let offered = &["mean", "sd", "best", "x", "step", "rng", "observed_x", "observed_y"];
        Server::select(self.program()?, offered, |server| Box::new(Function(server)) as _)
    }

    pub fn metric(self) -> Result<Selected<dyn Metric>> {
        Server::select(self.program()?, &["y", "mean", "sd"], |server| Box::new(Function(server)) as _)
    }

    pub fn problem(self) -> Result<Selected<Function>> {
        Server::select(self.program()?, &["x"], |server| Box::new(Function(server)))
    }

    /// The runner, as a program that needs the function's file and the project's modules that this imports.
    fn program(mut self) -> Result<Program> {
        static MODULES: Mutex<BTreeMap<Vec<String>, Result<Vec<String>>>> = Mutex::new(BTreeMap::new());
        self.0.keywords.get_or_insert_default();
        let python = self.0.python.get_or_insert_with(|| vec!["python3".into()]).clone();
        let modules = once(&MODULES, &[&python[..], &[self.file().to_owned()]].concat(), || {
            modules(&python, self.file(), &self.0)
        });
        let args = [python, vec![RUNNER_FILE.to_owned(), self.function().to_owned()]].concat();
        let mut program = Program::new(self.0, args, modules.as_deref().unwrap_or_default())?;
        program.runner = Some((RUNNER_FILE, RUNNER));
        program.missing = modules.err().map(|error| error.under("function")).or(program.missing);
        Ok(program)
    }

    fn function(&self) -> &str {
        self.0.function.as_deref().unwrap_or_default()
    }

    fn file(&self) -> &str {
        self.function().rsplit_once(':').map_or("", |(file, _)| file)
    }
}

fn modules(python: &[String], file: &str, settings: &Settings) -> Result<Vec<String>> {
    let refuse = |cause: &str| Error::input(format!("cannot read {file}: {}", cause.trim()));
    let python = Vec::from_iter(python.iter().map(|word| environment::in_project(word)));
    let mut command = Command::new(&python[0]);
    command.env_clear().envs(environment::of(settings, &[]));
    // With -I, no module of the project can stand in for one that the runner imports.
    command.args(&python[1..]).args(["-I", "-c", RUNNER, "--imports", file]).stdin(Stdio::null());
    let absent = |cause| refuse(&format!("{}: {cause}", python[0])).hint("install Python, or set `python`");
    let output = command.output().map_err(absent)?;
    serde_json::from_slice(&output.stdout).map_err(|_| {
        refuse(&String::from_utf8_lossy(&output.stderr)).hint("mend it; paths start from the folder of pipeline.toml")
    })
}

/// A function that returns numbers.
pub struct Function(Server);

#[derive(Deserialize)]
struct Answer {
    values: Vec<f64>,
}

impl Function {
    pub fn at(&self, points: &Points) -> Result<Vec<f64>> {
        self.call(points.count(), |_| Ok(rows(points).into()))
    }

    /// Calls it for `count` numbers. `argument` is asked only for those that it takes.
    fn call(&self, count: usize, mut argument: impl FnMut(&str) -> Result<Value>) -> Result<Vec<f64>> {
        self.0.converse(|link| {
            let arguments = link.wants.iter().map(|name| Ok((name.clone(), argument(name)?)));
            let mut request = arguments.collect::<Result<Map<_, _>>>()?;
            request.insert("request".into(), "call".into());
            let Answer { values } = link.ask(&request.into())?;
            link.check("its result", &values, count, f64::MIN).map(|()| values)
        })
    }
}

impl Acquisition for Function {
    fn scores(&self, context: &AcquisitionContext, rng: &mut Rng) -> Result<Vec<f64>> {
        let (means, sds): (Vec<f64>, Vec<f64>) = context.beliefs(Some(Spread::Plain))?.unzip();
        let history = || {
            context.history.ok_or_else(|| {
                Error::input("this search gives an acquisition no `observed_x` and no `observed_y`")
                    .hint("use it with `bo`, `run`, `compare` or `suggest`")
            })
        };
        self.call(means.len(), |name| {
            Ok(match name {
                "mean" => json!(means),
                "sd" => json!(sds),
                "best" => context.best.into(),
                "x" => rows(context.candidates).into(),
                "step" => context.step.into(),
                "observed_x" => rows(history()?.x()).into(),
                "observed_y" => json!(history()?.y()),
                _ => rng.random::<u32>().into(),
            })
        })
    }
}

impl Recalibrator for Function {
    fn levels(&self, levels: &[f64], pit: &[f64]) -> Result<Vec<f64>> {
        self.call(levels.len(), |name| Ok(json!(if name == "levels" { levels } else { pit })))
    }
}

impl Metric for Function {
    fn of(&self, y: &[f64], mean: &[f64], sd: &[f64]) -> Result<f64> {
        let argument = |name: &str| match name {
            "y" => Ok(json!(y)),
            "mean" => Ok(json!(mean)),
            _ => Ok(json!(sd)),
        };
        Ok(self.call(1, argument)?[0])
    }
}
