//! `Optimizer`, as a program uses it.

use std::{collections::BTreeSet, thread};

use calibo::{
    acquisition::{acquisitions, planning::rules},
    numeric::Seed,
    problem::{Dimension, Domain, Goal, Point, Space, SyntheticProblem},
    search::{Method, Objective, Optimizer},
    surrogate::{
        gp::{Hyperparameters, Kernel},
        surrogates,
    },
    table::{Table, Values},
};
use ndarray::Array2;
use rand::RngExt;
use serde_json::json;

use crate::{
    plain_gp::PlainGp,
    support::{Project, records},
};

fn pool(goal: Goal) -> Optimizer {
    let rows = Table::new([("x", Values::Numbers((0..40).map(f64::from).collect()))]).unwrap();
    Optimizer::new(Space::pool(rows).unwrap(), goal, Seed::of([0])).unwrap()
}

/// Asks for `rounds` batches of two, and returns what was tried.
fn tried(mut optimizer: Optimizer, rounds: usize, objective: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut tried = Vec::new();
    for _ in 0..rounds {
        for point in optimizer.ask(2).unwrap() {
            tried.push(point.number("x").unwrap());
            optimizer.tell(&point, objective(point.number("x").unwrap())).unwrap();
        }
    }
    tried
}

#[test]
fn it_finds_the_best_of_ranges_and_levels_on_another_thread() {
    let space = Space::new([
        ("rate", Dimension::range(1e-4, 1.0).log()),
        ("layers", Dimension::range(1.0, 5.0).whole()),
        ("kind", Dimension::levels(["-OMe", "plain", "wide"])),
    ]);
    let loss = |point: &Point| {
        let penalty = f64::from(point.text("kind").unwrap() != "-OMe");
        (point.number("rate").unwrap().log10() + 2.0).powi(2) + (point.number("layers").unwrap() - 4.0).abs() + penalty
    };
    let mut optimizer = Optimizer::new(space.unwrap(), Goal::Minimize, Seed::of([1])).unwrap();
    let search = thread::spawn(move || {
        for _ in 0..10 {
            optimizer.ask(3).unwrap().iter().for_each(|point| optimizer.tell(point, loss(point)).unwrap());
        }
        optimizer
    });
    let optimizer = search.join().unwrap();
    let at = |layers: u8| Point::default().with("rate", 0.01).with("layers", layers).with("kind", "-OMe");
    let means = thread::scope(|scope| scope.spawn(|| optimizer.predict(&[at(4), at(1)]).unwrap().mean).join().unwrap());
    assert!(means[0].abs() < 0.2 && (means[1] - 3.0).abs() < 1.0, "{means:?}");
    assert!(optimizer.predict(&[at(4).with("kind", "Wide")]).unwrap_err().advice().unwrap().contains("`wide`"));
}

#[test]
fn every_surrogate_works_with_every_acquisition_whatever_the_sign() {
    for surrogate in ["gp", "de", "rf", "bnn-small", "bnn"] {
        // `ts-cholesky` is the authors' draw from their own GP, and `straddle` seeks no optimum.
        for name in acquisitions().names().filter(|name| !["ts-cholesky", "straddle"].contains(name)) {
            let run = |goal: Goal, sign: f64| {
                let model = surrogates().select(&json!({ "name": "sound", "surrogate": surrogate })).unwrap().component;
                let method = Method::Acquisition(name, acquisitions().select(&json!(name)).unwrap().component.into());
                tried(pool(goal).with_surrogate(model).with_method(method), 3, |x| sign * (x - 27.0).abs())
            };
            let picks = run(Goal::Minimize, 1.0);
            assert_eq!(picks, run(Goal::Maximize, -1.0), "{surrogate} {name}");
            assert_eq!(BTreeSet::from_iter(picks.iter().map(|&x| x as u8)).len(), 6, "{surrogate} {name}");
        }
    }
}

#[test]
fn a_threshold_draws_the_picks_to_where_the_function_crosses_it() {
    let straddle = Method::Rule(rules().select(&json!("straddle")).unwrap().component.into());
    for optimizer in [pool(Goal::Threshold(29.5)), pool(Goal::Threshold(29.5)).with_method(straddle.clone())] {
        let picks = tried(optimizer, 6, |x| x);
        assert!(picks.contains(&29.0) || picks.contains(&30.0), "{picks:?}");
    }
    let forest = surrogates().select(&json!("rf")).unwrap().component;
    let refusal = pool(Goal::Threshold(0.0)).with_method(straddle).with_surrogate(forest).ask(1).unwrap_err();
    assert_eq!(refusal.to_string(), "`straddle` needs the GP");
}

#[test]
fn nothing_that_is_measured_pending_or_failed_is_proposed_again() {
    let mut optimizer = pool(Goal::Maximize);
    optimizer.tell(&Point::default().with("x", 3), 1.0).unwrap();
    optimizer.tell(&Point::default().with("x", 7.5), 2.0).unwrap();
    optimizer.fail(&Point::at(8)).unwrap();
    optimizer.begin(&Point::at(9)).unwrap();
    let batches = [optimizer.ask(20).unwrap(), optimizer.ask(50).unwrap()].concat();
    let mut proposed: Vec<usize> = batches.iter().filter_map(Point::index).collect();
    proposed.sort_unstable();
    assert_eq!(proposed, Vec::from_iter((0..40).filter(|index| ![3, 8, 9].contains(index))));
    assert!(optimizer.tell(&Point::at(41), 0.0).is_err() && optimizer.tell(&Point::at(0), f64::NAN).is_err());
}

#[test]
fn a_failure_ends_one_pending_experiment_and_not_its_replicate() {
    let mut optimizer = pool(Goal::Maximize).with_repeats(true);
    [4, 9, 4].iter().for_each(|&index| optimizer.begin(&Point::at(index)).unwrap());
    optimizer.fail(&Point::at(4)).unwrap();
    assert_eq!(Vec::from_iter(optimizer.pending().iter().filter_map(Point::index)), [9, 4]);
}

#[test]
fn a_method_that_draws_picks_alike_whether_it_made_the_history_or_was_told_it() {
    for name in ["random", "mes"] {
        let start = || {
            let mut optimizer =
                pool(Goal::Maximize).with_method(Method::Rule(rules().select(&json!(name)).unwrap().component.into()));
            [3, 20, 31].iter().for_each(|&index| optimizer.tell(&Point::at(index), (index as f64).sin()).unwrap());
            optimizer
        };
        let batch = start().ask(4).unwrap();
        let mut told = start();
        batch[..3].iter().for_each(|point| told.begin(point).unwrap());
        assert_eq!(told.ask(1).unwrap(), batch[3..], "{name}");
    }
}

#[test]
fn under_a_known_prior_it_predicts_as_the_textbook_does() {
    let x = Array2::from_shape_fn((11, 1), |(point, _)| point as f64 / 10.0);
    let results = [(1, 0.6), (5, -0.4), (9, 0.8)];
    let data = results.iter().map(|&(point, y)| (vec![x[[point, 0]]], y, 0.01)).collect();
    let plain = PlainGp { lengthscale: 0.2, data };
    for goal in [Goal::Maximize, Goal::Minimize, Goal::Threshold(0.1)] {
        let space = Space::from(Domain::with_levels(x.clone(), &[(0.01, 1.0)]).unwrap());
        let prior = Hyperparameters::new(Kernel::Rbf, vec![0.2]);
        let mut optimizer = Optimizer::new(space, goal, Seed::of([0])).unwrap().with_prior(prior).unwrap();
        results.iter().for_each(|&(point, y)| optimizer.tell(&Point::at(point), y).unwrap());
        let prediction = optimizer.predict(&[Point::at(3)]).unwrap();
        assert!((prediction.mean[0] - plain.mean(&[0.3])).abs() < 1e-9);
        assert!((prediction.sd[0] - plain.sd(&[0.3])).abs() < 1e-7);
    }
}

#[test]
fn a_campaign_can_use_any_surrogate_with_an_acquisition() {
    let project = Project::toy(
        r#"
[stages.runs]
op = "campaign"
matrix.model = ["rf", "de"]
inputs.table.file = "f.csv"
params = { surrogate = "${model}", rule = "ucb", seed = 0, start = 4, steps = 12, problem = "${problem}" }
[stages.out]
op = "concat"
inputs.tables.stage = "runs"
params.coordinates = true
publish."table.csv" = "results/out.csv"
[vars.problem]
inputs = ["x"]
objective = "y"
goal = "maximize"
levels = [{ noise_variance = 0, cost = 1 }]
model.known = { kernel = "rbf", lengthscale = 1 }
"#,
    );
    project.write(
        "f.csv",
        (0..30).fold("x,y\n".to_owned(), |text, row| text + &format!("{},{row}\n", f64::from(row) / 10.0)),
    );
    project.ok("repro");
    let rows = records(&project.read("results/default/out.csv"));
    let regrets: Vec<f64> =
        rows.iter().filter(|row| row["step"] == "12").map(|row| row["epsilon"].parse().unwrap()).collect();
    assert!(regrets.len() == 2 && regrets.iter().all(|&regret| regret <= 3.0), "{regrets:?}");
}

#[test]
fn the_textbook_functions_have_their_known_minima() {
    for (name, x, least) in [
        ("Branin", vec![std::f64::consts::PI, 2.275], 0.397887),
        ("Hartmann3", vec![0.114614, 0.555649, 0.852547], -3.86278),
        ("Hartmann6", vec![0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573], -3.32237),
        ("Levy", vec![1.0; 5], 0.0),
        ("Levy", vec![5.0, 3.0], 1.0 + 10.0 * 1f64.sin().powi(2) + 0.25),
        ("Rosenbrock", vec![1.0, 1.0, 2.0], 100.0),
    ] {
        assert!((SyntheticProblem::new(name, x.len()).unwrap().value(&x) - least).abs() < 1e-5, "{name}");
    }
}

#[test]
fn requirements_limits_and_objectives_are_in_the_library_too() {
    let space = Space::new([("a", Dimension::range(0.0, 1.0)), ("b", Dimension::range(0.0, 1.0))]).unwrap();
    let space = space.with_limits(["a + b = 1".parse().unwrap()]).unwrap();
    let objectives = [Objective::new("gain", Goal::Maximize), Objective::new("price", Goal::Minimize).log()];
    let optimizer = Optimizer::for_objectives(space, objectives, Seed::of([0])).unwrap();
    let mut optimizer = optimizer.with_requirement("heat <= 0.6".parse().unwrap()).unwrap();
    for _ in 0..6 {
        for point in optimizer.ask(2).unwrap() {
            let [a, b] = ["a", "b"].map(|input| point.number(input).unwrap());
            assert!((a + b - 1.0).abs() < 1e-9);
            optimizer.tell_outcomes(&point, [("gain", a), ("price", (3.0 * a).exp()), ("heat", a)]).unwrap();
        }
    }
    let gains: Vec<f64> = optimizer.best().into_iter().map(|(_, values)| values[0]).collect();
    assert!(gains.len() >= 8 && (0.5..=0.6).contains(&gains[0]), "{gains:?}");
    let at = [Point::default().with("a", 0.3).with("b", 0.7)];
    let price = optimizer.model("price").unwrap().unwrap().predict_at(&at).unwrap().mean[0];
    assert!((price / 0.9f64.exp() - 1.0).abs() < 0.02, "{price}");
}

/// The GP's prior takes the noise to be small, so with heavy tails its own intervals are too narrow.
#[test]
fn intervals_are_widened_until_they_hold() {
    let mut noise = Seed::of(["noise"]).rng();
    let mut measure =
        |x: f64| x.sin() + if noise.random::<f64>() < 0.5 { 1.0 } else { -1.0 } * (0.1 + noise.random::<f64>().powi(2));
    let mut held = 0;
    for seed in 0..40 {
        let mut optimizer =
            Optimizer::new(Space::new([("x", Dimension::range(0.0, 30.0))]).unwrap(), Goal::Maximize, Seed::of([seed]))
                .unwrap();
        for point in optimizer.ask(12).unwrap() {
            optimizer.tell(&point, measure(point.number("x").unwrap())).unwrap();
        }
        let points: Vec<Point> = (0..25).map(|x| Point::default().with("x", 1.2 * f64::from(x))).collect();
        let prediction = optimizer.predict(&points).unwrap();
        held += (0..25)
            .filter(|&x| (measure(1.2 * x as f64) - prediction.mean[x]).abs() <= 1.645 * prediction.sd[x])
            .count();
    }
    assert!((850..=970).contains(&held), "{held} of 1000");
}
