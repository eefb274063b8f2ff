//! `command`: any program as a stage.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    process::ExitStatus,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use calibo_base::{
    Error, Result,
    component::{Component, Selected},
    settings::{canonical, positive},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use calibo_table::csv;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    process::{Process, Scratch},
    program::{Program, Word, check_inside},
};
use crate::table_files;

const MAX_LOG_BYTES: u64 = 1 << 16;
const MAX_OUTPUT_BYTES: u64 = 1 << 30;
/// How long to wait for processes that a program leaves running, if no timeout is set. A server would never end.
const HELPERS_SECONDS: f64 = 60.0;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunCommand {
    /// The program and its arguments. No shell reads them.
    args: Vec<Word>,
    /// The project's files that it needs, such as its script. They are in the key, and copied to its scratch folder.
    #[serde(default)]
    files: Vec<String>,
    /// Environment variables whose values are in the key.
    #[serde(default)]
    env: Vec<String>,
    /// Commands, such as `["python3", "--version"]`, whose output is in the key.
    #[serde(default)]
    tools: Vec<Vec<String>>,
    /// What was found for `files`, `env` and `tools`. calibo fills it in.
    #[serde(default)]
    found: BTreeMap<String, String>,
    /// The files that it must leave in its folder.
    outputs: Vec<String>,
    /// How long the program may run. By default there is no limit.
    timeout_seconds: Option<f64>,
}

impl Component for RunCommand {
    const NAME: &'static str = "command";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.outputs.iter().try_for_each(|output| check_inside("outputs", output))?;
        positive("timeout_seconds", self.timeout_seconds.unwrap_or(1.0))
    }
}

impl RunCommand {
    pub fn select(mut self) -> Result<Selected<dyn Operation>> {
        let program = Program::new(&self.args, &self.files, &self.env, &self.tools)?;
        self.found = program.found.clone();
        let settings = canonical(&self)?;
        let missing = program.missing.clone();
        let run = Run { program, outputs: self.outputs, timeout_seconds: self.timeout_seconds };
        Ok(Selected::<dyn Operation>::new(settings, Box::new(run)).lacking(missing))
    }
}

struct Run {
    program: Program,
    outputs: Vec<String>,
    timeout_seconds: Option<f64>,
}

impl Operation for Run {
    fn ports(&self) -> &'static [Port] {
        &[Port::Any]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let scratch = Scratch::new(&self.program)?;
        let mut paths = BTreeMap::new();
        for port in inputs.ports() {
            paths.insert(format!("{{{port}}}"), lay_out(inputs, port, &scratch)?);
        }
        let mut args = Vec::new();
        for arg in &self.program.args {
            args.extend(fill_in(arg, &paths)?);
        }
        let start = Instant::now();
        let mut process = Process::start(scratch, &args, false)?;
        match self
            .wait(&mut process, start)
            .map_err(|cause| process.blame(format_args!("could not be waited for: {cause}")))?
        {
            Some(status) if status.success() => {}
            Some(status) => return Err(process.blame(format_args!("ended with {status}"))),
            None => return Err(process.blame("did not end in time").hint("raise `timeout_seconds`")),
        }
        self.wait_for_helpers(&process, start, inputs)?;
        let mut artifact = Artifact::default().with_log(process.log(MAX_LOG_BYTES));
        for output in &self.outputs {
            let path = process.scratch.path(output);
            let bytes = match path.metadata() {
                Ok(found) if found.len() > MAX_OUTPUT_BYTES => Err(io::Error::other("it is larger than 1 GiB")),
                _ => fs::read(&path),
            };
            let missing = |cause| {
                process
                    .blame(format_args!("left no usable {output}: {cause}"))
                    .hint("write each of `outputs` to the working folder")
            };
            artifact = artifact.with(output, bytes.map_err(missing)?);
        }
        Ok(artifact)
    }
}

impl Run {
    /// Waits for the program and returns its exit status, or `None` if the time ran out.
    fn wait(&self, process: &mut Process, start: Instant) -> io::Result<Option<ExitStatus>> {
        let Some(seconds) = self.timeout_seconds else {
            return process.child.wait().map(Some);
        };
        while process.child.try_wait()?.is_none() && start.elapsed().as_secs_f64() < seconds {
            thread::sleep(Duration::from_millis(5));
        }
        process.child.try_wait()
    }

    /// Waits for the processes that the program started, since they may still be writing to an output.
    fn wait_for_helpers(&self, process: &Process, start: Instant, inputs: &Inputs) -> Result<()> {
        let seconds = self.timeout_seconds.unwrap_or(start.elapsed().as_secs_f64() + HELPERS_SECONDS);
        while process.group.is_running() {
            if start.elapsed().as_secs_f64() > seconds {
                let error = process
                    .blame("has ended, but a process that it started is still running and may change its outputs");
                return Err(error.hint("let it wait for that process or end it, or raise `timeout_seconds`"));
            }
            (inputs.report)("waiting for a process that a command left running".into());
            thread::sleep(Duration::from_millis(5));
        }
        Ok(())
    }
}

/// The arguments that `arg` stands for: one for each path of the ports that it names in braces. A port with one file
/// is repeated, and ports with several are paired in order.
fn fill_in(arg: &str, paths: &BTreeMap<String, Vec<String>>) -> Result<Vec<String>> {
    let mut pieces = Vec::<(&str, &[String])>::new();
    let mut rest = arg;
    while let Some((at, (mark, paths))) = paths.iter().filter_map(|port| Some((rest.find(port.0)?, port))).min() {
        pieces.push((&rest[..at], paths));
        rest = &rest[at + mark.len()..];
    }
    let counts: BTreeSet<usize> = pieces.iter().map(|(_, paths)| paths.len()).filter(|&count| count != 1).collect();
    if counts.len() > 1 {
        let cause =
            format!("the inputs in the argument `{arg}` have different numbers of files, so they cannot be paired");
        return Err(Error::input(cause).hint("give each input an argument of its own"));
    }
    let filled = |index: usize| {
        pieces.iter().flat_map(|(text, paths)| [*text, &paths[index % paths.len()]]).chain([rest]).collect()
    };
    Ok((0..counts.first().copied().unwrap_or(1)).map(filled).collect())
}

/// Writes a port's files as `inputs/PORT/N/NAME`, and their coordinates as `inputs/PORT.json`. Returns the files' paths.
fn lay_out(inputs: &Inputs, port: &str, scratch: &Scratch) -> Result<Vec<String>> {
    check_inside("inputs", port)?;
    let (mut paths, mut coordinates) = (Vec::new(), Vec::new());
    for (index, input) in inputs.many(port).enumerate() {
        for name in input.names() {
            let (name, bytes) = for_a_program(name, input.read(name)?)?;
            check_inside("inputs", &name)?;
            paths.push(format!("inputs/{port}/{index}/{name}"));
            scratch.write(&paths[paths.len() - 1], &bytes)?;
        }
        let own = input.coordinates();
        coordinates.push(
            own.axes()
                .map(|axis| (axis.to_owned(), own.get(axis).map(ToString::to_string).into()))
                .collect::<Map<_, _>>(),
        );
    }
    scratch.write(&format!("inputs/{port}.json"), Value::from(coordinates).to_string().as_bytes()).map(|()| paths)
}

/// calibo's own tables reach a program as plain CSV: without its binary format, and without the apostrophes that keep a
/// spreadsheet from running a cell.
fn for_a_program(name: &str, bytes: Arc<[u8]>) -> Result<(String, Arc<[u8]>)> {
    let is_escaped = name == "table.csv" && bytes.contains(&b'\'');
    let stem = name.strip_suffix(".bin").filter(|&stem| stem != "file").or(is_escaped.then_some("table"));
    let table = stem.and_then(|_| table_files::decode(name, || Ok(bytes.clone()), name)?.ok());
    Ok(match stem.zip(table) {
        Some((stem, table)) => (format!("{stem}.csv"), csv::write_plain(&table)?.into()),
        None => (name.to_owned(), bytes),
    })
}
