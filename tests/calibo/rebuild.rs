//! Edits to the real source, each followed by a real build.

use std::{
    collections::BTreeSet,
    sync::{Mutex, MutexGuard, PoisonError},
};

use serde_json::Value;

use crate::support::{BINARY, Output, Project, files, repository, stages_run};

/// The finished study with calibo's source beside it. The builds share a folder, so one test runs at a time.
fn with_source() -> (Project, MutexGuard<'static, ()>) {
    static BUILDING: Mutex<()> = Mutex::new(());
    let alone = BUILDING.lock().unwrap_or_else(PoisonError::into_inner);
    let project = Project::finished();
    let source = files(
        &repository(""),
        &["src", "crates", "python", "build", "build.rs", "examples", "Cargo.toml", "Cargo.lock"],
    );
    source.iter().for_each(|(path, bytes)| project.write(path, bytes));
    // Another name keeps this build from replacing the binary under test, whose compiled dependencies it shares.
    project.edit(
        "Cargo.toml",
        "[[bin]]\nname = \"calibo\"",
        "[[bin]]\nname = \"calibo-edited\"\npath = \"src/main.rs\"",
    );
    (project, alone)
}

/// Unoptimised code builds several times as fast, and must give the same bits.
fn rebuilt(project: &Project, arguments: &str) -> Output {
    let mut cargo = project.command(env!("CARGO"));
    cargo
        .arg("run")
        .args(
            ["base", "core", "engine", "ops", "sheet", "table"]
                .map(|name| format!("--config=profile.dev.package.calibo-{name}.opt-level=0")),
        )
        .args(["--offline", "--quiet", "--bin", "calibo-edited", "--"])
        .args(arguments.split(' '))
        .env("CARGO_TARGET_DIR", std::path::Path::new(BINARY).ancestors().nth(2).unwrap());
    Output::of(cargo.spawn().unwrap())
}

#[test]
#[ignore = "it compiles calibo three times; .ci/extended runs it"]
fn a_harmless_edit_is_carried_and_one_that_matters_is_refused() {
    let (project, _alone) = with_source();
    let project = project.without_cache();
    let calibo = |command: &str, status: i32| rebuilt(&project, &format!("{command} --json")).exits(status).json();
    let computed_by =
        || calibo("show synthetic_runs[problem=Leon,surrogate=gp,acquisition=ei]", 0)["carried"]["from"].clone();

    std::fs::rename(
        project.path("crates/core/src/surrogate/gp/likelihood.rs"),
        project.path("crates/core/src/surrogate/gp/evidence.rs"),
    )
    .unwrap();
    project.edit("crates/core/src/surrogate/gp/mod.rs", "mod likelihood;", "mod evidence;");
    for user in project.files(&["crates/core/src/surrogate/gp"]).keys() {
        project.write(user, project.read(user).replace("likelihood::", "evidence::"));
    }
    rebuilt(&project, "audit").exits(1).says("the code changed: crates/core/src/surrogate/gp/evidence.rs");
    let parts = project.parts();
    assert_eq!(calibo("carry --sample 3", 0)["stale"], 0);
    assert!(calibo("audit", 0)["tasks"]["carried"].as_u64() > Some(50));
    // The two pages say what was carried, so only their parts are rewritten.
    let is_page = |path: &str| path.contains("/report-") || path.contains("/lecture_page-");
    let rewritten: Vec<_> = parts.keys().filter(|path| !is_page(path) && !project.path(path).exists()).collect();
    assert!(rewritten.is_empty(), "{rewritten:?}");
    let first_code = computed_by();

    project.write(
        "crates/core/src/surrogate/gp/kernel.rs",
        project.read("crates/core/src/surrogate/gp/kernel.rs") + "\nconst _: () = ();\n",
    );
    calibo("carry --sample 1", 0);
    assert!(first_code.is_string() && computed_by() == first_code);

    project.edit("crates/core/src/surrogate/gp/kernel.rs", "outputscale, 0.5, values", "outputscale, 0.51, values");
    let refusal = rebuilt(&project, "carry --sample 2 --json").exits(1).json();
    let class =
        |name: &str| refusal["classes"].as_array().unwrap().iter().find(|class| class["class"] == name).cloned();
    assert!(class("bo(gp, ei)").unwrap()["difference"].as_str().unwrap().contains("its `first_sharpness` is"));
    // The sound GP has another kernel, and the forest doesn't use that file.
    assert!(class("bo(sound, gp, ei)").unwrap()["carried"] == true && class("bo(rf, ei)").is_none());
    rebuilt(&project, "audit").exits(1).says("the code changed: crates/core/src/surrogate/gp/kernel.rs");
}

#[test]
#[ignore = "it compiles calibo three times; .ci/extended runs it"]
fn an_edit_runs_exactly_the_tasks_that_use_it() {
    let (project, _alone) = with_source();
    let calibo = |command: &str| rebuilt(&project, &format!("{command} --json")).exits(0).json();

    project.edit(
        "crates/core/src/surrogate/forest/grow.rs",
        "struct Cut {",
        "// A comment.\n\n/// And documentation.\nstruct Cut {",
    );
    // Three new components, each added as docs/architecture.md says.
    for (model, name, kind, registry, line) in [
        ("core/src/surrogate/ensemble", "DeepEnsemble", "de", "core/src/surrogate", ".with(|it: super"),
        ("core/src/acquisition/ucb", "UpperConfidenceBound", "ucb", "core/src/acquisition", ".with(|it: super"),
        ("ops/src/tables/correlate", "Correlate", "correlate", "ops/src", ".described(|it: tables"),
    ] {
        let folder = format!("crates/{}", model.rsplit_once('/').unwrap().0);
        let source = project.read(&format!("crates/{model}.rs"));
        project.write(
            &format!("{folder}/added.rs"),
            source.replace(name, "Added").replace(&format!("\"{kind}\""), "\"added\""),
        );
        project
            .write(&format!("{folder}/mod.rs"), project.read(&format!("{folder}/mod.rs")) + "pub(crate) mod added;\n");
        let call = &line[..=line.find('(').unwrap()];
        project.edit(
            &format!("crates/{registry}/registry.rs"),
            call,
            &format!("{line}::added::Added| Box::new(it)){call}"),
        );
    }
    assert_eq!(stages_run(&calibo("repro")), "");
    let suggested = calibo("suggest examples/reactions.csv --maximize --surrogate added --method added");
    assert_eq!(suggested["suggestions"].as_array().unwrap().len(), 1);
    let stage = "op = 'added'\ninputs.table.stage = 'runs'\nparams = { x = 'rmse', y = 'crps', given = 'surrogate' }";
    project.write("stages/mine.toml", format!("[stages.mine]\n{stage}"));
    assert_eq!(stages_run(&calibo("repro mine")), "mine:1");
    std::fs::remove_file(project.path("stages/mine.toml")).unwrap();

    // Two imports below the forest's entry, and with no effect on its output.
    project.edit(
        "crates/core/src/surrogate/forest/tree.rs",
        "values: [0.0; MOST_SWEPT_LEAVES]",
        "values: [1.0; MOST_SWEPT_LEAVES]",
    );
    let status = calibo("status");
    assert_eq!(
        status["groups"][0]["causes"],
        Value::from(["the code changed: crates/core/src/surrogate/forest/tree.rs"])
    );
    let summary = calibo("repro");
    // Equal runs in several stages have one key.
    let run_stages = summary["stages"].as_object().unwrap().keys().filter(|name| name.ends_with("_runs"));
    let runs = run_stages.flat_map(|stage| calibo(&format!("show {stage}"))["tasks"].as_array().cloned()).flatten();
    let is_forest = |task: &Value| task["task"].as_str().unwrap().contains("surrogate=rf");
    let forest_keys: BTreeSet<_> = runs.filter(is_forest).map(|task| task["key"].to_string()).collect();
    assert_eq!(summary["ran"], forest_keys.len());
    assert!(stages_run(&summary).split(' ').all(|stage| stage.contains("_runs:")));

    project.edit("crates/ops/src/render/table.rs", "\"# {title}", "\"## {title}");
    let graph = calibo("graph");
    let tables = graph["stages"].as_array().unwrap().iter().filter(|stage| stage["operation"] == "table");
    let followers = tables
        .map(|stage| format!("{}:1", stage["name"].as_str().unwrap()))
        .chain(["lecture_page:1", "report:1"].map(String::from));
    assert_eq!(BTreeSet::from_iter(stages_run(&calibo("repro")).split(' ').map(str::to_owned)), followers.collect());
    assert!(project.read("reports/smoke/tables/table7.md").starts_with("## Table 7"));
}
