//! What runs inside a job.

use std::{
    fs::File,
    io::{BufWriter, Write},
    panic::resume_unwind,
    path::Path,
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant, SystemTime},
};

use calibo_base::{Error, Result};

use super::spool::{Assignment, Batch};
use crate::{
    inputs::found,
    key::{
        change::{changes, flatten},
        code::{Code, Operations},
        digest::Digest,
        recipe::Recipe,
    },
    operation::Operation,
    results::store::{FinishedTask, pack::blob_at},
    run::termination::WORKER_GRACE,
};

const SYNC_EVERY: Duration = Duration::from_secs(5);
/// How many finished tasks may wait to be written. Each keeps its files, and a few of them open.
const MOST_WAITING: usize = 64;

/// Carries out one job's orders, appending each result to the job's pack. The first failure is returned, for the log.
pub fn work(folder: &Path, job: usize, operations: &Operations) -> Result<()> {
    let batch = Batch { folder: folder.into() };
    let missing = || {
        Error::input(format!("there is no {}", batch.file(job, "orders").display()))
            .hint("the cluster must share the cache's file system")
    };
    let Assignment { orders, locations, deadline, .. } = batch.assignment(job)?.ok_or_else(missing)?;
    let path = batch.file(job, "pack");
    let pack = File::create(&path).map_err(|cause| Error::writing(&path, cause))?;
    let find = |digest: Digest| {
        let (pack, offset) = locations.get(&digest).ok_or_else(|| Error::failure("its orders lack an input"))?;
        blob_at(pack, *offset, digest)
    };
    let is_late = || deadline.is_some_and(|deadline| SystemTime::now() >= deadline);
    let (sender, receiver) = mpsc::sync_channel(MOST_WAITING);
    let failures = thread::scope(|scope| {
        let keeper = scope.spawn(|| keep(receiver, pack, &path));
        for mut order in orders.into_iter().take_while(|_| !is_late()) {
            let (recipe, params) = (order.recipe.clone(), order.written_params.take().unwrap_or_default());
            let build = || rebuild(&recipe, &params, operations);
            let outcome = order.carry_out(&build, batch.cache(), &find, &drop, &is_late);
            if sender.send((recipe.key(), outcome, Instant::now())).is_err() {
                break;
            }
        }
        drop(sender);
        keeper.join().unwrap_or_else(|panic| resume_unwind(panic))
    })?;
    batch.sign(
        job,
        failures.iter().map(|(key, error)| (*key, (error.to_string(), error.advice().map(str::to_owned)))).collect(),
    )?;
    failures.into_iter().next().map_or(Ok(()), |(_, error)| Err(error))
}

/// Writes each result once this process has outlived its task, and returns the failures.
fn keep(
    outcomes: Receiver<(Digest, Result<FinishedTask>, Instant)>,
    pack: File,
    path: &Path,
) -> Result<Vec<(Digest, Error)>> {
    let failed = |cause| Error::writing(path, cause);
    let (mut pack, mut failures, mut synced) = (BufWriter::new(pack), Vec::new(), Instant::now());
    for (key, outcome, ended) in outcomes {
        thread::sleep(WORKER_GRACE.saturating_sub(ended.elapsed()));
        match outcome {
            Ok(finished) => {
                finished.records().iter().try_for_each(|record| record.write(&mut pack, &failed))?;
                pack.flush().map_err(failed)?;
            }
            Err(error) => failures.push((key, error)),
        }
        if synced.elapsed() > SYNC_EVERY {
            pack.get_ref().sync_data().map_err(failed)?;
            synced = Instant::now();
        }
    }
    pack.get_ref().sync_data().map_err(failed).map(|()| failures)
}

/// Builds the recipe's operation. It fails if this host's code or settings differ from the controller's.
fn rebuild(recipe: &Recipe, params: &serde_json::Value, operations: &Operations) -> Result<Box<dyn Operation>> {
    let refuse = |cause: String| {
        Error::failure(format!("the worker is refused: {cause}"))
            .hint("change nothing while a run is under way, or run it from a copy of the program")
    };
    let selected = operations.registry.builder(&recipe.operation)?(params)?;
    selected.missing.map_or(Ok(()), Err)?;
    if Code::of(&selected.code, operations.fingerprints)?.digest != recipe.code {
        return Err(refuse("it was built from other code than the controller".into()));
    }
    match changes(&flatten(&recipe.params), &flatten(&found::keyed(selected.settings.to_string().into()))).first() {
        Some(change) => Err(refuse(format!("between the controller and it, {change}"))),
        None => Ok(selected.component),
    }
}
