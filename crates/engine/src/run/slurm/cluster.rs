//! Slurm's commands. docs/cluster.md lists what is assumed of each.

use std::{
    collections::HashMap,
    ffi::OsString,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::OnceLock,
};

use calibo_base::{Error, Result};

use super::spool::Batch;
use crate::spec::{resources::Resources, slurm::Settings};

/// The script that every job runs. Paths reach it as arguments, so no shell interprets them.
pub const SCRIPT: &str = "#!/bin/sh\nexec \"$1\" -C \"$2\" worker \"$3\" \"$SLURM_ARRAY_TASK_ID\"\n";

/// Words by which sbatch says that this user has as many jobs as are allowed.
const LIMITS: [&str; 3] = ["MaxSubmit", "SubmitJob", "MaxJobCount"];
/// Words by which it says that it may take the same jobs later.
const OUTAGES: [&str; 2] = ["temporarily", "Unable to contact slurm controller"];
/// Words by which it says that it has had no answer, so the job may or may not be in the queue.
const SILENCE: [&str; 2] = ["timed out", "Zero Bytes were transmitted"];

/// What became of a submission.
pub enum Answer {
    Taken,
    /// The cluster takes no job for now, or if `is_full`, not so many.
    Postponed {
        reason: Error,
        is_full: bool,
    },
    /// It will never take these jobs.
    Rejected(Error),
    Unknown,
}

/// This user's jobs, by name and index. A job that is pending has the reason for that.
pub type Queue = HashMap<(String, usize), Option<String>>;

/// Refuses settings under which jobs would be lost or never taken.
pub fn check(settings: &Settings, cache: &Path) -> Result<()> {
    let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let options = || settings.options.iter().map(String::as_str);
    let elsewhere = options().find(|option| option.starts_with("-M") || is_option(option, "--clu", "--clusters"));
    if let Some(cause) = ["SBATCH_CLUSTERS", "SLURM_CLUSTERS"].into_iter().find(is_set).or(elsewhere) {
        return Err(Error::input(format!("{cause} would send the jobs to another cluster"))
            .hint("remove it, and run calibo on a host of that cluster"));
    } else if let Some(option) = options().find(|option| is_memory_per_unit(option) && settings.memory.is_some()) {
        return Err(Error::input(format!("sbatch takes either `memory` or {option}")).hint("remove one under [slurm]"));
    } else if cache.canonicalize().is_ok_and(|path| path.as_os_str().as_encoded_bytes().contains(&b'\\')) {
        return Err(Error::input(format!(
            "Slurm cannot write logs to {}, whose path has a backslash",
            cache.display()
        ))
        .hint("name another folder with --cache"));
    }
    Ok(())
}

/// Whether `word` is the option `whole`. sbatch takes any start of its name, from `least` on.
fn is_option(word: &str, least: &str, whole: &str) -> bool {
    word.starts_with(least) && whole.starts_with(word.split('=').next().unwrap_or(word))
}

fn is_memory_per_unit(word: &str) -> bool {
    ["--mem-per-cpu", "--mem-per-gpu"].iter().any(|whole| is_option(word, "--mem-p", whole))
}

/// The user's options, less those that sbatch refuses beside a stage's own memory.
fn options_for(resources: Resources, settings: &Settings) -> Vec<String> {
    let (mut kept, mut words) = (Vec::new(), settings.options.iter());
    while let Some(word) = words.next() {
        if resources.mebibytes.is_none() || !is_memory_per_unit(word) {
            kept.push(word.clone());
        } else if !word.contains('=') {
            words.next();
        }
    }
    kept
}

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

/// Each of this user's jobs that is pending, running or completing.
pub fn queue() -> Result<Queue> {
    let listing = call("squeue", ["--me", "--all", "--array", "--noheader", "--format=%K %j %T %r"])?;
    let job = |line: &str| {
        let mut fields = line.trim().splitn(4, ' ');
        let (index, name) = (fields.next()?.parse().ok()?, fields.next()?.to_owned());
        let reason = fields.next().filter(|state| *state == "PENDING").and(fields.next());
        Some(((name, index), reason.filter(|reason| *reason != "None").map(str::to_owned)))
    };
    Ok(listing.lines().filter_map(job).collect())
}

static LAUNCHER: OnceLock<PathBuf> = OnceLock::new();

/// Names the file that starts calibo, where that is not this process's own, as under Python.
pub fn start_workers_with(launcher: PathBuf) {
    LAUNCHER.get_or_init(|| launcher);
}

/// Submits a job array, each of whose tasks needs `resources`.
pub fn submit(batch: &Batch, jobs: usize, resources: Resources, root: &Path, settings: &Settings) -> Result<Answer> {
    let program = LAUNCHER
        .get()
        .cloned()
        .map_or_else(std::env::current_exe, Ok)
        .map_err(|cause| Error::failure(format!("cannot find this program: {cause}")))?;
    let given = [("partition", &settings.partition), ("account", &settings.account), ("mem", &settings.memory)];
    let options = (given.into_iter().filter_map(|(option, value)| Some(format!("--{option}={}", value.as_ref()?))))
        .chain([format!("--time={}", settings.time)])
        .chain(options_for(resources, settings))
        // Of two equal options, sbatch takes the later one.
        .chain(resources.threads.map(|threads| format!("--cpus-per-task={threads}")))
        .chain(resources.mebibytes.map(|mebibytes| format!("--mem={mebibytes}M")))
        // A requeued job would overwrite the results of its first start, so calibo does the retrying itself.
        .chain([
            format!("--job-name={}", batch.name()),
            format!("--array=0-{}", jobs - 1),
            // Slurm expands each `%` in the whole path.
            format!("--output={}/%a.log", batch.folder.to_string_lossy().replace('%', "%%")),
            "--no-requeue".into(),
        ]);
    let paths = [Path::new("--chdir"), &batch.folder, &batch.script(), &program, root, &batch.folder];
    let says = |error: &Error, signs: &[&str]| signs.iter().any(|sign| error.to_string().contains(sign));
    Ok(match call("sbatch", options.map(OsString::from).chain(paths.map(OsString::from))) {
        Ok(_) => Answer::Taken,
        Err(error) if says(&error, &SILENCE) => Answer::Unknown,
        Err(reason) if says(&reason, &LIMITS) => Answer::Postponed { reason, is_full: true },
        Err(reason) if says(&reason, &OUTAGES) => Answer::Postponed { reason, is_full: false },
        Err(error) => Answer::Rejected(error),
    })
}

/// Cancels the batch's jobs by their name. That name is unique, so no other job is touched.
pub fn cancel(batch: &Batch) -> Result<()> {
    call("scancel", [format!("--name={}", batch.name())]).map(drop)
}
