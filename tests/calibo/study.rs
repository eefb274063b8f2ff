//! The paper's study at the size of `smoke`.

use calibo::surrogate::surrogates;
use serde_json::{Value, json};

use crate::support::{Project, records, repository};

#[test]
fn a_second_run_does_nothing() {
    let project = Project::finished();
    let published = project.published();
    // In this copy the files have new times, so the first run makes the index and the large files' stamps anew.
    assert_eq!(project.ran("repro all"), "");
    let before = project.files(&[""]);
    let summary = project.json("repro all");
    assert_eq!([&summary["ran"], &summary["failed"], &summary["committed"]], [0, 0, 0]);
    assert!(summary["cached"].as_u64() > Some(200) && project.files(&[""]) == before);
    assert!(project.published() == published);
    project.ok("status").says("are up to date");
}

#[test]
fn the_whole_study_ends_by_naming_its_report_the_committed_one_and_the_check() {
    let project = Project::finished();
    project.write("reports/paper/scores.txt", "Table 7: the committed score.\n");
    project
        .ok("repro all")
        .says("Table 7: the committed score.")
        .says("Open reports/smoke/index.html and reports/smoke/lecture.html")
        .says("reports/paper/index.html")
        .says("audit --profile paper --recompute 50");
}

#[test]
fn the_report_stands_without_the_side_experiments() {
    let project = Project::finished();
    let summary = project.json("repro all --set side_experiments=false --tag plain");
    assert!(summary["stages"].get("tuning_runs").is_some() && summary["stages"].get("recalibration_runs").is_none());
    let page = project.read("reports/plain/README.md");
    assert!(page.contains("Claim 4.") && !page.contains("Claim 5.") && !page.contains("the-errata"));
}

#[test]
fn one_thread_and_eight_give_the_bytes_of_two() {
    for threads in [1, 8] {
        let project = Project::study();
        project.ok(&format!("repro all -j {threads}"));
        assert!(project.published() == Project::finished().published());
    }
}

#[test]
fn the_tables_have_the_papers_columns_and_rows() {
    let project = Project::finished();
    for (ours, theirs, keys) in [
        ("table5", "supplement_table5", 2),
        ("table6", "supplement_table6", 1),
        ("table7", "supplement_table7", 1),
        ("main_table1", "main_table1", 2),
        ("main_table2", "main_table2", 2),
        ("main_table3", "main_table3", 2),
    ] {
        let text = project.read(&format!("results/smoke/{ours}.csv"));
        let printed = std::fs::read_to_string(repository(&format!("data/published/{theirs}.csv"))).unwrap();
        assert!(records(&printed)[0].keys().all(|column| records(&text)[0].contains_key(column)), "{ours}");
        let labels = |text: &str| {
            text.lines().map(|line| line.split(',').take(keys).collect::<Vec<_>>().join(",")).collect::<Vec<_>>()
        };
        let mut expected = labels(&printed);
        // `smoke` has three of the functions.
        if ours == "table7" {
            expected = [&expected[..11], &["Ackley".to_owned(), "Sphere".to_owned()]].concat();
        }
        assert_eq!(labels(&text), expected);
    }
}

/// Means by name and the regression, worked out again from the runs by another route.
#[test]
fn table_7_is_the_regression_of_the_runs() {
    let project = Project::finished();
    let file = &project.json("show results/smoke/runs.parquet --rows 10000")["files"][0];
    let cell = |row: &Value, name: &str| {
        row[file["columns"].as_array().unwrap().iter().position(|column| column == name).unwrap()]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let mut groups = std::collections::BTreeMap::<String, Vec<[f64; 2]>>::new();
    for row in file["rows"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| cell(row, "study") == "synthetic" && cell(row, "acquisition") != "random")
    {
        let group = ["problem", "surrogate", "acquisition"].map(|name| cell(row, name)).join(",");
        groups
            .entry(group)
            .or_default()
            .push(["total_regret", "calibration_mse"].map(|name| cell(row, name).parse().unwrap()));
    }
    let mean = |runs: &[[f64; 2]], column: usize| runs.iter().map(|run| run[column]).sum::<f64>() / runs.len() as f64;
    let rows: String =
        groups.iter().map(|(group, runs)| format!("{group},{},{}\n", mean(runs, 0), mean(runs, 1))).collect();
    project.write("means.csv", format!("problem,surrogate,acquisition,y,x\n{rows}"));
    let fit = project
        .json("regress means.csv --formula y~x*surrogate+problem --baseline surrogate=gp --baseline problem=Leon");
    let table = records(&project.read("results/smoke/table7.csv"));
    for (label, term) in
        [("RF", "x:surrogate[rf]"), ("BNN Small_intercept", "surrogate[bnn-small]"), ("Ackley", "problem[Ackley]")]
    {
        let ours: f64 = table.iter().find(|row| row["term"] == label).unwrap()["coef"].parse().unwrap();
        let again = fit["terms"].as_array().unwrap().iter().find(|other| other["term"] == term).unwrap()["coef"]
            .as_f64()
            .unwrap();
        assert!((ours / again - 1.0).abs() < 1e-8, "{label}");
    }
}

#[test]
fn table_7_needs_no_tuning_problem() {
    let project = Project::study();
    std::fs::remove_dir_all(project.path("data")).unwrap();
    assert_eq!(
        project.ran("repro table7"),
        "synthetic_fit:1 synthetic_means:1 synthetic_metrics:5 synthetic_parts:5 synthetic_runs:80 synthetic_splits:4 table7:1"
    );
}

#[test]
fn a_new_formula_runs_the_regression_and_what_follows_with_or_without_a_cache() {
    for project in [Project::finished(), Project::finished().without_cache()] {
        let has_cache = project.path(".calibo").exists();
        project.edit("stages/paper/regression.toml", "calibration_mse * surrogate", "calibration_mse + surrogate");
        project.ok("status table7").says("was \"total_regret ~ calibration_mse * surrogate + problem\", is \"total_regret ~ calibration_mse + surrogate");
        let expected = if has_cache {
            "synthetic_fit:1 table7:1"
        } else {
            "synthetic_fit:1 synthetic_means:1 synthetic_metrics:5 table7:1"
        };
        assert_eq!([project.ran("repro table7 --dry-run"), project.ran("repro table7")], [expected; 2]);
        assert_eq!(records(&project.read("results/smoke/table7.csv")).len(), 8);
        let rest = project.ran("repro all");
        assert!(
            if has_cache {
                rest == "agreement:1 agreement_figure:1 beside:4 intervals_beside:1 \
                         lessons:1 refits:1 report:1 reproduction:1 scores:1 slopes_figure:1 summary:1 \
                         table7_beside:1 table7_figure:1 table7_refit:1"
            } else {
                rest.contains("report:1") && !rest.contains("_runs")
            },
            "{rest}"
        );
        project.ok("audit");
    }
}

#[test]
fn committed_results_spare_the_other_surrogates_until_forced() {
    let project = Project::finished().without_cache();
    assert_eq!(project.ok("repro all --json").says("Relied on committed results").json()["ran"], 0);
    project.edit("stages/paper/methods.toml", "noise_floor = 1e-4", "noise_floor = 0.5");
    assert_eq!(
        project.ran("repro table7"),
        "synthetic_fit:1 synthetic_means:1 synthetic_metrics:5 synthetic_parts:1 synthetic_runs:16 synthetic_splits:4 table7:1"
    );
    let before = project.published();
    assert_eq!(project.json("repro table7 --force")["cached"], 0);
    assert!(project.published() == before);
}

#[test]
fn new_weights_for_the_ece_run_no_optimisation() {
    let project = Project::finished();
    project.edit("stages/paper/metrics.toml", "0.05, 0.05,", "0.1, 0,");
    assert_eq!(project.ran("repro table7"), "synthetic_means:1 synthetic_metrics:5 synthetic_parts:5");
}

#[test]
fn an_override_gets_a_folder_of_its_own_and_is_shown() {
    let project = Project::finished();
    let before = project.published();
    // Of the synthetic runs, only the BNN's 16 have its learning rate. The errata have made three of those already.
    let ran = project.ran("repro table7 --set protocols.published.bnn_learning_rate=0.1 --tag fast");
    assert!(ran.contains("synthetic_runs:13 "), "{ran}");
    assert!(
        project
            .read("reports/fast/tables/table7.md")
            .contains("Overrides: protocols.published.bnn\\_learning\\_rate=0.1.")
    );
    assert!(project.files(&["results/smoke", "reports/smoke"]) == before);
    project.ok("diff smoke fast").says("table7.csv: 72 of 72 values moved");
    project.ok("audit");
}

#[test]
fn the_text_of_the_paper_can_be_followed_instead() {
    let project = Project::study();
    let task = "tuning_runs[problem=svm_wine,surrogate=rf,acquisition=ts] --set protocol=as-written";
    project.ok("repro table5 table6 --set protocol=as-written");
    let lineage = &project.json(&format!("show {task}"))["lineage"];
    assert_eq!(
        [&lineage[0]["parameters"]["acquisition.sd"], &lineage[0]["parameters"]["acquisition.draw"]],
        ["\"plain\"", "\"joint\""]
    );
    assert_eq!(lineage[1]["parameters"]["log"], "[\"c\",\"gamma\"]");
    let run = project.json("show beta_runs[problem=mnist,surrogate=gp,beta=1] --set protocol=as-written");
    assert_eq!(run["files"][0]["row_count"], 4);
}

/// `run` and `assess` take the library's defaults, and the study takes the TOML's values.
#[test]
fn the_toml_and_the_library_hold_the_same_protocol() {
    let project = Project::study();
    for name in surrogates().names().take(5) {
        let task = format!("show synthetic_runs[problem=Leon,seed=0,acquisition=ei,surrogate={name}] --profile quick");
        let parameters = project.json(&task)["lineage"][0]["parameters"].clone();
        let mut pending = vec![("surrogate".to_owned(), surrogates().select(&json!(name)).unwrap().settings)];
        while let Some((key, value)) = pending.pop() {
            match value {
                Value::Object(entries) => {
                    pending.extend(entries.into_iter().map(|(inner, value)| (format!("{key}.{inner}"), value)))
                }
                value => assert_eq!(parameters[&key], value.to_string(), "{name}: {key}"),
            }
        }
        assert_eq!(
            [&parameters["steps"], &parameters["start_rows"], &parameters["record_start"]],
            ["100", "10", "true"]
        );
    }
}

#[test]
fn a_table_says_what_stands_behind_it_and_a_figure_comes_as_png() {
    let project = Project::finished();
    assert!(
        project
            .read("reports/smoke/tables/table7.md")
            .contains("From 60 runs on 4 problems with 1 seed each: Ackley, Leon, Sphere.")
    );
    assert!(std::fs::read(project.path("reports/smoke/figures/figure1.png")).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn the_graph_comes_in_three_forms() {
    let project = Project::study();
    project.ok("graph table7").says("synthetic_runs: bo, 80 tasks\n    from synthetic_splits");
    project.ok("graph table7 --format dot").says("s4 -> s5");
    project.ok("graph table7 --format mermaid").says("s6[\"table7: table, 1 task\"]");
}

#[test]
fn a_table_keeps_the_rows_asked_for_and_zero_has_no_sign() {
    let project = Project::toy(
        r#"
        [stages.table]
        op = "table"
        inputs.table = { file = "t.csv" }
        params.heading.title = "T"
        params.where.name = ["a", "c"]
        params.columns = [{ column = "name" }, { column = "v", digits = 1 }]
        publish."table.md" = "reports/t.md"
        "#,
    );
    project.write("t.csv", "name,v\na,-0.04\nb,7\nc,-0.06\n");
    project.ok("repro");
    assert!(project.read("reports/default/t.md").contains("| a | 0.0 |\n| c | −0.1 |\n"));
}

#[test]
fn labels_stay_text_in_every_format() {
    let project = Project::toy(
        r#"
        [stages.table]
        op = "table"
        inputs.table = { file = "t.csv" }
        params = { heading.title = "<i>", columns = [{ column = "name" }] }
        publish = { "table.csv" = "results/t.csv", "table.md" = "reports/t.md", "table.tex" = "reports/t.tex" }
        [stages.page]
        op = "page"
        inputs.sections = { stage = "table" }
        params.heading.title = "Page"
        publish."index.html" = "reports/index.html"
        "#,
    );
    project.write("t.csv", "name\n<b>\n50%_a&b\n=1+1\n");
    project.ok("repro");
    let page = project.read("reports/default/index.html");
    assert!(page.contains("<td>&lt;b&gt;</td>") && !page.contains("<i>"));
    assert!(
        project.read("reports/default/t.tex").contains("50\\%\\_a\\&b")
            && project.read("reports/default/t.md").contains("\\<b\\>")
    );
    assert!(project.read("results/default/t.csv").contains("'=1+1"));
}
