//! `calibo schema` and `calibo completions`

use calibo_base::Result;
use calibo_engine::spec::keys;
use clap::{Args, Command};
use clap_complete::Shell;
use serde_json::json;

use super::{output::Reply, project::Project};

pub fn schema(project: &Project) -> Result<Reply> {
    let schema = keys::schema(&project.registries.operations.registry);
    Reply::new(format!("{schema:#}\n"), schema)
}

#[derive(Args)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn reply(&self, mut command: Command) -> Result<Reply> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "calibo", &mut script);
        let script = String::from_utf8_lossy(&script).into_owned();
        Reply::new(script.clone(), json!({ "script": script }))
    }
}
