//! A pin spares its users the software that made it. What `tools` print and what inherited variables hold therefore
//! count like code: a change is told, and forces nothing.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Map, Value};

/// A task's `params`, with what a pin's record says was found for each tool and variable. An older record, for which
/// `lists_scripts` is false, lists the program itself only if `files` did.
pub fn as_recorded(
    operation: &str,
    params: &Arc<str>,
    record: &BTreeMap<String, String>,
    lists_scripts: bool,
) -> Arc<str> {
    let Some(mut value) = params.contains("\"found\":{").then(|| serde_json::from_str(params).ok()).flatten() else {
        return params.clone();
    };
    restore(&mut value, operation, record, lists_scripts);
    value.to_string().into()
}

/// `path` is the name that the record gives to `value`. A program's settings may lie within those of a surrogate.
fn restore(value: &mut Value, path: &str, record: &BTreeMap<String, String>, lists_scripts: bool) {
    let Value::Object(settings) = value else { return };
    let (software, script) = (software(settings), words(settings.get("args")).first().map(|it| it.to_string()));
    if let Some(Value::Object(found)) = settings.get_mut("found") {
        let recorded = |name: &str| serde_json::from_str(record.get(&format!("{path}.found.{name}"))?).ok();
        found.extend(software.into_iter().filter_map(|name| Some((name.clone(), recorded(&name)?))));
        found.sort_keys();
        let script = script.as_deref().map(|path| path.trim_start_matches("./"));
        if let Some(script) = script.filter(|script| !lists_scripts && recorded(script).is_none()) {
            found.retain(|name, _| name != script);
        }
    }
    settings.iter_mut().for_each(|(name, inner)| restore(inner, &format!("{path}.{name}"), record, lists_scripts));
}

/// The names that a program's tools and inherited variables have under `found`.
fn software(settings: &Map<String, Value>) -> Vec<String> {
    let tools = settings.get("tools").and_then(Value::as_array).into_iter().flatten();
    let variables = words(settings.get("env")).into_iter().filter(|entry| !entry.contains('='));
    tools.map(|tool| words(Some(tool)).join(" ")).chain(variables.map(|name| format!("${name}"))).collect()
}

fn words(list: Option<&Value>) -> Vec<&str> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).collect()
}
