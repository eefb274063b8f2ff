//! Arguments in, exit status out.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use super::{
    assess, graph,
    output::{self, Reply},
    project::Project,
    regress, repro, run, status,
};
use crate::error::{Error, Result};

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
    /// Run one optimisation on a pool, scoring the surrogate on a test table
    Run(run::Run),
    /// Fit a surrogate once, and score its calibration
    Assess(assess::Assess),
    /// Fit least squares with dummy contrasts
    Regress(regress::Regress),
}

/// Runs the `calibo` command with this process's arguments.
pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    output::finish(dispatch(&arguments), arguments.json)
}

fn dispatch(Arguments { command, project, .. }: &Arguments) -> Result<Reply> {
    if let Some(folder) = &project.folder {
        std::env::set_current_dir(folder)
            .map_err(|cause| Error::input(format!("cannot enter {}: {cause}", folder.display())))?;
    }
    match command {
        Command::Repro(command) => command.reply(project),
        Command::Status(command) => command.reply(project),
        Command::Graph(command) => command.reply(project),
        Command::Run(command) => command.reply(),
        Command::Assess(command) => command.reply(),
        Command::Regress(command) => command.reply(),
    }
}
