//! A pinned file and its record.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::Arc,
};

use calibo_base::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{
    inputs::{data::DataSource, found::as_pinned},
    key::{
        change::{Change, changes},
        code::{self, Listing},
        digest::Digest,
        reads::{ABSENT, Changed, Reads, Seen},
    },
    plan::{Connection, Plan, Source, TaskId, outline},
    system::{blob::MAX_BYTES, files},
    watch,
};

pub const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Pin {
    pub format: u32,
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
    /// All that their programs were seen to read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reads: Option<Arc<Reads>>,
}

/// A pin that fits the study as declared.
pub struct Loaded {
    pub record: Pin,
    pub bytes: Vec<u8>,
    /// The code that has changed since the pin was made. Such changes do not force a rebuild.
    pub changed_code: Vec<String>,
}

pub fn paths(plan: &Plan, id: TaskId) -> [PathBuf; 2] {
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
            let mut sources = connection.sources.clone();
            // Releases up to 0.1 gathered a program's inputs in the order of their coordinates, and recorded no reads.
            if record.is_some_and(|record| record.reads.is_none()) && plan.tasks[id].shared.is_program {
                let task = |source: &Source| if let Source::Task(id) = source { Some(*id) } else { None };
                let stage = |source: &Source| task(source).map(|id| plan.tasks[id].stage);
                sources.chunk_by_mut(|a, b| stage(a) == stage(b)).for_each(|of_stage| of_stage.sort_by_key(task));
            }
            (&connection.port, sources.iter().map(|each| source(connection, each)).collect::<Vec<_>>())
        });
        let operation = &plan.stage_of(id).operation;
        let lists_scripts = record.is_none_or(|record| record.graph_with_data.is_some());
        let params = as_pinned(operation, &plan.tasks[id].params(), record.map(|it| &it.parameters), lists_scripts);
        let digest = Digest::of(&(operation, params, inputs.collect::<Vec<_>>()));
        digests.insert(id, digest);
    }
    digests
}

/// The graph digest of the last task.
pub fn graph_digest(
    plan: &Plan,
    ancestry: &[TaskId],
    record: Option<&Pin>,
    file: impl Fn(&DataSource) -> Option<Digest>,
) -> Digest {
    graph_digests(plan, ancestry, record, file)[&ancestry[ancestry.len() - 1]]
}

pub fn load(plan: &Plan, id: TaskId) -> Result<Loaded> {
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
        let today = outline::parameters(plan, ancestry.iter().copied());
        differences.extend(changes(&record.parameters, &today).iter().map(Change::to_string));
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
    // Like an input file, a file that a program read need not be present.
    let changes = record.reads.clone().map(|reads| watch::changes(&Seen::new(record.graph, reads))).unwrap_or_default();
    let present = changes.iter().filter(|change| change.is != ABSENT);
    let (files, software): (Vec<&Changed>, Vec<&Changed>) = present.partition(|change| change.is_binding());
    differences.extend(files.iter().map(ToString::to_string));
    if !differences.is_empty() {
        let cause = format!("{file} was pinned with other settings: {}", differences.join("; "));
        return Err(refuse(cause).hint(format!("undo the change, or rebuild it with {cost}")));
    }
    let mut changed_code = code::differences(&record.code, &outline::code(plan, ancestry));
    changed_code.extend((!is_as_recorded || !software.is_empty()).then(|| "its programs' software".to_owned()));
    Ok(Loaded { changed_code, record, bytes })
}
