//! Edits to the real source, each followed by a real build.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{BINARY, Output, Project, files, repository, stages_run};

#[test]
#[ignore = "it compiles calibo three times; .ci/run runs it"]
fn p1_p4_p7_an_edit_runs_exactly_the_tasks_that_use_it() {
    let project = Project::finished();
    let source = files(
        &repository(""),
        &["src", "build", "build.rs", "benches/kernels.rs", "examples", "Cargo.toml", "Cargo.lock"],
    );
    source.iter().for_each(|(path, bytes)| project.write(path, bytes));
    // Another name keeps this build from replacing the binary under test, whose compiled dependencies it shares.
    project.edit("Cargo.toml", "[package]", "[[bin]]\nname = \"calibo-edited\"\npath = \"src/main.rs\"\n\n[package]");
    let target = std::path::Path::new(BINARY).ancestors().nth(2).unwrap();
    let calibo = |command: &str| -> Value {
        // Unoptimised code builds several times as fast, and must give the same bits.
        let mut cargo = project.command(env!("CARGO"));
        cargo
            .args(["run", "--config", "profile.dev.package.calibo.opt-level=0"])
            .args(["--offline", "--quiet", "--bin", "calibo-edited", "--", command, "all", "--json"])
            .env("CARGO_TARGET_DIR", target);
        Output::of(cargo.spawn().unwrap()).exits(0).json()
    };

    project.edit(
        "src/surrogate/forest/grow.rs",
        "struct Cut {",
        "// A comment.\n\n/// And documentation.\nstruct Cut {",
    );
    project.write(
        "src/surrogate/added.rs",
        project.read("src/surrogate/ensemble.rs").replace("DeepEnsemble", "Added").replace("\"de\"", "\"added\""),
    );
    project.edit("src/surrogate/mod.rs", "mod bnn;", "mod added;\nmod bnn;");
    project.edit("src/surrogate/registry.rs", ".with(", ".with(|model: super::added::Added| Box::new(model)).with(");
    assert_eq!(stages_run(&calibo("repro")), "");

    // Two imports below the forest's entry, and with no effect on its output.
    project.edit("src/surrogate/forest/tree.rs", "vec![0.0; count]", "vec![1.0; count]");
    let status = calibo("status");
    assert_eq!(status["groups"][0]["causes"], Value::from(["the code changed: src/surrogate/forest/tree.rs"]));
    let summary = calibo("repro");
    // Equal runs in several stages have one key.
    let manifest: Value = serde_json::from_str(&project.read("results/smoke/manifest.json")).unwrap();
    let run_stages = manifest["stages"].as_object().unwrap().iter().filter(|(name, _)| name.ends_with("_runs"));
    let runs = run_stages.flat_map(|(_, stage)| stage["tasks"].as_object().unwrap());
    let forest_keys: BTreeSet<_> =
        runs.filter(|(name, _)| name.contains("surrogate=rf")).map(|(_, task)| task["key"].as_str()).collect();
    assert_eq!(summary["ran"], forest_keys.len());
    assert!(stages_run(&summary).split(' ').all(|stage| stage.contains("_runs:")));

    project.edit("src/report/table.rs", "\"# {title}", "\"## {title}");
    let graph = project.json("graph");
    let tables = graph["stages"].as_array().unwrap().iter().filter(|stage| stage["operation"] == "table");
    let followers = tables
        .map(|stage| format!("{}:1", stage["name"].as_str().unwrap()))
        .chain(["beside:15".into(), "report:1".into()]);
    assert_eq!(BTreeSet::from_iter(stages_run(&calibo("repro")).split(' ').map(str::to_owned)), followers.collect());
    assert!(project.read("reports/smoke/tables/table7.md").starts_with("## Table 7"));
}
