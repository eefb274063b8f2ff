//! The operation `added_split`.

use std::path::{Path, PathBuf};

use calibo_base::{
    Error, Result,
    component::{Component, Selected},
    settings::{self, canonical},
};
use calibo_core::{
    numeric::Seed,
    problem::{
        Observations, Split,
        encoding::{Encoding, Hints, Kind},
    },
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use calibo_table::read::{self, Options};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{python_split::PythonSplit, split};
use crate::table_files;

/// A pool and a test set of a user's problem. Its parameters are those of `python_split`, or `table`, `objective` and
/// `direction` in place of `function` and `bounds`.
///
/// Ports: none.
///
/// Files: `pool.bin`, `test.bin`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct AddedSplit(Map<String, Value>);

impl Component for AddedSplit {
    const NAME: &'static str = "added_split";
    const MODULE: &'static str = module_path!();
}

impl AddedSplit {
    pub fn select(self) -> Result<Selected<dyn Operation>> {
        if !self.0.contains_key("function") {
            return settings::parse::<OwnTable>(&self.0.into())?.select();
        }
        let function: PythonSplit = settings::parse(&self.0.into())?;
        function.check().and_then(|()| function.select())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnTable {
    problem: String,
    seed: u64,
    pool: usize,
    test: usize,
    table: PathBuf,
    objective: String,
    direction: Direction,
    #[serde(default)]
    ignore: Vec<String>,
    #[serde(default)]
    categorical: Vec<String>,
    #[serde(default)]
    log: Vec<String>,
    #[serde(default)]
    linear: Vec<String>,
    /// The digest of the file. calibo fills it in.
    #[serde(default)]
    found: String,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Direction {
    Minimize,
    Maximize,
}

/// A file's bytes, its name for messages, and its digest.
fn load(path: &Path) -> Result<(Vec<u8>, String, String)> {
    let (bytes, name) = read::load(path).map_err(|error| error.under("table"))?;
    let digest = blake3::hash(&bytes).to_hex()[..32].to_owned();
    Ok((bytes, name, digest))
}

impl OwnTable {
    fn select(mut self) -> Result<Selected<dyn Operation>> {
        let missing = load(&self.table).map(|(_, _, digest)| self.found = digest).err();
        Ok(Selected::<dyn Operation>::new(canonical(&self)?, Box::new(self)).lacking(missing))
    }
}

impl Operation for OwnTable {
    fn ports(&self) -> &'static [Port] {
        &[]
    }

    fn run(&self, _: &Inputs) -> Result<Artifact> {
        let (bytes, name, digest) = load(&self.table)?;
        if digest != self.found {
            return Err(Error::failure(format!("{name} has changed since this run began")).hint("run it again"));
        }
        let table = read::table(bytes, &name, &Options::default())?;
        let (objective, ignored) = (table.spelling(&self.objective)?, table.spellings(&self.ignore)?);
        let mut inputs = Vec::from_iter(table.names().map(str::to_owned));
        inputs.retain(|name| name != objective && !ignored.contains(name));
        let [categorical, log, linear] =
            [&self.categorical, &self.log, &self.linear].map(|names| table.spellings(names));
        let encoding =
            Encoding::infer(&table, &inputs, &Hints { categorical: categorical?, log: log?, linear: linear? })?;
        for (name, kind) in &encoding.0 {
            let doubt = match (kind, kind.lookalikes()) {
                (Kind::Unused(_), _) => "is mostly empty, or only names the rows".to_owned(),
                (Kind::Categorical(_, true), _) => "mixes numbers with words".to_owned(),
                (_, Some([one, other])) if !self.categorical.contains(name) => {
                    format!("has both `{one}` and `{other}`")
                }
                _ => continue,
            };
            let error = Error::input(format!("column `{name}` {doubt}"));
            return Err(table.blame(error.hint("mend it, or list it under `ignore`, `categorical` or `linear`"), None));
        }
        let sign = if self.direction == Direction::Maximize { -1.0 } else { 1.0 };
        let y = table.numbers(objective)?.into_iter().map(|y| sign * y).collect();
        let seed = Seed::of([&self.problem]).child(self.seed);
        let split = Split::draw(&Observations::new(encoding.matrix(&table)?, y)?, self.pool, self.test, seed)?;
        let log = encoding.0.iter().map(|(name, kind)| format!("{name}: {kind}\n")).collect();
        Ok(table_files::with_notes(split::write(&split.standardised()?)?, table.notes()).with_log(log))
    }
}
