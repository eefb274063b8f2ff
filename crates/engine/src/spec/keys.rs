//! The keys that the TOML may have. These types give the reader its lists of known keys, and editors their schema.

use std::collections::BTreeMap;

use calibo_base::component::{Describe, Registry};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{leniency::Tolerance, slurm};
use crate::operation::Operation;

/// A study for calibo.
#[derive(Default, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Document {
    /// Paths or patterns of further files, from the study's folder.
    include: Value,
    /// The profile to use without `--profile`.
    default_profile: String,
    /// Variables, for `${name}`.
    vars: Map<String, Value>,
    /// For a table among the variables, such as `added` or `grids.*`, the list of the keys that it may have.
    known_keys: Map<String, Value>,
    profiles: BTreeMap<String, Profile>,
    /// Lists of stages and targets. `all` is the default.
    targets: Map<String, Value>,
    /// For a target, what `repro` prints when it is up to date: a text, `{ file = "PATH" }` or a list of those.
    messages: Map<String, Value>,
    /// Keys that stages share. Each entry has the keys of a stage, and its `op` lists the operations that it applies to.
    defaults: Map<String, Value>,
    stages: BTreeMap<String, Stage>,
    slurm: slurm::Settings,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// A profile whose variables this one starts from.
    extends: String,
    /// Variables that are merged over the study's own.
    vars: Map<String, Value>,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Stage {
    /// The operation.
    op: String,
    /// Axes. The block declares a stage for each combination of their values, and its name must tell those apart.
    each: Value,
    /// The axes. The stage has one task for each combination of their values.
    matrix: Value,
    /// The operation's parameters.
    params: Value,
    /// For each port, a stage's name, `{ stage = "NAME", where = … }`, `{ file = "PATH" }` or a list of those. PATH may be a folder or a glob.
    inputs: Map<String, Value>,
    /// Where files or folders of the output go, under results/ or reports/.
    publish: BTreeMap<String, String>,
    /// A path under data/, whose file stands in for the task.
    pin: String,
    /// An axis of the stage or of its inputs. The stage has a task for each value, and their outputs are committed.
    parts: String,
    /// How many cores one task uses.
    threads: u32,
    /// How much memory one task needs, such as "4G".
    memory: String,
    /// How many times a failed task is run again.
    retries: u32,
    /// How far the numbers in its output's text files may differ when it runs again.
    tolerance: Tolerance,
    /// The files, folders and globs of its output that are not compared when it runs again.
    not_compared: Vec<String>,
}

pub fn names<T: Default + Serialize>() -> Vec<String> {
    json!(T::default()).as_object().into_iter().flat_map(Map::keys).cloned().collect()
}

/// The JSON Schema of a study's files, with each operation's parameters.
pub fn schema(operations: &Registry<dyn Operation>) -> Value {
    let mut generator = SchemaGenerator::default();
    let case = |(name, describe): (&str, Option<Describe>)| {
        let chosen = json!({ "properties": { "op": { "const": name } }, "required": ["op"] });
        let params = describe?(&mut generator);
        Some(json!({ "if": chosen, "then": { "properties": { "params": params } } }))
    };
    let cases: Vec<Value> = operations.schemas().filter_map(case).collect();
    let mut schema = generator.into_root_schema_for::<Document>().to_value();
    schema["$defs"]["Stage"]["allOf"] = cases.into();
    schema["$defs"]["Stage"]["properties"]["op"]["examples"] = operations.names().collect();
    allow_references(&mut schema["$defs"]);
    schema
}

/// Widens the schema so that any value within a stage may also be a `${…}` reference.
fn allow_references(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(allow_references),
        Value::Object(entries) => {
            entries.remove("default");
            for (key, value) in entries.iter_mut().filter(|(key, _)| *key != "if") {
                allow_references(value);
                let widened: Vec<&mut Value> = match (key.as_str(), value) {
                    ("properties", Value::Object(properties)) => properties.values_mut().collect(),
                    ("items", items) => vec![items],
                    _ => Vec::new(),
                };
                for own in widened.into_iter().filter(|own| own.is_object()) {
                    let description = own.get("description").cloned().unwrap_or_else(|| "".into());
                    *own = json!({ "description": description, "anyOf": [own.take(), { "type": "string", "pattern": "\\$\\{" }] });
                }
            }
        }
        _ => {}
    }
}
