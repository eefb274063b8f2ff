//! No state that calibo can get into needs a clean-up by hand, and no failure is silent.

use std::{
    fs,
    os::unix::{fs::MetadataExt, process::CommandExt},
    process::Command,
};

use crate::support::{BINARY, Files, Output, Project, TOY, eventually, shell};

#[test]
fn a_published_file_may_become_a_folder_and_a_file_again() {
    let file = shell("a", "echo 1 > out", "['out']", "publish.out = 'results/out'");
    let folder = shell("a", "mkdir out; echo 2 > out/part", "['out/']", "publish.'out/' = 'results/out/'");
    let project = Project::toy("");
    for (stage, path, text) in [(&file, "out", "1\n"), (&folder, "out/part", "2\n"), (&file, "out", "1\n")] {
        project.write("pipeline.toml", stage);
        project.ok("repro");
        assert_eq!(project.read(&format!("results/default/{path}")), text);
        project.ok("audit");
    }
}

#[test]
fn an_empty_output_folder_is_a_result_like_any_other() {
    let more = "matrix.n = [0, 1]\npublish.'hits/' = 'results/${n}/'";
    let project = Project::toy(&shell("find", "mkdir hits; [ ${n} = 0 ] || echo a > hits/a", "['hits/']", more));
    project.ok("repro");
    assert_eq!(project.read("results/default/1/a"), "a\n");
    project.without_cache().ok("audit --recompute 2");
}

/// Runs calibo as a user whom permissions bind, which root is not.
fn unprivileged(project: &Project, arguments: &str) -> Output {
    let succeeds = |command: &mut Command| assert!(command.status().unwrap().success());
    let mut command = project.command(BINARY);
    if fs::metadata(project.path("")).unwrap().uid() == 0 {
        fs::copy(BINARY, project.path("calibo")).unwrap();
        succeeds(project.command("chown").args(["-R", "65534", "."]));
    }
    if project.path("calibo").exists() {
        command = project.command("./calibo");
        command.uid(65534);
    }
    command.args(arguments.split(' ')).env("TMPDIR", project.path("tmp"));
    // Another thread's child may hold the fresh copy open for a moment.
    Output::of(eventually(|| command.spawn().ok()))
}

#[test]
fn one_unreadable_pack_does_not_block_a_shared_cache() {
    let project = Project::toy(TOY);
    project.ok("repro --set scale=3");
    project.ok("push lab --set scale=3");
    let private = project.files(&["lab/packs"]).pop_first().unwrap().0;
    project.ok("repro");
    project.ok("push lab");
    project.set_mode(&private, 0);
    drop(fs::remove_file(project.path("lab/index")));
    unprivileged(&project.without_cache(), "pull lab").exits(0).says("Copied 4 ");
}

#[test]
fn a_read_only_scratch_folder_is_removed() {
    let project = Project::toy(&shell("a", "mkdir -p x/y; touch x/y/z out; chmod -R a-w x", "['out']", ""));
    fs::create_dir(project.path("tmp")).unwrap();
    unprivileged(&project, "repro").exits(0);
    assert_eq!(fs::read_dir(project.path("tmp")).unwrap().count(), 0);
}

/// Its command notes each start, sends `signal` to calibo, and goes on with `rest`.
fn signalling(signal: &str, rest: &str, more: &str) -> Project {
    let project = Project::toy("");
    let command = format!("echo >> \"{}\"; kill -{signal} $PPID; sleep 0.5; {rest}", project.path("starts").display());
    project.write("pipeline.toml", shell("a", &command, "['out']", more));
    project
}

#[test]
fn nohup_protects_a_run() {
    let project = signalling("HUP", "echo ${n} > out", "matrix.n = [1, 2]");
    Output::of(project.command("nohup").args([BINARY, "repro", "-j", "1"]).spawn().unwrap()).exits(0);
    assert_eq!(project.read("starts").len(), 2);
}

#[test]
fn no_retry_starts_after_ctrl_c() {
    let project = signalling("INT", "false", "retries = 4");
    project.run("repro").exits(130);
    assert_eq!(project.read("starts").len(), 1);
}

#[test]
fn what_a_program_leaves_while_calibo_is_being_ended_is_not_stored() {
    let project = signalling("TERM", "echo half > out", "");
    assert_ne!(project.run("repro").status, Some(0));
    assert_eq!(project.ran("repro --dry-run"), "a:1");
}

#[test]
fn the_log_is_that_of_the_present_key_and_not_of_an_old_failure() {
    let project = Project::toy(&shell("a", "echo exit 0; touch out; exit 0", "['out']", ""));
    project.ok("repro");
    let working = project.read("pipeline.toml");
    project.write("pipeline.toml", working.replace("exit 0", "exit 3"));
    project.run("repro").exits(1);
    assert_eq!(project.ok("log a").stdout, "exit 3\n");
    project.write("pipeline.toml", working);
    assert_eq!(project.ok("log a").stdout, "exit 0\n");
}

#[test]
fn a_new_study_survives_a_clone_that_converts_line_ends() {
    let [project, clone] = [(); 2].map(|()| Project::holding(&Files::new()));
    project.ok("init .");
    project.ok("repro");
    project.commit();
    clone.git(&["-c", "core.autocrlf=true", "clone", project.path("").to_str().unwrap(), "."]).exits(0);
    clone.ok("audit");
}

#[test]
fn a_limit_on_file_size_is_named() {
    let project = Project::toy(&TOY.replace("[1, 2, 3]", "{ count = 300 }"));
    project.limited("ulimit -f 16", "repro").exits(1).says("File too large");
    project.ok("repro");
}

#[test]
fn a_caption_that_looks_like_a_list_stays_a_paragraph() {
    let table = "[stages.table]\nop = 'table'\ninputs.table.stage = 'whole'\npublish.'table.md' = 'reports/t.md'\n\
                 params = { heading = { title = 'T', caption = '- marks a gap' }, columns = [{ column = 'n' }] }";
    let project = Project::toy(&format!("{TOY}{table}"));
    project.ok("repro");
    assert!(project.read("reports/default/t.md").contains("\n\\- marks a gap"));
}

#[test]
fn a_torn_record_full_of_what_looks_like_headers_is_one_damage() {
    let big = shell("big", "yes calibo | head -c 30000000 > out", "['out']", "");
    let project = Project::toy(&format!("{TOY}{big}"));
    project.ok("repro whole big -j 1");
    let (pack, bytes) = project.files(&[".calibo/packs"]).pop_first().unwrap();
    project.write(&pack, &bytes[..25_000_000]);
    assert_eq!(project.run("audit --json").exits(1).json()["problems"].as_array().unwrap().len(), 1);
    assert_eq!(project.ran("repro big --force"), "big:1");
    project.ok("audit");
}
