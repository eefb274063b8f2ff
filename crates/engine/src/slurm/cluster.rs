//! Slurm's commands. docs/cluster.md lists what is assumed of each.

use std::{
    collections::HashSet,
    ffi::OsString,
    path::Path,
    process::{Command, Stdio},
};

use calibo_base::{Error, Result};

use super::{Settings, spool::Batch};

/// The script that every job runs. Paths reach it as arguments, so no shell interprets them.
pub const SCRIPT: &str = "#!/bin/sh\nexec \"$1\" -C \"$2\" worker \"$3\" \"$SLURM_ARRAY_TASK_ID\"\n";

fn call(program: &str, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Result<String> {
    let mut command = Command::new(program);
    command.args(arguments.into_iter().map(Into::into)).stdin(Stdio::null());
    // The user's own defaults for these commands could hide our jobs from us.
    for (name, _) in std::env::vars_os()
        .filter(|(name, _)| ["SQUEUE_", "SCANCEL_"].iter().any(|start| name.to_string_lossy().starts_with(start)))
    {
        command.env_remove(name);
    }
    // Ctrl-C must not cut a submission off before we know of it.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let output = command.output().map_err(|cause| {
        Error::failure(format!("cannot run {program}: {cause}"))
            .hint("run calibo on a host that submits to Slurm, or without --executor slurm")
    })?;
    if !output.status.success() {
        let cause = format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        return Err(Error::failure(cause).hint("check [slurm] in pipeline.toml against the cluster"));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The most jobs in one array. Indices run from 0 to below MaxArraySize, and `max_array_tasks` may lower that.
pub fn largest_array() -> Result<usize> {
    let config = call("scontrol", ["show", "config"])?;
    let number = |key: &str| {
        let rest = config.split_once(key)?.1.trim_start_matches([' ', '=']);
        rest[..rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len())].parse::<usize>().ok()
    };
    match ["MaxArraySize", "max_array_tasks", "MaxJobCount"].into_iter().filter_map(number).min() {
        Some(0) => {
            Err(Error::failure("this cluster has job arrays turned off")
                .hint("run calibo inside one allocation instead"))
        }
        most => Ok(most.unwrap_or(1001)),
    }
}

/// The name and the index of each of this user's jobs that is pending, running or completing.
pub fn queue() -> Result<HashSet<(String, usize)>> {
    let listing = call("squeue", ["--me", "--all", "--array", "--noheader", "--format=%K %j"])?;
    let job =
        |line: &str| line.trim().split_once(' ').and_then(|(index, name)| Some((name.to_owned(), index.parse().ok()?)));
    Ok(listing.lines().filter_map(job).collect())
}

/// Submits a job array. Returns false if the cluster accepts no more jobs from us for now.
pub fn submit(batch: &Batch, jobs: usize, root: &Path, settings: &Settings) -> Result<bool> {
    let program =
        std::env::current_exe().map_err(|cause| Error::failure(format!("cannot find this program: {cause}")))?;
    let given = [("partition", &settings.partition), ("account", &settings.account), ("mem", &settings.memory)];
    let options = (given.into_iter().filter_map(|(option, value)| Some(format!("--{option}={}", value.as_ref()?))))
        .chain([format!("--time={}", settings.time)])
        .chain(settings.options.iter().cloned())
        // A requeued job would overwrite the results of its first start, so calibo does the retrying itself.
        .chain([
            format!("--job-name={}", batch.name()),
            format!("--array=0-{}", jobs - 1),
            "--output=%a.log".into(),
            "--no-requeue".into(),
        ]);
    let paths = [Path::new("--chdir"), &batch.folder, &batch.script(), &program, root, &batch.folder];
    match call("sbatch", options.map(OsString::from).chain(paths.map(OsString::from))) {
        Err(error) if ["MaxSubmit", "temporarily"].iter().any(|sign| error.to_string().contains(sign)) => Ok(false),
        outcome => outcome.map(|_| true),
    }
}

/// Cancels the batch's jobs by their name. That name is unique, so no other job is touched.
pub fn cancel(batch: &Batch) -> Result<()> {
    call("scancel", [format!("--name={}", batch.name())]).map(drop)
}
