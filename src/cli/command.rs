//! Arguments in, exit status out.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use super::{
    assess, audit, diff, gc, graph,
    output::{self, Reply},
    project::Project,
    regress, repro, run, show, status, transfer,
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
    /// Print a result, and what it came from
    Show(show::Show),
    /// Check the cache, the pins and the published files
    Audit(audit::Audit),
    /// Say which numbers differ between two result sets
    Diff(diff::Diff),
    /// Remove from the cache what no profile or result set needs
    Gc(gc::Gc),
    /// Write what the cache holds for some targets to one file
    Export(transfer::Export),
    /// Add an exported file to the cache
    Import(transfer::Import),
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
        Command::Show(command) => command.reply(project),
        Command::Audit(command) => command.reply(project),
        Command::Diff(command) => command.reply(project),
        Command::Gc(command) => command.reply(project),
        Command::Export(command) => command.reply(project),
        Command::Import(command) => command.reply(project),
        Command::Run(command) => command.reply(),
        Command::Assess(command) => command.reply(),
        Command::Regress(command) => command.reply(),
    }
}
