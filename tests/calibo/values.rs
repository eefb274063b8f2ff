//! Operations and wrappers against values that are worked out by hand.

use std::collections::BTreeMap;

use calibo::{
    Component, Result,
    numeric::{Points, Rng, Seed},
    problem::Observations,
    stats::Correlation,
    surrogate::{FitSeeds, Posterior, Prediction, Spread, Surrogate, surrogates},
    table::{Table, Values},
};
use ndarray::{Array2, array};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    plain_gp::cdf,
    support::{Project, records, repository},
};

/// It predicts N(1, 2²) whatever it is fitted to, and draws 3.
#[derive(Serialize, Deserialize)]
struct Fixed {}

impl Component for Fixed {
    const NAME: &'static str = "fixed";
    const MODULE: &'static str = module_path!();
}

impl Surrogate for Fixed {
    fn fit(&self, _: &Observations, _: FitSeeds) -> Result<Box<dyn Posterior>> {
        Ok(Box::new(Self {}))
    }
}

impl Posterior for Fixed {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        let each = |value: f64| vec![value; points.count()];
        Ok(Prediction::new(each(1.0), each(2.0)).with_latent_sd(each(0.5)))
    }

    fn draw(&self, points: &Points, _: &mut Rng) -> Result<Option<Vec<f64>>> {
        Ok(Some(vec![3.0; points.count()]))
    }
}

/// The mean, the SD, the latent SD and a draw of `wrapper` around `Fixed`, fitted to `y`.
fn wrapped(mut wrapper: Value, y: Vec<f64>) -> [f64; 4] {
    wrapper["surrogate"] = "fixed".into();
    let model = surrogates().with(|model: Fixed| Box::new(model)).select(&wrapper).unwrap().component;
    let data = Observations::new(Array2::zeros((y.len(), 1)), y).unwrap();
    let posterior = model.fit(&data, FitSeeds::new(Seed::of([0]), 0)).unwrap();
    let point = Points::new(array![[0.0]]);
    let Prediction { mean, sd, latent_sd, .. } = posterior.predict(&point).unwrap();
    [mean[0], sd[0], latent_sd.unwrap()[0], posterior.draw(&point, &mut Seed::of([0]).rng()).unwrap().unwrap()[0]]
}

#[track_caller]
fn assert_near(ours: &[f64], expected: &[f64], tolerance: f64) {
    let is_near = ours.len() == expected.len() && ours.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance);
    assert!(is_near, "{ours:?} against {expected:?}");
}

#[test]
fn scaling_multiplies_each_sd_and_a_draws_distance_from_the_mean() {
    assert_near(&wrapped(json!({ "name": "scaled", "factor": 10 }), vec![0.0]), &[1.0, 20.0, 5.0, 21.0], 1e-6);
}

#[test]
fn the_sound_settings_give_predictions_in_the_objectives_units() {
    // The mean of the data is 10, and their SD 3.
    assert_near(&wrapped(json!({ "name": "sound" }), vec![7.0, 13.0]), &[13.0, 6.0, 1.5, 19.0], 1e-6);
}

#[test]
fn recalibration_moves_the_prediction_to_the_distribution_of_the_data() {
    let quantile = |p: f64| (0..50).fold(0.0, |z: f64, step| z + (p - cdf(z)).signum() * 0.5f64.powi(step - 2));
    let y = (0..2000).map(|i| 1.8 + quantile((f64::from(i) + 0.5) / 2000.0)).collect();
    let moved = wrapped(json!({ "name": "recalibrated", "folds": 10, "points": 200, "reach": 3 }), y);
    assert_near(&moved, &[1.8, 1.0, 0.25, 2.8], 0.01);
}

/// It predicts the mean and SD of the rows that it was fitted to, and draws that mean.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Average {
    mean: f64,
    sd: f64,
}

impl Component for Average {
    const NAME: &'static str = "average";
    const MODULE: &'static str = module_path!();
}

impl Surrogate for Average {
    fn fit(&self, data: &Observations, _: FitSeeds) -> Result<Box<dyn Posterior>> {
        let y = ndarray::aview1(data.y());
        Ok(Box::new(Self { mean: y.mean().unwrap(), sd: y.std(0.0) }))
    }
}

impl Posterior for Average {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        Ok(Prediction::new(vec![self.mean; points.count()], vec![self.sd; points.count()]))
    }

    fn draw(&self, points: &Points, _: &mut Rng) -> Result<Option<Vec<f64>>> {
        Ok(Some(vec![self.mean; points.count()]))
    }
}

#[test]
fn the_published_recalibration_agrees_with_numpy() {
    let golden = std::fs::read(repository("tests/golden/recalibration.json")).unwrap();
    let golden: BTreeMap<String, Vec<f64>> = serde_json::from_slice(&golden).unwrap();
    let first = |rows: usize| Observations::new(Array2::zeros((rows, 1)), golden["y"][..rows].to_vec()).unwrap();
    let point = Points::new(array![[0.0]]);
    for (picks_with_last_fold, picked, rows) in [(true, "picked_by_last_fold", 21), (false, "picked_by_whole", 23)] {
        let settings = json!({
            "name": "recalibrated-as-published", "surrogate": "average", "folds": 10, "points": 100, "reach": 3,
            "picks_with_last_fold": picks_with_last_fold,
        });
        let model = surrogates().with(|model: Average| Box::new(model)).select(&settings).unwrap().component;
        // The result is the same whether or not the step before left its map behind.
        if picks_with_last_fold {
            model.fit(&first(22), FitSeeds::new(Seed::of([0]), 0)).unwrap();
        }
        let posterior = model.fit(&first(23), FitSeeds::new(Seed::of([0]), 1)).unwrap();
        let Prediction { mean, sd, .. } = posterior.predict(&point).unwrap();
        assert_near(&[mean[0], sd[0]], &golden["scored"], 1e-6);
        assert_near(&posterior.mean_and_spread(&point, Spread::Sqrt).unwrap().concat(), &golden[picked], 1e-6);
        let unmapped = golden["y"][..rows].iter().sum::<f64>() / rows as f64;
        assert_near(&posterior.draw(&point, &mut Seed::of([0]).rng()).unwrap().unwrap(), &[unmapped], 1e-12);
    }
    let settings = json!({
        "name": "recalibrated-as-published", "surrogate": { "name": "scaled", "surrogate": "average", "factor": 0.05 },
        "folds": 10, "points": 100, "reach": 3, "picks_with_last_fold": true, "maps_first_record": true, "knot_width": 1e-15,
    });
    let model = surrogates().with(|model: Average| Box::new(model)).select(&settings).unwrap().component;
    let Prediction { mean, sd, .. } =
        model.fit(&first(23), FitSeeds::new(Seed::of([0]), 0)).unwrap().predict(&point).unwrap();
    assert_near(&[mean[0], sd[0]], &golden["first_of_a_narrow_model"], 1e-6);
}

#[test]
fn a_correlation_can_change_its_sign_within_groups() {
    let table = Table::new([
        ("x", Values::Numbers(vec![0.0, 1.0, 2.0, 4.0, 5.0, 6.0])),
        ("y", Values::Numbers(vec![2.0, 0.0, 1.0, 6.0, 4.0, 5.0])),
        ("group", Values::Texts(["a", "a", "a", "b", "b", "b"].map(String::from).to_vec())),
    ])
    .unwrap();
    let plain = Correlation::new(&table, "x", "y", None).unwrap();
    let partial = Correlation::new(&table, "x", "y", Some("group")).unwrap();
    // With 4 degrees of freedom p = 1 − r(3 − r²)/2. With 3, and r = −½, it is ⅔ − √3/2π.
    let r = 22.0 / 28.0;
    let expected = [r, 1.0 - r * (3.0 - r * r) / 2.0, -0.5, 2.0 / 3.0 - 3f64.sqrt() / std::f64::consts::TAU];
    assert_near(&[plain.r, plain.p, partial.r, partial.p], &expected, 1e-9);
}

/// The table that `operation` makes of two short campaigns, as a function from a column to its numbers.
fn of_two_campaigns(operation: &str, params: &str) -> impl Fn(&str) -> Vec<f64> + use<> {
    let project = Project::toy(&format!(
        "[stages.runs]\nop = 'concat'\nmatrix = {{ rule = 'r', seed = [0, 1] }}\ninputs.tables.file = '${{seed}}.csv'\n\
         [stages.out]\nop = '{operation}'\ninputs.runs.stage = 'runs'\nparams = {params}\n\
         publish.'table.csv' = 'results/out.csv'"
    ));
    project.write("0.csv", "round,price,cost,epsilon\n1,1,1,8\n2,1,2,0\n2,1,3,4\n3,3,6,0\n");
    project.write("1.csv", "round,price,cost,epsilon\n1,2,2,6\n2,2,4,2\n");
    project.ok("repro");
    let rows = records(&project.read("results/default/out.csv"));
    move |column| rows.iter().map(|row| row[column].parse().unwrap()).collect()
}

#[test]
fn a_curve_holds_each_runs_last_value_until_its_next_measurement() {
    let column = of_two_campaigns("curves", "{ by = ['rule'], x = 'cost', values = ['epsilon'] }");
    assert_eq!(column("cost"), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    // The runs are at 8, 0, 4, 4, 4, 0 and at 6, 6, 6, 2, 2, 2. The error of two values is half their distance.
    assert_eq!(column("mean"), [7.0, 3.0, 5.0, 3.0, 3.0, 1.0]);
    assert_eq!(column("low"), [6.0, 0.0, 4.0, 2.0, 2.0, 0.0]);
    assert_eq!(column("upper_quartile"), [7.5, 4.5, 5.5, 3.5, 3.5, 1.5]);
}

#[test]
fn a_campaign_has_arrived_only_once_its_error_stays_down() {
    let column = of_two_campaigns("outcomes", "{ budget = 5, target = 1 }");
    assert_eq!(column("error"), [4.0, 2.0]);
    assert_eq!(column("mean_error"), [(8.0 * 2.0 + 4.0 * 2.0) / 5.0, (6.0 * 4.0 + 2.0) / 5.0]);
    assert_eq!(
        [column("arrived"), column("cost_to_target"), column("rounds_to_target")],
        [[1.0, 0.0], [6.0, 4.0], [3.0, 2.0]]
    );
    assert_eq!(column("price_rise"), [2.0, 0.0]);
}

#[test]
fn a_label_that_looks_like_a_formula_passes_between_stages_unchanged() {
    let project = Project::toy(
        r#"
[stages.rows]
op = "row"
matrix.group = ["-OMe", "=O", "+H", "@x", "'-Me"]
params.cells = { group = "${group}", y = 1 }
[stages.whole]
op = "concat"
inputs.tables.stage = "rows"
[stages.kept]
op = "table"
inputs.table.stage = "whole"
params = { heading.title = "T", columns = [{ column = "group" }], where.group = ["-OMe", "=O", "+H", "@x", "'-Me"] }
publish."table.csv" = "results/kept.csv"
[stages.seen]
op = "command"
inputs.table.stage = "whole"
params = { args = ["cp", "{table}", "seen.txt"], outputs = ["seen.txt"] }
publish."seen.txt" = "results/seen.txt"
"#,
    );
    project.ok("repro");
    assert_eq!(project.read("results/default/seen.txt"), "group,y\n'-Me,1\n+H,1\n-OMe,1\n=O,1\n@x,1\n");
    assert_eq!(project.read("results/default/kept.csv"), "group,y\n''-Me,1\n'+H,1\n'-OMe,1\n'=O,1\n'@x,1\n");
}

#[test]
fn defaults_fill_in_what_a_stage_leaves_out() {
    let project = Project::toy(
        r#"
[defaults.rows]
op = ["row"]
params.cells = { name = "${stage}", unit = "mg" }
publish."table.csv" = "results/${stage}.csv"
[stages]
first = { op = "row" }
second = { op = "row", params.cells.unit = "g" }
"#,
    );
    project.ok("repro");
    assert_eq!(project.read("results/default/first.csv"), "name,unit\nfirst,mg\n");
    assert_eq!(project.read("results/default/second.csv"), "name,unit\nsecond,g\n");
    project.edit("pipeline.toml", "[\"row\"]", "[\"rows\"]");
    project.run("repro").exits(2).says("pipeline.toml:3").says("did you mean `row`?");
}
