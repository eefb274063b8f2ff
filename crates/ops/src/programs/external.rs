//! The surrogate `command`: a model in any language, which answers JSON lines on its pipes. docs/extending.md
//! gives the protocol.

use std::sync::Arc;

use calibo_base::{
    Result,
    component::{Component, Selected},
};
use calibo_core::{
    numeric::{Points, Rng},
    problem::Observations,
    surrogate::{FitSeeds, Posterior, Prediction, Predictive, Surrogate},
};
use ndarray::Array2;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    link::{Link, Server, rows},
    program::Program,
    settings::Settings,
};

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct External(Settings);

impl Component for External {
    const NAME: &'static str = "command";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        self.0.check(&["args"], &[])
    }
}

impl External {
    pub fn select(self) -> Result<Selected<dyn Surrogate>> {
        surrogate(Program::of_args(self.0)?)
    }
}

/// A program that speaks the protocol, as a surrogate.
pub(super) fn surrogate(program: Program) -> Result<Selected<dyn Surrogate>> {
    Server::select(program, &["x", "y", "noise_variances", "seed"], |server| Box::new(Model(server)) as _)
}

struct Model(Server);

#[derive(Deserialize)]
struct Fitted {
    /// Whether the model answers `quantiles`.
    #[serde(default)]
    has_quantiles: bool,
}

#[derive(Deserialize)]
struct Quantiles {
    values: Vec<f64>,
}

#[derive(Deserialize)]
struct Predicted {
    #[serde(default)]
    mean: Vec<f64>,
    #[serde(default)]
    sd: Vec<f64>,
    latent_sd: Option<Vec<f64>>,
}

#[derive(Deserialize)]
struct Drawn {
    values: Option<Vec<f64>>,
}

impl Surrogate for Model {
    fn fit(&self, data: &Observations, seeds: FitSeeds) -> Result<Box<dyn Posterior>> {
        let seed = seeds.step.rng().random::<u32>();
        let noise = data.noise_variances();
        let request =
            json!({ "request": "fit", "x": rows(data.x()), "y": data.y(), "noise_variances": noise, "seed": seed });
        let request = Arc::new(request);
        let Fitted { has_quantiles } = self.0.converse(|link| link.refit(&request))?;
        Ok(Box::new(Fit { server: self.0.clone(), request, has_quantiles }))
    }
}

struct Fit {
    server: Server,
    request: Arc<Value>,
    has_quantiles: bool,
}

impl Link {
    fn refit(&mut self, request: &Arc<Value>) -> Result<Fitted> {
        self.fit = None;
        self.ask(request).inspect(|_| self.fit = Some(request.clone()))
    }
}

impl Fit {
    /// A program holds one fit at a time, so it makes this one again if it has made another since.
    fn converse<T>(&self, conversation: impl FnOnce(&mut Link) -> Result<T>) -> Result<T> {
        self.server.converse(|link| {
            if !link.fit.as_ref().is_some_and(|latest| Arc::ptr_eq(latest, &self.request)) {
                link.refit(&self.request)?;
            }
            conversation(link)
        })
    }
}

impl Posterior for Fit {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        let prediction = self.converse(|link| {
            let Predicted { mean, sd, latent_sd } = link.ask(&json!({ "request": "predict", "x": rows(points) }))?;
            if self.has_quantiles && mean.is_empty() {
                return Ok(None);
            }
            link.check("mean", &mean, points.count(), f64::MIN)?;
            link.check("sd", &sd, points.count(), 0.0)?;
            latent_sd.iter().try_for_each(|sd| link.check("latent_sd", sd, points.count(), 0.0))?;
            Ok(Some(latent_sd.into_iter().fold(Prediction::new(mean, sd), Prediction::with_latent_sd)))
        })?;
        prediction.map_or_else(|| Ok(Predictive::moments(&Predictive::at(self, points)?)), Ok)
    }

    fn is_gaussian(&self) -> bool {
        !self.has_quantiles
    }

    fn quantiles(&self, points: &Points, levels: &[f64]) -> Result<Array2<f64>> {
        if !self.has_quantiles {
            return Ok(self.predict(points)?.quantiles(levels));
        }
        self.converse(|link| {
            let Quantiles { values } =
                link.ask(&json!({ "request": "quantiles", "x": rows(points), "levels": levels }))?;
            let (count, shape) = (values.len(), (points.count(), levels.len()));
            Array2::from_shape_vec(shape, values).map_err(|_| {
                link.blame(format_args!("gave {count} quantiles for {} points and {} levels", shape.0, shape.1))
            })
        })
    }

    fn draw(&self, points: &Points, rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        self.converse(|link| {
            let Drawn { values } =
                link.ask(&json!({ "request": "draw", "x": rows(points), "seed": rng.random::<u32>() }))?;
            values.iter().try_for_each(|values| link.check("values", values, points.count(), f64::MIN)).map(|()| values)
        })
    }
}
