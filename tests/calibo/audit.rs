//! `audit`, mostly on a clone with results and no cache.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Project, TOY};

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
fn valid_results_pass_and_nothing_changes() {
    for project in [Project::finished(), Project::finished().without_cache()] {
        let before = project.files(&[""]);
        let report = project.json("audit --recompute 5");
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
        ("results/smoke/runs.parquet", sound["results/smoke/table7.csv"].clone()),
        ("results/smoke/lecture/unit_outcomes.csv", sound["results/smoke/lecture/travel_outcomes.csv"].clone()),
    ] {
        let project = Project::finished().without_cache();
        forge(&project, file, &bytes);
        project.run("audit").exits(1).says(&format!("PROBLEM: {file}"));
    }
}

#[test]
fn recomputing_finds_a_wrong_run_at_any_vector_width_and_on_any_platform() {
    let project = Project::finished().without_cache();
    // Nothing follows these runs, so that their forged digests leave no other task stale.
    let runs = "[stages.splits]\nop = 'synthetic_split'\nparams = { problem = 'Leon', dim = 2, seed = 0, pool = 50, test = 50, noise = 0.1 }\n\
                publish.'pool.bin' = 'results/pool.bin'\n\
                [stages.runs]\nop = 'bo'\ninputs.split.stage = 'splits'\nparams = { surrogate = 'gp', acquisition = 'ei', seed = 0, \
                start_rows = 5, steps = 2, record_start = true, levels = { from = 0.1, to = 0.9, count = 3 } }\n";
    let alone = Project::toy(runs);
    alone.ok("repro");
    let digest = blake3::Hash::from_hex(alone.tasks("runs")[0]["digest"].as_str().unwrap()).unwrap();
    let alone = alone.without_cache();
    alone.forge_parts(&[(digest.as_bytes().to_vec(), vec![0; 32])]);
    alone.ok("audit");
    alone.run("audit --recompute 2").exits(1).says("runs: running it again gives other bytes");
    let widths = [("-avx512", "-avx256"), ("-avx2", "-sse4")];
    alone.forge_parts(&widths.map(|(ours, other)| (ours.into(), other.into())));
    alone.run("audit --recompute 2").exits(1).says("runs: running it again gives other bytes");
    let elsewhere = [(std::env::consts::ARCH.into(), std::env::consts::ARCH.to_uppercase().into())];
    alone.forge_parts(&elsewhere);
    alone.run("audit --recompute 2").exits(1).says("it was recorded on").says("no published row to compare");

    project.forge_parts(&elsewhere);
    project.ok("audit --recompute 20");
}

#[test]
fn a_stale_result_fails_with_its_cause_whether_or_not_it_is_cached() {
    for (file, old, new, cause) in [
        ("stages/paper/splits.toml", "noise = 0.1\n", "noise = 0.5\n", "`synthetic_split.noise` was 0.1, is 0.5"),
        (
            "stages/paper/regression.toml",
            "calibration_mse * surrogate",
            "calibration_mse + surrogate",
            "`ols.formula` was",
        ),
        ("data/datasets/volcano.csv", "100", "101", "the input data/datasets/volcano.csv changed"),
        ("pipeline.toml", "synthetic = 1, added", "synthetic = 2, added", "it has never run"),
        ("pipeline.toml", "dim = [1, 3] }", "dim = 1 }", "the study no longer has it"),
    ] {
        for project in [Project::finished(), Project::finished().without_cache()] {
            project.ok("status --check");
            project.edit(file, old, new);
            project.run("audit").exits(1).says(cause);
            project.run("status --check").exits(1);
            let lenient = project.json("audit --allow-stale");
            assert!(lenient["tasks"]["stale"].as_u64() > Some(0) && lenient["tasks"]["current"].as_u64() > Some(0));
        }
    }
}

#[test]
fn results_that_the_cache_has_left_behind_fail_both_checks() {
    let project = Project::toy(TOY);
    project.ok("repro");
    let earlier = project.published();
    project.edit("pipeline.toml", "scale = 2", "scale = 5");
    project.ok("repro");
    std::fs::remove_dir_all(project.path("results")).unwrap();
    earlier.iter().for_each(|(path, bytes)| project.write(path, bytes));
    project.run("status --check").exits(1).says("would replace 1 published file");
    project.run("audit").exits(1).says("`row.cells.scale` was 2, is 5");
}

#[test]
fn a_sample_has_every_kind_or_names_those_that_it_lacks() {
    let project = Project::finished().without_cache();
    let report = project.json("audit --recompute 30 --seed 1");
    let skipped = |report: &Value| -> BTreeSet<String> {
        report["skipped"].as_array().unwrap().iter().map(|kind| kind["kind"].as_str().unwrap().to_owned()).collect()
    };
    assert!(
        ["bo", "campaign", "metrics", "svm_grid", "curves"].iter().all(|kind| report["kinds"][kind].is_u64()),
        "{report}"
    );
    assert!(skipped(&report).contains("image_grid") && !skipped(&report).contains("campaign"));
    project.ok("audit --recompute 1").says("lie behind pins").says("the sample is too small");
    project.run("audit --recompute 30 --for 0s").says("the time ran out");
}

#[test]
fn a_damaged_or_missing_part_is_a_problem() {
    let project = Project::toy(TOY);
    project.ok("repro");
    let (path, mut bytes) = project.files(&["results/default/manifest"]).pop_first().unwrap();
    bytes[40] ^= 1;
    project.write(&path, bytes);
    project.run("audit --allow-stale").exits(1).says(&format!("{path} is damaged"));
    std::fs::remove_file(project.path(&path)).unwrap();
    project.run("audit").exits(1).says("rows (3): stale: it has never run");
    assert_eq!(project.ran("repro"), "");
    project.ok("audit");
}
