//! A task's parameters. The tasks of a stage that have the same ones, or differ only in their operation's identity,
//! share their text, and not each of them is checked.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use calibo_base::{
    Error, Result,
    component::{CodeRoot, Selected},
};
use serde_json::Value;

use crate::{
    coordinates::{Coordinates, Scalar},
    inputs::found,
    key::{
        code::{Code, Operations},
        digest::Digest,
    },
    operation::{Operation, Port},
    spec::{Stage, node::Node, template},
};

/// It marks the identity's place among the settings.
const GAP: &str = "\0identity\0";

/// What some tasks of a stage have in common.
pub struct Shared {
    /// Their settings as canonical JSON, before and after the identity.
    around: [String; 2],
    /// The identity, before substitution.
    identity: Option<Node>,
    /// The axes that the other parameters refer to.
    named: Vec<Arc<str>>,
    pub code: Arc<Code>,
    /// The timing class. Tasks of one stage that run the same code share it, as they take about equally long.
    pub class: Digest,
    pub ports: &'static [Port],
    pub is_derivation: bool,
    /// Whether they run a user's program, which may be random.
    pub is_program: bool,
    /// The `outputs` of that program.
    pub outputs: Option<Node>,
    /// The error to give if this machine lacks a file or a tool that they need.
    pub missing: Option<Error>,
}

impl Shared {
    /// The settings of the task with this identity, as canonical JSON.
    pub fn params(&self, identity: &str) -> Arc<str> {
        [&self.around[0], identity, &self.around[1]].concat().into()
    }
}

/// The code that each choice of components reaches.
pub type Codes = HashMap<Vec<CodeRoot>, Arc<Code>>;

type ByValues = BTreeMap<Vec<Scalar>, Arc<Shared>>;

/// Finds the parameters of one stage's tasks.
pub struct Sharer<'a> {
    name: &'a str,
    stage: &'a Stage,
    operations: &'a Operations,
    /// By the axes that were referred to, and then by their values. Substitution reads nothing else of a task.
    known: BTreeMap<Vec<Arc<str>>, ByValues>,
}

impl<'a> Sharer<'a> {
    pub fn new(name: &'a str, stage: &'a Stage, operations: &'a Operations) -> Self {
        Self { name, stage, operations, known: BTreeMap::new() }
    }

    /// What the task at `written` shares, and its identity. The axes that these refer to are added to `named`.
    pub fn find(
        &mut self,
        written: &Coordinates,
        named: &mut Vec<Arc<str>>,
        codes: &mut Codes,
    ) -> Result<(Arc<Shared>, Box<str>)> {
        let values = |axes: &[Arc<str>]| Vec::from_iter(axes.iter().filter_map(|axis| written.get(axis)).cloned());
        let shared = match self.known.iter().find_map(|(axes, known)| known.get(&values(axes))) {
            Some(shared) => shared.clone(),
            None => {
                let shared = Arc::new(self.check(written, codes)?);
                self.known.entry(shared.named.clone()).or_default().insert(values(&shared.named), shared.clone());
                shared
            }
        };
        named.extend_from_slice(&shared.named);
        let identity =
            shared.identity.as_ref().map(|node| template::resolve_naming(node, &self.stage.vars, written, None, named));
        let identity = identity.transpose()?.map(|node| node.json().to_string()).unwrap_or_default();
        Ok((shared, identity.into()))
    }

    /// An identity may have a range, so of the `tasks` that share their parameters, the last is checked too.
    pub fn check_last<'t>(
        &self,
        tasks: impl DoubleEndedIterator<Item = (&'t Arc<Shared>, &'t Coordinates)>,
        codes: &mut Codes,
    ) -> Result<()> {
        let mut seen = HashSet::new();
        let mut last = tasks.rev().filter(|(shared, _)| shared.identity.is_some() && seen.insert(Arc::as_ptr(shared)));
        last.try_for_each(|(_, written)| self.check(written, codes).map(drop))
    }

    fn check(&self, written: &Coordinates, codes: &mut Codes) -> Result<Shared> {
        let mut named = Vec::new();
        let params = template::resolve_naming(&self.stage.params, &self.stage.vars, written, None, &mut named)?;
        let Selected { component, mut settings, code: roots, missing, .. } =
            select(self.stage, &params, self.operations)?;
        let mut identity = None;
        if let Some(key) = component.identity()
            && !template::is_program(params.table()?)
            && params.get(key).is_some_and(|given| settings.get(key) == Some(&given.json()))
        {
            named.clear();
            identity = template::resolve_naming(&self.stage.params, &self.stage.vars, written, Some(key), &mut named)?
                .get(key)
                .cloned();
            settings[key] = GAP.into();
        }
        let text = found::keyed(settings.to_string().into());
        let (before, after) =
            identity.as_ref().and_then(|_| text.split_once(&Value::from(GAP).to_string())).unwrap_or((&text, ""));
        if !codes.contains_key(&roots) {
            codes.insert(roots.clone(), Arc::new(Code::of(&roots, self.operations.fingerprints)?));
        }
        let is_program = params.table()?.contains_key("args");
        Ok(Shared {
            around: [before.to_owned(), after.to_owned()],
            identity,
            named,
            code: codes[&roots].clone(),
            class: Digest::of(&(self.name, Vec::from_iter(roots.iter().map(|root| root.module)))),
            ports: component.ports(),
            is_derivation: component.is_derivation(),
            is_program,
            outputs: params.get("outputs").filter(|_| is_program).cloned(),
            missing: missing.map(|error| params.locate(error)),
        })
    }
}

/// Builds the stage's operation from its resolved `params`.
pub fn select(stage: &Stage, params: &Node, operations: &Operations) -> Result<Selected<dyn Operation>> {
    operations.registry.builder(stage.op.text()?)?(&params.json()).map_err(|error| params.locate(error))
}
