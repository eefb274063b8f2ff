//! The surrogates that a command can be given by name.

use std::path::Path;

use calibo_base::{Error, Result};
use calibo_core::surrogate::Surrogate;
use calibo_engine::{
    coordinates::Coordinates,
    spec::{MAIN_FILE, template},
};
use serde_json::{Value, json};

use super::project::Project;

/// These surrogates need settings, so a name alone does not select them.
const WRAPPERS: [&str; 5] = ["sound", "scaled", "recalibrated", "recalibrated-as-published", "command"];

/// The name and settings of each surrogate: this program's, and then those in `vars.models` of the study here.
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
        .registries
        .methods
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
    let selected = project.registries.methods.surrogates.select(&settings(project, name, is_sound)?)?;
    selected.missing.map_or(Ok(selected.component), Err)
}
