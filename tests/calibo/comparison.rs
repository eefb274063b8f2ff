//! Our numbers beside published ones, on made-up tables whose answers are known.

use std::collections::BTreeMap;

use crate::support::{Project, records};

type Row = BTreeMap<String, String>;

/// Runs `stages` on `files`, and returns the rows of the stage `last`.
fn rows_of(stages: &str, files: &[(&str, &str)]) -> Vec<Row> {
    let out = "[stages.out]\nop = 'concat'\ninputs.tables.stage = 'last'\npublish.'table.csv' = 'results/out.csv'";
    let project = Project::toy(&format!("{stages}\n{out}"));
    files.iter().for_each(|(name, text)| project.write(name, text));
    project.ok("repro");
    records(&project.read("results/default/out.csv"))
}

fn beside(form: &str, value: &str, ours: &str, paper: &str) -> Vec<Row> {
    let stage = format!(
        "[stages.last]
        op = 'beside'
        inputs = {{ ours.file = 'ours.csv', published.file = 'paper.csv' }}
        params = {{ keys = ['k'], form = '{form}', values = [{{ column = 'v', label = 'V', {value} }}] }}"
    );
    rows_of(&stage, &[("ours.csv", ours), ("paper.csv", paper)])
}

#[track_caller]
fn assert_numbers(rows: &[Row], column: &str, expected: &[f64]) {
    let found: Vec<f64> = rows.iter().map(|row| row[column].parse().unwrap()).collect();
    let is_near = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-9);
    assert!(found.len() == expected.len() && is_near, "{column}: {found:?}");
}

#[test]
fn a_gap_counts_both_errors_and_the_rounding() {
    let compare = |form| {
        let paper = "k,v,se,low,high\na,1.500000,0.4,1,2\nb,0.016,0.000,0,1\nc,1,1,0,2\n";
        beside(form, "error = 'se', interval = ['low', 'high']", "k,v,se\nb,0.0166,0\na,2.7,0.3\n", paper)
    };
    let rows = compare("cells");
    assert_numbers(&rows, "v_gap", &[2.4, 0.6 * 6f64.sqrt()]);
    assert_eq!([&rows[0]["v_inside"], &rows[1]["v_inside"]], ["no", "yes"]);
    // The two differ by 80% and 3.75%.
    assert_eq!(
        compare("sentence")[0]["sentence"],
        "Of 2 cells, ours lies in the printed interval in 1, the gap is at most two errors in 1, and the median \
         difference is 42%; the largest gap is 2.4 errors (a)."
    );
}

#[test]
fn the_papers_sampling_error_is_ours_rescaled_to_its_seeds() {
    let ours = "k,mean,se,units,theirs\na,3,0.3,16,9\nb,1,0.5,5,5\n";
    let paper = "k,v\na,2.000000\nb,2.000000\n";
    let rows = beside("cells", "ours = 'mean', error = 'se', published_units = 'theirs'", ours, paper);
    assert_numbers(&rows, "v_paper_error", &[0.4, 0.5]);
    assert_numbers(&rows, "v_gap", &[2.0, -(2f64.sqrt())]);
}

#[test]
fn a_printed_value_is_in_our_range_if_it_may_have_been_before_rounding() {
    let ours = "k,v,low,high\na,1,0.0004,2\nb,1,0.0006,2\nc,1,,\n";
    let rows = beside("cells", "range = ['low', 'high']", ours, "k,v\na,0.000\nb,0.000\nc,1\n");
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["v_inside"])), ["yes", "no", ""]);
}

fn summary(sampling: &str, runs: &str) -> Vec<Row> {
    let stage = format!(
        "[stages.last]
        op = 'summarise'
        inputs.runs.file = 'runs.csv'
        params = {{ by = [{{ column = 'm' }}], values = ['y'], balance = ['problem'], sampling = {{ {sampling} }} }}"
    );
    rows_of(&stage, &[("runs.csv", runs)])
}

#[test]
fn the_sampling_error_leaves_out_the_problems_and_keeps_a_seeds_runs_together() {
    // The seeds' means are 1 and 3 on p, for an error of 1, and 100 and 106 on q, for 3.
    let on_p = "m,problem,seed,y\na,p,0,0\na,p,0,2\na,p,1,2\na,p,1,4\n";
    for (on_q, error) in [
        ("a,q,0,100\na,q,1,106\n", 2.0),
        ("a,q,0,106\na,q,1,100\n", 1.0),
        ("a,q,2,100\na,q,3,106\n", 10f64.sqrt() / 2.0),
    ] {
        let rows = summary("over = 'seed'", &format!("{on_p}{on_q}"));
        assert_numbers(&rows, "y", &[52.5]);
        assert_numbers(&rows, "y_sampling_error", &[error]);
        assert_numbers(&rows, "units", &[2.0]);
    }
}

#[test]
fn the_range_of_a_mean_of_five_is_binomial_for_a_coin() {
    // With one seed in five at 1, a mean of five is 0 with chance 0.33, above 0.4 with 0.058, and above 0.6 with 0.007.
    let runs: String = (0..20).map(|seed| format!("a,p,{seed},{}\n", u8::from(seed % 5 == 0))).collect();
    let rows = summary("over = 'seed', range_of = 5", &format!("m,problem,seed,y\n{runs}b,p,0,1\nb,p,1,2\n"));
    assert_numbers(&rows[..1], "y_range_low", &[0.0]);
    assert_numbers(&rows[..1], "y_range_high", &[0.6]);
    assert_eq!(rows[1]["y_range_high"], "", "two seeds cannot tell the range of five");
}

#[test]
fn a_fit_without_one_problem_is_compared_under_the_printed_names() {
    let stages = "[stages.means]
        op = 'summarise'
        inputs.runs.file = 'runs.csv'
        params = { by = [{ column = 'problem' }], values = ['x', 'y'], except.problem = 'odd' }
        [stages.fit]
        op = 'ols'
        inputs.table.stage = 'means'
        params.formula = 'y ~ x'
        [stages.last]
        op = 'beside'
        inputs = { ours.stage = 'fit', published.file = 'paper.csv' }
        params.keys = ['term']
        params.terms = [{ of = 'x', label = 'Slope' }]
        params.form = 'cells'
        params.values = [{ column = 'coef', label = 'Coefficients' }]";
    // Without `odd`, the line of least squares is y = 0.5 + 1.5x.
    let runs = "problem,x,y\np,0,0\np,0,2\nodd,9,-50\nq,1,1\nr,2,4\n";
    let rows = rows_of(stages, &[("runs.csv", runs), ("paper.csv", "term,coef\nSlope,2\nintercept,1\n")]);
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["term"])), ["Slope", "intercept"]);
    assert_numbers(&rows, "coef_ours", &[1.5, 0.5]);
}

#[test]
fn a_published_fit_is_applied_to_our_rows() {
    let stage = "[stages.last]
        op = 'beside_fit'
        inputs = { ours.file = 'ours.csv', published.file = 'paper.csv' }
        params.model = { formula = 'y ~ x + problem', baselines.problem = 'q' }
        params.terms = [{ of = 'problem[p]', label = 'P' }]
        params.by = 'problem'";
    // The printed model is y = 1 + 2x, and 10 more on p. It has no term for r.
    let ours = "problem,x,y\nq,1,4\nq,3,7\np,0,8\np,1,10\nr,1,0\n";
    let rows = rows_of(stage, &[("ours.csv", ours), ("paper.csv", "term,coef\nx,2\nintercept,1\nP,10\n")]);
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["problem"])), ["p", "q", "All"]);
    assert_numbers(&rows, "paper", &[12.0, 5.0, 8.5]);
    assert_numbers(&rows, "difference", &[-3.0, 0.5, -1.25]);
}
