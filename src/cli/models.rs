//! The surrogates that a command can be given by name.

use std::path::Path;

use serde_json::{Value, json};

use super::project::Project;
use crate::{
    engine::{
        coordinates::Coordinates,
        spec::{MAIN_FILE, template},
    },
    error::{Error, Result},
    surrogate::Surrogate,
};

/// These need settings, so a name alone doesn't select them.
const WRAPPERS: [&str; 4] = ["sound", "scaled", "recalibrated", "command"];

/// Each name with its settings: those in this program, then those under `vars.models` of a study in this folder.
pub fn known(project: &Project) -> Result<Vec<(String, Value)>> {
    let mut known = built_in(project);
    if Path::new(MAIN_FILE).exists() {
        let vars = project.spec()?.vars;
        for (name, model) in vars.entries("models")? {
            if let Some(settings) = model.get("settings").filter(|_| known.iter().all(|(other, _)| other != name)) {
                known.push((name.clone(), template::resolve(settings, &vars, &Coordinates::default())?.json()));
            }
        }
    }
    Ok(known)
}

fn built_in(project: &Project) -> Vec<(String, Value)> {
    project
        .parts
        .surrogates
        .names()
        .filter(|name| !WRAPPERS.contains(name))
        .map(|name| (name.to_owned(), json!({ "name": name })))
        .collect()
}

pub fn settings(project: &Project, name: &str, is_sound: bool) -> Result<Value> {
    let find =
        |known: &[(String, Value)]| known.iter().find(|(other, _)| other == name).map(|(_, settings)| settings.clone());
    let settings = match find(&built_in(project)) {
        Some(settings) => settings,
        None => known(project).and_then(|known| {
            find(&known).ok_or_else(|| Error::unknown("surrogate", name, known.iter().map(|(name, _)| name)))
        })?,
    };
    Ok(if is_sound { json!({ "name": "sound", "surrogate": settings }) } else { settings })
}

pub fn select(project: &Project, name: &str, is_sound: bool) -> Result<Box<dyn Surrogate>> {
    let selected = project.parts.surrogates.select(&settings(project, name, is_sound)?)?;
    selected.missing.map_or(Ok(selected.component), Err)
}

/// An acquisition's settings. The sound UCB looks two SDs ahead, and the paper's one.
pub fn acquisition(name: &str, is_sound: bool) -> Value {
    if is_sound && name == "ucb" { json!({ "name": name, "beta": 4.0 }) } else { json!({ "name": name }) }
}
