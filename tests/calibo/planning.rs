//! The lecture's rules, against brute force and closed forms.

use std::sync::{Arc, Mutex};

use calibo::{
    acquisition::planning::{Capabilities, Rule, RuleContext, RuleState, TruVar, rules},
    numeric::{Points, Rng, Seed},
    problem::{Action, Domain, Goal, Point},
    search::{Method, Optimizer, Simulation, Step, theory},
    surrogate::gp::{Gp, Hyperparameters, Kernel},
};
use ndarray::Array2;
use serde_json::{Value, from_value, json};

use crate::{
    plain_gp::{PlainGp, cdf, expectation, pdf, positive_part},
    support::repository,
};

const LENGTHSCALE: f64 = 0.2;

fn prior() -> Hyperparameters {
    Hyperparameters::new(Kernel::Rbf, vec![LENGTHSCALE])
}

fn rule(choice: Value) -> Box<dyn Rule> {
    rules().select(&choice).unwrap().component
}

fn line(count: usize) -> Array2<f64> {
    Array2::from_shape_fn((count, 1), |(point, _)| point as f64 / (count - 1) as f64)
}

fn wave(domain: &Domain) -> Vec<f64> {
    domain.points().rows().outer_iter().map(|x| (7.0 * x[0]).sin() + 0.3 * x[0]).collect()
}

fn at(domain: &Domain, point: usize) -> Vec<f64> {
    domain.points().rows().row(point).to_vec()
}

/// What a rule saw and said at a pick.
#[derive(Clone, Default)]
struct Seen {
    means: Vec<f64>,
    sds: Vec<f64>,
    scores: Vec<f64>,
}

/// A rule that notes what another one sees and says, and that stops once every point is settled.
struct Watched(Box<dyn Rule>, Mutex<Seen>);

impl Rule for Watched {
    fn capabilities(&self) -> Capabilities {
        self.0.capabilities()
    }

    fn review(&self, context: &RuleContext, state: &mut RuleState) {
        self.0.review(context, state);
    }

    fn scores(&self, context: &RuleContext, state: &RuleState, rng: &mut Rng) -> calibo::Result<Vec<f64>> {
        let scores = self.0.scores(context, state, rng)?;
        let means = context.belief.mean().to_vec();
        let sds = (0..means.len()).map(|point| context.belief.sd(point)).collect();
        *self.1.lock().unwrap() = Seen { means, sds, scores: scores.clone() };
        Ok(scores)
    }
}

/// An optimiser under the known prior, whose rule is watched.
struct Search {
    optimizer: Optimizer,
    rule: Arc<Watched>,
}

impl Search {
    fn pick(&mut self) -> (Option<usize>, Seen) {
        let action = self.optimizer.ask(1).unwrap().first().and_then(Point::index);
        (action, self.rule.1.lock().unwrap().clone())
    }

    fn scores(&mut self) -> Vec<f64> {
        self.pick().1.scores
    }

    fn tell(&mut self, action: usize, result: f64) {
        self.optimizer.tell(&Point::at(action), result).unwrap();
    }
}

/// The library with the rule `choice`, and the plain GP, after the same `results`.
fn both(domain: &Domain, goal: Goal, choice: Value, results: &[(usize, f64)]) -> (Search, PlainGp) {
    let rule = Arc::new(Watched(rule(choice), Mutex::default()));
    let optimizer = Optimizer::new(domain.clone().into(), goal, Seed::of(["test"])).unwrap();
    let mut search =
        Search { optimizer: optimizer.with_method(Method::Rule(rule.clone())).with_prior(prior()).unwrap(), rule };
    results.iter().for_each(|&(action, result)| search.tell(action, result));
    let measurement = |&(action, result): &(usize, f64)| {
        let action = domain.actions()[action];
        (at(domain, action.point), result, action.noise_variance)
    };
    (search, PlainGp { lengthscale: LENGTHSCALE, data: results.iter().map(measurement).collect() })
}

#[track_caller]
fn assert_close(ours: &[f64], exact: impl Fn(usize) -> f64, tolerance: f64) {
    assert_close_except(&[], ours, exact, tolerance);
}

/// The actions in `unscored`, and no others, must have the lowest score.
#[track_caller]
fn assert_close_except(unscored: &[usize], ours: &[f64], exact: impl Fn(usize) -> f64, tolerance: f64) {
    assert!(ours.len() > unscored.len());
    for (action, &ours) in ours.iter().enumerate() {
        let expected = if unscored.contains(&action) { f64::NEG_INFINITY } else { exact(action) };
        assert!(ours == expected || (ours - expected).abs() < tolerance, "action {action}: {ours} against {expected}");
    }
}

const MEASURED: [usize; 3] = [1, 5, 9];
const RESULTS: [(usize, f64); 3] = [(1, 0.6), (5, -0.4), (9, 0.8)];

#[test]
fn the_pointwise_rules_follow_their_formulas() {
    let domain = Domain::new(
        line(12),
        (0..12).map(|point| Action::new(point, 0.01 + 0.002 * point as f64, 1.0 + point as f64)).collect(),
    )
    .unwrap();
    let gp = both(&domain, Goal::Maximize, json!("var"), &RESULTS).1;
    let best = RESULTS.map(|(point, _)| gp.mean(&at(&domain, point))).into_iter().fold(f64::MIN, f64::max);
    let beta = 0.4 * (12.0 * 16.0 * std::f64::consts::PI.powi(2) / 0.6).ln();
    let check = |choice: Value, goal: Goal, formula: &dyn Fn(f64, f64, f64) -> f64| {
        let unscored = if choice == "lse" { &MEASURED[..] } else { &[] };
        let scores = both(&domain, goal, choice, &RESULTS).0.scores();
        assert_close_except(
            unscored,
            &scores,
            |point| formula(gp.mean(&at(&domain, point)), gp.sd(&at(&domain, point)), 1.0 + point as f64),
            1e-7,
        );
        scores
    };
    check(json!("var"), Goal::Maximize, &|_, sd, _| sd);
    check(json!("gp-ucb"), Goal::Maximize, &|mean, sd, _| mean + beta.sqrt() * sd);
    check(json!("ei"), Goal::Maximize, &|mean, sd, _| positive_part(mean - best, sd).ln());
    check(json!({ "name": "ei", "per_cost": true }), Goal::Maximize, &|mean, sd, cost| {
        (positive_part(mean - best, sd) / cost).ln()
    });
    check(json!("straddle"), Goal::Threshold(0.1), &|mean, sd, _| 1.96 * sd - (mean - 0.1).abs());
    let ambiguity =
        check(json!("lse"), Goal::Threshold(0.1), &|mean, sd, _| (mean + 3.0 * sd - 0.1).min(0.1 - mean + 3.0 * sd));
    assert_eq!(Vec::from_iter((0..12).filter(|&point| ambiguity[point].is_infinite())), [1, 5, 9]);
}

/// Costs, travel, noise levels, two fidelities and batches of two at once, with a full refit for each candidate.
#[test]
fn truvar_matches_a_full_refit_for_each_candidate() {
    let x =
        Array2::from_shape_fn((16, 2), |(point, input)| [(point % 8) as f64 / 7.0, (point / 8) as f64 / 10.0][input]);
    let offers = (0..16).flat_map(|point| {
        [(1e-4, 5.0), (0.05, 1.0)].map(|(noise, cost)| Action::new(point, noise, cost * (1 + point / 8) as f64))
    });
    let domain =
        Domain::new(x.clone(), offers.collect()).unwrap().with_fidelity(1).unwrap().with_travel(x * 2.0).unwrap();
    let truth = wave(&domain);
    for (goal, scale) in [(Goal::Maximize, 0.5), (Goal::Threshold(0.25), 1.0)] {
        let (mut search, mut gp) = both(&domain, goal, json!("truvar"), &[]);
        search.optimizer = search.optimizer.with_repeats(true);
        let mut open = Vec::from_iter(8..16);
        let mut eta = 1.0;
        let mut start = 1.0f64;
        let mut previous = None::<Vec<f64>>;
        let beta = |start: f64| scale * (8.0 * start * start).ln();
        let advance = |gp: &PlainGp, open: &[usize], mut eta: f64, mut start: f64| {
            while open.iter().all(|&point| beta(start).sqrt() * gp.sd(&at(&domain, point)) <= eta) {
                (eta, start) = (0.1 * eta, gp.data.len() as f64 + 1.0);
            }
            (eta, start)
        };
        for _ in 0..6 {
            let bound = |point: usize, side: f64| {
                gp.mean(&at(&domain, point)) + side * beta(start).sqrt() * gp.sd(&at(&domain, point))
            };
            let bar = open.iter().map(|&point| bound(point, -1.0)).fold(f64::MIN, f64::max);
            open.retain(|&point| {
                if goal == Goal::Maximize {
                    bound(point, 1.0) >= bar
                } else {
                    (bound(point, -1.0)..=bound(point, 1.0)).contains(&0.25)
                }
            });
            if open.is_empty() {
                assert_eq!(search.pick().0, None);
                break;
            }
            (eta, start) = advance(&gp, &open, eta, start);
            let mut batch = Vec::new();
            for _ in 0..2 {
                let (eta, start) = advance(&gp, &open, eta, start);
                let sum = |gp: &PlainGp| {
                    open.iter()
                        .map(|&point| (beta(start) * gp.sd(&at(&domain, point)).powi(2)).max(eta * eta))
                        .sum::<f64>()
                };
                let exact = |action: usize| {
                    let (action, x) = (domain.actions()[action], at(&domain, action / 2));
                    let travel = previous.as_ref().map_or(0.0, |from| 2.0 * (from[0] - x[0]).hypot(from[1] - x[1]));
                    (sum(&gp) - sum(&gp.after(&x, action.noise_variance, 0.0))) / (action.cost + travel)
                };
                let (action, seen) = search.pick();
                assert_close(&seen.scores, exact, 1e-8);
                let action = action.unwrap();
                gp.data.push((at(&domain, action / 2), truth[action / 2], domain.actions()[action].noise_variance));
                previous = Some(at(&domain, action / 2));
                batch.push(action);
            }
            batch.into_iter().for_each(|action| search.tell(action, truth[action / 2]));
        }
        assert!(eta < 1.0 && open.len() < 8);
    }
}

/// With two points that count, p* and the regret have closed forms. The others are of a lower fidelity.
#[test]
fn entropy_and_minimum_regret_search_match_quadrature() {
    let x = ndarray::array![[0.3, 0.1], [0.6, 0.1], [0.2, 0.0], [0.45, 0.0], [0.65, 0.0]];
    let domain = Domain::with_levels(x, &[(0.01, 3.0), (0.5, 1.0)]).unwrap().with_fidelity(1).unwrap();
    let entropy =
        |mean: f64, sd: f64| [cdf(mean / sd), cdf(-mean / sd)].map(|p| -p * p.max(1e-300).ln()).iter().sum::<f64>();
    let regret =
        |mean: f64, sd: f64| cdf(mean / sd) * positive_part(-mean, sd) + cdf(-mean / sd) * positive_part(mean, sd);
    for (name, loss) in [("es", &entropy as &dyn Fn(f64, f64) -> f64), ("mrs", &regret)] {
        let choice = json!({ "name": name, "samples": 60_000, "fantasies": 100, "per_cost": true });
        let (mut search, gp) = both(&domain, Goal::Maximize, choice, &[(5, 0.7)]);
        let loss = |gp: &PlainGp| {
            let (mean, sd) = gp.difference(&at(&domain, 0), &at(&domain, 1));
            loss(mean, sd)
        };
        let exact = |action: usize| {
            let action = domain.actions()[action];
            (loss(&gp) - expectation(|z| loss(&gp.after(&at(&domain, action.point), action.noise_variance, z))))
                / action.cost
        };
        assert!(exact(2) > 0.05);
        assert_close_except(&[5], &search.scores(), exact, 0.004);
    }
}

#[test]
fn two_steps_match_quadrature_over_the_first_result() {
    let domain = Domain::with_levels(line(12), &[(1e-3, 1.0)]).unwrap();
    let choice = json!({ "name": "two-step", "fantasies": 2000 });
    let (mut search, gp) = both(&domain, Goal::Maximize, choice, &RESULTS);
    let best = gp.mean(&at(&domain, 9));
    let improvement = |gp: &PlainGp, point: usize, best: f64| {
        positive_part(gp.mean(&at(&domain, point)) - best, gp.sd(&at(&domain, point)))
    };
    let then = |first: usize, z: f64| {
        let gp = gp.after(&at(&domain, first), 1e-3, z);
        (0..12).map(|next| improvement(&gp, next, best.max(gp.mean(&at(&domain, first))))).fold(0.0, f64::max)
    };
    assert_close_except(
        &MEASURED,
        &search.scores(),
        |first| improvement(&gp, first, best) + expectation(|z| then(first, z)),
        5e-4,
    );
}

/// The second point is worked out from the penaliser's formula, and the pair's improvement by conditioning on the first.
#[test]
fn glasses_matches_quadrature_at_a_horizon_of_two() {
    let domain = Domain::with_levels(line(12), &[(1e-3, 1.0)]).unwrap();
    let choice = json!({ "name": "glasses", "horizon": 2, "samples": 200_000 });
    let (mut search, gp) = both(&domain, Goal::Maximize, choice, &RESULTS);
    let (mean, sd) = (|point: usize| gp.mean(&at(&domain, point)), |point: usize| gp.sd(&at(&domain, point)));
    let best = mean(9);
    let distance = |a: usize, b: usize| a.abs_diff(b) as f64 / 11.0 / LENGTHSCALE;
    let slope = (0..11).map(|point| (mean(point + 1) - mean(point)).abs() / distance(0, 1)).fold(1.0, f64::max);
    let exact = |first: usize| {
        let appeal = |next: usize| {
            positive_part(mean(next) - best, sd(next))
                * cdf((slope * distance(first, next) + mean(first) - best) / sd(first))
        };
        let second = (0..12)
            .filter(|next| ![1, 5, 9, first].contains(next))
            .max_by(|&a, &b| appeal(a).total_cmp(&appeal(b)))
            .unwrap();
        expectation(|z| {
            let gp = gp.after(&at(&domain, first), 0.0, z);
            let bar = best.max(mean(first) + z * sd(first));
            bar - best + positive_part(gp.mean(&at(&domain, second)) - bar, gp.sd(&at(&domain, second)))
        })
    };
    assert_close_except(&MEASURED, &search.scores(), exact, 0.003);
}

/// At a lone point the sampled maximum is the function's own value, so γ is standard normal.
#[test]
fn max_value_entropy_matches_its_closed_form_and_ranks_as_botorch_does() {
    let lone = Domain::with_levels(Array2::zeros((1, 1)), &[(0.0, 1.0)]).unwrap();
    let gain = both(&lone, Goal::Maximize, json!({ "name": "mes", "maxima": 3000 }), &[]).0.scores()[0].exp();
    assert!((gain - expectation(|z| z * pdf(z) / (2.0 * cdf(z)) - cdf(z).ln())).abs() < 0.025, "{gain}");

    let golden: Value = serde_json::from_slice(&std::fs::read(repository("tests/golden/mes.json")).unwrap()).unwrap();
    let [y, theirs] = ["y", "scores"].map(|key| from_value::<Vec<f64>>(golden[key].clone()).unwrap());
    let domain =
        Domain::with_levels(Array2::from(from_value::<Vec<[f64; 2]>>(golden["x"].clone()).unwrap()), &[(1e-4, 1.0)])
            .unwrap();
    let results = Vec::from_iter(y.into_iter().enumerate());
    let ours = both(&domain, Goal::Maximize, json!({ "name": "mes", "maxima": 200 }), &results).0.scores();
    let rank = |values: &[f64], index: usize| values.iter().filter(|&&other| other < values[index]).count() as f64;
    let n = theirs.len() as f64;
    let spearman = 1.0
        - 6.0 * (0..theirs.len()).map(|i| (rank(&ours[12..], i) - rank(&theirs, i)).powi(2)).sum::<f64>()
            / (n * (n * n - 1.0));
    println!("Spearman's correlation with BoTorch: {spearman:.4}");
    assert!(spearman > 0.98);
}

#[test]
fn ei_ranks_candidates_that_are_all_forty_sds_short() {
    let domain = Domain::with_levels(line(12) * 20.0, &[(1e-4, 1.0)]).unwrap();
    let scores = both(&domain, Goal::Maximize, json!("ei"), &[(0, 45.0), (4, -1.0)]).0.scores();
    // ln h(z) = ln φ(z) − 2·ln|z| − 3/z² + …
    let z: f64 = 45.0 / 1.0001;
    assert!(
        (scores[8] - (-0.5 * z * z - 0.5 * std::f64::consts::TAU.ln() - 2.0 * z.ln() - 3.0 / (z * z))).abs() < 1e-4
    );
    assert!(scores[4].is_finite() && scores[4] < scores[8] - 1e6);
}

fn cheap(name: &str) -> Box<dyn Rule> {
    rule(if ["es", "mrs"].contains(&name) {
        json!({ "name": name, "samples": 100, "representers": 5 })
    } else {
        json!(name)
    })
}

fn simulate(
    simulation: &Simulation,
    domain: &Domain,
    truth: &[f64],
    name: &str,
    seed: Seed,
) -> calibo::Result<Vec<Step>> {
    simulation.run_with(domain, truth, |optimizer| optimizer.with_method(Method::Rule(cheap(name).into())), seed)
}

#[test]
fn no_rule_repeats_a_point_or_minds_the_sign() {
    let domain = Domain::with_levels(line(12), &[(0.0, 1.0)]).unwrap();
    for name in rules().names().filter(|name| !["lse", "straddle"].contains(name)) {
        let picks = |goal: Goal, sign: f64| {
            let mut simulation = Simulation::new(goal, prior(), 20);
            (simulation.start, simulation.refit) = (3, Some((Gp::default(), 2)));
            let truth: Vec<f64> = wave(&domain).iter().map(|value| sign * value).collect();
            simulate(&simulation, &domain, &truth, name, Seed::of([name]))
                .unwrap()
                .iter()
                .map(|step| step.action)
                .collect::<Vec<_>>()
        };
        let mut highest = picks(Goal::Maximize, 1.0);
        assert_eq!(highest, picks(Goal::Minimize, -1.0), "{name}");
        highest.sort_unstable();
        assert_eq!(highest, Vec::from_iter(0..12), "{name}");
    }
}

#[test]
fn a_free_action_is_refused_and_so_is_a_feature_that_a_rule_lacks() {
    assert!(Domain::with_levels(line(3), &[(0.1, 0.0)]).unwrap_err().to_string().contains("a cost must be above zero"));
    let levels = Domain::with_levels(line(3), &[(0.1, 1.0), (0.01, 5.0)]).unwrap();
    let fidelities = Domain::with_levels(line(3), &[(0.1, 1.0)]).unwrap().with_fidelity(0).unwrap();
    for (domain, goal, name, feature) in [
        (&levels, Goal::Maximize, "ei", "a choice of noise level"),
        (&fidelities, Goal::Minimize, "mes", "several fidelities"),
        (&levels, Goal::Threshold(0.0), "es", "level sets"),
        (&levels, Goal::Maximize, "lse", "optimisation"),
    ] {
        let refusal = simulate(&Simulation::new(goal, prior(), 1), domain, &[0.0; 3], name, Seed::of([0])).unwrap_err();
        assert_eq!(refusal.to_string(), format!("`{name}` does not support {feature}"));
    }
}

#[test]
fn results_may_come_in_any_order() {
    let domain = Domain::with_levels(line(12), &[(1e-3, 1.0)]).unwrap();
    let (mut search, _) = both(&domain, Goal::Maximize, json!("truvar"), &[]);
    let (_, gp) = both(&domain, Goal::Maximize, json!("truvar"), &RESULTS);
    MEASURED.iter().for_each(|&action| search.optimizer.begin(&Point::at(action)).unwrap());
    // This pick takes the three into the belief, in the order in which they began.
    search.pick();
    RESULTS.iter().rev().for_each(|&(action, result)| search.tell(action, result));
    assert_close(&search.pick().1.means, |point| gp.mean(&at(&domain, point)), 1e-9);
}

/// Points far apart are independent, and then every quantity has a closed form.
#[test]
fn the_calculators_match_closed_forms_on_independent_points() {
    let x = line(4) * 100.0;
    let gain = theory::information_gain(&Points::new(x.clone()), &prior(), 0.5, 8).unwrap();
    assert!((gain.greedy - 2.0 * 5f64.ln()).abs() < 1e-12 && (gain.bound / gain.greedy - 1.581_976_7).abs() < 1e-7);
    // After n measurements σ² = 1/(1 + n/0.1).
    let domain = Domain::with_levels(x, &[(0.1, 3.0)]).unwrap();
    let repeats = |xi: f64| (0.1 * (xi.powi(-2) - 1.0)).ceil();
    assert_eq!(theory::shrinking_cost(&domain, &prior(), 0.12, &[0, 2]).unwrap().cost, 2.0 * 3.0 * repeats(0.12));
    // Two epochs count. After the first, only the points within 2 of the threshold are left.
    let (first, second) = (4f64.ln(), (4.0f64 * 25.0).ln());
    let exact = 12.0 * repeats(first.powf(-0.5)) * (4.0 * first).ln()
        + 6.0 * repeats(0.1 / second.sqrt()) * (2.0 * second / 0.01).ln();
    let ours = theory::sufficient_cost(
        &domain,
        &prior(),
        &[0.5, -1.0, 2.5, -3.0],
        Goal::Threshold(0.0),
        &TruVar::default(),
        0.5,
    )
    .unwrap();
    assert!((ours - exact).abs() < 1e-9, "{ours} against {exact}");
    let c1 = 1.0 / 101f64.ln();
    assert!((theory::truvar_steps(10.0, 0.01, 0.1) - (10.0 + 1000.0 * c1)).abs() < 1e-9);
    assert!((theory::ucb_steps(10.0, 0.01, 0.01) - 1e5 * c1).abs() < 1e-7);
    assert_eq!(theory::best_level(&[(10.0, 0.01, 9.0), (10.0, 0.01, 2.0)], 0.1).unwrap().0, 1);
}

#[test]
fn a_run_is_scored_by_f1_and_by_the_epsilon_that_it_meets() {
    let domain = Domain::with_levels(line(4) * 100.0, &[(0.0, 1.0)]).unwrap();
    let truth = [2.0, 1.0, 0.7, -1.0];
    let steps =
        simulate(&Simulation::new(Goal::Threshold(0.5), prior(), 4), &domain, &truth, "var", Seed::of([1])).unwrap();
    for (count, step) in steps.iter().enumerate() {
        let missed: Vec<f64> = (0..3)
            .filter(|&point| steps[..=count].iter().all(|step| step.action != point))
            .map(|point| truth[point])
            .collect();
        let hits = 3.0 - missed.len() as f64;
        assert_eq!(step.f1, Some(2.0 * hits / (hits + 3.0)));
        assert_eq!(step.epsilon, missed.first().map_or(0.0, |value| 2.0 * (value - 0.5)));
    }
}

#[test]
fn the_variances_that_an_action_lowered_rise_again_when_it_fails() {
    let domain = Domain::with_levels(line(12), &[(1e-3, 1.0)]).unwrap();
    let (mut search, gp) = both(&domain, Goal::Maximize, json!("truvar"), &RESULTS);
    let failed = search.pick().0.unwrap();
    let (second, seen) = search.pick();
    assert!(seen.sds[failed] < 0.04);
    search.optimizer.fail(&Point::at(failed)).unwrap();
    search.optimizer.exclude(&Point::at(second.unwrap())).unwrap();
    let (third, seen) = search.pick();
    assert_close(&seen.sds, |point| gp.sd(&at(&domain, point)), 1e-9);
    assert!(![None, Some(failed), second].contains(&third));
}

/// Under this prior every point lies far below the threshold, so all are settled before the first measurement.
#[test]
fn truvar_goes_on_by_the_straddle_rule_once_every_point_is_settled() {
    let domain = Domain::with_levels(line(4) * 100.0, &[(0.0, 1.0)]).unwrap();
    let run = |name: &str| {
        simulate(
            &Simulation::new(Goal::Threshold(9.0), prior(), 4),
            &domain,
            &[0.0, 20.0, 0.0, 0.0],
            name,
            Seed::of([1]),
        )
        .unwrap()
    };
    // A point that was settled as below is classed by its mean all the same.
    assert_eq!((run("lse").len(), run("truvar").len(), run("truvar")[3].f1), (0, 4, Some(1.0)));
}
