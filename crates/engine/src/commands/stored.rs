//! The results of a result set that a cache holds, found without planning the study.

use std::{collections::HashMap, path::Path};

use calibo_base::Result;

use crate::{
    coordinates::{Coordinates, Scalar},
    operation::Input,
    results::{
        manifest::{Manifest, part::ShortKey},
        store::Store,
    },
    run::order::{InputFiles, StoredInput},
};

/// Calls `visit` with the stage and the artifact of each listed task that has a file called `name` in `store`.
pub fn each_with(
    root: &Path,
    result_set: &str,
    store: &Store,
    name: &str,
    mut visit: impl FnMut(&str, &dyn Input) -> Result<()>,
) -> Result<()> {
    let keys: HashMap<ShortKey, _> = store.keys().into_iter().map(|key| (key.into(), key)).collect();
    for group in Manifest::read(root, result_set)?.groups() {
        for entry in &group.entries {
            let outcome = keys.get(&entry.key).and_then(|&key| store.outcome_giving(key, entry.output));
            if let Some(outcome) = outcome.filter(|outcome| outcome.contents.file(name).is_some()) {
                let stage = &group.provenance.stage;
                let label = format!("{stage}[{}]", entry.name);
                let files = InputFiles {
                    label,
                    coordinates: coordinates(&entry.name),
                    contents: outcome.contents.clone(),
                    is_users: false,
                    file_name: None,
                };
                visit(stage, &StoredInput { port: "input", files, find: |digest| store.blob(digest) })?;
            }
        }
    }
    Ok(())
}

/// Reads coordinates back from a task's name.
fn coordinates(name: &str) -> Coordinates {
    let mut pairs: Vec<(&str, String)> = Vec::new();
    for part in name.split(',') {
        match (part.split_once('='), pairs.last_mut()) {
            (Some((axis, value)), _) => pairs.push((axis, value.to_owned())),
            (None, Some((_, value))) => *value += &format!(",{part}"),
            (None, None) => {}
        }
    }
    let scalar = |text: &str| match text.parse::<f64>() {
        Ok(number) if number.is_finite() && number.to_string() == text => Scalar::Number(number).normalised(),
        _ => Scalar::Text(text.into()),
    };
    Coordinates(pairs.iter().map(|(axis, value)| ((*axis).into(), scalar(value))).collect())
}
