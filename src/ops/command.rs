//! `command`: any program as a stage.

use std::{
    collections::BTreeMap,
    fs, io,
    process::ExitStatus,
    thread,
    time::{Duration, Instant},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    formats::binary,
    process::{Process, Scratch},
    program::{Program, Word, check_inside},
};
use crate::{
    component::{Component, Selected},
    engine::operation::{Artifact, Inputs, Operation, Port},
    error::Result,
    settings::{canonical, positive},
    table::csv,
};

const MOST_LOG_BYTES: u64 = 1 << 16;
const MOST_OUTPUT_BYTES: u64 = 1 << 30;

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
    /// What those three came to. calibo fills it in.
    #[serde(default)]
    found: BTreeMap<String, String>,
    /// The files that it must leave in its folder.
    outputs: Vec<String>,
    /// By default it may take as long as it likes.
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
        let (settings, Self { outputs, timeout_seconds, .. }) = (canonical(&self)?, self);
        Ok(Selected { component: Box::new(Run { program, outputs, timeout_seconds }), settings, code: Vec::new() })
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
        let (scratch, mut paths) = (Scratch::new(&self.program)?, BTreeMap::new());
        for port in inputs.ports() {
            paths.insert(format!("{{{port}}}"), lay_out(inputs, port, &scratch)?);
        }
        let mut args = Vec::new();
        for arg in &self.program.args {
            match paths.iter().find(|(mark, _)| arg.contains(*mark)) {
                None => args.push(arg.clone()),
                Some((mark, paths)) => args.extend(paths.iter().map(|path| arg.replace(mark, path))),
            }
        }
        let mut process = Process::start(scratch, &args, false)?;
        match self
            .wait(&mut process)
            .map_err(|cause| process.blame(format_args!("could not be waited for: {cause}")))?
        {
            Some(status) if status.success() => {}
            Some(status) => return Err(process.blame(format_args!("ended with {status}"))),
            None => return Err(process.blame("did not end in time").hint("raise `timeout_seconds`")),
        }
        let mut artifact = Artifact::default().with_log(process.log(MOST_LOG_BYTES));
        for output in &self.outputs {
            let path = process.scratch.path(output);
            let bytes = match path.metadata() {
                Ok(found) if found.len() > MOST_OUTPUT_BYTES => Err(io::Error::other("it is larger than 1 GiB")),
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
    /// `None` if time ran out.
    fn wait(&self, process: &mut Process) -> io::Result<Option<ExitStatus>> {
        let (Some(seconds), start) = (self.timeout_seconds, Instant::now()) else {
            return process.child.wait().map(Some);
        };
        while process.child.try_wait()?.is_none() && start.elapsed().as_secs_f64() < seconds {
            thread::sleep(Duration::from_millis(5));
        }
        process.child.try_wait()
    }
}

/// Writes a port's files as `inputs/PORT/N/NAME`, and their coordinates as `inputs/PORT.json`. Returns the files' paths.
fn lay_out(inputs: &Inputs, port: &str, scratch: &Scratch) -> Result<Vec<String>> {
    check_inside("inputs", port)?;
    let (mut paths, mut coordinates) = (Vec::new(), Vec::new());
    for (index, input) in inputs.many(port).enumerate() {
        for name in input.names() {
            // Only calibo reads its own tables.
            let bytes = input.read(name)?;
            let stem = name.strip_suffix(".bin").filter(|&stem| stem != "file");
            let (name, bytes) = match stem.and_then(|stem| Some((stem, binary::decode(&bytes).ok()?))) {
                Some((stem, table)) => (format!("{stem}.csv"), csv::write(&table)?.into()),
                _ => (name.to_owned(), bytes),
            };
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
