//! `rank` over several problems, against SciPy and against values that are worked out by hand.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Project, records, repository};

const STUDY: &str = r#"
[stages.ranks]
op = "rank"
inputs.runs.file = "runs.csv"
params = { by = ["name"], loss = "regret", baseline.name = "m0" }
publish = { "table.csv" = "results/ranks.csv", "notes.txt" = "results/notes.txt" }
[stages.diagram]
op = "rank_figure"
inputs.table.stage = "ranks"
params.heading.title = "Ranks"
publish."figure.svg" = "reports/ranks.svg"
"#;

/// A project whose runs are these, each of a method, a problem, a seed and a regret.
fn with_runs(runs: impl IntoIterator<Item = (usize, usize, usize, f64)>) -> Project {
    let project = Project::toy(STUDY);
    let rows =
        runs.into_iter().map(|(method, problem, seed, regret)| format!("m{method},p{problem},{seed},{regret}\n"));
    project.write("runs.csv", "name,problem,seed,regret\n".to_owned() + &String::from_iter(rows));
    project
}

/// The numbers of each method, in the order of their names.
fn ranked(project: &Project) -> Vec<BTreeMap<String, f64>> {
    project.ok("repro");
    let mut rows = records(&project.read("results/default/ranks.csv"));
    rows.sort_by_key(|row| row["name"].clone());
    let numbers = |row: BTreeMap<String, String>| {
        row.into_iter().filter_map(|(name, cell)| Some((name, cell.parse().ok()?))).collect()
    };
    rows.into_iter().map(numbers).collect()
}

#[test]
fn friedman_and_wilcoxon_under_holm_agree_with_scipy() {
    let cases: Vec<Value> =
        serde_json::from_slice(&std::fs::read(repository("tests/golden/rank_tests.json")).unwrap()).unwrap();
    assert_eq!(cases.len(), 3);
    for case in cases {
        let losses: Vec<Vec<f64>> = serde_json::from_value(case["losses"].clone()).unwrap();
        let is_near = |found: f64, expected: &Value| (found / expected.as_f64().unwrap() - 1.0).abs() < 1e-9;
        let friedman = calibo_core::stats::rank_tests::Friedman::new(&losses);
        assert!(is_near(friedman.statistic, &case["statistic"]) && is_near(friedman.p, &case["p"]), "{friedman:?}");
        let runs = losses.iter().enumerate().flat_map(|(problem, losses)| {
            losses.iter().enumerate().map(move |(method, &loss)| (method, problem, 0, loss))
        });
        for (method, row) in ranked(&with_runs(runs)).iter().enumerate() {
            assert!(is_near(row["mean_rank"], &case["mean_ranks"][method]), "{row:?}");
            assert!(method == 0 || is_near(row["p"], &case["holm_against_first"][method - 1]), "{row:?}");
        }
    }
}

#[test]
fn problems_are_not_seeds_and_no_regret_is_negative() {
    // Over the problems, the seeds of m0 have the means 1, 1 and 10, and those of m1 are 1, 2 and 3 above them.
    let runs = (0..18).map(|run| (run / 9, run / 3 % 3, run % 3)).map(|(method, problem, seed)| {
        (method, problem, seed, [0, 0, 9][seed] as f64 + (problem + method * (seed + 1)) as f64)
    });
    let project = with_runs(runs);
    let rows = ranked(&project);
    let t = 4.302_652_729_7; // Student's 97.5% point at 2 degrees of freedom
    let found = [rows[0]["regret"], rows[0]["low"], rows[0]["high"], rows[1]["difference_high"]];
    let expected = [4.0, 0.0, 4.0 + 3.0 * t, 2.0 + t / 3.0_f64.sqrt()];
    assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-6), "{found:?}");
    let notes = project.read("results/default/notes.txt");
    let words =
        ["3 problems with 3 seeds each", "Friedman", "Wilcoxon", "Holm", "paired t-test", "fewer than 6 problems"];
    assert!(words.iter().all(|words| notes.contains(words)), "{notes}");

    project.edit("runs.csv", "m1,p2,0,", "m1,p2,1,");
    project.run("repro").exits(1).says("`m1` does not have one run for each problem and seed");
}

#[test]
fn the_diagram_joins_only_methods_that_do_not_differ() {
    // m0 and m1 take turns to win, and m2 always loses.
    let regret = |method: usize, problem: usize| if method == 2 { 5.0 } else { ((method + problem) % 2) as f64 };
    let project = with_runs((0..30).map(|run| (run % 3, run / 3, 0, regret(run % 3, run / 3))));
    assert_eq!(Vec::from_iter(ranked(&project).iter().map(|row| row["tied_to_rank"])), [2.0, 2.0, 3.0]);
    let svg = project.read("reports/default/ranks.svg");
    assert!(svg.contains(">m1 (1.50)<") && svg.contains(">m2 (3.00)<") && svg.matches("#0072b2").count() == 1, "{svg}");
}
