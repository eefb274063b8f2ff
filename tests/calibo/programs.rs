//! Other programs as stages and as surrogates, and the files that help to write a study.

use std::{thread, time::Duration};

use crate::support::{BINARY, Files, Output, Project, TOY, stages_run};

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
    assert!(project.parts().values().all(|part| memchr::memmem::find(part, b"a secret").is_none()));
    for (script, words) in
        [("echo oops; exit 3", "exit status: 3. Its output ends:"), ("echo oops", "left no usable out/n.txt")]
    {
        project.write("count.sh", script);
        project.run("repro count").exits(1).says(words).says("oops");
    }
    project.edit("pipeline.toml", "[\"out/n.txt\"]", "[\"../n.txt\"]");
    project.run("repro count").exits(2).says("unlike `../n.txt`");
}

/// A stage `run` of one shell script, whose output `out.txt` is published.
fn script(text: &str, more_toml: &str) -> Project {
    let project = Project::toy(&format!(
        "{TOY}[stages.run]\nop = 'command'\npublish.'out.txt' = 'results/out.txt'\nparams.outputs = ['out.txt']\n{more_toml}"
    ));
    project.write("run.sh", text);
    project
}

#[test]
fn each_kind_of_program_refuses_the_keys_of_the_others() {
    script("", "").run("repro run").exits(2).says("the key `args` is missing");
    script("", &format!("{SCRIPT}params.function = 'f.py:f'")).run("repro run").exits(2).says("unknown key `function`");
    for (settings, key) in
        [("name = 'command', args = ['sh'], outputs = []", "outputs"), ("function = 'f.py:f', args = []", "args")]
    {
        let project = model("");
        project.write("pipeline.toml", format!("vars.models.mine.settings = {{ {settings} }}"));
        project.run(RUN).exits(2).says(&format!("unknown key `{key}`"));
    }
}

const SCRIPT: &str = "params.args = ['sh', 'run.sh']\nparams.files = ['run.sh']\n";

#[test]
fn a_command_is_done_only_when_all_that_it_started_is() {
    for helper in ["(sleep 0.5; echo b >> out.txt) &", "(sleep 0.5; echo b >> out.txt) >/dev/null 2>&1 &"] {
        let project = script(&format!("{helper} echo a > out.txt"), SCRIPT);
        project.ok("repro run");
        assert_eq!(project.read("results/default/out.txt"), "a\nb\n");
    }
    let project = script("sleep 600 & echo a > out.txt", &format!("{SCRIPT}params.timeout_seconds = 2"));
    project.run("repro run").exits(1).says("a process that it started is still running");
    assert_eq!(project.ran("repro run --dry-run"), "run:1");
}

#[test]
fn every_placeholder_in_an_argument_is_filled_in() {
    let inputs = "params.files = ['run.sh']\ninputs = { a = { stage = 'rows', where.n = 1 }, b.stage = 'whole', \
                  all.stage = 'rows', two = { stage = 'rows', where.n = [1, 2] } }\n";
    let arguments = "params.args = ['sh', 'run.sh', '--pair={a},{b} $HOME', '{all}>{b}', '{other}']";
    let project = script("printf '%s\\n' \"$@\" > out.txt", &format!("{inputs}{arguments}"));
    project.ok("repro run");
    let paired = [0, 1, 2].map(|index| format!("inputs/all/{index}/table.csv>inputs/b/0/table.csv\n")).concat();
    assert_eq!(
        project.read("results/default/out.txt"),
        format!("--pair=inputs/a/0/table.csv,inputs/b/0/table.csv $HOME\n{paired}{{other}}\n")
    );
    project.edit("pipeline.toml", "{all}>{b}", "{all}>{two}");
    project.run("repro run").exits(1).says("cannot be paired");
}

#[test]
fn a_command_sees_the_line_ends_that_are_in_its_key() {
    let project = script("cat data.txt > out.txt", &SCRIPT.replace("files = [", "files = ['data.txt', "));
    for text in ["a\r\nb\r\n", "a\nb\n"] {
        project.write("data.txt", text);
        assert_eq!(project.ran("repro run"), "run:1");
        assert_eq!(project.read("results/default/out.txt"), text);
    }
}

#[test]
fn a_missing_tool_or_file_blocks_only_its_own_stage() {
    let stage = format!("{SCRIPT}params.tools = [['./tool']]\ninputs.data.file = 'data.txt'");
    for (lost, words) in
        [("tool", "cannot ask `./tool`"), ("run.sh", "cannot read run.sh"), ("data.txt", "no file data.txt")]
    {
        let project = script("echo a > out.txt", &stage);
        std::os::unix::fs::symlink("/bin/pwd", project.path("tool")).unwrap();
        project.write("data.txt", "");
        project.ok("repro");
        std::fs::remove_file(project.path(lost)).unwrap();
        let audit = project.run("audit --json").exits(1).says(words).json();
        assert_eq!([&audit["tasks"]["current"], &audit["tasks"]["stale"], &audit["checked"]["derived"]], [4, 1, 1]);
        project.ok("status").says("1 task will run: run").says(words);
        for command in ["audit --allow-stale", "graph", "show whole", "show results/default/whole.csv", "repro whole"] {
            project.ok(command);
        }
        project.run("repro").exits(2).says(words).says("pipeline.toml:");
    }
}

#[test]
fn the_scratch_folder_of_a_killed_command_is_swept_and_a_living_ones_is_not() {
    let project = script("echo a > out.txt; sleep 600", SCRIPT);
    let temporary = Project::holding(&Files::new());
    let start =
        |arguments: &[&str]| project.command(BINARY).args(arguments).env("TMPDIR", temporary.path("")).spawn().unwrap();
    let is_there = || temporary.files(&[""]).keys().any(|path| path.ends_with("out.txt"));
    let mut running = start(&["repro", "run"]);
    assert!((0..3000).any(|_| is_there() || (thread::sleep(Duration::from_millis(10)), false).1));
    Output::of(start(&["repro", "whole", "--cache", "other"])).exits(0);
    assert!(is_there());
    running.kill().and_then(|()| running.wait()).unwrap();
    // The command holds the lock too, until its guard has ended it.
    let is_swept = || Output::of(start(&["gc"])).status == Some(0) && temporary.files(&[""]).is_empty();
    assert!((0..100).any(|_| is_swept() || (thread::sleep(Duration::from_millis(50)), false).1));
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
    // It is asked about the whole table, and about each pick.
    let project = model(
        r#"case $request in *],*) echo '{"mean": [0, 0, 0], "sd": [1, 1, 1]}';; *) echo '{"mean": [0], "sd": [1]}';; esac"#,
    );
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
    // The guard hears of a program just after it has started.
    thread::sleep(Duration::from_millis(500));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_one_helper_and_no_orphan(&project);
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
