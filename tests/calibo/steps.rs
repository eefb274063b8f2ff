//! What a trace holds for each step, and the sums that stand in for traces that are too large to commit.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Project, records};

const STUDY: &str = r#"
[vars]
keep = []
[stages.splits]
op = "synthetic_split"
matrix = { problem = ["Ackley", "Sphere"], dim = [1, 3], seed = [0, 1] }
params = { problem = "${problem}", dim = "${dim}", seed = "${seed}", pool = 60, test = 50, noise = 0.1 }
[stages.runs]
op = "bo"
matrix = { surrogate = "gp", problem = ["Ackley", "Sphere"], dim = [1, 3], seed = [0, 1] }
inputs.split = { stage = "splits" }
params = { surrogate = "gp", acquisition = "ei", seed = "${seed}", start_rows = 3, steps = 4, record_start = true, levels = { from = 0.25, to = 0.75, count = 3 }, keep_predictions = "${keep}" }
[stages.sums]
op = "step_sums"
parts = "seed"
inputs.traces = { stage = "runs" }
params.by = ["problem", "surrogate"]
[stages.means]
op = "step_means"
inputs.sums = { stage = "sums" }
params.by = ["surrogate"]
publish."table.csv" = "results/means.csv"
"#;

/// The columns of one of a task's files, as numbers. An empty cell is NaN.
fn columns(project: &Project, task: &str, file: &str) -> BTreeMap<String, Vec<f64>> {
    let shown = project.json(&format!("show {task} --rows 1000"));
    let file = shown["files"].as_array().unwrap().iter().find(|other| other["name"] == file).unwrap();
    let cell = |row: &Value, column: usize| row[column].as_str().unwrap().parse().unwrap_or(f64::NAN);
    let cells = |column: usize| file["rows"].as_array().unwrap().iter().map(|row| cell(row, column)).collect();
    let names = file["columns"].as_array().unwrap().iter().enumerate();
    names.map(|(column, name)| (name.as_str().unwrap().to_owned(), cells(column))).collect()
}

#[test]
fn the_means_by_step_are_those_of_the_traces() {
    let project = Project::toy(STUDY);
    project.ok("repro");
    let traces = ["Ackley", "Sphere"].map(|problem| {
        [(1, 0), (1, 1), (3, 0), (3, 1)].map(|(dim, seed)| {
            columns(&project, &format!("runs[problem={problem},dim={dim},seed={seed}]"), "records.bin")
        })
    });
    let rows = records(&project.read("results/default/means.csv"));
    assert_eq!(rows.len(), 5 + 5 + 3);
    for row in rows {
        let [x, ours, high] = ["x", "mean", "high"].map(|name| row[name].parse::<f64>().unwrap());
        let value = |trace: &BTreeMap<String, Vec<f64>>| {
            let share = |level: usize, step: usize| trace[&format!("below_{level}")][step] / 50.0;
            match &*row["measure"] {
                "regret" => trace["regret"][x as usize],
                "curve" => (0..5).map(|step| share((4.0 * x) as usize, step)).sum::<f64>() / 5.0,
                _ => (1..=3).map(|level| (share(level, x as usize) - level as f64 / 4.0).powi(2)).sum::<f64>() / 3.0,
            }
        };
        let [a, b] = traces.each_ref().map(|runs| ndarray::arr1(&runs.each_ref().map(value)));
        let mean = (a.sum() + b.sum()) / 8.0;
        let error = (a.var(1.0) / 4.0 + b.var(1.0) / 4.0).sqrt() / 2.0;
        assert!((ours - mean).abs() <= 1e-3 * mean && (high - mean - error).abs() <= 2e-3 * high, "{row:?}");
        assert_eq!(row["runs"], "8");
    }
    // The committed sums are enough.
    let project = project.without_cache();
    project.edit("pipeline.toml", "by = [\"surrogate\"]", "by = [\"problem\"]");
    assert_eq!(project.ran("repro"), "means:1");
}

#[test]
fn kept_predictions_give_the_scores_of_their_steps() {
    let project = Project::toy(STUDY);
    project.edit("pipeline.toml", "keep = []", "keep = [0, 4]");
    project.ok("repro runs");
    let task = "runs[problem=Sphere,dim=3,seed=0]";
    let trace = columns(&project, task, "records.bin");
    let kept = columns(&project, task, "test_predictions.csv");
    assert_eq!(kept["step"], [[0.0; 50], [4.0; 50]].concat());
    for (step, rows) in [(0, 0..50), (4, 50..100)] {
        let squared_error = rows.clone().map(|row| (kept["y"][row] - kept["mean"][row]).powi(2)).sum::<f64>();
        let log_sd = rows.map(|row| kept["sd"][row].ln()).sum::<f64>() / 50.0;
        assert!(((squared_error / 50.0).sqrt() - trace["rmse"][step]).abs() < 1e-12);
        assert!((-log_sd - 1.418_938_533_204_673 - trace["sharpness"][step]).abs() < 1e-9);
    }
    assert!(trace["picked_mean"][0].is_nan() && trace["picked_sd"][1..].iter().all(|&sd| sd > 0.0));
    project.run("repro runs --set keep=[5]").exits(2).says("keep_predictions");
}
