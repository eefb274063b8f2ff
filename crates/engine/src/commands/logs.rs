//! Finding what a task's program has printed.

use std::{
    fs,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use calibo_base::Result;

use crate::{
    plan::TaskId,
    run::log::{self, Unfinished},
    survey::Survey,
    system::{blob::MAX_BYTES, files},
};

/// The log of a task's latest run.
pub struct Found {
    pub text: String,
    /// The file that holds it, if that run is still going or has failed.
    pub unfinished: Option<PathBuf>,
}

/// The log of the task's run under its present key, whether or not that has finished, or else that of its latest run.
pub fn find(survey: &Survey, logs: &Unfinished, id: TaskId) -> Result<Option<Found>> {
    let results = survey.results;
    let (store, stage, coordinates) =
        (results.store, &results.plan.stage_of(id).name, &results.plan.tasks[id].coordinates);
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let current = survey.output(id).and_then(|known| results.outcome_of(known));
    let record = match &current {
        Some(outcome) => Some(store.task(outcome.record)?),
        None => store.history(stage, coordinates).into_iter().max_by_key(|record| record.finished),
    };
    let finished = record.as_ref().map(|record| SystemTime::UNIX_EPOCH + Duration::from_millis(record.finished));
    let written = |path: &&PathBuf| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    let latest = logs.of(results.plan, id).iter().max_by_key(written);
    let latest = latest.filter(|path| current.is_none() && written(path) > finished);
    let present = survey.recipe(id).map(|recipe| log::path(store.folder(), stage, coordinates, recipe.key()));
    for path in present.iter().chain(latest) {
        if let Some(bytes) = files::read(path, MAX_BYTES)? {
            return Ok(Some(Found { text: text(&bytes), unfinished: Some(path.clone()) }));
        }
    }
    let Some(record) = record else { return Ok(None) };
    let whole = record.whole_log.filter(|&digest| store.holds(digest)).map(|digest| store.blob(digest)?.read());
    Ok(Some(Found { text: whole.transpose()?.map_or(record.log, |bytes| text(&bytes)), unfinished: None }))
}
