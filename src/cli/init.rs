//! `calibo init`

use std::path::PathBuf;

use calibo_base::{Error, Result};
use calibo_engine::system::files;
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
        let text = format!(
            "Wrote {}. To run the study:\n  calibo -C {1} repro all\n",
            counted(template.len(), "file"),
            self.dir.display()
        );
        Reply::new(text, json!({ "files": template.iter().map(|(name, _)| name).collect::<Vec<_>>() }))
    }
}
