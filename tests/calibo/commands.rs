//! `run`, `assess` and `regress` on people's own tables.

use crate::support::{BINARY, Files, Output, Project};

const SURROGATES: [&str; 5] = ["gp", "de", "rf", "bnn-small", "bnn"];

fn with_table(header: &str, rows: usize, row: impl Fn(f64) -> String) -> Project {
    let body: String = (0..rows).map(|i| row(i as f64) + "\n").collect();
    Project::holding(&Files::from([("t.csv".into(), format!("{header}\n{body}").into())]))
}

#[test]
fn regress_explains_what_it_cannot_fit() {
    let project = with_table("y,x,twice,flat,one", 12, |i| format!("{},{i},{},7,a", (i * i).sin(), 2.0 * i + 1.0));
    for (formula, words) in [
        ("flat~x", "the response `flat` is constant"),
        ("y~x+one", "`one` has only one level, `a`"),
        ("y~x+twice", "`twice` is a combination of `intercept`, `x`"),
        ("y~xx", "did you mean `x`?"),
        ("y~x+", "a column name is missing"),
    ] {
        let output = project.run(&format!("regress t.csv --formula {formula}")).exits(2).says(words);
        assert!(output.stdout.is_empty());
    }
}

#[test]
fn degenerate_tables_give_finite_scores() {
    let identical = with_table("x,z,y", 20, |i| format!("1,{},{}", 1.0 + 1e-13 * i, i % 2.0));
    let constant = with_table("x,y", 20, |i| format!("{i},3"));
    for (project, surrogate) in
        [&identical, &constant].into_iter().flat_map(|project| SURROGATES.map(|surrogate| (project, surrogate)))
    {
        let output = project
            .ok(&format!("run t.csv --test t.csv --surrogate {surrogate} --acquisition ei --iterations 3 --json"))
            .says("is constant");
        assert!(
            ["total_regret", "calibration_mse", "sharpness"].iter().all(|key| output.json()[key].is_f64()),
            "{surrogate}"
        );
    }
}

#[test]
fn a_run_never_picks_a_row_twice() {
    let project = with_table("x,y", 14, |i| format!("{i},{}", (i - 9.0).abs()));
    let run = "run t.csv --test t.csv --surrogate rf --acquisition ucb --start-rows 2 --as-is --iterations";
    let result = project.json(&format!("{run} 12"));
    let mut picks: Vec<u64> = serde_json::from_value(result["picks"].clone()).unwrap();
    // The regret starts at 8, and follows the best row so far.
    let regrets = picks.iter().scan(8.0, |best: &mut f64, &row| {
        *best = best.min((row as f64 - 10.0).abs());
        Some(*best)
    });
    assert_eq!(result["total_regret"], 8.0 + regrets.sum::<f64>());
    picks.sort();
    assert_eq!(picks, Vec::from_iter(3..=14));
    project.run(&format!("{run} 13")).exits(2).says("take at most 12 steps");
}

#[test]
fn a_bad_cell_is_named() {
    for cell in ["NaN", "inf", "", "n/a"] {
        let project = with_table("x,y", 20, |i| if i == 4.0 { format!("4,{cell}") } else { format!("{i},{i}") });
        let output = project.run("assess t.csv t.csv --surrogate gp --json").exits(2).says("t.csv, line 6: column `y`");
        assert!(output.json()["error"].is_string());
    }
}

#[test]
fn standardising_removes_the_units() {
    let score = |unit: f64| {
        with_table("y,x", 30, |i| format!("{},{}", unit * (i / 4.0).sin(), i / unit))
            .json("assess t.csv t.csv --surrogate gp --objective y")
    };
    let (plain, scaled) = (score(1.0)["rmse"].as_f64().unwrap(), score(1e150)["rmse"].as_f64().unwrap());
    assert!(plain < 0.05 && (plain - scaled).abs() < 1e-4);
}

#[test]
fn a_row_that_may_be_a_total_is_never_fitted_unasked() {
    let project = with_table("name,x,y", 9, |i| format!("{},{i},{}", if i == 8.0 { "Total" } else { "a" }, i.sin()));
    project.run("regress t.csv --formula y~x").exits(2).says("line 10: `Total` may mark a row of totals");
    project.ok("regress t.csv --formula y~x --categorical name").says("9 rows");
}

fn coefficients(project: &Project, formula: &str) -> (Vec<f64>, serde_json::Value) {
    let command = project.command(BINARY).args(["regress", "t.csv", "--json", "--formula", formula]).spawn();
    let reply = Output::of(command.unwrap()).exits(0).json();
    (reply["terms"].as_array().unwrap().iter().map(|term| term["coef"].as_f64().unwrap()).collect(), reply)
}

fn is_near(values: &[f64], expected: &[f64]) -> bool {
    values.len() == expected.len() && values.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9)
}

#[test]
fn an_interaction_of_factors_alone_fits_every_cells_mean() {
    let means = [1.0, 2.0, 4.0, 8.0];
    let project = with_table("a,b,y", 8, |i| {
        let cell = i as usize % 4;
        format!("{},{},{}", ["p", "q"][cell % 2], ["u", "v"][cell / 2], means[cell] + if i < 4.0 { 0.5 } else { -0.5 })
    });
    // As in statsmodels: the first cell, the step to v, and the step to q within u and within v.
    assert!(is_near(&coefficients(&project, "y ~ a:b").0, &[1.0, 3.0, 1.0, 4.0]));
    assert!(is_near(&coefficients(&project, "y ~ 0 + a:b").0, &means));
    assert!(is_near(&coefficients(&project, "y ~ a + b - 1").0, &[0.25, 2.75, 4.5]));
}

#[test]
fn a_line_may_be_forced_through_the_origin() {
    let project = with_table("x,y", 3, |i| format!("{},{}", i + 1.0, [2, 4, 7][i as usize]));
    for formula in ["y ~ x - 1", "y ~ 0 + x", "y~x-1", "y ~ -1 + x"] {
        let (slope, reply) = coefficients(&project, formula);
        assert!(is_near(&[slope[0], reply["r_squared"].as_f64().unwrap()], &[31.0 / 14.0, 961.0 / 966.0]), "{formula}");
    }
    assert_eq!(coefficients(&with_table("IL-1,y", 4, |i| format!("{i},{}", i * i)), "y ~ IL-1").0.len(), 2);
}

#[test]
fn an_exact_fit_has_errors_of_zero_and_a_note() {
    let project = with_table("x,xx,y", 21, |x| format!("{x},{},{}", x * x, 1.0 + x + x * x));
    let (values, reply) = coefficients(&project, "y ~ x + xx");
    assert!(is_near(&values, &[1.0; 3]) && reply["terms"][1]["std_err"] == 0.0 && reply["terms"][1]["p"].is_null());
    project.ok("regress t.csv --formula y~x+xx --robust").says("The terms give `y` exactly");
}
