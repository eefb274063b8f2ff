//! Works out which tasks of another stage an input refers to.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use calibo_base::{Error, Result};

use super::{Plan, TaskId};
use crate::{
    coordinates::{Coordinates, Scalar},
    spec::node::Node,
};

pub enum Kind<'a> {
    File(&'a Node),
    Stage(&'a Node),
}

pub fn kind(source: &Node) -> Result<Kind<'_>> {
    const FORMS: &str = "write a stage's name, { stage = \"NAME\", where = … } or { file = \"PATH\" }";
    if let Ok(name) = source.text() {
        let is_path = name.contains(['/', '.']);
        return if is_path {
            Err(source.refuse("this is not a stage's name").hint(FORMS))
        } else {
            Ok(Kind::Stage(source))
        };
    }
    let entries =
        source.table().map_err(|error| error.hint(FORMS)).and_then(|_| source.table_of(&["stage", "where", "file"]))?;
    match (entries.get("stage"), entries.get("file")) {
        (Some(stage), None) => Ok(Kind::Stage(stage)),
        (None, Some(file)) if entries.len() == 1 => Ok(Kind::File(file)),
        _ => Err(source.refuse("an input is either a stage or a file").hint(FORMS)),
    }
}

type Index = BTreeMap<Vec<Scalar>, Vec<TaskId>>;

/// Indexes each stage by the axes that it is matched on, which keeps planning linear.
#[derive(Default)]
pub struct Matcher {
    indexes: HashMap<(usize, Vec<String>), Index>,
    /// The values that each stage has on an axis.
    values: HashMap<(usize, String), BTreeSet<Scalar>>,
}

impl Matcher {
    /// The tasks of `stage` that pass the source's `where`, and agree with `own` on every other shared axis.
    pub fn tasks(&mut self, plan: &Plan, stage: usize, source: &Node, own: &Coordinates) -> Result<Vec<TaskId>> {
        let (name, ids) = (&plan.stages[stage].name, plan.stages[stage].tasks.clone());
        let Some(first) = plan.tasks[ids.clone()].first() else { return Ok(Vec::new()) };
        let mut allowed: BTreeMap<&str, Vec<Scalar>> = BTreeMap::new();
        allowed.extend(first.coordinates.axes().filter_map(|axis| Some((axis, vec![own.get(axis)?.normalised()]))));
        for (axis, values) in source.entries("where")? {
            if first.coordinates.get(axis).is_none() {
                return Err(Error::unknown("axis", axis, first.coordinates.axes())
                    .context(format_args!("in `{name}`"))
                    .at(&values.place));
            }
            let present = self.values.entry((stage, axis.clone())).or_insert_with(|| {
                ids.clone().filter_map(|id| plan.tasks[id].coordinates.get(axis).cloned()).collect()
            });
            let checked = |node: &Node| {
                let value = node.scalar()?.normalised();
                if present.contains(&value) {
                    return Ok(value);
                }
                Err(Error::unknown("value", &value.to_string(), present.iter().map(Scalar::to_string))
                    .context(format_args!("in the axis `{axis}` of `{name}`"))
                    .at(&node.place))
            };
            allowed.insert(axis, values.items().iter().map(checked).collect::<Result<_>>()?);
        }
        let (fixed, ranged): (Vec<_>, Vec<_>) = allowed.iter().partition(|(_, values)| values.len() == 1);
        let index = self
            .indexes
            .entry((stage, fixed.iter().map(|(axis, _)| (**axis).to_owned()).collect()))
            .or_insert_with(|| {
                let mut index = Index::new();
                for id in ids {
                    let values = fixed.iter().filter_map(|(axis, _)| plan.tasks[id].coordinates.get(axis).cloned());
                    index.entry(values.collect()).or_default().push(id);
                }
                index
            });
        let passes = |id: &TaskId| {
            ranged
                .iter()
                .all(|(axis, values)| plan.tasks[*id].coordinates.get(axis).is_some_and(|value| values.contains(value)))
        };
        let wanted: Vec<Scalar> = fixed.iter().map(|(_, values)| values[0].clone()).collect();
        let found: Vec<TaskId> = index.get(&wanted).into_iter().flatten().copied().filter(passes).collect();
        if found.is_empty() {
            let spell = |(axis, values): (&&str, &Vec<Scalar>)| {
                format!("{axis} = {}", values.iter().map(Scalar::to_string).collect::<Vec<_>>().join(" or "))
            };
            let conditions: Vec<String> = allowed.iter().map(spell).collect();
            return Err(source
                .refuse(format!("no task of `{name}` has {}", conditions.join(", ")))
                .hint("check `where`, and the two stages' matrices"));
        }
        Ok(found)
    }
}
