//! One `[stages.NAME]` table, before substitution.

use std::sync::Arc;

use calibo_base::{Place, Result};

use super::{
    each, keys,
    node::{Entries, Node, Value},
};
use crate::coordinates::{Coordinates, Scalar};

#[derive(Debug, Clone)]
pub struct Stage {
    pub place: Place,
    /// Its values of `each`.
    pub each: Coordinates,
    /// The study's variables, and those values.
    pub vars: Node,
    pub op: Node,
    pub matrix: Node,
    pub params: Node,
    pub inputs: Node,
    pub publish: Node,
    pub pin: Option<Node>,
    pub parts: Option<Node>,
    /// Its `threads`, `memory` and `retries`.
    pub resources: [Option<Node>; 3],
    /// Its `tolerance` and `not_compared`.
    pub leniency: [Option<Node>; 2],
}

impl Stage {
    pub(super) fn read(name: &str, own: &Node, document: &Node, vars: &Node) -> Result<Self> {
        let node = &with_defaults(name, own, document)?;
        let entries = node.table_of(&keys::names::<keys::Stage>())?;
        let table = |key: &str| {
            entries.get(key).cloned().unwrap_or_else(|| node.holding(Value::Table(Arc::new(Entries::new()))))
        };
        let missing = || {
            node.refuse(format!("the stage `{name}` has no `op`"))
                .hint("name its operation, as in op = \"ols\"; if it adds to a stage from `each`, that must list it")
        };
        let values = own.entries(each::KEY)?.map(|(axis, value)| Ok((axis.as_str().into(), value.scalar()?.clone())));
        let mut vars = vars.clone();
        if let Some(values) = own.get(each::KEY) {
            vars.merge(values, |_, value| Ok(value.clone()))?;
        }
        Ok(Self {
            place: node.place.clone(),
            each: Coordinates(values.collect::<Result<_>>()?),
            vars,
            op: entries.get("op").ok_or_else(missing)?.clone(),
            matrix: table("matrix"),
            params: table("params"),
            inputs: table("inputs"),
            publish: table("publish"),
            pin: entries.get("pin").cloned(),
            parts: entries.get("parts").cloned(),
            resources: ["threads", "memory", "retries"].map(|key| entries.get(key).cloned()),
            leniency: ["tolerance", "not_compared"].map(|key| entries.get(key).cloned()),
        })
    }
}

/// The stage's own keys, merged over those of each entry of `defaults` that lists its operation.
fn with_defaults(name: &str, own: &Node, document: &Node) -> Result<Node> {
    let mut merged = own.holding(Value::Table(Arc::default()));
    for (_, defaults) in document.entries("defaults")? {
        let unnamed = || defaults.refuse("these defaults have no `op`").hint("list the operations that they are for");
        let operations = defaults.table_of(&keys::names::<keys::Stage>())?.get("op").ok_or_else(unnamed)?;
        if let Some(each) = defaults.get(each::KEY) {
            return Err(each.refuse("defaults declare no stages").hint("move `each` to a block under `stages`"));
        }
        let operations = operations.items().iter().map(Node::text).collect::<Result<Vec<_>>>()?;
        if own.get("op").is_some_and(|op| op.text().is_ok_and(|op| operations.contains(&op))) {
            merged.merge(&naming_stage(defaults, name), |_, later| Ok(later.clone()))?;
        }
    }
    merged.merge(own, |_, own| Ok(own.clone()))?;
    Ok(merged)
}

/// Replaces each `${stage}` by the stage's name.
fn naming_stage(node: &Node, name: &str) -> Node {
    node.holding(match &node.value {
        Value::Scalar(Scalar::Text(text)) => Value::Scalar(Scalar::Text(text.replace("${stage}", name).into())),
        Value::Scalar(_) => node.value.clone(),
        Value::List(items) => Value::List(Arc::new(items.iter().map(|item| naming_stage(item, name)).collect())),
        Value::Table(entries) => {
            Value::Table(Arc::new(entries.iter().map(|(key, item)| (key.clone(), naming_stage(item, name))).collect()))
        }
    })
}
