//! What the published protocol takes from the authors' code: their random draws, and their arithmetic.

use calibo::{
    acquisition::{AcquisitionContext, acquisitions},
    numeric::{Points, Seed},
    problem::{Observations, SyntheticProblem},
    surrogate::{
        Conventions, Draw, FitSeeds, Gp, Posterior, Spread,
        gp::{GpPosterior, Hyperparameters, Kernel},
        surrogates,
    },
};
use ndarray::{Array2, array, s};
use serde_json::{Value, from_value, json};

use crate::{
    plain_gp::PlainGp,
    support::{Project, records, repository},
};

fn golden(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(repository("tests/golden").join(name)).unwrap()).unwrap()
}

fn numbers(value: &Value) -> Vec<f64> {
    from_value(value.clone()).unwrap()
}

#[track_caller]
fn assert_near(ours: &[f64], theirs: &[f64], tolerance: f64) {
    let are_near = ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < tolerance);
    assert!(are_near, "{ours:?} against {theirs:?}");
}

#[test]
fn the_splits_are_the_authors() {
    for case in golden("authors_draws.json")["splits"].as_array().unwrap() {
        let [dim, seed] = ["dim", "seed"].map(|name| case[name].as_u64().unwrap());
        let problem = SyntheticProblem::new(case["problem"].as_str().unwrap(), dim as usize).unwrap();
        let split = problem.authors_split(5000, 5000, 0.1, 10, seed as u32).unwrap();
        for (name, part) in [("pool", &split.pool), ("test", &split.test)] {
            for (row, theirs) in case[name].as_object().unwrap() {
                let row: usize = row.parse().unwrap();
                assert_near(
                    &[part.x().rows().row(row).to_vec(), vec![part.y()[row]]].concat(),
                    &numbers(theirs),
                    1e-12,
                );
            }
        }
        let least = split.pool.y().iter().copied().fold(f64::INFINITY, f64::min);
        assert_near(&[least], &[case["pool_minimum"].as_f64().unwrap()], 1e-12);
        let as_drawn = problem.authors_split(5000, 5000, 0.1, 0, seed as u32).unwrap().pool;
        let start = Vec::from_iter(numbers(&case["start_rows"]).iter().map(|&row| as_drawn.y()[row as usize]));
        assert_near(&split.pool.y()[..10], &start, 1e-12);
    }
}

#[test]
fn the_study_gives_a_whole_run_that_the_authors_logged() {
    let logged = &golden("authors_draws.json")["logged_runs"][0];
    let project = Project::study();
    let only = "where = { problem = 'Brown', dim = 9, seed = 18, surrogate = 'gp', acquisition = 'ei' }";
    project.write(
        "stages/logged.toml",
        format!(
            "[stages.logged]\nop = 'metrics'\ninputs.traces = {{ stage = 'synthetic_runs', {only} }}\nmatrix.seed = 18\n\
             [stages.row]\nop = 'concat'\ninputs.tables.stage = 'logged'\npublish.'table.csv' = 'results/row.csv'"
        ),
    );
    project
        .ok("repro row --profile quick --set seeds.synthetic=19 --set families={problem='Brown',dim=9} --tag logged");
    let row = &records(&project.read("results/logged/row.csv"))[0];
    for name in ["instant_regret", "total_regret", "calibration_mse", "sharpness"] {
        assert_near(&[row[name].parse().unwrap()], &[logged[name].as_f64().unwrap()], 1.5e-6);
    }
}

#[test]
fn the_gps_draw_is_the_cholesky_factor_of_the_rows_left_times_pytorchs_normals() {
    let x = Array2::from_shape_fn((39, 2), |(row, input)| (row as f64 * [0.618, 0.414][input]).fract() * 3.0);
    let y = vec![0.5, -1.0, 2.0];
    let plain = PlainGp { lengthscale: 0.4, data: (0..3).map(|row| (x.row(row).to_vec(), y[row], 0.1)).collect() };
    let mut hyper = Hyperparameters::new(Kernel::Rbf, vec![0.4]);
    hyper.noise_variance = 0.1;
    let posterior = GpPosterior::new(hyper, &Observations::new(x.slice(s![..3, ..]).to_owned(), y).unwrap()).unwrap();
    let (points, available) = (Points::new(x.clone()), Vec::from_iter((0..39).map(|row| row >= 3 && row != 7)));
    let mut context = AcquisitionContext::new(&posterior, Conventions::new(Spread::Plain, Draw::Joint), &points, 0.0);
    context.available = Some(&available);
    // Of 35 normals, the first 18 are those of any longer draw.
    let z = numbers(&golden("authors_draws.json")["torch_normals"][1]["first"]);
    let left = Vec::from_iter((0..39).filter(|&row| available[row]).take(z.len()));
    for columns in [256, 6, 0] {
        let mut factor: Vec<Vec<f64>> = Vec::new();
        for (i, &row) in left.iter().enumerate() {
            let mut own = vec![0.0; z.len()];
            for j in (0..i.min(columns)).chain([i]) {
                let other = factor.get(j).unwrap_or(&own);
                let known: f64 = (0..j).map(|k| own[k] * other[k]).sum();
                let rest = plain.covariance(&x.row(row).to_vec(), &x.row(left[j]).to_vec()) - known;
                own[j] = if i == j { (rest + 1e-8).sqrt() } else { rest / other[j] };
            }
            factor.push(own);
        }
        let drawn = |(&row, own): (&usize, &Vec<f64>)| {
            plain.mean(&x.row(row).to_vec()) + own.iter().zip(&z).map(|(entry, z)| entry * z).sum::<f64>()
        };
        let rule = json!({ "name": "ts-cholesky", "columns": columns, "torch_seed": 14 });
        let scores =
            acquisitions().select(&rule).unwrap().component.scores(&context, &mut Seed::of([0]).rng()).unwrap();
        let ours = Vec::from_iter(left.iter().map(|&row| -scores[row]));
        assert_near(&ours, &Vec::from_iter(left.iter().zip(&factor).map(drawn)), 1e-9);
    }
}

fn wave(rows: usize) -> Observations {
    let x = Array2::from_shape_fn((rows, 1), |(row, _)| (row as f64 * 0.618).fract() * 4.0);
    let y = x.iter().enumerate().map(|(row, x)| (2.0 * x).sin() + 0.2 * (row % 3) as f64).collect();
    Observations::new(x, y).unwrap()
}

#[test]
fn a_reseeded_forest_and_its_draw_are_the_same_at_every_step() {
    let points = Points::new(array![[0.2], [1.3], [3.9]]);
    for reseed in [true, false] {
        let forest = surrogates().select(&json!({ "name": "rf", "reseed": reseed })).unwrap().component;
        let [first, second] = [0, 1].map(|step| forest.fit(&wave(30), FitSeeds::new(Seed::of([0]), step)).unwrap());
        assert_eq!(first.predict(&points).unwrap() == second.predict(&points).unwrap(), reseed);
        let rule = acquisitions().select(&json!({ "name": "ts", "reseed": reseed })).unwrap().component;
        let context = AcquisitionContext::new(&*first, forest.conventions(), &points, 0.0);
        let mut rng = Seed::of([0]).rng();
        let draws = Vec::from_iter((0..10).map(|_| rule.scores(&context, &mut rng).unwrap()));
        assert_eq!(draws.iter().all(|draw| *draw == draws[0]), reseed);
    }
}

/// The observations lie so far apart that K is diagonal, and the formulas can be written out.
#[test]
fn after_a_fold_the_gp_picks_with_its_kernel_and_the_solves_of_the_full_fit() {
    let whole =
        Observations::new(array![[0.0], [100.0], [200.0], [300.0], [400.0]], vec![1.5, -2.0, 0.5, 3.0, -1.0]).unwrap();
    let (fold, point) = (wave(12), Points::new(array![[0.3]]));
    let [full, own] = [&whole, &fold].map(|data| Gp::default().hyperparameters(data).unwrap());
    let k = own.outputscale * (-0.5 * (0.3 / own.lengthscales[0]).powi(2)).exp();
    let model = surrogates().select(&json!("gp-sharing-kernel")).unwrap().component;
    for (step, solved_with) in [(0, own.outputscale), (1, full.outputscale)] {
        let seeds = FitSeeds::new(Seed::of([0]), step);
        let after = model.fit(&whole, seeds).unwrap().trained_on(&fold, seeds).unwrap().unwrap();
        let variance = solved_with + full.noise_variance;
        let sd = (own.outputscale - k * k / variance).max(1e-9).sqrt();
        let expected = [full.mean + k * (1.5 - full.mean) / variance, sd];
        assert_near(&after.mean_and_spread(&point, Spread::Plain).unwrap().concat(), &expected, 2e-3);
        let plain = GpPosterior::new(own.clone(), &fold).unwrap().predict(&point).unwrap();
        assert_near(&after.predict(&point).unwrap().mean, &plain.mean, 2e-3);
    }
}
