//! Expands a stage's declaration into its tasks.

use std::{
    collections::{BTreeSet, HashMap, hash_map::Entry},
    sync::Arc,
};

use calibo_base::{Error, Result};

use super::{
    Connection, Plan, Source, Task,
    graph::PlannedStage,
    outline,
    params::{Codes, Shared, Sharer},
    paths::{Layout, check_declared, check_unpublished},
    wiring::{self, Matcher},
};
use crate::{
    coordinates::{Coordinates, Scalar},
    inputs::data::DataSource,
    key::code::Operations,
    operation::Port,
    spec::{Spec, Stage, leniency::Leniency, matrix, node::Node, resources::Resources, sheet::Sheets, template},
    system::{files, tree::PUBLISHED},
};

const MAX_TASKS: usize = 1_000_000;
const MAX_EDGES: usize = 20_000_000;
const MAX_CHAINED_STAGES: usize = 200;

/// Plans `targets` and all that they depend on. It lists the files that globs match, but reads none.
pub fn expand<'a>(spec: &'a Spec, operations: &'a Operations, targets: &[String]) -> Result<Plan<'a>> {
    for op in spec.stages.values().map(|stage| &stage.op).chain(&spec.defaulted_operations) {
        operations.registry.builder(op.text()?).map(drop).map_err(|error| error.at(&op.place))?;
    }
    let targets = if targets.is_empty() { &["all".to_owned()] } else { targets };
    let plan =
        Plan { spec, operations, stages: Vec::new(), tasks: Vec::new(), targets: targets.to_vec(), goals: Vec::new() };
    let mut planner = Planner { plan, open: Vec::new(), matcher: Matcher::default(), seen: Seen::default(), edges: 0 };
    for name in spec.stages_of(targets)? {
        let stage = planner.stage(&name, &spec.vars)?;
        planner.plan.goals.extend(planner.plan.stages[stage].tasks.clone());
    }
    let plan = planner.plan;
    let mut layout = Layout::default();
    for (id, task) in plan.tasks.iter().enumerate() {
        for path in task.publish.iter().map(|(_, path)| path).chain(&task.pin) {
            layout.add(path).map_err(|error| error.at(&plan.stage_of(id).place))?;
        }
    }
    Ok(plan)
}

struct Planner<'a> {
    plan: Plan<'a>,
    /// The stages being expanded, each waiting for the next.
    open: Vec<String>,
    matcher: Matcher,
    seen: Seen,
    edges: usize,
}

/// What the stages so far have given.
#[derive(Default)]
struct Seen {
    codes: Codes,
    stages: HashMap<String, usize>,
    /// The sources of each path or glob, by its text and its place in the TOML.
    files: HashMap<(String, Arc<str>, usize), Vec<Source>>,
    /// Each path that is written, and the task that writes it.
    written: HashMap<String, String>,
    tasks: usize,
}

impl Planner<'_> {
    /// Expands the stage `name` if that is not yet done, and returns its index. Errors point at `mention`.
    fn stage(&mut self, name: &str, mention: &Node) -> Result<usize> {
        if let Some(&index) = self.seen.stages.get(name) {
            return Ok(index);
        }
        let spec = self.plan.spec;
        let stage = spec
            .stages
            .get(name)
            .ok_or_else(|| Error::unknown("stage", name, spec.stages.keys()).at(&mention.place))?;
        if let Some(start) = self.open.iter().position(|other| other == name) {
            let cycle = [&self.open[start..], &self.open[start..=start]].concat().join(" needs ");
            return Err(mention.refuse(format!("the stages form a cycle: {cycle}")).hint("remove one of these inputs"));
        }
        if self.open.len() >= MAX_CHAINED_STAGES {
            return Err(mention.refuse(format!("more than {MAX_CHAINED_STAGES} stages form a chain")));
        }
        self.open.push(name.to_owned());
        let axes = template::resolve(&stage.matrix, &stage.vars, &Coordinates::default())?;
        let mut sheets = Sheets::new(&spec.root, self.plan.operations.read_sheet);
        let axes = matrix::with_files(&axes, &spec.root, &mut sheets)?;
        let listed = matrix::expand(&axes, MAX_TASKS.saturating_sub(self.seen.tasks))?;
        let mut all = listed.clone();
        all.sort();
        all.dedup();
        merge_spellings(stage, &mut all)?;
        if let Some(axis) = &stage.parts {
            all = self.divide(stage, all, &template::resolve(axis, &stage.vars, &Coordinates::default())?)?;
        }
        self.seen.tasks += all.len();
        let mut sharer = Sharer::new(name, stage, self.plan.operations);
        let mut tasks = all
            .into_iter()
            .map(|coordinates| self.task(name, stage, &mut sharer, coordinates, &sheets.details))
            .collect::<Result<Vec<_>>>()?;
        sharer.check_last(tasks.iter().map(|task| (&task.shared, task.as_written())), &mut self.seen.codes)?;
        number(&mut tasks, listed);
        self.open.pop();

        let (index, first) = (self.plan.stages.len(), self.plan.tasks.len());
        self.plan.tasks.extend(tasks.into_iter().map(|task| Task { stage: index, ..task }));
        let operation = stage.op.text()?.to_owned();
        let place = stage.place.clone();
        self.plan.stages.push(PlannedStage {
            name: name.to_owned(),
            operation,
            place,
            tasks: first..self.plan.tasks.len(),
            is_in_parts: stage.parts.is_some(),
        });
        self.seen.stages.insert(name.to_owned(), index);
        Ok(index)
    }

    /// Splits each task of `whole` into parts, one for each value that `axis` takes among the task's inputs.
    fn divide(&mut self, stage: &Stage, whole: Vec<Coordinates>, axis: &Node) -> Result<Vec<Coordinates>> {
        let name: Arc<str> = axis.text()?.into();
        if whole.iter().all(|coordinates| coordinates.get(&name).is_some()) {
            return Ok(whole);
        }
        let mut parts = BTreeSet::new();
        for coordinates in whole {
            let inputs = template::resolve(&stage.inputs, &stage.vars, &coordinates)?;
            let mut upstream = Vec::new();
            for source in inputs.table()?.values().flat_map(Node::leaves) {
                if let wiring::Kind::Stage(mention) = wiring::kind(source)? {
                    let index = self.stage(mention.text()?, mention)?;
                    upstream.extend(self.matcher.tasks(&self.plan, index, source, &coordinates)?);
                }
            }
            let of_inputs = || upstream.iter().map(|&id| &self.plan.tasks[id].coordinates);
            let values: BTreeSet<&Scalar> = of_inputs().filter_map(|input| input.get(&name)).collect();
            if values.is_empty() {
                let axes: BTreeSet<&str> = of_inputs().flat_map(Coordinates::axes).chain(coordinates.axes()).collect();
                return Err(Error::unknown("axis", &name, axes).context("in `parts`").at(&axis.place));
            }
            parts.extend(values.into_iter().map(|value| coordinates.with(name.clone(), value.clone())));
            if parts.len() > MAX_TASKS.saturating_sub(self.seen.tasks) {
                return Err(axis.refuse(format!("with these parts, the plan has more than {MAX_TASKS} tasks")));
            }
        }
        Ok(parts.into_iter().collect())
    }

    /// `details` are the axes that only describe a row of a sheet, and so tell no replicates apart.
    fn task(
        &mut self,
        name: &str,
        stage: &Stage,
        sharer: &mut Sharer,
        written: Coordinates,
        details: &[Arc<str>],
    ) -> Result<Task> {
        let spec = self.plan.spec;
        let coordinates = written.normalised();
        let resolve = |node: &Node| template::resolve(node, &stage.vars, &written);
        let mut named = details.to_vec();
        let (shared, identity) = sharer.find(&written, &mut named, &mut self.seen.codes)?;
        let given = template::resolve_naming(&stage.inputs, &stage.vars, &written, None, &mut named)?;
        let inputs = self.inputs(&given, &shared, name, &coordinates)?;
        let mut unnamed = self.unnamed(&coordinates, &named, &inputs);
        if shared.is_program {
            unnamed.0.extend_from_slice(&stage.each.0);
        }

        let mut publish = Vec::new();
        for (file, node) in resolve(&stage.publish)?.table()? {
            let path = self.claim(node, &PUBLISHED, coordinates.name_in(name))?;
            if file.ends_with('/') != path.ends_with('/') {
                return Err(node
                    .refuse("a folder is published to a folder, and a file to a file")
                    .hint("end both names with `/`, or neither"));
            }
            check_declared(file, shared.outputs.as_ref()).map_err(|error| error.at(&node.place))?;
            publish.push((file.clone(), path.replacen('/', &format!("/{}/", spec.result_set), 1)));
        }
        let optional = |node: &Option<Node>| node.as_ref().map(resolve).transpose();
        let [threads, memory, retries] = stage.resources.each_ref().map(optional);
        let [tolerance, not_compared] = stage.leniency.each_ref().map(optional);
        let leniency = Leniency::read([tolerance?, not_compared?])?.map(Box::new);
        let resources = Resources::read([threads?, memory?, retries?])?;
        let pin = stage
            .pin
            .as_ref()
            .map(|pin| self.claim(&resolve(pin)?, &["data"], coordinates.name_in(name)))
            .transpose()?;

        let written = (written != coordinates).then(|| Box::new(written));
        Ok(Task {
            stage: 0,
            position: 0,
            coordinates,
            written,
            shared,
            identity,
            inputs,
            resources,
            leniency,
            unnamed,
            publish,
            pin,
        })
    }

    /// The coordinates that are not `named`, and that no task among `inputs` has named either.
    fn unnamed(&self, coordinates: &Coordinates, named: &[Arc<str>], inputs: &[Connection]) -> Coordinates {
        let is_named_before = |axis: &str, value: &Scalar| {
            inputs.iter().flat_map(|connection| &connection.sources).any(|source| {
                let Source::Task(id) = source else { return false };
                let task = &self.plan.tasks[*id];
                task.coordinates.get(axis) == Some(value) && task.unnamed.get(axis).is_none()
            })
        };
        let pairs = coordinates.0.iter().filter(|(axis, value)| !named.contains(axis) && !is_named_before(axis, value));
        Coordinates(pairs.cloned().collect())
    }

    fn inputs(
        &mut self,
        given: &Node,
        Shared { ports, is_program, .. }: &Shared,
        stage: &str,
        coordinates: &Coordinates,
    ) -> Result<Vec<Connection>> {
        let mut named: Vec<(&str, bool)> = (ports.iter())
            .filter_map(|port| match *port {
                Port::One(name) => Some((name, false)),
                Port::Many(name) => Some((name, true)),
                Port::Any | Port::Graph(_) => None,
            })
            .collect();
        let known: Vec<&str> = named.iter().map(|(name, _)| *name).collect();
        let entries = if ports.contains(&Port::Any) { given.table()? } else { given.table_of(&known)? };
        named.extend(entries.keys().filter(|name| !known.contains(&name.as_str())).map(|name| (name.as_str(), true)));
        let mut inputs = Vec::with_capacity(named.len());
        for (name, gathers) in named {
            let missing = || {
                given
                    .refuse(format!("the stage `{stage}` lacks the input `{name}`"))
                    .hint(format!("add inputs.{name} = {{ stage = \"…\" }}"))
            };
            let node = entries.get(name).ok_or_else(missing)?;
            let mut sources = Vec::new();
            for source in node.leaves() {
                match wiring::kind(source)? {
                    wiring::Kind::File(path) => sources.extend(self.files(path)?.iter().cloned()),
                    wiring::Kind::Stage(mention) => {
                        let upstream = self.stage(mention.text()?, mention)?;
                        let mut tasks = self.matcher.tasks(&self.plan, upstream, source, coordinates)?;
                        // A script often pairs its inputs with the list that the user wrote.
                        if *is_program {
                            tasks.sort_by_key(|&id| self.plan.tasks[id].position);
                        }
                        sources.extend(tasks.into_iter().map(Source::Task));
                    }
                }
            }
            if !gathers && sources.len() != 1 {
                let (what, cure) = match sources.first() {
                    Some(Source::File(_)) => ("file", "make a task for each file, with matrix.NAME = { glob = \"…\" }"),
                    _ => ("task", "add the other stage's axes to this matrix, or choose with `where`"),
                };
                let (count, task) = (sources.len(), coordinates.name_in(stage));
                return Err(node.refuse(format!("`{name}` takes one {what}, but {count} match for {task}")).hint(cure));
            }
            self.edges += sources.len();
            if self.edges > MAX_EDGES {
                return Err(node
                    .refuse(format!("the tasks have more than {MAX_EDGES} inputs between them"))
                    .hint("gather them once, in a stage of its own"));
            }
            sources.shrink_to_fit();
            inputs.push(Connection { port: name.into(), gathers, sources });
        }
        for port in *ports {
            if let Port::Graph(name) = *port {
                let sources = vec![Source::Graph(Arc::new(outline::graph(&self.plan, &inputs)))];
                inputs.push(Connection { port: name.into(), gathers: false, sources });
            }
        }
        Ok(inputs)
    }

    /// The sources that a path or a glob stands for. A glob is matched once, however many tasks name it.
    fn files(&mut self, path: &Node) -> Result<&[Source]> {
        let mention = (path.text()?.to_owned(), path.place.file.clone(), path.place.bytes.start);
        Ok(match self.seen.files.entry(mention) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                let sources = DataSource::all(&self.plan.spec.root, path)?;
                for source in &sources {
                    check_unpublished(&source.path, &self.plan.spec.result_set)
                        .map_err(|error| error.at(&path.place))?;
                }
                slot.insert(sources.into_iter().map(|source| Source::File(Arc::new(source))).collect())
            }
        })
    }

    /// Checks that a path lies in one of `folders`, and that no other task writes it. Tasks may share a folder.
    fn claim(&mut self, node: &Node, folders: &[&str], task: String) -> Result<String> {
        let written = node.text()?;
        let path = written.strip_suffix('/').filter(|_| folders.len() > 1).unwrap_or(written);
        let is_inside =
            path.split_once('/').is_some_and(|(folder, _)| folders.contains(&folder)) && files::is_contained(path);
        let is_manifest = path == "results/manifest.json"
            || path == "results/manifest"
            || (path.starts_with("results/manifest/") && (path.ends_with(".part") || path.contains("/carry-")));
        if !is_inside || path.split('/').any(|part| ["", "."].contains(&part)) || is_manifest {
            return Err(node
                .refuse(format!("a task may not write `{written}`"))
                .hint(format!("name a file or a folder inside {}/", folders.join("/ or "))));
        } else if written != path {
            return Ok(written.to_owned());
        }
        match self.seen.written.insert(path.to_owned(), task.clone()) {
            Some(other) => Err(node
                .refuse(format!("both {other} and {task} write {path}"))
                .hint("put the matrix's axes in the name, as ${axis}")),
            None => Ok(path.to_owned()),
        }
    }
}

/// Keeps one of the coordinates that differ only as `1` and `1.0` do, unless a program would tell them apart.
fn merge_spellings(stage: &Stage, all: &mut Vec<Coordinates>) -> Result<()> {
    if all.iter().flat_map(|coordinates| &coordinates.0).all(|(_, value)| *value == value.normalised()) {
        return Ok(());
    }
    all.sort_by_cached_key(Coordinates::normalised);
    let params =
        |coordinates: &Coordinates| template::resolve(&stage.params, &stage.vars, coordinates).map(|node| node.json());
    for pair in all.windows(2).filter(|pair| pair[0].normalised() == pair[1].normalised()) {
        if params(&pair[0])? != params(&pair[1])? {
            let cause =
                format!("two tasks would be called [{}], one with a whole number and one with a float", pair[0]);
            return Err(stage.matrix.refuse(cause).hint("put the float in quotes, as in \"1.0\""));
        }
    }
    all.dedup_by_key(|coordinates| coordinates.normalised());
    Ok(())
}

/// Gives each of the sorted `tasks` its first place among the `listed` coordinates.
fn number(tasks: &mut [Task], listed: Vec<Coordinates>) {
    for (position, coordinates) in listed.iter().map(Coordinates::normalised).enumerate().rev() {
        if let Ok(index) = tasks.binary_search_by(|task| task.coordinates.cmp(&coordinates)) {
            tasks[index].position = position as u32;
        }
    }
}
