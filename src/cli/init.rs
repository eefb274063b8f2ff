//! `calibo init`

use std::{
    fs,
    path::{Path, PathBuf},
};

use calibo_base::{Error, Result};
use calibo_engine::{
    results::manifest::{Manifest, result_sets},
    system::files,
};
use clap::{Args, ValueEnum};
use serde_json::json;

use super::output::{Reply, counted};

include!(concat!(env!("OUT_DIR"), "/templates.rs"));

const ATTRIBUTES: &str = "# Digests are of bytes, so no checkout may change line ends.\n* -text\n";

#[derive(Args)]
pub struct Init {
    /// The study's folder, which is created if need be. No file in it is replaced
    dir: PathBuf,
    #[arg(long, value_enum, default_value = "small")]
    template: Template,
    /// A clone of calibo, whose committed results the study starts from. It needs `--template paper`
    #[arg(long, value_name = "CLONE")]
    from: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Template {
    /// Two surrogates on two test functions, with a table, a figure and a page
    Small,
    /// The paper's whole study, with its pinned data
    Paper,
}

impl Init {
    pub fn reply(&self) -> Result<Reply> {
        let template = match self.template {
            Template::Small => SMALL,
            Template::Paper => PAPER,
        };
        if self.from.is_some() && matches!(self.template, Template::Small) {
            return Err(Error::input("`--from` takes the results of the paper's study").hint("add --template paper"));
        }
        let (sets, results) = self.from.as_deref().map(committed).transpose()?.unwrap_or_default();
        let results = results.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice()));
        let template = Vec::from_iter(template.iter().copied().chain(results));
        if let Some((name, _)) = template.iter().find(|(name, _)| self.dir.join(name).symlink_metadata().is_ok()) {
            return Err(Error::input(format!("{} exists already", self.dir.join(name).display()))
                .hint("nothing was written; name a new folder"));
        }
        // In a repository that has its own attributes, each of calibo's folders gets a file in place of the top one.
        let is_free = |name: &&str| self.dir.join(name).symlink_metadata().is_err();
        let attributes = match is_free(&".gitattributes") {
            true => vec![".gitattributes"],
            false => vec!["data/.gitattributes", "results/.gitattributes", "reports/.gitattributes"],
        };
        let attributes = attributes.into_iter().filter(is_free).map(|name| (name, ATTRIBUTES.as_bytes()));
        let template = Vec::from_iter(template.iter().copied().chain(attributes));
        template.iter().try_for_each(|(name, bytes)| files::replace(&self.dir.join(name), bytes))?;
        let (count, dir) = (counted(template.len(), "file"), self.dir.display());
        let text = match sets.first() {
            None => format!("Wrote {count}. To run the study:\n  calibo -C {dir} repro all\n"),
            Some(first) => format!(
                "Wrote {count}, with the results of {}. Add your methods, and see what is left to compute:\n  \
                calibo -C {dir} status comparison --profile {first}\n",
                sets.join(", ")
            ),
        };
        Reply::new(text, json!({ "files": template.iter().map(|(name, _)| name).collect::<Vec<_>>() }))
    }
}

type Files = Vec<(String, Vec<u8>)>;

/// The profiles that have results in `clone`, and the files that their manifests consist of or list.
fn committed(clone: &Path) -> Result<(Vec<String>, Files)> {
    let (mut sets, mut paths) = (Vec::new(), Vec::new());
    for set in result_sets(clone) {
        let manifest = Manifest::read(clone, &set)?;
        if !manifest.is_empty() && manifest.profile == set {
            let own = files::below(&clone.join("results").join(&set))?;
            paths.extend(
                own.iter().filter(|file| manifest.consists_of(file)).map(|file| format!("results/{set}/{file}")),
            );
            paths.extend(manifest.files.into_keys().filter(|path| clone.join(path).is_file()));
            sets.push(set);
        }
    }
    if sets.is_empty() {
        return Err(Error::input(format!("{} holds no results", clone.display()))
            .hint("name the folder of a clone, which has pipeline.toml and results/"));
    }
    let read = |name: String| {
        let path = clone.join(&name);
        fs::read(&path).map(|bytes| (name, bytes)).map_err(|cause| Error::reading(&path, cause))
    };
    Ok((sets, paths.into_iter().map(read).collect::<Result<_>>()?))
}
