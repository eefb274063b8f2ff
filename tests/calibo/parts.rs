//! Long computations that grow in parts, and go on in a clone that has no cache.

use std::collections::BTreeSet;

use crate::support::{Files, Project, stages_run};

/// Two slow tasks for each seed, each of which notes that it ran; their summary by seed; and a table of all.
const STUDY: &str = r#"
vars.seeds = 6
[stages.work]
op = "command"
matrix = { kind = ["a", "b"], seed.count = "${seeds}" }
params = { args = ["sh", "-c", "sleep 0.3; printf 'kind,seed\n${kind},${seed}\n' > out.csv"], outputs = ["out.csv"] }
[stages.summary]
op = "concat"
parts = "seed"
inputs.tables.stage = "work"
[stages.whole]
op = "concat"
inputs.tables.stage = "summary"
params.sorted = true
publish."table.csv" = "results/whole.csv"
"#;

/// All but the cache.
fn clone_of(project: &Project) -> Project {
    Project::holding(&project.files(&["pipeline.toml", "results", "data", "in.csv"]))
}

fn is_within(earlier: &Files, later: &Files) -> bool {
    earlier.iter().all(|(path, bytes)| later.get(path) == Some(bytes))
}

/// Runs `command` against the clock in one clone after another, until some of `stage` has run and some is left.
fn cut_short(project: &Project, command: &str, stage: &str) -> (Project, u64) {
    for milliseconds in (1..).map(|attempt| 400 * attempt) {
        let clone = clone_of(project);
        let summary = clone.json(&format!("{command} -j 1 --for {milliseconds}ms"));
        let count = |name: &str| summary["stages"][stage][name].as_u64().unwrap();
        assert!(count("skipped") > 0, "{summary}");
        if count("ran") > 0 {
            return (clone, count("ran"));
        }
    }
    unreachable!()
}

#[test]
fn a_clone_repeats_no_finished_part() {
    let (first, finished) = cut_short(&Project::toy(STUDY), "repro", "summary");
    first.run("audit").exits(1).says("whole, work").says("stale: it has never run");
    first.ok("audit --allow-stale --recompute 2");
    let second = clone_of(&first);
    assert_eq!(second.ran("repro"), format!("summary:{} whole:1 work:{}", 6 - finished, 2 * (6 - finished)));
    assert!(is_within(&first.parts(), &second.parts()));
    assert!(second.read("results/default/whole.csv").starts_with("kind,seed\na,0\na,1\n"));
    second.ok("audit");

    let third = clone_of(&second);
    third.edit("pipeline.toml", "seeds = 6", "seeds = 7");
    assert_eq!(third.ran("repro"), "summary:1 whole:1 work:2");
    let of_seeds: Files = second.parts().into_iter().filter(|(path, _)| !path.contains("/whole-")).collect();
    assert!(is_within(&of_seeds, &third.parts()));
    third.ok("audit");
}

#[test]
fn two_summaries_of_the_same_tasks_grow_together() {
    let twin = "[stages.twin]\nop = 'concat'\nparts = 'seed'\ninputs.tables.stage = 'work'\nparams.coordinates = true";
    let (first, finished) = cut_short(&Project::toy(&format!("{STUDY}{twin}")), "repro summary twin", "twin");
    assert_eq!(clone_of(&first).json("repro summary twin")["stages"]["work"]["ran"], 2 * (6 - finished));
}

#[test]
fn a_further_seed_of_the_study_computes_that_seed_alone() {
    let project = Project::finished().without_cache();
    project.edit("pipeline.toml", "synthetic = 1, added", "synthetic = 2, added");
    let ran = stages_run(&project.json("repro table7"));
    assert!(ran.contains("synthetic_parts:5 synthetic_runs:80 synthetic_splits:4"), "{ran}");
}

#[test]
fn a_pin_grows_in_parts_that_are_matched_by_parameters_and_data() {
    let pinned = STUDY.replace("publish.\"table.csv\" = \"results/whole.csv\"", "pin = 'data/whole.csv'");
    let project = Project::toy(&pinned.replace("op = \"command\"", "op = 'command'\ninputs.data.file = 'in.csv'"));
    project.write("in.csv", "1");
    let (first, finished) = cut_short(&project, "repro whole --repin", "summary");
    assert!(!first.path("data/whole.csv").exists() && !first.path("results").exists());

    let second = clone_of(&first);
    assert_eq!(second.json("repro whole --repin")["stages"]["work"]["ran"], 2 * (6 - finished));
    assert!(is_within(&first.files(&["data"]), &second.files(&["data"])));
    assert_eq!(second.read("data/whole.csv").lines().collect::<BTreeSet<_>>().len(), 13);
    let record: serde_json::Value = serde_json::from_str(&second.read("data/whole.csv.pin.json")).unwrap();
    assert_eq!(record["tasks"], 19);
    assert!(record["cost_seconds"].as_f64() >= Some(3.0), "{record}");
    second.ok("audit");

    let would_run = |project: &Project| project.ran("repro whole --repin --dry-run");
    let (more, other_data, other_settings) = (clone_of(&second), clone_of(&second), clone_of(&second));
    more.edit("pipeline.toml", "seeds = 6", "seeds = 7");
    other_data.write("in.csv", "2");
    other_settings.edit("pipeline.toml", "sleep 0.3", "sleep 0");
    assert_eq!(would_run(&more), "summary:1 whole:1 work:2");
    assert_eq!([would_run(&other_data), would_run(&other_settings)], ["summary:6 whole:1 work:12"; 2]);
}

#[test]
fn parts_along_an_axis_that_no_input_has_are_refused() {
    let project = Project::toy(&STUDY.replace("parts = \"seed\"", "parts = \"seeds\""));
    project.run("status").exits(2).says("pipeline.toml:9").says("did you mean `seed`?");
    project.run("repro --for soon").exits(2).says("--for");
}
