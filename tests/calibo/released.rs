//! What each release stored still opens, and its studies and commands still work.

use std::{collections::BTreeMap, fs};

use serde_json::Value;

use crate::support::{BINARY, Output, Project, files, repository};

/// The study as the release left it, its cache in the usual place.
pub fn released() -> Project {
    let project = Project::holding(&files(&repository("tests/released/project"), &[""]));
    fs::rename(project.path("cache"), project.path(".calibo")).unwrap();
    project
}

#[test]
fn its_cache_archive_pin_and_manifest_open_whole() {
    let project = released();
    let receiver = released().without_cache();
    let before = project.files(&[""]);
    let audit = project.json("audit --allow-stale");
    let tasks = &audit["tasks"];
    assert_eq!(tasks["current"].as_u64().unwrap() + tasks["stale"].as_u64().unwrap(), 44);
    assert_eq!([&audit["checked"]["pins"], &audit["checked"]["files"]], [1, 4]);
    assert!(project.files(&[""]) == before);
    assert_eq!(receiver.json("import results.calibo")["tasks"], 44);

    let manifest: Value = serde_json::from_str(&project.read("results/default/manifest.json")).unwrap();
    let listed = manifest["stages"].as_object().unwrap().values().flat_map(|stage| stage["tasks"].as_object().unwrap());
    for (_, task) in listed {
        for holder in [&project, &receiver] {
            assert_eq!(holder.json(&format!("show {}", task["key"].as_str().unwrap()))["digest"], task["output"]);
        }
    }
    assert_eq!(project.json("gc --all")["kept_tasks"], 44);
}

#[test]
fn what_the_second_release_stored_opens_whole() {
    let second = || Project::holding(&files(&repository("tests/released/debb92f"), &[""]));
    let project = second();
    let before = project.files(&[""]);
    for cache in ["cache", "shared", "none"] {
        let audit = project.json(&format!("audit --allow-stale --cache {cache}"));
        assert_eq!(audit["tasks"].as_object().unwrap().values().filter_map(Value::as_u64).sum::<u64>(), 47);
        assert_eq!([&audit["checked"]["pins"], &audit["checked"]["files"]], [1, 5]);
    }
    assert!(project.files(&[""]) == before);
    assert_eq!(project.json("import results.calibo")["tasks"], 47);
    fs::remove_dir_all(project.path("results")).unwrap();
    for cache in ["cache", "shared", ".calibo"] {
        project.ok(&format!("gc --cache {cache}"));
        for output in project.read("outputs.txt").lines() {
            assert_eq!(project.json(&format!("show {output} --cache {cache}"))["digest"], output);
        }
    }

    // Without any cache, the parts give the means again, and the carry that the release recorded is carried on.
    let project = second();
    let numbers = project.files(&["results/default/whole.csv", "results/default/means.csv"]);
    project.ok("carry whole means --sample 2");
    assert_eq!(project.ran("repro whole means"), "");
    assert!(project.files(&["results/default/whole.csv", "results/default/means.csv"]) == numbers);
    project.edit("pipeline.toml", "params.by = [\"surrogate\"]", "params.by = [\"acquisition\"]");
    assert_eq!(project.ran("repro means"), "means:1");
}

#[test]
fn a_programs_pin_of_the_second_release_holds_and_its_tools_output_is_not_repeated() {
    let project = Project::holding(&files(&repository("tests/released/debb92f-pin"), &[""]));
    project.set_mode("run.sh", 0o755);
    project.ok("repro");
    assert_eq!(project.read("results/default/n.csv"), "n\n1\n");
    project.edit("pipeline.toml", "0.5", "0.7");
    let refusal = project.run("repro").exits(2).says("0.7").stderr;
    assert!(project.read("data/n.csv.pin.json").contains("opensesame") && !refusal.contains("opensesame"));
}

#[test]
fn its_study_runs_and_gives_the_same_table() {
    let project = released().without_cache();
    let before = project.files(&["results/default/whole.csv", "data"]);
    project.ok("repro --force");
    assert!(project.files(&["results/default/whole.csv", "data"]) == before);
    project.ok("audit");
}

/// The paths at which `now` lacks a field of `shape`, or has another type there.
fn lost_fields(shape: &Value, now: &Value, path: &str) -> Vec<String> {
    match (shape, now) {
        (Value::Object(fields), Value::Object(_)) => {
            let lost = |(name, field): (&String, &Value)| match now.get(name) {
                Some(value) => lost_fields(field, value, &format!("{path}.{name}")),
                None => vec![format!("{path}.{name}")],
            };
            fields.iter().flat_map(lost).collect()
        }
        (Value::Array(items), Value::Array(values)) => {
            items.iter().zip(values).flat_map(|(item, value)| lost_fields(item, value, &format!("{path}[0]"))).collect()
        }
        (Value::Null, _) => Vec::new(),
        (_, Value::String(_)) if shape == "text" => Vec::new(),
        (_, Value::Number(_)) if shape == "number" => Vec::new(),
        (_, Value::Bool(_)) if shape == "flag" => Vec::new(),
        _ => vec![path.to_owned()],
    }
}

#[test]
fn its_json_fields_and_exit_statuses_stay() {
    let project = Project::holding(&files(&repository("tests/released/project"), &[""]));
    let cases: Vec<Value> =
        serde_json::from_slice(&fs::read(repository("tests/released/fields.json")).unwrap()).unwrap();
    for case in cases {
        let command = case["command"].as_str().unwrap();
        let now = project.run(&format!("{command} --json")).exits(case["status"].as_i64().unwrap() as i32).json();
        assert_eq!(lost_fields(&case["fields"], &now, command), Vec::<String>::new());
    }
}

/// If a change of behaviour is meant, copy the new digests to `traces.json`, and say why in the commit.
#[test]
fn each_surrogate_and_acquisition_gives_its_pinned_trace() {
    let read = |name: &str| fs::read_to_string(repository("tests/golden").join(name)).unwrap();
    let pinned: BTreeMap<String, String> = serde_json::from_str(&read("traces.json")).unwrap();
    for vectors in ["widest", "avx2", "portable"] {
        let project = Project::toy(&read("traces.toml"));
        Output::of(project.command(BINARY).arg("repro").env("CALIBO_VECTORS", vectors).spawn().unwrap()).exits(0);
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let digests = project.tasks("runs").iter().map(|task| (text(&task["task"]), text(&task["digest"]))).collect();
        assert_eq!(pinned, digests, "{vectors}");
    }
}
