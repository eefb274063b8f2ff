//! `audit`, mostly on a clone with results and no cache.

use serde_json::Value;

use crate::support::Project;

const MANIFEST: &str = "results/smoke/manifest.json";

fn edit_manifest(project: &Project, edit: impl Fn(&mut Value)) {
    let mut manifest: Value = serde_json::from_str(&project.read(MANIFEST)).unwrap();
    edit(&mut manifest);
    project.write(MANIFEST, manifest.to_string());
}

fn forge(project: &Project, file: &str, bytes: &[u8]) {
    project.write(file, bytes);
    edit_manifest(project, |manifest| manifest["files"][file]["digest"] = blake3::hash(bytes).to_string().into());
}

#[test]
fn sound_results_pass_and_nothing_changes() {
    for project in [Project::finished(), Project::finished().without_cache()] {
        let (before, report) = (project.files(&[""]), project.json("audit --recompute 5"));
        assert_eq!(report["problems"], Value::Array(Vec::new()));
        assert!(report["checked"]["derived"].as_u64() >= Some(24) && report["checked"]["recomputed"] == 5, "{report}");
        assert!(project.files(&[""]) == before);
    }
}

#[test]
fn missing_and_stray_files_are_problems() {
    let project = Project::finished().without_cache();
    std::fs::remove_file(project.path("reports/smoke/figures/figure2.png")).unwrap();
    project.write("results/smoke/table8.csv", "a\n1\n");
    let report = project.run("audit --json").exits(1).json();
    let subjects: Vec<&Value> =
        report["problems"].as_array().unwrap().iter().map(|problem| &problem["subject"]).collect();
    assert_eq!(subjects, ["reports/smoke/figures/figure2.png", "results/smoke/table8.csv"]);
}

#[test]
fn a_file_edited_together_with_its_manifest_does_not_pass() {
    let sound = Project::finished().published();
    for (file, bytes) in [
        ("results/smoke/table7.csv", [&sound["results/smoke/table7.csv"][..], b"Mine,1,1,1,1,1,1\n"].concat()),
        ("reports/smoke/index.html", b"<p>Mine".to_vec()),
        ("results/smoke/runs.parquet", sound["results/smoke/runs/tuning-gp.parquet"].clone()),
        ("results/smoke/runs/synthetic-gp.parquet", sound["results/smoke/runs/synthetic-de.parquet"].clone()),
    ] {
        let project = Project::finished().without_cache();
        forge(&project, file, &bytes);
        project.run("audit").exits(1).says(&format!("PROBLEM: {file}"));
    }
}

#[test]
fn recomputing_finds_a_wrong_run_unless_the_platform_explains_it() {
    let project = Project::finished().without_cache();
    let graph = project.json("graph");
    let stages = graph["stages"].as_array().unwrap().iter().filter(|stage| stage["operation"] == "bo");
    let runs: Vec<&str> = stages.map(|stage| stage["name"].as_str().unwrap()).collect();
    edit_manifest(&project, |manifest| {
        for stage in &runs {
            manifest["stages"][stage]["tasks"]
                .as_object_mut()
                .unwrap()
                .values_mut()
                .for_each(|task| task["output"] = "0".repeat(64).into());
        }
    });
    project.run("audit --recompute 3").exits(1).says("running it again gives other bytes");
    edit_manifest(&project, |manifest| {
        runs.iter().for_each(|stage| manifest["stages"][stage]["platform"] = "abacus".into())
    });
    project.ok("audit --recompute 3").says("it was recorded on abacus");
    // Other noise moves the first record too, which no platform would.
    project.edit("stages/splits.toml", "noise = 0.1", "noise = 2");
    edit_manifest(&project, |manifest| manifest["stages"]["synthetic_splits"]["platform"] = "abacus".into());
    project.run("audit --recompute 20 --seed 1").exits(1).says("its `first_");
}
