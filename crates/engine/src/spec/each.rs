//! A block with `each`, which declares several stages at once.

use std::sync::Arc;

use calibo_base::Result;

use super::{
    matrix,
    node::{Entries, Node, Value},
    template,
};
use crate::coordinates::{Coordinates, Scalar};

pub const KEY: &str = "each";
const MAX_STAGES: usize = 100_000;

/// Replaces each such block by a stage for each combination of its axes. That stage's `each` holds its own values.
pub fn expand(blocks: &Node, vars: &Node) -> Result<Node> {
    let mut stages = Entries::new();
    for (pattern, block) in blocks.table()? {
        let Some(each) = block.get(KEY) else { continue };
        let axes = template::resolve(each, vars, &Coordinates::default())?;
        let is_from_files =
            |axis: &&Node| axis.table().is_ok_and(|it| it.keys().eq(["glob"]) || it.keys().eq(["rows"]));
        if let Some(axis) = axes.table()?.values().flat_map(Node::leaves).find(is_from_files) {
            return Err(axis.refuse("`each` takes no values from files").hint("list them, or use `matrix`"));
        }
        let pattern = each.holding(Value::Scalar(Scalar::Text(pattern.as_str().into())));
        for values in matrix::expand(&axes, MAX_STAGES.saturating_sub(stages.len()))? {
            let name = template::resolve(&pattern, vars, &values)?.scalar()?.to_string();
            let own = |(axis, value): &(Arc<str>, Scalar)| {
                (axis.to_string(), each.holding(Value::Scalar(template::literal(value))))
            };
            let mut entries = block.table()?.clone();
            entries.insert(KEY.into(), each.holding(Value::Table(Arc::new(values.0.iter().map(own).collect()))));
            if stages.insert(name.clone(), block.holding(Value::Table(Arc::new(entries)))).is_some() {
                return Err(each.refuse(format!("two stages would be called `{name}`")).hint(
                    "put every axis in the block's name, as in [stages.\"${axis}_fit\"], and list each value once",
                ));
            }
        }
    }
    for (name, block) in blocks.table()?.iter().filter(|(_, block)| block.get(KEY).is_none()) {
        if name.contains("${") {
            return Err(block
                .refuse(format!("the block `{name}` has no `each`"))
                .hint("list the values that its name takes, as in each.axis = [\"a\", \"b\"]"));
        }
        match stages.get_mut(name) {
            Some(stage) => stage.merge(block, |_, own| Ok(own.clone()))?,
            None => drop(stages.insert(name.clone(), block.clone())),
        }
    }
    Ok(blocks.holding(Value::Table(Arc::new(stages))))
}
