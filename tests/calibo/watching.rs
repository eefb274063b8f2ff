//! Files that a program reads without declaring them, and the environment that it gets.

use std::{collections::BTreeSet, fs, os::unix::fs::symlink};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::{Files, Output, Project, shell, stages_run};

/// A stage that publishes what `command` prints. The project's folder is `$HERE`.
pub fn printing(name: &str, command: &str, more: &str) -> String {
    let more = format!("params.env.HERE = '{{project/}}'\npublish.out = 'results/{name}'\n{more}");
    shell(name, &format!("({command}) > out"), "['out']", &more)
}

const STATIC_CAT: &str = "#include <stdio.h>
int main(int count, char **words) { FILE *file = fopen(words[1], \"r\"); for (int c; (c = getc(file)) != EOF;) putchar(c); }";

/// A command that prints the file `index` in one of many ways. The first three files are the project's.
fn reader(index: usize, way: usize, outside: &Project) -> String {
    let folder = if index < 3 { "$HERE/lib".to_owned() } else { outside.path("lib").display().to_string() };
    let path = format!("{folder}/m{index}.py");
    match way {
        0 => format!("cat \"{path}\""),
        1 => format!("PYTHONPATH=\"{folder}\" python3 -c 'import m{index}; print(\"n =\", m{index}.n)'"),
        2 => format!("ln -sf \"{path}\" link; cat link; rm link"),
        3 => format!("cat \"$HERE/link{index}\""),
        4 => format!("python3 -c 'import subprocess, sys; subprocess.run([\"cat\", sys.argv[1]])' \"{path}\""),
        5 => format!("\"$HERE/static\" \"{path}\""),
        6 => format!("(cd \"{folder}\" && cat ../lib/./m{index}.py)"),
        _ => format!("ln \"{path}\" hard; cat hard; rm hard"),
    }
}

#[test]
fn exactly_the_readers_of_an_edited_file_run_again() {
    for seed in 0..3 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (project, outside) = (Project::toy(""), Project::holding(&Files::new()));
        let holder = |index: usize| if index < 3 { &project } else { &outside };
        project.write("static.c", STATIC_CAT);
        Output::of(project.command("cc").args(["-static", "-o", "static", "static.c"]).spawn().unwrap()).exits(0);
        let mut values = [1, 2, 3, 4, 5];
        for (index, value) in values.iter().enumerate() {
            let file = format!("lib/m{index}.py");
            holder(index).write(&file, format!("n = {value}\n"));
            symlink(holder(index).path(&file), project.path(&format!("link{index}"))).unwrap();
        }
        let mut draw = || (rng.random_range(0..5), rng.random_range(0..8));
        let stages = Vec::from_iter((0..8).map(|way| [(draw().0, way), draw()]));
        let stage = |(number, reads): (usize, &[(usize, usize); 2])| {
            let commands = reads.map(|(index, way)| reader(index, way, &outside));
            printing(&format!("s{number}"), &commands.join("; "), "")
        };
        project.write("pipeline.toml", String::from_iter(stages.iter().enumerate().map(stage)));
        project.ok("repro");
        // The edits keep each file's size and come within a second or so, which fools Python's own cache.
        for edited in (0..4).map(|_| rng.random_range(0..5)) {
            values[edited] += 1;
            holder(edited).write(&format!("lib/m{edited}.py"), format!("n = {}\n", values[edited]));
            let readers = (0..8).filter(|&number| stages[number].iter().any(|(index, _)| *index == edited));
            let expected = Vec::from_iter(readers.map(|number| format!("s{number}:1"))).join(" ");
            assert_eq!([project.ran("repro"), project.ran("repro")], [expected, String::new()], "seed {seed}");
            for (number, reads) in stages.iter().enumerate() {
                let printed = reads.map(|(index, _)| format!("n = {}\n", values[index])).concat();
                assert_eq!(project.read(&format!("results/default/s{number}")), printed, "seed {seed}");
            }
        }
        assert_eq!(project.json("audit")["unwatched"], 0);
    }
}

#[test]
fn status_and_the_audit_name_an_undeclared_file_with_or_without_the_cache() {
    let project = Project::toy(&printing("sum", "cat \"$HERE/notes/a.txt\"", ""));
    project.write("notes/a.txt", "1");
    project.ok("repro");
    project.ok("show sum").says("was seen to read notes/a.txt");
    project.commit();
    let clone = project.cloned();
    assert_eq!(clone.ran("repro"), "");
    for project in [&project, &clone] {
        project.write("notes/a.txt", "2");
        project.run("status --check").exits(1).says("the file notes/a.txt changed");
        project.run("audit").exits(1).says("the file notes/a.txt changed");
        project.ok("carry").says("nothing to carry");
        assert_eq!(project.ran("repro"), "sum:1");
        assert_eq!(project.read("results/default/sum"), "2");
    }
    project.ok("diff HEAD").says("the file notes/a.txt changed (sum)");
    project.write("notes/a.txt", "1");
    assert_eq!(project.ran("repro"), "");
    assert_eq!(project.read("results/default/sum"), "1");
}

#[test]
fn a_file_that_appears_counts_if_the_program_looked_for_it() {
    let stages = [("each", "cat \"$HERE\"/raw/*"), ("optional", "cat \"$HERE/settings\" || true")];
    let project = Project::toy(&stages.map(|(name, command)| printing(name, command, "")).concat());
    project.write("raw/a", "a");
    project.ok("repro");
    project.write("README", "");
    assert_eq!(project.ran("repro"), "");
    project.write("raw/b", "b");
    project.write("settings", "");
    project.ok("status").says("the folder raw has other files").says("the file settings is new");
    assert_eq!(project.ran("repro"), "each:1 optional:1");
}

#[test]
fn what_a_task_writes_itself_and_bytecode_count_for_nothing() {
    let scratch = "t=$(mktemp); echo $$ > $t; cat $t; rm $t; echo $$ > \"$HERE/state\"; cat \"$HERE/state\"";
    let import = printing("import", "PYTHONPATH=\"$HERE\" python3 -c 'import lab, json'", "params.files = ['lab/']");
    let project = Project::toy(&(printing("own", scratch, "") + &import));
    project.write("lab/__init__.py", "gain = 3");
    project.ok("repro");
    project.write("lab/__pycache__/__init__.cpython-39.pyc", "");
    project.write("state", "other");
    project.write("another_module.py", "");
    project.ok("status --check");
    project.ok("audit");
    project.write("lab/more.py", "");
    project.ok("status").says("the file lab/more.py is new");
}

#[test]
fn a_file_that_is_edited_while_its_reader_runs_leaves_the_result_stale() {
    let command = "cat \"$HERE/a\"; touch \"$HERE/read\"; until [ -e \"$HERE/edited\" ]; do sleep 0.02; done";
    let project = Project::toy(&printing("slow", command, ""));
    project.write("a", "old");
    let child = project.start("repro");
    crate::support::eventually(|| project.path("read").exists().then_some(()));
    project.write("a", "newer");
    project.write("edited", "");
    Output::of(child).exits(0);
    assert_eq!(project.ran("repro"), "slow:1");
    assert_eq!(project.read("results/default/slow"), "newer");
}

#[test]
fn the_record_names_no_home_and_no_user_and_a_clone_may_lack_outside_data() {
    let disk = Project::holding(&Files::new());
    let project = Project::toy(&printing("read", "cat ~/data.txt \"$HOME/../scratch-$USER/b.txt\" ~/.net*", ""));
    ["marguerite/data.txt", "marguerite/.netrc", "scratch-marguerite/b.txt"].iter().for_each(|it| disk.write(it, "1"));
    let as_user = |project: &Project, user: &str, arguments: &str| {
        let mut command = project.command(crate::support::BINARY);
        Output::of(command.args(arguments.split(' ')).env("HOME", disk.path(user)).env("USER", user).spawn().unwrap())
    };
    as_user(&project, "marguerite", "repro").exits(0);
    let records = project.parts().into_values().chain(project.files(&[".calibo/packs"]).into_values());
    let text = String::from_iter(records.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    assert!(text.contains("~/data.txt") && !text.contains("marguerite") && !text.contains("netrc"), "{text}");
    disk.write("scratch-marguerite/b.txt", "2");
    as_user(&project, "marguerite", "status --check").exits(1).says("scratch-{user}/b.txt changed");
    as_user(&project.without_cache(), "other", "status --check").exits(0).says("the file ~/data.txt is not here");
}

#[test]
fn an_unwatched_task_runs_and_the_audit_counts_it() {
    let project = Project::toy(&printing("a", "echo a", ""));
    project.run_with("CALIBO_WATCH", "off", "repro").exits(0);
    assert_eq!(project.ran("repro"), "");
    project.ok("audit").says("For 1 task, a program was not watched");
    // A process can have only one watcher, so a calibo inside a task watches nothing.
    let inner = format!("cd \"$HERE/inner\"; '{0}' repro >&2; '{0}' audit", crate::support::BINARY);
    let outer = Project::toy(&printing("nested", &inner, ""));
    outer.write("inner/pipeline.toml", printing("a", "echo a", ""));
    outer.ok("repro");
    assert!(outer.read("results/default/nested").contains("For 1 task, a program was not watched"));
}

#[test]
fn a_program_gets_only_the_stated_variables() {
    let stage = |more: &str| printing("env", "echo \"$MODE,$TOKEN,$LC_TIME\"", "").replace("'DRAW'", more);
    let project = Project::toy(&stage("'DRAW'"));
    let repro = |arguments: &str| {
        let mut command = project.command(crate::support::BINARY);
        command.args(arguments.split(' ')).envs([("MODE", "real"), ("TOKEN", "x"), ("LC_TIME", "C")]);
        stages_run(&Output::of(command.spawn().unwrap()).exits(0).json())
    };
    repro("repro --json");
    assert_eq!(project.read("results/default/env"), ",,C\n");
    project.write("pipeline.toml", stage("'TOKEN'"));
    assert_eq!([repro("repro --json"), repro("repro --force --json")], ["", "env:1"]);
    assert_eq!(project.read("results/default/env"), ",x,C\n");
    assert!(project.parts().values().all(|part| memchr::memmem::find(part, b"pass_env").is_none()));
    project.write("pipeline.toml", stage("'TOKEN=x'"));
    project.run("repro").exits(2).says("pipeline.toml:").says("`env` sets a value");
}

#[test]
fn a_pin_notices_an_undeclared_file_that_is_present() {
    let project = Project::toy(&printing("slow", "cat \"$HERE/a.txt\"", "pin = 'data/slow'"));
    project.write("a.txt", "1");
    project.ok("repro slow --repin");
    project.write("a.txt", "2");
    project.run("repro").exits(2).says("the file a.txt changed").says("--repin");
    fs::remove_file(project.path("a.txt")).unwrap();
    project.ok("repro");
}

#[test]
fn a_comment_in_a_script_or_a_helper_costs_a_sample() {
    let more = "matrix.n.count = 12\nparams.files = ['run.sh']";
    let stage =
        printing("each", "echo ${n} >> \"$HERE/ran\"; . ./run.sh ${n}", more).replace("results/each", "results/${n}");
    let project = Project::toy(&stage);
    project.write("run.sh", ". \"$HERE/helper.sh\"\n");
    project.write("helper.sh", "echo 1\n");
    project.ok("repro");
    let carry = |status: i32| {
        project.write("ran", "");
        let output = project.run("carry --sample 3").exits(status);
        assert_eq!(BTreeSet::from_iter(project.read("ran").lines()).len(), 3);
        output
    };
    for (file, text) in [("run.sh", "# Why.\n. \"$HERE/helper.sh\"\n"), ("helper.sh", ". \"$HERE/deeper.sh\"\n")] {
        project.write("deeper.sh", "echo 1\n");
        project.write(file, text);
        project.ok("status").says(&format!("the file {file} changed")).says("calibo carry");
        carry(0).says("Carried 12 tasks");
        assert_eq!(project.ran("repro"), "");
        assert_eq!(project.json("audit")["tasks"]["carried"], 12);
    }
    project.commit();
    assert_eq!(project.cloned().ran("repro"), "");
    // Only the sample has read this file, but the other tasks would too.
    project.write("deeper.sh", "echo 2\n");
    project.ok("status").says("12 tasks will run").says("the file deeper.sh changed");
    carry(1).says("line 1 had `1`, has `2`");
    project.write("deeper.sh", "cat \"$HERE/one.txt\"\n");
    project.write("one.txt", "1\n");
    carry(1).says("it now reads the file one.txt");
}

/// Runs `command`, makes the `edit`, and checks that this alone makes the task run again.
#[track_caller]
fn notices(setup: &str, command: &str, edit: &str) {
    let (project, home) = (Project::toy(&printing("a", command, "")), Project::holding(&Files::new()));
    let run = |script: &str| {
        let mut shell = project.command("sh");
        shell.args(["-ec", script]).env("HOME", home.path("")).env("CALIBO", crate::support::BINARY);
        shell.env("PATH", format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap()));
        Output::of(shell.spawn().unwrap())
    };
    run(&format!("{setup}; \"$CALIBO\" repro; \"$CALIBO\" status --check")).exits(0);
    run(&format!("{edit}; \"$CALIBO\" status --check")).exits(1).says("1 task will run");
}

#[test]
fn a_link_that_was_entered_or_resolved_counts_when_it_is_repointed() {
    let setup = "mkdir ~/v1 ~/v2; echo 1 > ~/v1/x; echo 2 > ~/v2/x; ln -s ~/v1 current";
    for command in ["cd \"$HERE/current\"; cat x", "cat \"$(realpath \"$HERE/current/x\")\""] {
        notices(setup, command, "ln -sfn ~/v2 current");
    }
}

#[test]
fn a_new_match_counts_beside_modules_and_in_subfolders() {
    let script = |body: &str| format!("mkdir lib; touch lib/a.py; printf '{body}' > lib/s.py");
    let run = "python3 \"$HERE/lib/s.py\"";
    notices(&script("import glob, sys\\nprint(glob.glob(\"*.csv\", root_dir=sys.path[0]))"), run, "touch lib/b.csv");
    let plugins = "import pkgutil, more\\nfor m in pkgutil.iter_modules(more.__path__, \"more.\"): __import__(m.name)";
    notices(
        &(script(plugins) + "; mkdir lib/more; touch lib/more/__init__.py lib/more/a.py"),
        run,
        "touch lib/more/b.py",
    );
    notices("mkdir -p ~/d/a ~/d/b; echo 1 > ~/d/a/x.csv", "cat ~/d/*/x.csv", "echo 2 > ~/d/b/x.csv");
}

#[test]
fn a_file_that_appears_outside_the_project_counts_if_it_was_sought() {
    notices("true", "cat ~/extra.csv || true", "touch ~/extra.csv");
    notices("true", "cat ~/.Rprofile || true", "touch ~/.Rprofile");
    let connect = "import os, sqlite3; db = sqlite3.connect(os.environ[\"HOME\"] + \"/d.db\")";
    notices(
        &format!("python3 -c '{connect}; db.executescript(\"pragma journal_mode=wal; create table t(x)\")'"),
        &format!("python3 -c '{connect}; print(list(db.execute(\"select * from t\")))'"),
        &format!("python3 -c '{connect}; db.executescript(\"insert into t values (1)\"); os._exit(0)'"),
    );
}

#[test]
fn another_search_path_counts_if_it_gives_another_program_or_library() {
    let tools = "mkdir bin new; for d in bin new; do echo \"#!/bin/sh\n# $d\" > $d/tool; chmod +x $d/tool; done";
    notices(tools, "tool", "export PATH=\"$PWD/new:$PATH\"");
    let libraries = "mkdir ~/l1 ~/l2; echo 1 > ~/l1/libf.so; echo 2 > ~/l2/libf.so; export LD_LIBRARY_PATH=~/l1";
    notices(libraries, "cat \"$LD_LIBRARY_PATH/libf.so\"", "export LD_LIBRARY_PATH=~/l2");
}

#[test]
fn data_in_a_hidden_folder_or_gone_is_never_carried() {
    let (project, home) = (Project::toy(&printing("a", "cat ~/.local/share/ref || true", "")), Project::toy(""));
    let run = |arguments: &str| project.run_with("HOME", home.path("").to_str().unwrap(), arguments);
    home.write(".local/share/ref", "1");
    run("repro").exits(0);
    home.write(".local/share/ref", "2");
    run("carry").says("nothing to carry");
    fs::remove_file(home.path(".local/share/ref")).unwrap();
    run("carry").says("nothing to carry");
}

#[test]
fn a_run_fails_if_it_replaces_a_published_file_that_a_task_read_by_its_path() {
    let reader = printing("a", "cat \"$HERE/results/default/b\"", "");
    let project = Project::toy(&(reader + &printing("b", "echo 2", "")));
    project.ok("repro b");
    project.ok("repro");
    project.edit("pipeline.toml", "echo 2", "echo 3");
    project.run("repro").exits(1).says("it read the file results/default/b by its path").says("`inputs`");
}
