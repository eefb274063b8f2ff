//! One `[stages.NAME]` table, before substitution.

use std::sync::Arc;

use super::{
    keys,
    node::{Entries, Node, Value},
};
use crate::error::{Place, Result};

#[derive(Debug, Clone)]
pub struct Stage {
    pub place: Place,
    pub op: Node,
    pub matrix: Node,
    pub params: Node,
    pub inputs: Node,
    pub publish: Node,
    pub pin: Option<Node>,
    pub parts: Option<Node>,
}

impl Stage {
    pub(super) fn read(name: &str, node: &Node) -> Result<Self> {
        let entries = node.table_of(&keys::names::<keys::Stage>())?;
        let table = |key: &str| {
            entries.get(key).cloned().unwrap_or_else(|| node.holding(Value::Table(Arc::new(Entries::new()))))
        };
        let missing =
            || node.refuse(format!("the stage `{name}` has no `op`")).hint("name its operation, as in op = \"ols\"");
        Ok(Self {
            place: node.place.clone(),
            op: entries.get("op").ok_or_else(missing)?.clone(),
            matrix: table("matrix"),
            params: table("params"),
            inputs: table("inputs"),
            publish: table("publish"),
            pin: entries.get("pin").cloned(),
            parts: entries.get("parts").cloned(),
        })
    }
}
