//! The operation `command`.

use std::{
    io,
    path::Path,
    process::ExitStatus,
    thread,
    time::{Duration, Instant},
};

use calibo_base::{
    Error, Result,
    component::{Component, Selected},
};
use calibo_engine::{
    operation::{Artifact, Inputs, Operation, Port},
    system::tree::Tree,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    environment::THREAD_VARIABLES,
    layout,
    process::{self, Process, Streams},
    program::Program,
    settings::Settings,
};

/// How long to wait for processes that a program leaves running, if no timeout is set. A server would never end.
const HELPERS_SECONDS: f64 = 60.0;

/// Any program as a stage.
///
/// Ports: any that the stage names.
///
/// Files: its `outputs`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct RunCommand(Settings);

impl Component for RunCommand {
    const NAME: &'static str = "command";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.0.check(&["args", "outputs"], &[])
    }
}

impl RunCommand {
    pub fn select(self) -> Result<Selected<dyn Operation>> {
        Program::of_args(self.0)?.select(|program| Box::new(Run { program }) as _)
    }
}

struct Run {
    program: Program,
}

impl Operation for Run {
    fn ports(&self) -> &'static [Port] {
        &[Port::Any]
    }

    fn run(&self, inputs: &Inputs) -> Result<Artifact> {
        let scratch = process::prepare(&self.program)?;
        match self.run_in(scratch.folder(), inputs) {
            Ok(names) => {
                let paths = Vec::from_iter(names.into_iter().map(|name| (name.clone(), scratch.folder().join(name))));
                Ok(Artifact::on_disk(paths, scratch))
            }
            Err(error) if inputs.keep_failed => {
                let kept = format!("its folder is kept as {}", scratch.keep()?.display());
                let hint = error.advice().map_or_else(|| kept.clone(), |advice| format!("{advice}; {kept}"));
                Err(error.hint(hint))
            }
            Err(error) => Err(error),
        }
    }
}

impl Run {
    /// Runs the program in `folder`, and returns the names of the files that it made.
    fn run_in(&self, folder: &Path, inputs: &Inputs) -> Result<Vec<String>> {
        let mut placeholders = layout::lay_out(inputs, folder)?;
        let mut variables = Vec::new();
        if let Some(threads) = inputs.threads.map(|threads| threads.to_string()) {
            variables.extend(THREAD_VARIABLES.map(|name| (name, threads.clone())));
            placeholders.entry("{threads}".into()).or_insert(vec![threads].into());
        }
        let mut args = Vec::new();
        for arg in &self.program.args {
            args.extend(layout::fill_in(arg, &placeholders)?);
        }
        let start = Instant::now();
        let mut process =
            Process::start(folder, &args, &self.program.settings, &variables, (inputs.open_log)()?, Streams::Logged)?;
        match self
            .wait(&mut process, start)
            .map_err(|cause| process.blame(format_args!("could not be waited for: {cause}")))?
        {
            Some(status) if status.success() => {}
            Some(status) => return Err(process.blame(format_args!("ended with {status}"))),
            None => return Err(process.blame("did not end in time").hint("raise `timeout_seconds`")),
        }
        self.wait_for_helpers(&process, start, inputs)?;
        self.program.check_unchanged()?;
        let mut names = Vec::new();
        for output in self.program.settings.outputs.iter().flatten() {
            names.extend(self.files_of(output, folder).map_err(|cause| {
                process
                    .blame(format_args!("left no usable {output}: {cause}"))
                    .hint("write each of `outputs` to the working folder")
            })?);
        }
        Ok(names)
    }

    /// The files that an entry of `outputs` stands for. A glob does not match what calibo put in the folder.
    fn files_of(&self, output: &str, folder: &Path) -> Result<Vec<String>> {
        let tree = Tree::confined_to(folder);
        let is_given = |name: &String| Path::new(name).starts_with(layout::FOLDER) || self.program.is_given(name);
        let is_glob = tree.is_glob(output);
        let mut paths = tree.matching(output)?;
        paths.retain(|path| !(is_glob && is_given(path)));
        if paths.is_empty() {
            return Err(Error::failure(if is_glob { "nothing matches it" } else { "it does not exist" }));
        }
        Ok(paths.iter().map(|path| tree.files(path)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Waits for the program and returns its exit status, or `None` if the time ran out.
    fn wait(&self, process: &mut Process, start: Instant) -> io::Result<Option<ExitStatus>> {
        let Some(seconds) = self.program.settings.timeout_seconds else {
            return process.child.wait().map(Some);
        };
        while process.child.try_wait()?.is_none() && start.elapsed().as_secs_f64() < seconds {
            thread::sleep(Duration::from_millis(5));
        }
        process.child.try_wait()
    }

    /// Waits for the processes that the program started, since they may still be writing to an output.
    fn wait_for_helpers(&self, process: &Process, start: Instant, inputs: &Inputs) -> Result<()> {
        let seconds = self.program.settings.timeout_seconds.unwrap_or(start.elapsed().as_secs_f64() + HELPERS_SECONDS);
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
