//! What must never get past a key, `status --check` or the audit, and what must not alarm them.

use std::{fs, thread, time::Duration};

use crate::support::{Output, Project, TOY, shell};

#[test]
fn a_pin_notices_that_two_of_its_files_have_changed_places() {
    let more = "inputs = { a.file = 'a', b.file = 'b' }\npin = 'data/difference'";
    let difference = shell("difference", "expr $(cat {a}) - $(cat {b}) > out", "['out']", more);
    let copy = shell("copy", "cp {x} out", "['out']", "inputs.x.stage = 'difference'\npublish.out = 'results/out'");
    let project = Project::toy(&(difference + &copy));
    let fill = |a: &str, b: &str| [("a", a), ("b", b)].map(|(file, text)| project.write(file, text));
    fill("7", "2");
    project.ok("repro difference --repin");
    project.ok("repro");
    project.ok("audit");
    fill("2", "7");
    project.run("repro").exits(2).says("has changed");
    project.run("audit").exits(1).says("has changed");
}

#[test]
fn a_script_that_is_the_program_is_in_the_key_without_being_listed() {
    let project = Project::toy(
        "[stages.a]\nop = 'command'\nparams = { args = ['bin/say'], outputs = ['out'] }\npublish.out = 'results/out'",
    );
    project.write("bin/say", "#!/bin/sh\necho old > out\n");
    project.set_mode("bin/say", 0o755);
    project.ok("repro");
    project.edit("bin/say", "old", "new");
    project.run("audit").exits(1).says("bin/say");
    project.ok("repro");
    assert_eq!(project.read("results/default/out"), "new\n");
}

#[test]
fn the_quick_check_sees_an_edited_or_a_missing_file() {
    let project = Project::toy(TOY);
    project.ok("repro");
    project.ok("status --check");
    project.edit("results/default/whole.csv", "3,2", "3,4");
    project.run("status --check").exits(1).says("whole.csv");
    fs::remove_file(project.path("results/default/whole.csv")).unwrap();
    project.run("status --check").exits(1).says("whole.csv");
}

#[test]
fn a_command_may_publish_only_some_of_its_outputs() {
    let fit = shell("fit", "echo a > shown; echo n > n.csv; echo 4 >> n.csv", "['shown', 'n.csv']", "");
    let gather = "[stages.all]\nop = 'concat'\ninputs.tables.stage = 'fit'\npublish.'table.csv' = 'results/n.csv'";
    let project = Project::toy(&format!("{fit}publish.shown = 'reports/shown'\n{gather}"));
    project.ok("repro");
    project.ok("audit");
    let clone = project.without_cache();
    clone.ok("audit --recompute 2");
    clone.write("reports/default/shown", "b\n");
    clone.run("audit").exits(1).says("shown");
}

/// As an NFS client may, this answers a question by name from what the file was. An open file gives the truth.
const OLD_ATTRIBUTES: &str = r#"
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
int statx(int folder, const char *path, int flags, unsigned mask, void *answer) {
    if (path && strstr(path, "live/large")) path = "earlier/large";
    return syscall(SYS_statx, folder, path, flags, mask, answer);
}"#;

#[test]
#[cfg(target_os = "linux")]
fn a_large_input_that_another_host_has_rewritten_is_read_again() {
    let more = "inputs.x.file = 'live/large'\npublish.out = 'results/out'";
    let project = Project::toy(&shell("last", "tail -c 3 {x} > out", "['out']", more));
    project.write("nfs.c", OLD_ATTRIBUTES);
    Output::of(project.command("cc").args(["-shared", "-fPIC", "nfs.c", "-o", "nfs.so"]).spawn().unwrap()).exits(0);
    // The digest of a file is remembered only once the file has been at rest.
    let fill =
        |word: &str| (project.write("live/large", word.repeat(1 << 19)), thread::sleep(Duration::from_millis(200)));
    fill("old");
    project.ok("repro");
    fs::rename(project.path("live"), project.path("earlier")).unwrap();
    fill("new");
    project.run_with("LD_PRELOAD", "./nfs.so", "repro").exits(0);
    assert_eq!(project.read("results/default/out"), "new");
}

/// `SCORE` and `CLOCK` are not in the key, so they stand for a program that is not repeatable.
fn unrepeatable(declared: &str) -> Project {
    let publish = "publish = { score = 'results/score', clock = 'results/clock' }";
    let command = "echo loss: $SCORE > score; echo $CLOCK > clock";
    let project = Project::toy(&shell("fit", command, "['score', 'clock']", &format!("{publish}\n{declared}")));
    project.run_with("SCORE", "2.0", "repro").exits(0);
    project.without_cache()
}

#[test]
fn a_declared_tolerance_is_checked_and_counted() {
    let audit = |project: &Project, score: &str| project.run_with("SCORE", score, "audit --recompute 1");
    audit(&unrepeatable(""), "2.001").exits(1).says("give its stage a `tolerance` or `not_compared`");
    for declared in ["tolerance.relative = 1e-3", "tolerance.absolute = 2e-3"] {
        let project = unrepeatable(declared);
        audit(&project, "2.0").exits(0).says("covers 1 task, of which 0 gave other bytes");
        audit(&project, "2.001").exits(0).says("covers 1 task, of which 1 gave other bytes");
        for beyond in ["2.003", "NaN", "2.0 3"] {
            audit(&project, beyond).exits(1).says("in score, line 1");
        }
    }
}

#[test]
fn a_file_that_is_not_compared_excuses_no_other_and_moves_no_key() {
    let project = unrepeatable("");
    project.write("pipeline.toml", project.read("pipeline.toml") + "not_compared = ['clock']");
    project.ok("status --check");
    project.limited("export SCORE=2.0 CLOCK=9", "audit --recompute 1").exits(0).says("of which 1 gave other bytes");
    project.limited("export SCORE=2.1 CLOCK=9", "audit --recompute 1").exits(1).says("score differs");
}

#[test]
fn what_follows_an_unrepeatable_task_is_checked_or_named() {
    let fit = shell("fit", "echo 1 > score; echo $$ > clock", "['score', 'clock']", "not_compared = ['clock']");
    let more = "inputs.x.stage = 'fit'\npublish.out = 'results/out'";
    let after = shell("after", "echo $DRIFT > out", "['out']", more);
    let project = Project::toy(&format!("{fit}publish.score = 'results/score'\n{after}"));
    project.ok("repro");
    project.ok("audit --recompute 2");
    project.run_with("DRIFT", "1", "audit --recompute 2").exits(1).says("PROBLEM: after");
    project.without_cache().ok("audit --recompute 2").says("after: it could not be checked, since `fit` gave other");
}

#[test]
fn a_pin_needs_neither_the_tools_nor_the_variables_that_made_it() {
    let more = "params.tools = [['cat', 'version']]\nparams.env = ['DATA_HOME']\npin = 'data/out'";
    let project = Project::toy(&shell("slow", "echo 0.1 > out", "['out']", more));
    project.write("version", "one");
    project.run_with("DATA_HOME", "here", "repro slow --repin").exits(0);
    project.write("version", "two");
    project.ok("status").says("code has changed since these were pinned");
    fs::remove_file(project.path("version")).unwrap();
    project.ok("repro");
    project.edit("pipeline.toml", "0.1", "0.2");
    project.run("repro").exits(2).says("was pinned with other settings");
}
