//! The supplement's propositions, by simulation. Each tolerance is a few Monte Carlo standard errors.

use calibo::{
    calibration::{Curve, GaussianModel, Levels, Score},
    numeric::Seed,
};
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

const SAMPLES: usize = 4000;
const MODELS: [(f64, f64); 4] = [(0.0, 1.0), (0.7, 1.0), (0.0, 2.5), (-1.0, 0.4)];

fn levels() -> Levels {
    Levels::new((1..10).map(|tenth| f64::from(tenth) / 10.0).collect()).unwrap()
}

/// g(p) is the mean curve; Lemma 1: a perfect model's is the diagonal; Proposition 1: its SD is binomial, so at most 0.5/√N.
#[test]
fn a_curve_has_the_mean_g_and_a_binomial_sd() {
    let levels = levels();
    let normal = Normal::standard();
    for ((mean, sd), size) in MODELS.into_iter().flat_map(|model| [(model, 8), (model, 128)]) {
        let model = GaussianModel { mean, sd };
        let spread = model.simulate(size, SAMPLES, &levels, &mut Seed::of([mean, sd, size as f64]).rng());
        for (level, &p) in levels.probabilities().iter().enumerate() {
            let g = if (mean, sd) == (0.0, 1.0) { p } else { normal.cdf(mean + sd * normal.inverse_cdf(p)) };
            let binomial_sd = (g * (1.0 - g) / size as f64).sqrt();
            let root = (SAMPLES as f64).sqrt();
            assert!((model.expected_curve(&levels)[level] - g).abs() < 1e-9);
            assert!((spread.mean[level] - g).abs() < 4.5 * binomial_sd / root, "{model:?} at {p}");
            let kurtosis = 3.0 + (1.0 - 6.0 * g * (1.0 - g)) / (size as f64 * g * (1.0 - g));
            assert!(
                (spread.sd[level] / binomial_sd - 1.0).abs() < 4.5 * (kurtosis - 1.0).sqrt() / 2.0 / root,
                "{model:?} at {p}"
            );
            assert!(spread.sd[level] < 0.5 / (size as f64).sqrt() * (1.0 + 4.5 / root));
        }
    }
}

/// Proposition 2. The mean of p(1 − p) over the tenths is 11/60, and one curve's error has an SD about as large as its mean.
#[test]
fn a_perfect_models_error_falls_as_one_over_n() {
    for size in [5, 50, 500] {
        let spread =
            GaussianModel { mean: 0.0, sd: 1.0 }.simulate(size, SAMPLES, &levels(), &mut Seed::of([size]).rng());
        assert!((spread.mse * size as f64 / (11.0 / 60.0) - 1.0).abs() < 4.0 / (SAMPLES as f64).sqrt(), "{size}");
    }
}

#[test]
fn scores_match_a_case_worked_by_hand() {
    let levels = Levels::new(vec![0.25, 0.5, 0.75]).unwrap();
    let score = Score::new(&[-3.0, -1.0, 0.0, 1.0], &[0.0; 4], &[2.0; 4], &levels).unwrap();
    let curve = Curve::new(&score, &levels);
    let tau = std::f64::consts::TAU;
    assert_eq!(score.below, [1, 3, 4]);
    let pairs = [
        (curve.mse(), 0.125 / 3.0),
        (curve.ece(&[1.0, 2.0, 4.0]), 0.375),
        (curve.mean_absolute_gap(), 0.5 / 3.0),
        (curve.miscalibration_area(), 0.25 * 0.125 + 0.25 * 0.25),
        (score.sharpness, -0.5 * (tau * std::f64::consts::E * 4.0).ln()),
        (score.log_density, -0.5 * (tau * 4.0).ln() - 11.0 / 32.0),
        (score.rmse, 2.75f64.sqrt()),
    ];
    assert!(pairs.iter().all(|(ours, exact)| (ours - exact).abs() < 1e-14), "{pairs:?}");
}

/// The CRPS is by definition ∫ (F(t) − [t ≥ y])² dt.
#[test]
fn the_crps_is_its_integral_and_the_median_ignores_a_collapsed_point() {
    let truth = [0.3, -4.0, 2.0, 1.5];
    let means = [0.0, 1.0, 2.0, 1.0];
    let sds = [1.0, 0.7, 2.0, 1e-8];
    let integral = |point: usize| {
        let model = Normal::new(means[point], sds[point]).unwrap();
        let places = (-200_000..200_000).map(|step| (f64::from(step) + 0.5) * 1e-4);
        places.map(|t| (model.cdf(t) - f64::from(t >= truth[point])).powi(2) * 1e-4).sum::<f64>()
    };
    let score = Score::new(&truth, &means, &sds, &levels()).unwrap();
    assert!((score.crps - (0..4).map(integral).sum::<f64>() / 4.0).abs() < 1e-6, "{}", score.crps);
    let ln_density = |point: usize| Normal::new(means[point], sds[point]).unwrap().ln_pdf(truth[point]);
    assert!(
        score.log_density < -1e13 && (score.median_log_density - ln_density(1).midpoint(ln_density(2))).abs() < 1e-12
    );
}
