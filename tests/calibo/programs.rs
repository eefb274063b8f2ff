//! Other programs as stages and as surrogates, and the files that help to write a study.

use std::{thread, time::Duration};

use serde_json::Value;

use crate::support::{BINARY, Output, Project, TOY, files, repository, stages_run};

const COUNT: &str = r#"
[stages.count]
op = "command"
inputs.parts = { stage = "rows" }
params = { args = ["sh", "count.sh", "a b; $(x)", "{parts}"], files = ["count.sh"], outputs = ["out/n.txt"], env = ["COLOUR"], tools = [["cat", "version"]] }
publish."out/n.txt" = "results/n.txt"
"#;

#[test]
fn a_command_is_keyed_by_its_files_variables_and_tools_but_not_its_log() {
    let project = Project::toy(&format!("{TOY}{COUNT}"));
    project.write("version", "1.0");
    project.write(
        "count.sh",
        "echo \"process $$ got $1\" >&2; shift; mkdir out; cat \"$@\" inputs/parts.json > out/n.txt\n",
    );
    assert_eq!(project.ran("repro count"), "count:1 rows:3");
    assert_eq!(
        project.read("results/default/n.txt"),
        "n,scale\n1,2\nn,scale\n2,2\nn,scale\n3,2\n[{\"n\":\"1\"},{\"n\":\"2\"},{\"n\":\"3\"}]"
    );
    project.ok("show count").says("got a b; $(x)");
    project.ok("audit --recompute 4");
    project.write("version", "1.1");
    project.ok("status count").says("`found.cat version` was \"1.0\", is \"1.1\"");
    assert_eq!([project.ran("repro count"), project.ran("repro count")], ["count:1", ""]);
    let coloured =
        project.command(BINARY).args(["repro", "count", "--json"]).env("COLOUR", "a secret").spawn().unwrap();
    assert_eq!(stages_run(&Output::of(coloured).json()), "count:1");
    assert!(!project.read("results/default/manifest.json").contains("a secret"));
    for (script, words) in
        [("echo oops; exit 3", "exit status: 3. Its output ends:"), ("echo oops", "left no usable out/n.txt")]
    {
        project.write("count.sh", script);
        project.run("repro count").exits(1).says(words).says("oops");
    }
    project.edit("pipeline.toml", "[\"out/n.txt\"]", "[\"../n.txt\"]");
    project.run("repro count").exits(2).says("unlike `../n.txt`");
}

/// A model that predicts 0 ± 1 at three points, with a helper process that notes its id. `FAULT` answers `predict`.
fn model(fault: &str) -> Project {
    let project = Project::toy(
        "vars.models.mine.settings = { name = 'command', args = ['sh', 'model.sh'], files = ['model.sh'], timeout_seconds = 3 }",
    );
    project.write("t.csv", "x,y\n1,1\n2,4\n3,9\n");
    let script = format!(
        r#"sleep 600 & echo $! >> "{}"
        while read request; do case $request in
            *start*) echo '{{"protocol": 1}}';;
            *predict*) echo 'my own words' >&2; {fault};;
            *) echo '{{}}';;
        esac; done"#,
        project.path("helpers").display()
    );
    project.write("model.sh", script);
    project
}

const RUN: &str = "run t.csv --test t.csv --surrogate mine --acquisition ts --start-rows 1 --iterations 2 --as-is";

#[track_caller]
fn assert_one_helper_and_no_orphan(project: &Project) {
    let helpers = project.read("helpers");
    assert_eq!(helpers.lines().count(), 1);
    let is_gone =
        || !std::fs::read_to_string(format!("/proc/{}/stat", helpers.trim())).is_ok_and(|stat| !stat.contains(") Z "));
    assert!((0..500).any(|_| is_gone() || (thread::sleep(Duration::from_millis(10)), false).1));
}

#[test]
fn one_process_serves_a_whole_run() {
    let project = model(r#"echo '{"mean": [0, 0, 0], "sd": [1, 1, 1]}'"#);
    let rmse = project.json(RUN)["rmse"].as_f64().unwrap();
    assert!((rmse - (98.0f64 / 3.0).sqrt()).abs() < 1e-12);
    assert_one_helper_and_no_orphan(&project);
}

#[test]
fn a_faulty_surrogate_is_named_with_its_own_output_and_leaves_no_orphan() {
    for (fault, words) in [
        ("exit 4", "ended with exit status: 4 before it answered \"predict\""),
        ("sleep 600", "did not answer \"predict\" within 3 s"),
        ("echo epoch 1", "answered \"predict\" with `epoch 1`"),
        (r#"echo '{"mean": [NaN, 0, 0], "sd": [1, 1, 1]}'"#, "the answer holds NaN"),
        (r#"echo '{"mean": [0, 0], "sd": [1, 1]}'"#, "gave 2 values of `mean` for 3 points"),
        (r#"echo '{"mean": [0, 0, 0], "sd": [1, -1, 1]}'"#, "gave -1 as the `sd` of point 2"),
    ] {
        let project = model(fault);
        project.run(RUN).exits(1).says(words).says("my own words");
        assert_one_helper_and_no_orphan(&project);
    }
}

#[test]
fn killing_calibo_ends_its_surrogate() {
    let project = model("sleep 600");
    let mut child = project.start(RUN);
    while !std::fs::read_to_string(project.path("helpers")).is_ok_and(|text| text.ends_with('\n')) {
        thread::sleep(Duration::from_millis(10));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_one_helper_and_no_orphan(&project);
}

#[test]
#[ignore = "it needs a python3 with scikit-learn; .ci/run runs it"]
fn the_python_surrogate_runs_alone_and_moves_no_reproduced_table() {
    let project = Project::finished();
    let reproduced =
        || project.files(&["results/smoke/table7.csv", "results/smoke/main_table1.csv", "results/smoke/verdicts.csv"]);
    let before = reproduced();
    files(&repository(""), &["examples/python"]).iter().for_each(|(path, bytes)| project.write(path, bytes));
    project.write("stages/extra_trees.toml", project.read("examples/python/extra_trees.toml"));
    project.edit("pipeline.toml", "\nsurrogates = [", "\nsurrogates = [\"extra-trees\", ");
    let runs = |summary: &Value| {
        stages_run(summary).split(' ').filter(|stage| stage.contains("_runs:")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(runs(&project.json("repro all")), "synthetic_runs:16 tuning_runs:24");
    assert!(reproduced() == before && before.len() == 3);
    assert!(
        ["tables/extended_table.md", "figures/main_figure1.svg"]
            .iter()
            .all(|file| project.read(&format!("reports/smoke/{file}")).contains("extra-trees"))
    );

    project.edit("examples/python/extra_trees.py", "n_estimators=20", "n_estimators=10");
    project.ok("status").says("surrogate.found.examples/python/extra_trees.py");
    assert_eq!(runs(&project.json("repro synthetic_runs")), "synthetic_runs:16");
    project
        .ok("compare data/grids/tree_digits.csv --maximize --seeds 2 --iterations 2 --acquisition ts")
        .says("extra-trees + ts");
}

#[test]
fn init_writes_studies_that_run_and_replaces_nothing() {
    let project = Project::toy("");
    project.ok("init small");
    project.ok("-C small repro all").says("reports/default/index.html");
    project.run("init small --template paper").exits(2).says("exists already");
    project.ok("init paper --template paper");
    project.ok("-C paper repro table6_beside --profile smoke");
}

#[test]
fn editors_get_a_schema_and_shells_their_completions() {
    let project = Project::toy("");
    let schema = project.ok("schema").json();
    let cases = schema["$defs"]["Stage"]["allOf"].as_array().unwrap();
    let ols = cases.iter().find(|case| case["if"]["properties"]["op"]["const"] == "ols").unwrap();
    assert!(
        ols["then"].to_string().contains("\"required\":[\"formula\"]") && schema["properties"]["slurm"].is_object()
    );
    project.ok("completions bash").says("--keep-going");
}
