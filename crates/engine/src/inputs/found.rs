//! The table `found` in a program's settings, which holds the digests of its declared files, tools and variables. A
//! task's parameters may hold several programs, such as a surrogate and an acquisition.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use serde_json::{Map, Value};

use super::declared::{Files, Found, folded, is_bytecode, is_script};
use crate::{key::digest::Digest, system::tree};

/// Parameters as a manifest or a pin lists them: as JSON, under dotted names that start with the operation's.
pub type Record = BTreeMap<String, String>;

pub fn has_program(params: &str) -> bool {
    params.contains("\"found\":{")
}

/// One program among a task's parameters.
struct Program<'a> {
    /// What the names of its `found` start with in a `Record`.
    prefix: String,
    settings: &'a mut Map<String, Value>,
    found: Found,
}

impl Program<'_> {
    fn words(list: Option<&Value>) -> Vec<&str> {
        list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).collect()
    }

    fn tools(&self) -> Vec<String> {
        let tools = self.settings.get("tools").and_then(Value::as_array).into_iter().flatten();
        tools.map(|tool| Self::words(Some(tool)).join(" ")).collect()
    }

    fn recorded(&self, record: &Record) -> Found {
        let own =
            record.range(self.prefix.clone()..).map_while(|(name, it)| Some((name.strip_prefix(&self.prefix)?, it)));
        own.filter_map(|(name, value)| Some((name.to_owned(), serde_json::from_str(value).ok()?))).collect()
    }

    /// Takes each folder and glob out of `found`, and returns it with its files.
    fn take_trees(&mut self) -> Vec<(String, Found)> {
        let tree = |(entry, found): (&String, &String)| Some((entry.clone(), Files::behind(found)?.listing.clone()));
        let trees = Vec::from_iter(self.found.iter().filter_map(tree));
        trees.iter().for_each(|(entry, _)| drop(self.found.remove(entry)));
        trees
    }
}

fn edited(operation: &str, params: &Arc<str>, mut edit: impl FnMut(&mut Program)) -> Arc<str> {
    fn walk(value: &mut Value, path: &str, edit: &mut dyn FnMut(&mut Program)) {
        let Value::Object(settings) = value else { return };
        if let Some(Ok(found)) = settings.get("found").cloned().map(serde_json::from_value) {
            let mut program = Program { prefix: format!("{path}.found."), settings, found };
            edit(&mut program);
            let found = program.found.into_iter().collect();
            settings["found"] = found;
        }
        settings.iter_mut().for_each(|(name, inner)| walk(inner, &format!("{path}.{name}"), edit));
    }
    let Some(Ok(mut value)) = has_program(params).then(|| serde_json::from_str(params)) else { return params.clone() };
    walk(&mut value, operation, &mut edit);
    value.to_string().into()
}

/// The parameters without `pass_env`, which is in no key and no record.
pub fn keyed(params: Arc<str>) -> Arc<str> {
    match params.contains("\"pass_env\":") {
        true => edited("", &params, |program| program.settings.retain(|key, _| key != "pass_env")),
        false => params,
    }
}

/// The digest of all that was found for the task's programs.
pub fn digest(params: &Arc<str>) -> Digest {
    let mut all = Vec::new();
    edited("", params, |program| all.push(program.found.clone()));
    Digest::of(&all)
}

/// Puts the files of each folder and glob in its place. `listing` gives them by what `found` holds.
pub fn unfold(record: &mut Record, listing: impl Fn(&str) -> Option<Found>) {
    let tree = |(name, value): (&String, &String)| {
        let prefix = &name[..name.find("found.")? + "found.".len()];
        Some((name.clone(), prefix.to_owned(), listing(value.trim_matches('"'))?))
    };
    for (name, prefix, files) in Vec::from_iter(record.iter().filter_map(tree)) {
        record.remove(&name);
        record.extend(files.into_iter().map(|(file, found)| (prefix.clone() + &file, Value::from(found).to_string())));
    }
}

/// What `params` may have been when the tasks of `record` ran, if only scripts and tools have changed since. Releases up
/// to 0.1 listed a folder's files one by one, so for their results `folds` is false.
pub fn with_earlier_code(operation: &str, params: &Arc<str>, record: &Record, folds: bool) -> [Arc<str>; 2] {
    // The record's tasks may have different scripts. Or else they all had one that is no longer needed.
    [false, true].map(|had_more| {
        edited(operation, params, |program| {
            let tools = program.tools();
            let is_code = |name: &String| tools.contains(name) || is_bytecode(name) || is_script(Path::new(name));
            let mut recorded = program.recorded(record);
            recorded.retain(|name, _| is_code(name));
            let mut trees = program.take_trees();
            let mut own = std::mem::take(&mut program.found);
            own.retain(|name, _| !is_code(name) || recorded.contains_key(name));
            for (name, was) in recorded {
                let mut holding = trees.iter().filter(|(entry, _)| tree::covers(entry, &name));
                if own.contains_key(&name) || (had_more && holding.next().is_none()) {
                    own.insert(name, was);
                }
            }
            for (entry, files) in &mut trees {
                files.retain(|name, _| !is_code(name));
                let recorded = program.recorded(record).into_iter();
                files.extend(recorded.filter(|(name, _)| is_code(name) && tree::covers(entry, name)));
            }
            for (entry, files) in trees {
                if folds { own.extend([(entry, folded(&files))]) } else { own.extend(files) }
            }
            program.found = own;
        })
    })
}

/// The parameters as a pin knows them, which is with every file of a folder.
///
/// A pin spares its users the software that made it. So with its `record`, each tool and inherited variable counts as it
/// was then. An older record, for which `lists_scripts` is false, lists the program itself only if `files` did.
pub fn as_pinned(operation: &str, params: &Arc<str>, record: Option<&Record>, lists_scripts: bool) -> Arc<str> {
    edited(operation, params, |program| {
        let trees = program.take_trees();
        program.found.extend(trees.iter().flat_map(|(_, files)| files.clone()));
        let Some(mut recorded) = record.map(|record| program.recorded(record)) else { return };
        let script = Program::words(program.settings.get("args")).first().map(|path| path.trim_start_matches("./"));
        if let Some(script) = script.filter(|&script| !lists_scripts && !recorded.contains_key(script)) {
            program.found.remove(script);
        }
        let tools = program.tools();
        recorded.retain(|name, _| match is_bytecode(name) {
            true => trees.iter().any(|(entry, _)| tree::covers(entry, name)),
            false => tools.contains(name) || (name.starts_with('$') && program.found.contains_key(name)),
        });
        program.found.extend(recorded);
    })
}
