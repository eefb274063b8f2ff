//! The optimiser on the troubles of real tuning: heavy tails, outliers, conditional inputs, and awkward limits.

use std::collections::BTreeSet;

use calibo::{
    numeric::Seed,
    problem::{Dimension, Goal, Point, Space},
    search::Optimizer,
};
use rand::RngExt;

use crate::support::{Files, Project};

fn square() -> Space {
    Space::new(["a", "b"].map(|name| (name, Dimension::range(0.0, 1.0)))).unwrap()
}

fn minimizer(space: Space) -> Optimizer {
    Optimizer::new(space, Goal::Minimize, Seed::of([0])).unwrap()
}

fn bowl(point: &Point) -> f64 {
    ["a", "b"].map(|name| (point.number(name).unwrap() - 0.3).powi(2)).iter().sum()
}

/// Runs `count` experiments, and returns them with their results.
fn search(optimizer: &mut Optimizer, count: usize, loss: impl Fn(usize, &Point) -> f64) -> Vec<(Point, f64)> {
    let step = |step: usize| {
        let point = optimizer.ask(1).unwrap().remove(0);
        let value = loss(step, &point);
        optimizer.tell(&point, value).unwrap();
        (point, value)
    };
    (0..count).map(step).collect()
}

fn unindexed(point: &Point) -> Point {
    point.values().fold(Point::default(), |point, (input, value)| point.with(input, value))
}

#[test]
fn a_bowl_is_found_precisely_whatever_diverges_or_spikes() {
    let best = |count: usize, loss: &dyn Fn(usize, &Point) -> f64| {
        search(&mut minimizer(square()), count, loss).iter().map(|(point, _)| bowl(point)).fold(1.0, f64::min)
    };
    assert!(best(50, &|_, point| bowl(point)) < 1e-8);
    assert!(best(90, &|_, point| bowl(point)) < 1e-12);
    assert!(best(40, &|_, point| if point.number("a").unwrap() > 0.6 { 1e6 } else { bowl(point) }) < 1e-4);
    assert!(best(40, &|step, point| (1.0 + bowl(point)) * if step % 9 == 4 { 100.0 } else { 1.0 }) < 1e-4);
}

#[test]
fn the_same_history_gives_the_same_pick_however_it_was_told() {
    let mut asked = minimizer(square());
    let history = search(&mut asked, 73, |step, point| bowl(point) + if step == 70 { 1e3 } else { 0.0 });
    for count in [3, 25, 44, 71, 72] {
        let mut told = minimizer(square());
        history[..count].iter().for_each(|(point, value)| told.tell(&unindexed(point), *value).unwrap());
        assert_eq!(unindexed(&told.ask(1).unwrap()[0]), unindexed(&history[count].0), "after {count}");
    }
}

#[test]
fn a_wild_row_is_named_and_moves_neither_the_pick_nor_its_prediction() {
    for wild in ["1e6", "-9999"] {
        let mut rng = Seed::of([1]).rng();
        let row = |row: usize| {
            let [a, b] = [(); 2].map(|()| rng.random::<f64>());
            let loss = bowl(&Point::default().with("a", a).with("b", b)).to_string();
            format!("{a},{b},{}\n", if row == 17 { wild } else { &loss })
        };
        let project = Project::holding(&Files::new());
        project.write("runs.csv", "a,b,loss\n".to_owned() + &String::from_iter((1..=31).map(row)));
        let command = "suggest runs.csv --minimize --range a=0:1 --range b=0:1";
        project.ok(command).says("The model leaves out loss = ").says("in row 17 (line 18)");
        let reply = project.json(command);
        let pick = &reply["suggestions"][0];
        let misses = ["a", "b"].map(|name| (pick["values"][name].as_f64().unwrap() - 0.3).abs());
        assert!(misses.iter().all(|&miss| miss < 0.1) && pick["mean"].as_f64().unwrap().abs() < 0.05, "{pick}");
        assert_eq!(reply["models"]["loss"]["outliers"], serde_json::json!([17]));
        assert!(reply["chance_of_improvement"].as_f64().unwrap() > 0.5);
    }
}

#[test]
fn the_quantiles_of_a_log_normal_result_come_back_in_its_units() {
    let (mut optimizer, mut rng) = (minimizer(square()), Seed::of([2]).rng());
    for _ in 0..400 {
        let [a, b, u, v] = [(); 4].map(|()| rng.random::<f64>());
        let z = (-2.0 * u.ln()).sqrt() * (std::f64::consts::TAU * v).cos();
        optimizer.tell(&Point::default().with("a", a).with("b", b), (4.0 * a + 0.5 * z).exp()).unwrap();
    }
    let model = optimizer.model("objective").unwrap().unwrap();
    let found = model.quantiles_at(&[Point::default().with("a", 0.6).with("b", 0.5)], &[0.05, 0.5, 0.95]).unwrap();
    for (found, z) in found.iter().zip([-1.645, 0.0, 1.645]) {
        assert!((found.ln() - (2.4 + 0.5 * z)).abs() < 0.3, "{found}");
    }
}

#[test]
fn a_batchs_chance_lies_between_that_of_its_best_pick_and_certainty() {
    let mut optimizer = minimizer(square());
    assert_eq!(optimizer.chance_of_improvement(&[optimizer.space().point(0)]).unwrap(), None);
    search(&mut optimizer, 7, |_, point| bowl(point));
    let picks = optimizer.ask(4).unwrap();
    let chance = |points: &[Point]| optimizer.chance_of_improvement(points).unwrap().unwrap();
    let (first, twice) = (chance(&picks[..1]), chance(&[picks[0].clone(), picks[0].clone()]));
    assert!(first < chance(&picks) && (twice - first).abs() < 0.1, "{first} {twice}");
    assert!(chance(&[Point::default().with("a", 1).with("b", 1)]) < 0.05);
}

#[test]
fn a_batch_is_not_spent_on_one_spot() {
    let mut optimizer = minimizer(square());
    search(&mut optimizer, 30, |_, point| bowl(point));
    let picks = optimizer.ask(5).unwrap();
    for (first, second) in (0..5).flat_map(|second| (0..second).map(move |first| (first, second))) {
        let gap = |name: &&str| (picks[first].number(name).unwrap() - picks[second].number(name).unwrap()).abs();
        assert!(["a", "b"].iter().any(|name| gap(name) > 0.025), "{picks:?}");
    }
}

#[test]
fn one_hit_among_zeros_is_followed_up() {
    let space = Space::new([("heat", Dimension::range(20.0, 130.0))]).unwrap();
    let mut optimizer = Optimizer::new(space, Goal::Maximize, Seed::of([0])).unwrap();
    for heat in (20..=130).step_by(10) {
        optimizer.tell(&Point::default().with("heat", heat), if heat == 60 { 45.0 } else { 0.0 }).unwrap();
    }
    let picks = optimizer.ask(2).unwrap();
    assert!(picks.iter().all(|pick| (pick.number("heat").unwrap() - 60.0).abs() < 10.0), "{picks:?}");
    assert!(optimizer.predict(&picks).unwrap().sd.iter().all(|&sd| sd < 45.0));
}

#[test]
fn a_conditional_input_exists_only_under_its_parents_levels() {
    let dimensions = [("kind", Dimension::levels(["x", "y", "z"])), ("a", Dimension::range(0.0, 1.0))];
    let space = Space::new(dimensions).unwrap().with_condition("a", "kind", Dimension::levels(["y"])).unwrap();
    assert!(space.clone().with_condition("kind", "a", Dimension::range(0.0, 0.5)).is_err());
    assert!(space.clone().with_limits(["a <= 0.5".parse().unwrap()]).is_err());
    let mut flat = minimizer(space.clone());
    search(&mut flat, 8, |_, point| point.number("a").map_or(0.0, |a| 1.0 + a));
    assert!(flat.recommend().unwrap().unwrap().text("a").is_err());
    let history = search(&mut minimizer(space), 15, |_, point| point.number("a").map_or(0.1, |a| (a - 0.8).abs()));
    assert!(history.iter().all(|(point, _)| point.text("a").is_ok() == (point.text("kind").unwrap() == "y")));
    assert_eq!(history.iter().filter(|(point, _)| point.text("a").is_err()).count(), 2);
    assert!(history.iter().any(|(_, loss)| *loss < 0.02));
}

#[test]
fn limits_hold_in_any_unit_and_a_space_that_has_points_yields_them() {
    let project = Project::holding(&Files::new());
    let picks = |arguments: &[&str]| {
        let mut command = project.command(crate::support::BINARY);
        command.args(["suggest", "runs.csv", "--maximize", "--json"]).args(arguments);
        let reply = crate::support::Output::of(command.spawn().unwrap()).exits(0).json();
        reply["suggestions"].as_array().unwrap().iter().map(|pick| pick["values"].clone()).collect::<Vec<_>>()
    };
    project.write("runs.csv", "pulse,y\n1e-14,1\n3e-14,2\n5e-14,3\n8e-14,\n9e-13,\n");
    assert_eq!(picks(&["--require", "pulse <= 1e-13", "--batch", "2"]).len(), 1);
    project.write("runs.csv", "a,b,c,y\n");
    let rules = ["--require=a + b + c = 1", "--require=a = 3 * b", "--require=c = 7 * b"];
    let only = &picks(&[&["--range=a=0:1", "--range=b=0:1", "--range=c=0:1"], &rules[..]].concat())[0];
    assert!((only["b"].as_f64().unwrap() - 1.0 / 11.0).abs() < 1e-9, "{only}");
    let narrow = picks(&["--range=a=0:1000000", "--range=b=0:1", "--range=c=0:1", "--require=a + b <= 100"]);
    assert!(narrow.iter().any(|pick| (30.0..70.0).contains(&pick["a"].as_f64().unwrap())), "{narrow:?}");
    project.write("runs.csv", "n,y\n");
    let logged = picks(&["--range=n=1:1000:int:log", "--batch=8"]);
    assert!((3..=5).contains(&logged.iter().filter(|pick| pick["n"].as_f64().unwrap() < 32.0).count()), "{logged:?}");

    let parts = Vec::from_iter((0..8).map(|part| format!("x{part}")));
    let space = Space::new(parts.iter().map(|name| (name, Dimension::levels((0..=10).map(|step| 10 * step))))).unwrap();
    let mixture = space.with_limits([format!("{} = 100", parts.join(" + ")).parse().unwrap()]).unwrap();
    let points = minimizer(mixture).ask(300).unwrap();
    assert!(points.iter().all(|point| parts.iter().map(|name| point.number(name).unwrap()).sum::<f64>() == 100.0));
    assert_eq!(BTreeSet::from_iter(points.iter().map(|point| Vec::from_iter(point.values()))).len(), 300);
}
