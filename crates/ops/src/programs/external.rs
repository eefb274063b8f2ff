//! The surrogate `command`: a model in any language, which answers JSON lines on its pipes. docs/extending.md
//! gives the protocol.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
};

use calibo_base::{
    Error, Result,
    component::{Component, Selected},
    settings::{canonical, positive},
};
use calibo_core::{
    numeric::{Points, Rng},
    problem::Observations,
    surrogate::{FitSeeds, Posterior, Prediction, Surrogate},
};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    link::{Link, lock, rows, ten_minutes},
    process,
    program::{Environment, Program, Word},
};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct External {
    /// The program and its arguments. No shell reads them.
    args: Vec<Word>,
    /// The project's files that it needs, such as its script. They are in the key, and copied to its scratch folder.
    #[serde(default)]
    files: Vec<String>,
    /// Environment variables whose values are in the key. One that is given no value here is inherited.
    #[serde(default)]
    env: Environment,
    /// Commands, such as `["python3", "--version"]`, whose output is in the key.
    #[serde(default)]
    tools: Vec<Vec<String>>,
    /// What was found for `files`, `env` and `tools`. calibo fills it in.
    #[serde(default)]
    found: BTreeMap<String, String>,
    /// How long one answer may take.
    #[serde(default = "ten_minutes")]
    timeout_seconds: f64,
}

impl Component for External {
    const NAME: &'static str = "command";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        positive("timeout_seconds", self.timeout_seconds)
    }
}

impl External {
    pub fn select(mut self) -> Result<Selected<dyn Surrogate>> {
        let program = Program::new(&self.args, &self.files, &self.env, &self.tools)?;
        self.found = program.found.clone();
        let missing = program.missing.clone();
        let model = Model { program, timeout_seconds: self.timeout_seconds, link: Mutex::new(None) };
        Ok(Selected::<dyn Surrogate>::new(canonical(&self)?, Box::new(model)).lacking(missing))
    }
}

/// A surrogate in another process, which starts at the first fit and ends when the model and its fits are dropped.
struct Model {
    program: Program,
    timeout_seconds: f64,
    link: Mutex<Option<Arc<Mutex<Link>>>>,
}

#[derive(Deserialize)]
struct Fitted {}

#[derive(Deserialize)]
struct Predicted {
    mean: Vec<f64>,
    sd: Vec<f64>,
    latent_sd: Option<Vec<f64>>,
}

#[derive(Deserialize)]
struct Drawn {
    values: Option<Vec<f64>>,
}

impl Surrogate for Model {
    fn fit(&self, data: &Observations, seeds: FitSeeds) -> Result<Box<dyn Posterior>> {
        let mut slot = lock(&self.link);
        let shared = match slot.clone() {
            Some(link) => link,
            None => slot
                .insert(Arc::new(Mutex::new(Link::open(
                    &self.program,
                    process::prepare(&self.program)?,
                    self.timeout_seconds,
                )?)))
                .clone(),
        };
        let mut link = lock(&shared);
        let seed = seeds.step.rng().random::<u32>();
        link.fits += 1;
        link.ask::<Fitted>(json!({ "request": "fit", "x": rows(data.x()), "y": data.y(), "noise_variances": data.noise_variances(), "seed": seed }))?;
        Ok(Box::new(Fit { link: shared.clone(), number: link.fits }))
    }
}

struct Fit {
    link: Arc<Mutex<Link>>,
    number: usize,
}

impl Fit {
    fn link(&self) -> Result<MutexGuard<'_, Link>> {
        Some(lock(&self.link))
            .filter(|link| link.fits == self.number)
            .ok_or_else(|| Error::failure("the process has been fitted again since"))
    }
}

impl Posterior for Fit {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        let mut link = self.link()?;
        let Predicted { mean, sd, latent_sd } = link.ask(json!({ "request": "predict", "x": rows(points) }))?;
        link.check("mean", &mean, points.count(), f64::MIN)?;
        link.check("sd", &sd, points.count(), 0.0)?;
        latent_sd.iter().try_for_each(|sd| link.check("latent_sd", sd, points.count(), 0.0))?;
        Ok(latent_sd.into_iter().fold(Prediction::new(mean, sd), Prediction::with_latent_sd))
    }

    fn draw(&self, points: &Points, rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        let mut link = self.link()?;
        let Drawn { values } =
            link.ask(json!({ "request": "draw", "x": rows(points), "seed": rng.random::<u32>() }))?;
        values.iter().try_for_each(|values| link.check("values", values, points.count(), f64::MIN)).map(|()| values)
    }
}
