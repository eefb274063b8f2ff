//! The surrogates that a command can be given by name.

use std::path::Path;

use calibo_base::{Error, Result, component::spelt_out};
use calibo_core::{protocol::Protocol, surrogate::Surrogate};
use calibo_engine::{
    coordinates::Coordinates,
    spec::{MAIN_FILE, template},
};
use serde_json::Value;

use super::project::Project;

/// These surrogates need settings, so a name alone does not select them.
const NEED_SETTINGS: [&str; 7] =
    ["sound", "scaled", "recalibrated", "recalibrated-online", "recalibrated-as-published", "command", "python"];
/// This one only serves to follow the authors' recalibration.
const ERRATUM: &str = "gp-sharing-kernel";

/// The name and the choice of each surrogate: this program's, and then those of the study here.
pub fn known(project: &Project) -> Result<Vec<(String, Value)>> {
    let mut known: Vec<(String, Value)> = built_in(project).map(|name| (name.into(), name.into())).collect();
    if Path::new(MAIN_FILE).exists() {
        let vars = project.spec()?.vars;
        for (name, model) in vars.entries("models")? {
            if let Some(settings) = model.get("settings").filter(|_| known.iter().all(|(other, _)| other != name)) {
                known.push((name.clone(), template::resolve(settings, &vars, &Coordinates::default())?.json()));
            }
        }
        for (name, choice) in
            vars.get("added").map(|added| added.entries("surrogates")).transpose()?.into_iter().flatten()
        {
            // One whose settings depend on the study's problem has none here.
            let choice = template::resolve(choice, &vars, &Coordinates::default());
            known.extend(choice.map(|choice| (name.clone(), choice.json())));
        }
    }
    Ok(known)
}

fn built_in(project: &Project) -> impl Iterator<Item = &'static str> {
    project.registries.methods.surrogates.names().filter(|name| !NEED_SETTINGS.contains(name) && *name != ERRATUM)
}

/// Whether `name` is a surrogate that the study here declares, which may be any program.
pub fn is_declared(project: &Project, name: &str) -> Result<bool> {
    Ok(built_in(project).all(|other| other != name) && known(project)?.iter().any(|(other, _)| other == name))
}

/// What selects the surrogate `name`, which is one that is `known` or a Python function.
pub fn choice(project: &Project, name: &str) -> Result<Value> {
    if built_in(project).any(|other| other == name) || spelt_out(&name.into()).contains_key("function") {
        return Ok(name.into());
    }
    let known = known(project)?;
    let found = known.iter().find(|(other, _)| other == name).map(|(_, choice)| choice.clone());
    found.ok_or_else(|| Error::unknown("surrogate", name, known.iter().map(|(name, _)| name)))
}

pub fn select(project: &Project, name: &str, protocol: Protocol) -> Result<Box<dyn Surrogate>> {
    project.registries.methods.surrogates.select(&protocol.surrogate(choice(project, name)?))?.ready()
}
