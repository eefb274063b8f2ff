//! Parses the arguments, runs the command and returns its exit status.

use std::{ffi::OsString, path::Path, process::ExitCode};

use calibo_base::{Error, Result};
use calibo_engine::{inputs::snapshot, run::slurm};
use calibo_ops::{Extensions, Registries};
use clap::{CommandFactory, Parser, Subcommand};

use super::{
    assess, audit, carry, compare, diff, editor, gc, graph, init, log,
    output::{self, Reply},
    project::Project,
    regress, repro, run, show, status, suggest, transfer, worker,
};
use crate::fingerprints::FINGERPRINTS;

/// Rebuilds a study of uncertainty in Bayesian optimisation, and re-runs only what changed.
#[derive(Parser)]
#[command(name = "calibo", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    project: Project,
    /// Print one JSON document on standard output
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Bring targets up to date
    Repro(repro::Repro),
    /// Say what would run, and why
    Status(status::Status),
    /// Print the stages and their inputs
    Graph(graph::Graph),
    /// Print a result, and what it came from
    Show(show::Show),
    /// Print all that a task's program has printed, even while it runs or after it has failed
    Log(log::Log),
    /// Check the cache, the pins and the published files, and that no result is stale
    Audit(audit::Audit),
    /// Keep results after a change of code, if a sample of them comes out the same
    Carry(carry::Carry),
    /// Say which numbers differ between two result sets
    Diff(diff::Diff),
    /// Remove from the cache what this study has used and no longer needs
    Gc(gc::Gc),
    /// Write what the cache holds for some targets to one file
    Export(transfer::Export),
    /// Add an exported file to the cache
    Import(transfer::Import),
    /// Copy the results behind some targets to a shared cache
    Push(transfer::Push),
    /// Copy the results behind some targets from a shared cache
    Pull(transfer::Share),
    /// Write a new study
    Init(init::Init),
    /// Say which surrogate and acquisition work best on a table
    Compare(compare::Compare),
    /// Name the next experiments
    Suggest(Box<suggest::Suggest>),
    /// Run one optimisation on a pool, scoring the surrogate on a test table
    Run(run::Run),
    /// Score the calibration of a surrogate, or of any model's predictions
    Assess(assess::Assess),
    /// Fit least squares with dummy contrasts
    Regress(regress::Regress),
    /// Print the JSON Schema of pipeline.toml, for editors
    Schema,
    /// Print a shell's completions
    Completions(editor::Completions),
    #[command(hide = true)]
    Worker(worker::Worker),
}

/// Runs the `calibo` command with this process's arguments.
pub fn main() -> ExitCode {
    main_with(Extensions::default())
}

/// Runs the `calibo` command with your own components added.
pub fn main_with(extensions: Extensions) -> ExitCode {
    execute(Arguments::parse(), extensions).into()
}

/// Runs the `calibo` command inside another program, such as Python. The first argument is a file that starts it anew.
#[doc(hidden)]
pub fn main_from(arguments: Vec<OsString>) -> u8 {
    arguments.first().iter().for_each(|launcher| slurm::start_workers_with(launcher.into()));
    execute(Arguments::parse_from(arguments), Extensions::default())
}

fn execute(mut arguments: Arguments, extensions: Extensions) -> u8 {
    arguments.project.registries = Registries::new(calibo_grids::operations(), extensions, &FINGERPRINTS);
    // With a handler, a write beyond `ulimit -f` fails with an error, where it would end the process without a word.
    #[cfg(unix)]
    drop(signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default()));
    let reply = dispatch(&arguments);
    if matches!(arguments.command, Command::Audit(_)) {
        snapshot::keep_corrections_only();
    }
    snapshot::save_stamps();
    output::finish(reply, arguments.json)
}

fn dispatch(Arguments { command, project, .. }: &Arguments) -> Result<Reply> {
    if let Some(folder) = &project.folder {
        std::env::set_current_dir(folder)
            .map_err(|cause| Error::input(format!("cannot enter {}: {cause}", folder.display())))?;
    }
    let reads_every_file = matches!(command, Command::Audit(_) | Command::Repro(repro::Repro { force: true, .. }));
    if !matches!(command, Command::Worker(_)) {
        snapshot::keep_stamps_in(&project.cache(Path::new("")), !reads_every_file);
    }
    match command {
        Command::Repro(command) => command.reply(project),
        Command::Status(command) => command.reply(project),
        Command::Graph(command) => command.reply(project),
        Command::Show(command) => command.reply(project),
        Command::Log(command) => command.reply(project),
        Command::Push(command) => command.reply(project),
        Command::Pull(command) => command.pull(project),
        Command::Audit(command) => command.reply(project),
        Command::Carry(command) => command.reply(project),
        Command::Diff(command) => command.reply(project),
        Command::Gc(command) => command.reply(project),
        Command::Export(command) => command.reply(project),
        Command::Import(command) => command.reply(project),
        Command::Init(command) => command.reply(),
        Command::Compare(command) => command.reply(project),
        Command::Suggest(command) => command.reply(project),
        Command::Run(command) => command.reply(project),
        Command::Assess(command) => command.reply(project),
        Command::Schema => editor::schema(project),
        Command::Completions(command) => command.reply(Arguments::command()),
        Command::Worker(command) => command.reply(project),
        Command::Regress(command) => command.reply(),
    }
}
