//! A pinned file and its record.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
};

use calibo_base::{Error, Result};
use serde::{Deserialize, Serialize};

use super::software::as_recorded;
use crate::{
    blob::MAX_BYTES,
    code::{self, Listing},
    data::DataSource,
    digest::Digest,
    files,
    ledger::{Ledger, TaskOutput},
    outline,
    plan::{Connection, Plan, Source, TaskId},
    platform::platform,
    recipe::changes,
    snapshot::Snapshot,
};

const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Pin {
    format: u32,
    /// The name of the artifact's only file.
    pub name: String,
    pub digest: Digest,
    /// The digest of the operations, parameters and edges of all the tasks behind the pin. It leaves the input files
    /// out, since a pin can be used without them.
    pub graph: Digest,
    /// The same with the contents of the input files, which shows if two have changed places. Older records lack it.
    pub graph_with_data: Option<Digest>,
    pub tasks: usize,
    pub cost_seconds: f64,
    pub platform: String,
    pub parameters: BTreeMap<String, String>,
    /// The files that those tasks read.
    pub inputs: BTreeMap<String, Digest>,
    pub code: Listing,
}

/// A pin that fits the study as declared.
pub struct Pinned {
    pub record: Pin,
    pub bytes: Vec<u8>,
    /// The code that has changed since the pin was made. Such changes do not force a rebuild.
    pub changed_code: Vec<String>,
}

fn paths(plan: &Plan, id: TaskId) -> [PathBuf; 2] {
    let file = plan.tasks[id].pin.as_deref().unwrap_or_default();
    [file.to_owned(), format!("{file}.pin.json")].map(|file| plan.spec.root.join(file))
}

/// For each task of `ancestry`, a digest of the operations, parameters and edges that lead to it. An input file counts
/// by the digest that `file` returns for it. With a `record`, the tasks' software counts as it was then.
pub(super) fn graph_digests(
    plan: &Plan,
    ancestry: &[TaskId],
    record: Option<&Pin>,
    file: impl Fn(&DataSource) -> Option<Digest>,
) -> HashMap<TaskId, Digest> {
    let mut digests = HashMap::new();
    for &id in ancestry {
        let source = |connection: &Connection, source: &Source| match source {
            Source::Task(input) => {
                Some((digests[input], connection.gathers.then_some(&plan.tasks[*input].coordinates)))
            }
            Source::File(read) => file(read).map(|digest| (digest, None)),
            Source::Graph(_) => None,
        };
        let inputs = plan.tasks[id].inputs.iter().map(|connection| {
            (&connection.port, connection.sources.iter().map(|each| source(connection, each)).collect::<Vec<_>>())
        });
        let (operation, params) = (&plan.stage_of(id).operation, &plan.tasks[id].params);
        let params = record.map_or_else(|| params.clone(), |record| as_recorded(operation, params, record));
        let digest = Digest::of(&(operation, params, inputs.collect::<Vec<_>>()));
        digests.insert(id, digest);
    }
    digests
}

/// The graph digest of the last task.
fn graph_digest(
    plan: &Plan,
    ancestry: &[TaskId],
    record: Option<&Pin>,
    file: impl Fn(&DataSource) -> Option<Digest>,
) -> Digest {
    graph_digests(plan, ancestry, record, file)[&ancestry[ancestry.len() - 1]]
}

pub fn load(plan: &Plan, id: TaskId) -> Result<Pinned> {
    let stage = plan.stage_of(id);
    let [path, record_path] = paths(plan, id);
    let file = plan.tasks[id].pin.as_deref().unwrap_or_default();
    let repin = format!("`calibo repro {} --repin`", stage.name);
    let refuse = |cause: String| Error::input(cause).at(&stage.place);
    let (Some(bytes), Some(record)) =
        (files::read(&path, MAX_BYTES)?, files::read_record::<Pin>(&record_path, FORMAT)?)
    else {
        return Err(refuse(format!("the pinned {file}, or its record, is missing"))
            .hint(format!("restore it from version control, or make it with {repin}")));
    };
    let cost =
        format!("{repin}, which last took {:.1} core-minutes for {} tasks", record.cost_seconds / 60.0, record.tasks);
    if Digest::of_bytes(&bytes) != record.digest {
        return Err(refuse(format!("{file} has been edited since it was pinned"))
            .hint(format!("restore it from version control, or rebuild it with {cost}")));
    }
    let ancestry = plan.ancestry(&[id], |_| false);
    let mut differences = Vec::new();
    let is_as_recorded = graph_digest(plan, &ancestry, None, |_| None) == record.graph;
    if !is_as_recorded && graph_digest(plan, &ancestry, Some(&record), |_| None) != record.graph {
        differences = changes(&record.parameters, &outline::parameters(plan, ancestry.iter().copied()));
        differences.push(format!("it would now take {} tasks", ancestry.len()));
    }
    let sources = ancestry.iter().flat_map(|&id| plan.tasks[id].files());
    let mut inputs = BTreeMap::new();
    for (input, source) in sources.map(|source| (&source.path, source)).collect::<BTreeMap<_, _>>() {
        let recorded = record.inputs.get(input).copied();
        let digest = source.read(&plan.spec.root, drop)?.map(|data| data.digest()).or(recorded);
        // A file that the record doesn't list may be one that it does, under a new name.
        let is_known =
            |digest: &Digest| recorded.map_or(record.inputs.values().any(|it| it == digest), |it| it == *digest);
        differences.extend(digest.filter(|digest| !is_known(digest)).map(|_| format!("{input} has changed")));
        inputs.insert(input, digest);
    }
    if differences.is_empty()
        && inputs.values().all(Option::is_some)
        && record
            .graph_with_data
            .is_some_and(|it| it != graph_digest(plan, &ancestry, Some(&record), |source| inputs[&source.path]))
    {
        differences.push("its input files have changed places".into());
    }
    if !differences.is_empty() {
        let cause = format!("{file} was pinned with other settings: {}", differences.join("; "));
        return Err(refuse(cause).hint(format!("undo the change, or rebuild it with {cost}")));
    }
    let mut changed_code = code::differences(&record.code, &outline::code(plan, ancestry));
    changed_code.extend((!is_as_recorded).then(|| "its programs' software".to_owned()));
    Ok(Pinned { changed_code, record, bytes })
}

/// Writes the output of the task `id` to its pin, if it has one. A file there that calibo did not write is set aside,
/// and its new path is returned.
pub fn save(ledger: &Ledger, id: TaskId, outputs: &[Option<TaskOutput>]) -> Result<Option<PathBuf>> {
    let (plan, Some(known)) = (ledger.plan, &outputs[id]) else { return Ok(None) };
    let made = Vec::from_iter(known.contents.files());
    let [(name, digest)] = made[..] else {
        let cause = format!("a pinned task must make one file, but {} makes {}", plan.name(id), made.len());
        return Err(Error::input(cause).at(&plan.stage_of(id).place));
    };
    let ancestry = plan.ancestry(&[id], |_| false);
    let [path, record_path] = paths(plan, id);
    let resumed = |id: &TaskId| Some(ledger.resumed.get(id)?.provenance());
    let seconds = |id: &TaskId| {
        resumed(id).map_or_else(|| Some(ledger.outcome_of(outputs[*id].as_ref()?)?.seconds), |part| part.seconds)
    };
    // If a part was computed by earlier code, the record lists that code in place of the current code.
    let today = outline::code(plan, ancestry.iter().copied());
    let of_parts = ancestry.iter().filter_map(resumed).flat_map(|part| &part.listing);
    let earlier: Listing = of_parts
        .filter(|(unit, digest)| today.get(*unit) != Some(digest))
        .map(|(unit, digest)| (unit.clone(), digest.clone()))
        .collect();
    let mut inputs = BTreeMap::new();
    for source in ancestry.iter().flat_map(|&id| plan.tasks[id].files()) {
        // The ledger has not read the files behind another pin.
        let unread = ledger.data(source).is_none().then(|| source.read(&plan.spec.root, drop)).transpose()?.flatten();
        inputs.extend(ledger.data(source).or(unread.as_ref()).map(|data| (source.path.clone(), data.digest())));
    }
    let record = Pin {
        format: FORMAT,
        name: name.to_owned(),
        digest,
        graph: graph_digest(plan, &ancestry, None, |_| None),
        graph_with_data: Some(graph_digest(plan, &ancestry, None, |source| inputs.get(&source.path).copied())),
        tasks: ancestry.len(),
        cost_seconds: ancestry.iter().filter_map(seconds).sum::<f64>().round(),
        platform: platform(),
        parameters: outline::parameters(plan, ancestry.iter().copied()),
        inputs,
        code: today.into_iter().chain(earlier).collect(),
    };
    let earlier = files::read_record::<Pin>(&record_path, FORMAT).ok().flatten().map(|pin| pin.digest);
    let is_users = ![None, Some(digest), earlier].contains(&Snapshot::digest(&path)?);
    let aside = is_users.then(|| files::set_aside(&path)).transpose()?;
    files::replace(&path, &ledger.read(digest)?)?;
    files::write_record(&record_path, &record).map(|()| aside)
}
