//! Values from other implementations, held to the tolerances in `tests/golden/README.md`.

use std::fs;

use calibo::{
    numeric::Points,
    problem::{Observations, SyntheticProblem},
    surrogate::{
        Posterior,
        gp::{Gp, GpPosterior},
    },
};
use ndarray::{Array2, s};
use serde_json::{Value, from_value};

use crate::support::{Project, files, records, repository};

fn text(name: &str) -> String {
    fs::read_to_string(repository("tests/golden").join(name)).unwrap()
}

fn json(name: &str) -> Value {
    serde_json::from_str(&text(name)).unwrap()
}

fn folder() -> Project {
    Project::holding(&files(&repository("tests/golden"), &[""]))
}

fn observations(name: &str) -> Observations {
    let rows: Vec<Vec<f64>> =
        csv::Reader::from_reader(text(name).as_bytes()).deserialize().map(Result::unwrap).collect();
    let all = Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap();
    Observations::new(all.slice(s![.., ..-1]).to_owned(), all.slice(s![.., -1]).to_vec()).unwrap()
}

#[test]
fn the_study_declares_the_128_problems_and_each_matches_evalset() {
    let listed = Project::study().json("show synthetic_splits[seed=0] --profile paper");
    let names: Vec<&str> =
        listed["tasks"].as_array().unwrap().iter().map(|task| task["task"].as_str().unwrap()).collect();
    let cases: Vec<Value> = text("functions.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!([names.len(), cases.len()], [128, 128]);
    for case in cases {
        let (name, dim) = (case["problem"].as_str().unwrap(), case["dim"].as_u64().unwrap() as usize);
        assert!(names.contains(&format!("synthetic_splits[dim={dim},problem={name},seed=0]").as_str()), "{name} {dim}");
        let problem = SyntheticProblem::new(name, dim).unwrap();
        let numbers = |value: &Value| from_value::<Vec<f64>>(value.clone()).unwrap();
        assert_eq!(
            problem.bounds(),
            numbers(&case["lower"]).into_iter().zip(numbers(&case["upper"])).collect::<Vec<_>>(),
            "{name}"
        );
        for (x, f) in case["x"].as_array().unwrap().iter().zip(numbers(&case["f"])) {
            assert!((problem.value(&numbers(x)) - f).abs() <= 1e-9 * f.abs(), "{name} {dim}");
        }
    }
}

#[test]
fn the_gp_matches_botorch() {
    let project = folder();
    for (name, expected) in json("gp/expected.json").as_object().unwrap() {
        let scores = project.json(&format!("assess gp/{name}.train.csv gp/{name}.test.csv --surrogate gp --as-is"));
        for (metric, tolerance) in [("calibration_mse", 1e-4), ("sharpness", 2e-3)] {
            assert!(
                (scores[metric].as_f64().unwrap() - expected[metric].as_f64().unwrap()).abs() < tolerance,
                "{name} {metric}"
            );
        }
        let train = observations(&format!("gp/{name}.train.csv"));
        let hyper = Gp::default().hyperparameters(&train).unwrap();
        let fitted = [
            ("noise_variance", hyper.noise_variance),
            ("mean", hyper.mean),
            ("outputscale", hyper.outputscale),
            ("lengthscale", hyper.lengthscales[0]),
        ];
        for (key, ours) in fitted {
            assert!((ours / expected[key].as_f64().unwrap() - 1.0).abs() < 0.01, "{name} {key}: {ours}");
        }
        let points = Points::new(observations(&format!("gp/{name}.test.csv")).x().rows().slice(s![..5, ..]).to_owned());
        let prediction = GpPosterior::new(hyper, &train).unwrap().predict(&points).unwrap();
        for (key, ours) in
            [("mean", prediction.mean), ("sd_with_noise", prediction.sd), ("sd_latent", prediction.latent_sd.unwrap())]
        {
            let theirs: Vec<f64> = from_value(expected["first_five_test_rows"][key].clone()).unwrap();
            assert!(ours.iter().zip(theirs).all(|(ours, theirs)| (ours / theirs - 1.0).abs() < 0.01), "{name} {key}");
        }
    }
}

#[test]
fn the_gp_picks_the_rows_that_botorch_picks() {
    let project = folder();
    for (rule, picks) in json("gp/picks.json").as_object().unwrap() {
        let options = format!("--surrogate gp --acquisition {rule} --iterations 10 --start-rows 30 --as-is");
        assert_eq!(
            project.json(&format!("run ackley-5d.pool.csv --test ackley-5d.test.csv {options}"))["picks"],
            *picks
        );
    }
}

#[test]
fn least_squares_matches_statsmodels() {
    let fit = folder().json("regress ols_input.csv --formula total_regret~calibration_mse*surrogate+problem --baseline surrogate=GP --baseline problem=mnist");
    let terms = fit["terms"].as_array().unwrap();
    let expected = records(&text("ols_expected.csv"));
    assert_eq!(terms.len(), expected.len());
    for row in expected {
        let ours = terms.iter().find(|term| term["term"] == *row["term"]).unwrap();
        for column in ["coef", "std_err", "t", "p", "ci_low", "ci_high"] {
            assert!(
                (ours[column].as_f64().unwrap() / row[column].parse::<f64>().unwrap() - 1.0).abs() < 1e-8,
                "{} {column}",
                row["term"]
            );
        }
    }
}

#[test]
fn the_wine_grid_matches_scikit_learn() {
    let project = Project::study();
    project.ok("repro svm_wine --profile quick");
    let ours = records(&project.read("results/quick/grids/svm_wine.csv"));
    let theirs = records(&text("svm_wine_grid.csv"));
    assert_eq!([ours.len(), theirs.len()], [10_000; 2]);
    let mut same = 0;
    let mut excess = 0.0;
    for (ours, theirs) in ours.iter().zip(&theirs) {
        let [c, gamma, accuracy] = ["c", "gamma", "accuracy"].map(|column| ours[column].parse::<f64>().unwrap());
        let [log_c, log_gamma, correct] =
            ["log_c", "log_gamma", "correct_of_45"].map(|column| theirs[column].parse::<f64>().unwrap());
        assert!((c.ln() - log_c).abs() < 1e-5 && (gamma.ln() - log_gamma).abs() < 1e-5);
        same += usize::from((45.0 * accuracy).round() == correct);
        excess += (accuracy - correct / 45.0) / 10_000.0;
    }
    println!("{same} cells agree, and the means differ by {excess}");
    assert!(same >= 9700 && excess.abs() < 0.005);
}
