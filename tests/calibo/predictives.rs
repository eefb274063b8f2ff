//! Predictives that are not Gaussian, against closed forms.

use std::sync::{Arc, Mutex};

use calibo::{
    Result,
    acquisition::{AcquisitionContext, acquisitions},
    calibration::{Allowance, Curve, Levels, Score},
    numeric::{Points, Seed},
    problem::Observations,
    surrogate::{Conventions, Draw, FitSeeds, Posterior, Prediction, Predictive, Spread, Surrogate, surrogates},
};
use calibo_core::surrogate::{Online, Recalibrator};
use ndarray::{Array2, array};
use rand::RngExt;
use serde_json::{Value, json};
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use crate::plain_gp::cdf;

/// The distribution of `warp(x + Z)` at the input x, for a standard normal Z.
struct Warped(fn(f64) -> f64);

const LOG_NORMAL: Warped = Warped(f64::exp);

impl Posterior for Warped {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        Ok(Predictive::moments(&Predictive::at(self, points)?))
    }

    fn is_gaussian(&self) -> bool {
        false
    }

    fn quantiles(&self, points: &Points, levels: &[f64]) -> Result<Array2<f64>> {
        let (x, z) = (points.column(0), Vec::from_iter(levels.iter().map(|&p| Normal::standard().inverse_cdf(p))));
        Ok(Array2::from_shape_fn((x.len(), z.len()), |(point, level)| self.0(x[point] + z[level])))
    }
}

fn sample(model: &Warped, count: usize) -> Observations {
    let mut rng = Seed::of([0]).rng();
    let x = Array2::from_shape_fn((count, 1), |_| rng.random_range(-1.0..1.0));
    let y = x.iter().map(|x| model.0(x + Normal::standard().inverse_cdf(rng.random()))).collect();
    Observations::new(x, y).unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, share: f64) {
    assert!((found - expected).abs() <= share * expected.abs(), "{found} is not {expected}");
}

fn scores(rule: Value, posterior: &dyn Posterior, points: &Points, best: f64) -> Vec<f64> {
    let context = AcquisitionContext::new(posterior, Conventions::new(Spread::Plain, Draw::Joint), points, best);
    acquisitions().select(&rule).unwrap().component.scores(&context, &mut Seed::of([0]).rng()).unwrap()
}

#[test]
fn a_perfect_log_normal_is_calibrated_and_its_mean_and_sd_are_not() {
    let (test, levels) = (sample(&LOG_NORMAL, 5000), Levels::default());
    let score = Score::of_model(&LOG_NORMAL, &test, &levels).unwrap();
    let moments = LOG_NORMAL.predict(test.x()).unwrap();
    let gaussian = Score::new(test.y(), &moments.mean, &moments.sd, &levels).unwrap();
    let [own, flattened] = [&score, &gaussian].map(|score| Curve::new(score, &levels).mse());
    let allowed = Allowance::of_perfect_model(5000, &levels).mse;
    assert!(own < allowed && flattened > 100.0 * allowed, "{own}, {flattened} and {allowed}");

    // The CRPS of a log-normal is that of Baran and Lerch (2015).
    let pairs = || test.x().column(0).iter().zip(test.y()).map(|(&x, &y)| (x, y, y.ln() - x));
    let crps = |(x, y, z): (f64, f64, f64)| {
        y * (2.0 * cdf(z) - 1.0) - 2.0 * (x + 0.5).exp() * (cdf(z - 1.0) + cdf(0.5_f64.sqrt()) - 1.0)
    };
    assert_near(score.crps, pairs().map(crps).sum::<f64>() / 5000.0, 0.01);
    let ln_densities = pairs().map(|(_, y, z)| Normal::standard().ln_pdf(z) - y.ln());
    assert_near(score.log_density, ln_densities.sum::<f64>() / 5000.0, 0.01);
}

#[test]
fn normal_quantiles_give_the_gaussian_scores_even_far_out() {
    let model = Warped(|z| 3.0 * z);
    let (test, levels) = (sample(&Warped(|z| 7.0 * z), 300), Levels::default());
    let means = Vec::from_iter(test.x().column(0).iter().map(|x| 3.0 * x));
    let (own, exact) =
        (Score::of_model(&model, &test, &levels).unwrap(), Score::new(test.y(), &means, &[3.0; 300], &levels).unwrap());
    assert_eq!(own.below, exact.below);
    let measures = |it: &Score| [it.crps, it.sharpness, it.log_density, it.median_log_density, it.rmse];
    measures(&own).into_iter().zip(measures(&exact)).for_each(|(own, exact)| assert_near(own, exact, 1e-6));
    // At 40 SDs, ln(φ(z) + z·Φ(z)) is −808.2985684.
    assert_near(
        scores(json!("ei"), &model, &Points::new(array![[0.0]]), -120.0)[0],
        3.0_f64.ln() - 808.298_568_4,
        1e-6,
    );
}

#[test]
fn the_acquisitions_read_the_quantiles() {
    let (points, best) = (Points::new(array![[-0.5], [0.7]]), 0.8_f64);
    for (point, &x) in points.column(0).iter().enumerate() {
        let z = best.ln() - x;
        let improvement = best * cdf(z) - (x + 0.5).exp() * cdf(z - 1.0);
        assert_near(scores(json!("ei"), &LOG_NORMAL, &points, best)[point].exp(), improvement, 0.02);
        assert_near(scores(json!("ei-without-logs"), &LOG_NORMAL, &points, best)[point], improvement, 0.02);
        assert_near(
            scores(json!({ "name": "ucb", "beta": 4 }), &LOG_NORMAL, &points, best)[point],
            -(x - 2.0).exp(),
            1e-6,
        );
    }
    let draws = scores(json!("ts"), &LOG_NORMAL, &Points::new(Array2::zeros((10_000, 1))), best);
    for z in [-1.0_f64, 0.0, 1.0] {
        let below = draws.iter().filter(|&&score| -score <= z.exp()).count();
        assert!((below as f64 / 1e4 - cdf(z)).abs() < 0.02, "{below} at {z}");
    }
}

#[test]
fn quantiles_that_cross_are_refused() {
    let error = Score::of_model(&Warped(|z| -z), &sample(&LOG_NORMAL, 5), &Levels::default()).unwrap_err();
    assert!(error.to_string().contains("the quantiles of point 1 fall"), "{error}");
}

#[test]
fn the_trees_quantiles_are_those_of_their_draws_and_wrappers_keep_them() {
    // A split is uniform between the two points, so a share x of the trees put x with the upper one.
    let data = Observations::new(array![[0.0], [1.0]], vec![10.0, 20.0]).unwrap();
    let (trees, point) = (json!({ "name": "ert", "trees": 1000 }), Points::new(array![[0.2]]));
    let fit = |choice: &Value| {
        surrogates().select(choice).unwrap().component.fit(&data, FitSeeds::new(Seed::of([0]), 0)).unwrap()
    };
    for choice in [trees.clone(), json!({ "name": "sound", "surrogate": trees })] {
        let model = fit(&choice);
        let quantiles = model.quantiles(&point, &[0.01, 0.75, 0.85, 0.99]).unwrap();
        assert!(!model.is_gaussian() && quantiles == array![[10.0, 10.0, 20.0, 20.0]], "{quantiles}");
        let mut rng = Seed::of([1]).rng();
        let high = (0..1000).filter(|_| model.draw(&point, &mut rng).unwrap().unwrap() == [20.0]).count();
        assert!((140..260).contains(&high), "{high}");
    }
    let scaled = fit(&json!({ "name": "scaled", "factor": 3, "surrogate": trees }));
    let quantiles = scaled.quantiles(&point, &[0.5, 0.9]).unwrap();
    assert_near(quantiles[[0, 1]] - quantiles[[0, 0]], 30.0, 1e-12);
}

/// Reads each level at its square, and keeps what it was told.
#[derive(Default)]
struct Squaring(Mutex<Vec<f64>>);

impl Recalibrator for Squaring {
    fn levels(&self, levels: &[f64], pit: &[f64]) -> Result<Vec<f64>> {
        *self.0.lock().unwrap() = pit.to_vec();
        Ok(levels.iter().map(|level| level * level).collect())
    }
}

#[test]
fn online_recalibration_sees_each_forecast_from_before_its_pick_whatever_was_fitted_last() {
    let (data, gp) = (sample(&LOG_NORMAL, 8), || surrogates().select(&json!("gp")).unwrap().component);
    let fit = |model: &dyn Surrogate, step: usize| {
        model.fit(&data.select(&Vec::from_iter(0..5 + step)), FitSeeds::new(Seed::of([0]), step)).unwrap()
    };
    let forecast = |step: usize| {
        let Prediction { mean, sd, .. } = fit(&*gp(), step).predict(data.x()).unwrap();
        cdf((data.y()[5 + step] - mean[5 + step]) / sd[5 + step])
    };
    for steps in [&[0, 1, 2, 3][..], &[3], &[1, 3]] {
        let rule = Arc::new(Squaring::default());
        let online = Online::new(gp(), rule.clone());
        let last = Vec::from_iter(steps.iter().map(|&step| fit(&online, step))).pop().unwrap();
        let pit = rule.0.lock().unwrap().clone();
        assert_eq!(pit.len(), 3);
        (0..3).for_each(|step| assert_near(pit[step], forecast(step), 1e-6));
        let [moved, plain] = [last.quantiles(data.x(), &[0.5]), fit(&*gp(), 3).quantiles(data.x(), &[0.25])];
        assert_near(moved.unwrap()[[0, 0]], plain.unwrap()[[0, 0]], 1e-6);
    }
}
