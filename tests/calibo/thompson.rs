//! Thompson draws, by their distribution.

use calibo::{
    acquisition::{AcquisitionContext, acquisitions},
    numeric::{Points, Seed},
    problem::Observations,
    surrogate::{
        Conventions, Draw, FitSeeds, Posterior, Spread,
        gp::{GpPosterior, Hyperparameters, Kernel},
        surrogates,
    },
};
use ndarray::{Array2, array};
use serde_json::{Value, json};

const DRAWS: usize = 3000;

/// A row per draw.
fn draws(posterior: &dyn Posterior, conventions: Conventions, rule: Value, points: &Points) -> Array2<f64> {
    let rule = acquisitions().select(&rule).unwrap().component;
    let mut rng = Seed::of(["draws"]).rng();
    let context = AcquisitionContext::new(posterior, conventions, points, 0.0);
    let scores = (0..DRAWS).flat_map(|_| rule.scores(&context, &mut rng).unwrap());
    Array2::from_shape_vec((DRAWS, points.count()), scores.map(|score| -score).collect()).unwrap()
}

#[track_caller]
fn check_moments(draws: &Array2<f64>, mean: &[f64], covariance: impl Fn(usize, usize) -> Option<f64>) {
    let reach = 4.5 / (DRAWS as f64).sqrt();
    for (i, j) in (0..mean.len()).flat_map(|i| (0..mean.len()).map(move |j| (i, j))) {
        let deviations = &draws.column(i) - mean[i];
        let products = (&draws.column(i) - mean[i]) * (&draws.column(j) - mean[j]);
        assert!(deviations.mean().unwrap().abs() < reach * deviations.std(0.0), "the mean at {i}");
        assert!(
            covariance(i, j).is_none_or(|exact| (products.mean().unwrap() - exact).abs() < reach * products.std(0.0)),
            "the covariance at {i}, {j}"
        );
    }
}

/// With one observation the posterior is k(a, b) − k(a, 0)·k(0, b)/(k(0, 0) + noise).
#[test]
fn gp_draws_have_the_posteriors_mean_and_covariance() {
    let x = array![[0.0, 0.0], [0.3, 0.5], [0.5, 1.0], [-1.5, 2.0]];
    // The last has a lengthscale so small that the points are independent.
    for (kernel, scale) in [(Kernel::Rbf, 0.7), (Kernel::Matern52, 0.7), (Kernel::Rbf, 1e-11)] {
        let k = |a: usize, b: usize| {
            let r = f64::hypot((x[[a, 0]] - x[[b, 0]]) / scale, (x[[a, 1]] - x[[b, 1]]) / 2.0);
            let s = 5f64.sqrt() * r;
            1.5 * if kernel == Kernel::Rbf { (-r * r / 2.0).exp() } else { (1.0 + s + s * s / 3.0) * (-s).exp() }
        };
        let mut hyper = Hyperparameters::new(kernel, vec![scale, 2.0]);
        (hyper.outputscale, hyper.mean, hyper.noise_variance) = (1.5, -1.0, 0.1);
        let data = Observations::new(array![[0.0, 0.0]], vec![2.0]).unwrap().with_noise_variances(vec![0.2]).unwrap();
        let posterior = GpPosterior::new(hyper, &data).unwrap();
        let conventions = Conventions::new(Spread::Plain, Draw::Joint);
        let mean: Vec<f64> = (0..4).map(|a| -1.0 + 3.0 * k(a, 0) / 1.8).collect();
        check_moments(&draws(&posterior, conventions, json!("ts"), &Points::new(x.clone())), &mean, |a, b| {
            Some(k(a, b) - k(a, 0) * k(0, b) / 1.8)
        });
    }
}

#[test]
fn the_others_draw_one_member_or_independent_normals() {
    let x = Array2::from_shape_fn((30, 1), |(row, _)| (row as f64 * 0.618).fract());
    let data =
        Observations::new(x.clone(), x.iter().enumerate().map(|(row, x)| (6.0 * x).sin() + (row % 3) as f64).collect())
            .unwrap();
    let points = Points::new(array![[0.2], [0.21], [0.9]]);
    for (name, most_members) in [("de", 10), ("rf", 20), ("bnn-small", 100), ("bnn", 100)] {
        let surrogate = surrogates().select(&json!(name)).unwrap().component;
        let posterior = surrogate.fit(&data, FitSeeds::new(Seed::of([name]), 0)).unwrap();
        let prediction = posterior.predict(&points).unwrap();
        let sample = |rule| draws(&*posterior, surrogate.conventions(), rule, &points);

        let joint = sample(json!({ "name": "ts", "draw": "joint" }));
        let distinct: std::collections::BTreeSet<String> = joint.outer_iter().map(|draw| format!("{draw:?}")).collect();
        assert!((2..=most_members).contains(&distinct.len()), "{name}");
        // The ensemble's σ holds its training error too, which no member shows.
        check_moments(&joint, &prediction.mean, |i, j| (i == j && name != "de").then(|| prediction.sd[i].powi(2)));

        let independent = sample(json!({ "name": "ts", "draw": "independent" }));
        check_moments(&independent, &prediction.mean, |i, j| Some(if i == j { prediction.sd[i] } else { 0.0 }));
        let plain = sample(json!({ "name": "ts", "draw": "independent", "sd": "plain" }));
        check_moments(&plain, &prediction.mean, |i, j| Some(if i == j { prediction.sd[i].powi(2) } else { 0.0 }));
        assert_eq!(sample(json!("ts")), if ["de", "rf"].contains(&name) { joint } else { independent }, "{name}");
    }
}
