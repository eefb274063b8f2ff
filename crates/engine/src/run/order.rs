//! A self-contained description of a task, which this process or one on another host can run.

use std::{
    fs,
    io::Write,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    sync::Arc,
    time::{Instant, SystemTime},
};

use calibo_base::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::log::Log;
use crate::{
    coordinates::Coordinates,
    key::{
        digest::{Digest, encode},
        recipe::{Contents, Recipe},
    },
    operation::{Artifact, Input, Inputs, Operation, Output},
    results::store::{FinishedTask, TaskRecord},
    spec::resources::Resources,
    system::{
        blob::{self, Blob},
        platform::platform,
    },
    watch::Observer,
};

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub recipe: Recipe,
    pub stage: String,
    pub coordinates: Coordinates,
    pub class: Digest,
    /// The inputs on each of the recipe's ports.
    pub inputs: Vec<Vec<InputFiles>>,
    /// When the result that this one replaces was finished. The new one is dated later, even if clocks disagree.
    pub supersedes: u64,
    #[serde(default)]
    pub resources: Resources,
    #[serde(default)]
    pub keep_failed: bool,
    /// See `TaskRecord::data`.
    #[serde(default)]
    pub data: Option<Digest>,
    /// The parameters as the TOML gives them, for another host. Unlike the recipe's, they hold `pass_env`.
    #[serde(default)]
    pub written_params: Option<serde_json::Value>,
}

/// The files of one input, with its label and coordinates.
#[derive(Serialize, Deserialize)]
pub struct InputFiles {
    pub label: String,
    pub coordinates: Coordinates,
    pub contents: Arc<Contents>,
    /// See `Input::is_users`.
    #[serde(default)]
    pub is_users: bool,
    /// See `Input::file_name`.
    #[serde(default)]
    pub file_name: Option<String>,
}

impl Order {
    /// Runs the task, with a new operation from `build` for each attempt. Its log goes to the cache in the folder `cache`, and `find` gives the bytes of its inputs. Once
    /// `is_over`, a failure is not retried.
    pub fn carry_out(
        self,
        build: &dyn Fn() -> Result<Box<dyn Operation>>,
        cache: &Path,
        find: &dyn Fn(Digest) -> Result<Blob>,
        report: &dyn Fn(String),
        is_over: &dyn Fn() -> bool,
    ) -> Result<FinishedTask> {
        let Self { recipe, stage, coordinates, class, inputs: given, supersedes, resources, keep_failed, data, .. } =
            self;
        let mut log = Log::new(cache, &stage, &coordinates, recipe.key());
        let open_log = || log.open();
        let threads = resources.threads.map(Into::into);
        let mut inputs = Inputs { ports: Vec::new(), report, open_log: &open_log, threads, keep_failed: false };
        for ((port, _), given) in recipe.inputs.iter().zip(given) {
            let given = given.into_iter().map(|files| Box::new(StoredInput { port, files, find }) as _);
            inputs.ports.push((port, given.collect()));
        }
        let (mut attempt, mut is_watched) = (0, true);
        let (artifact, seconds, observer) = loop {
            let is_last = attempt == resources.retries;
            inputs.keep_failed = keep_failed && is_last;
            let start = Instant::now();
            let operation = build()?;
            let (outcome, observer) = Observer::over(is_watched, || run(&*operation, &inputs));
            if outcome.is_err() && observer.has_hindered() && !is_over() {
                drop(writeln!(
                    log.open()?,
                    "calibo: a watched program gains no privileges, so it runs again unwatched"
                ));
                is_watched = false;
                continue;
            }
            attempt += 1;
            match outcome {
                Ok(artifact) => break (artifact, start.elapsed().as_secs_f64(), observer),
                // Bad input would fail again.
                Err(error) if is_last || is_over() || error.kind() == ErrorKind::Input => {
                    let error = if attempt > 1 { error.context(format_args!("attempt {attempt}")) } else { error };
                    return Err(if log.size() > 0 { pointing_to_the_log(error, &stage, &coordinates) } else { error });
                }
                Err(error) => {
                    let reason = error.message();
                    drop(writeln!(log.open()?, "calibo: attempt {attempt} failed, so it runs again: {reason}"));
                }
            }
        };
        drop(inputs);
        let reads = observer.reads().map(|reads| Blob::held(encode(&reads)));
        let (log_end, whole_log) = log.finish()?;
        let (contents, mut blobs) = digest_files(artifact.files)?;
        let finished = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64).max(supersedes + 1);
        let record = TaskRecord {
            recipe,
            contents,
            stage,
            coordinates,
            class,
            platform: platform(),
            seconds,
            finished,
            log: log_end + &artifact.log,
            whole_log: whole_log.as_ref().map(|blob| blob.digest),
            data,
            reads: reads.as_ref().map(|blob| blob.digest),
        };
        blobs.extend(whole_log.into_iter().chain(reads));
        Ok(FinishedTask { record, blobs, _keepers: Box::new((artifact.keeper, log)) })
    }
}

fn run(operation: &dyn Operation, inputs: &Inputs) -> Result<Artifact> {
    catch_unwind(AssertUnwindSafe(|| operation.run(inputs))).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::failure(format!("it panicked: {}", message.unwrap_or("no message")))
            .hint("this is a bug in its operation"))
    })
}

fn digest_files(outputs: impl IntoIterator<Item = (String, Output)>) -> Result<(Contents, Vec<Blob>)> {
    let (mut files, mut blobs) = (Vec::new(), Vec::new());
    for (name, output) in outputs {
        let (blob, is_executable) = match output {
            Output::Bytes(bytes) => (Blob::held(bytes), false),
            Output::File(path) => Blob::of_file(&path)
                .and_then(|blob| Ok((blob, blob::is_executable(&fs::metadata(&path)?))))
                .map_err(|cause| Error::failure(format!("cannot read its output {name}: {cause}")))?,
        };
        files.push((name, blob.digest, is_executable));
        blobs.push(blob);
    }
    Ok((Contents::new(files), blobs))
}

fn pointing_to_the_log(error: Error, stage: &str, coordinates: &Coordinates) -> Error {
    // The command is meant to be pasted into a shell.
    let quoted = |word: String| match word.chars().all(|c| c.is_alphanumeric() || "=_-./".contains(c)) {
        true => word,
        false => format!("'{}'", word.replace('\'', r"'\''")),
    };
    let conditions =
        coordinates.0.iter().map(|(axis, value)| format!(" --where {}", quoted(format!("{axis}={value}"))));
    let pointer =
        format!("`calibo log {}{}` prints all of its output", quoted(stage.into()), String::from_iter(conditions));
    let hint = error.advice().map_or_else(|| pointer.clone(), |advice| format!("{advice}; {pointer}"));
    error.hint(hint)
}

pub struct StoredInput<'a, F> {
    pub port: &'a str,
    pub files: InputFiles,
    pub find: F,
}

impl<F: Fn(Digest) -> Result<Blob>> StoredInput<'_, F> {
    fn blob(&self, name: &str) -> Result<Blob> {
        let missing = || {
            Error::input(format!("{} has no `{name}`, only {}", self.label(), self.names().join(", ")))
                .hint(format!("check the input `{}`", self.port))
        };
        (self.find)(self.files.contents.file(name).ok_or_else(missing)?)
    }
}

impl<F: Fn(Digest) -> Result<Blob>> Input for StoredInput<'_, F> {
    fn label(&self) -> String {
        self.files.label.clone()
    }

    fn coordinates(&self) -> &Coordinates {
        &self.files.coordinates
    }

    fn names(&self) -> Vec<&str> {
        self.files.contents.names().collect()
    }

    fn read(&self, name: &str) -> Result<Arc<[u8]>> {
        self.blob(name)?.read().map_err(|error| error.context(self.label()))
    }

    fn is_users(&self) -> bool {
        self.files.is_users
    }

    fn file_name(&self) -> Option<&str> {
        self.files.file_name.as_deref()
    }

    fn copy_to(&self, name: &str, path: &Path) -> Result<()> {
        self.blob(name)?.save(path, self.files.contents.is_executable(name))
    }
}
