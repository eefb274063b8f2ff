//! The operation `authors_grid`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use calibo_base::{
    Error, Result,
    component::{Component, Selected},
    settings::{canonical, require},
    table::{Table, Values},
};
use calibo_engine::operation::{Artifact, Inputs, Operation, Port};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table_files;

const CURE: &str = "give a folder under results/ in an unchanged clone of github.com/jfold/unibo";

/// A tuning grid of Foldager et al., from a folder of JSON files in a clone of their repository.
///
/// Ports: none.
///
/// Files: `table.csv`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AuthorsGrid {
    /// The folder of JSON files. Their contents are in the key, but the path is not.
    #[serde(skip_serializing)]
    folder: PathBuf,
    /// Whether the files hold the natural logarithm of the learning rate.
    log_learning_rate: bool,
    /// A file with any other number of rows is left out, since it is one of the authors' trial runs.
    rows_per_file: usize,
    /// The digest of the files. calibo fills it in.
    #[serde(default)]
    found: String,
}

impl Component for AuthorsGrid {
    const NAME: &'static str = "authors_grid";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        require("rows_per_file", self.rows_per_file > 0, "be at least 1")
    }
}

impl AuthorsGrid {
    /// Reads the files now, so that the task sees the bytes that its key was made from.
    pub fn select(mut self) -> Result<Selected<dyn Operation>> {
        let (files, missing) = match json_files(&self.folder) {
            Ok(files) => (files, None),
            Err(error) => (Vec::new(), Some(error.hint(CURE).under("folder"))),
        };
        let mut hasher = blake3::Hasher::new();
        for (_, text) in &files {
            hasher.update(blake3::hash(text.as_bytes()).as_bytes());
        }
        self.found = hasher.finalize().to_hex()[..32].to_owned();
        let settings = canonical(&self)?;
        Ok(Selected::<dyn Operation>::new(settings, Box::new(Reading { grid: self, files })).lacking(missing))
    }
}

/// The path and the text of each JSON file in `folder`, sorted by name.
fn json_files(folder: &Path) -> Result<Vec<(PathBuf, String)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).map_err(|cause| Error::reading(folder, cause))? {
        let path = entry.map_err(|cause| Error::reading(folder, cause))?.path();
        if path.extension().is_some_and(|ending| ending == "json") {
            let text = fs::read_to_string(&path).map_err(|cause| Error::reading(&path, cause))?;
            files.push((path, text));
        }
    }
    files.sort();
    Ok(files)
}

struct Reading {
    grid: AuthorsGrid,
    files: Vec<(PathBuf, String)>,
}

impl Operation for Reading {
    fn ports(&self) -> &'static [Port] {
        &[]
    }

    fn run(&self, _: &Inputs) -> Result<Artifact> {
        let AuthorsGrid { folder, log_learning_rate, rows_per_file, .. } = &self.grid;
        let mut whole = Table::default();
        let mut log = String::new();
        for (path, text) in &self.files {
            let table = Trainings::parse(text).and_then(|trainings| trainings.table(*log_learning_rate));
            let table =
                table.map_err(|error| error.context(format_args!("cannot read {}", path.display())).hint(CURE))?;
            if table.rows() == *rows_per_file {
                whole.append(&table);
            } else {
                log += &format!("Left out {}, which has {} rows.\n", path.display(), table.rows());
            }
        }
        if whole.rows() == 0 {
            return Err(
                Error::input(format!("{} has no JSON file of {rows_per_file} rows", folder.display())).hint(CURE)
            );
        }
        Ok(table_files::write_csv(&whole)?.with_log(log))
    }
}

#[derive(Deserialize)]
struct File {
    /// The authors use this JSON key for every data set, not only for MNIST.
    #[serde(rename = "MNIST_results")]
    trainings: Trainings,
}

#[derive(Deserialize)]
struct Trainings {
    /// The width, the learning rate, the batch size, the epochs and the dropout.
    hyperparams: Vec<[f64; 5]>,
    /// In percent.
    accuracies: Vec<f64>,
}

impl Trainings {
    fn parse(text: &str) -> Result<Self> {
        // Python writes a diverged loss as one of these words, which JSON doesn't have.
        let text = text.replace("NaN", "null").replace("Infinity", "null");
        let file: File = serde_json::from_str(&text).map_err(|cause| Error::input(cause.to_string()))?;
        let (settings, accuracies) = (file.trainings.hyperparams.len(), file.trainings.accuracies.len());
        if settings != accuracies {
            return Err(Error::input(format!("it has {settings} `hyperparams` but {accuracies} `accuracies`")));
        }
        Ok(file.trainings)
    }

    /// Converts the trainings to the columns and units of calibo's own grids.
    fn table(&self, log_learning_rate: bool) -> Result<Table> {
        let column = |index: usize| self.hyperparams.iter().map(move |setting| setting[index]);
        let integers = |index| Values::Integers(column(index).map(|value| value as i64).collect());
        let rates = column(1).map(|rate| if log_learning_rate { libm::exp(rate) } else { rate });
        Table::new([
            ("epochs", integers(3)),
            ("dropout", Values::Numbers(column(4).collect())),
            ("learning_rate", Values::Numbers(rates.collect())),
            ("batch_size", integers(2)),
            ("hidden", integers(0)),
            ("accuracy", Values::Numbers(self.accuracies.iter().map(|percent| percent / 100.0).collect())),
        ])
    }
}
