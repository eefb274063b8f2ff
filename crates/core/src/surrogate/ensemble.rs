//! The deep ensemble (Lakshminarayanan et al. 2017), trained on the squared error.

use calibo_base::{
    Result,
    component::Component,
    settings::{positive, within},
};
use serde::{Deserialize, Serialize};

use super::{
    Conventions, Draw, FitSeeds, Posterior, Spread, Surrogate,
    network::{
        committee::Committee,
        gradient::Backpropagation,
        shape::{Shape, Weights, check_hidden},
    },
};
use crate::{
    numeric::{
        adam::Adam,
        elementary::sqrt_f32,
        simd::{aligned, vectorized},
    },
    problem::Observations,
};

/// ReLU networks that differ in their starting weights. The default is the paper's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeepEnsemble {
    /// How many networks.
    pub members: usize,
    /// The widths of the hidden layers.
    pub hidden: Vec<usize>,
    /// Full-batch steps of Adam.
    pub epochs: usize,
    /// Adam's learning rate.
    pub learning_rate: f64,
}

impl Default for DeepEnsemble {
    fn default() -> Self {
        Self { members: 10, hidden: vec![30, 10], epochs: 200, learning_rate: 4e-3 }
    }
}

impl Component for DeepEnsemble {
    const NAME: &'static str = "de";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        within("members", self.members, 1..=10_000)?;
        within("epochs", self.epochs, 1..=1_000_000)?;
        positive("learning_rate", self.learning_rate)?;
        check_hidden(&self.hidden)
    }
}

impl Surrogate for DeepEnsemble {
    fn fit(&self, data: &Observations, seeds: FitSeeds) -> Result<Box<dyn Posterior>> {
        self.check()?;
        let shape = Shape::new(data.x().dim(), &self.hidden);
        let members =
            (0..self.members).map(|member| shape.initial_weights(&mut seeds.run.child(member).rng())).collect();
        Ok(Box::new(self.train(shape, members, data)))
    }

    fn conventions(&self) -> Conventions {
        Conventions::new(Spread::Sqrt, Draw::Joint)
    }
}

impl DeepEnsemble {
    fn train(&self, shape: Shape, mut members: Vec<Weights>, data: &Observations) -> Committee {
        let mut gradient = aligned(0.0, shape.len());
        let mut errors = 0.0;
        vectorized!(simd => {
            let mut pass = Backpropagation::new(simd, &shape, data);
            for weights in &mut members {
                let mut adam = Adam::new(self.learning_rate, shape.len());
                for _ in 0..self.epochs {
                    pass.run(weights, &mut gradient);
                    adam.step_with(weights, &gradient, sqrt_f32);
                }
                errors += pass.loss();
            }
        });
        Committee { noise_sd: (errors / members.len() as f64).sqrt(), shape, members }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use serde_json::{Value, from_value};

    use super::{DeepEnsemble, Observations, Posterior, Shape};
    use crate::numeric::Points;

    #[test]
    fn a_member_trains_as_in_pytorch() {
        let golden: Value = serde_json::from_str(include_str!("../../../../tests/golden/mlp_training.json")).unwrap();
        let matrix = |key: &str| {
            let rows: Vec<[f64; 3]> = from_value(golden[key].clone()).unwrap();
            Array2::from(rows)
        };
        let data = Observations::new(matrix("x"), from_value(golden["y"].clone()).unwrap()).unwrap();
        let shape = Shape::new(3, &[30, 10]);
        let start = shape.fill(|layer, unit, input| {
            let layer = &golden["layers"][layer];
            layer["weight"][unit].get(input).unwrap_or(&layer["bias"][unit]).as_f64().unwrap() as f32
        });
        for (epochs, tolerance) in [(1, 1e-5), (20, 1e-5), (200, 1e-2)] {
            let trained =
                DeepEnsemble { epochs, ..DeepEnsemble::default() }.train(shape.clone(), vec![start.clone()], &data);
            let expected = &golden["after_epochs"][epochs.to_string()];
            assert!((trained.noise_sd.powi(2) - expected["mse_before_last_step"].as_f64().unwrap()).abs() < tolerance);
            for (i, mean) in trained.predict(&Points::new(matrix("query"))).unwrap().mean.iter().enumerate() {
                assert!((mean - expected["prediction"][i].as_f64().unwrap()).abs() < tolerance, "{epochs} epochs");
            }
        }
    }
}
