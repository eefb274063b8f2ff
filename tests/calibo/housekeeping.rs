//! `gc`, `export`, `import`, `show`, `diff`, and stored formats.

use crate::support::{Output, Project, TOY};

#[test]
fn gc_frees_what_it_says_and_costs_one_recomputation() {
    let project = Project::toy(&format!("default_profile = 'a'\nprofiles = {{ a = {{}}, b.vars.scale = 7 }}{TOY}"));
    for arguments in ["repro", "repro rows --profile b", "repro --set scale=9 --tag nine"] {
        project.ok(arguments);
    }
    project.edit("pipeline.toml", "scale = 2", "scale = 5");
    project.ok("repro");
    let size = || project.files(&[".calibo/packs"]).values().map(Vec::len).sum::<usize>();
    let before = size();
    let forecast = project.json("gc --dry-run");
    assert_eq!((size(), &forecast["removed_tasks"]), (before, &4.into()));
    assert_eq!(project.json("gc"), forecast);
    assert_eq!((forecast["freed_bytes"].clone(), project.packs().len()), ((before - size()).into(), 1));
    for arguments in ["repro", "repro rows --profile b", "repro --set scale=9 --tag nine"] {
        let summary = project.json(arguments);
        assert_eq!([&summary["ran"], &summary["committed"]], [0, 0], "{arguments}");
    }
    project.edit("pipeline.toml", "scale = 5", "scale = 2");
    assert_eq!([project.ran("repro"), project.ran("repro")], ["rows:3 whole:1", ""]);
}

#[test]
fn an_export_carries_a_targets_closure_and_a_damaged_one_is_refused() {
    let (sender, receiver) = (Project::finished(), Project::study());
    sender.ok("export table7 --out t.calibo").says("97 results");
    let bytes = sender.files(&["t.calibo"]).remove("t.calibo").unwrap();
    let last_record = memchr::memmem::rfind(&bytes, b"calibott").unwrap();
    for damaged in [
        bytes[..last_record].to_vec(),
        [&bytes[..900], &[!bytes[900]], &bytes[901..]].concat(),
        b"calibo archive 2\n".to_vec(),
    ] {
        receiver.write("t.calibo", damaged);
        receiver.run("import t.calibo").exits(2);
        assert!(!receiver.path(".calibo").exists());
    }
    receiver.run("export table7 --out none.calibo").exits(2).says("is not in the cache");
    receiver.write("t.calibo", bytes);
    receiver.ok("import t.calibo");
    assert_eq!(receiver.ran("repro table7"), "");
    assert_eq!(receiver.read("results/smoke/table7.csv"), sender.read("results/smoke/table7.csv"));
}

#[test]
fn an_export_replaces_nothing_but_an_earlier_archive() {
    let project = Project::toy(TOY);
    project.ok("repro");
    let before = project.files(&[""]);
    for file in before.keys().filter(|file| !before[*file].is_empty()) {
        project.run(&format!("export --out {file}")).exits(2).says("is not an archive");
    }
    assert!(project.files(&[""]) == before);
    ["export rows --out a.calibo", "export --out a.calibo"].iter().for_each(|command| drop(project.ok(command)));
}

#[test]
fn an_unknown_format_is_refused_untouched() {
    for (file, old, new) in [
        (".calibo/format", "cache 1", "cache 99"),
        ("results/default/manifest.json", "\"format\": 2", "\"format\": 99"),
    ] {
        let project = Project::toy(TOY);
        project.ok("repro");
        project.edit(file, old, new);
        let before = project.files(&[""]);
        for command in ["repro", "status", "gc", "show whole"] {
            project.run(command).exits(2).says("99").says("newer calibo");
        }
        assert!(project.files(&[""]) == before);
    }
}

#[test]
fn the_cache_can_live_elsewhere() {
    let project = Project::toy(TOY);
    Output::of(
        project.command(crate::support::BINARY).args(["repro", "rows"]).env("CALIBO_CACHE", "shared").spawn().unwrap(),
    )
    .exits(0);
    assert_eq!(project.ran("repro --cache shared"), "whole:1");
    assert!(!project.path(".calibo").exists());
}

#[test]
fn show_takes_a_stage_a_task_a_digest_or_a_file() {
    let project = Project::finished();
    let table = project.json("show table7");
    let digests =
        [&table["key"], &table["digest"], &table["files"][1]["digest"]].map(|digest| &digest.as_str().unwrap()[..10]);
    for target in ["results/smoke/table7.csv", "./reports/smoke/tables/table7.tex"].into_iter().chain(digests) {
        assert_eq!(project.json(&format!("show {target}")), table, "{target}");
    }
    project.ok("show table7").says("BNN Small_intercept").says("synthetic_runs (bo, 80 tasks)");
    project.ok("show table6 --full").says("reads data/datasets/wine.csv").says("src/surrogate/gp/fit.rs");
    project
        .ok("show synthetic_runs[problem=Leon,surrogate=rf,acquisition=ei]")
        .says("records.bin")
        .says("synthetic_splits[dim=2,problem=Leon,seed=0]");
    project.run("show synthetic_runs[problem=Lion]").exits(2).says("did you mean `problem=Leon`?");
    project.edit("stages/paper/regression.toml", "calibration_mse * surrogate", "calibration_mse + surrogate");
    project.ok("show table7").says("out of date");
    project.ok(&format!("show {}", digests[0])).says("It is not part of `smoke` as it is now");
}

#[test]
fn diff_compares_with_a_git_revision() {
    let project = Project::toy(TOY);
    project.ok("repro");
    for git in [
        "init",
        "add results",
        "-c user.name=test -c user.email=test@example.org -c commit.gpgsign=false commit -m results",
    ] {
        Output::of(project.command("git").args(git.split(' ')).spawn().unwrap()).exits(0);
    }
    assert_eq!(project.json("diff HEAD")["changed"], 0);
    project.edit("pipeline.toml", "scale = 2", "scale = 5");
    project.edit("pipeline.toml", "[1, 2, 3]", "[2, 3, 4]");
    project.ok("repro");
    let table = &project.json("diff HEAD:default default")["tables"]["whole.csv"];
    assert_eq!([&table["rows_removed"][0], &table["rows_added"][0], &table["changes"][1]["row"]], ["1", "4", "3"]);
    assert_eq!([&table["changes"][0]["difference"], &table["changes"][0]["relative"]], [3.0, 1.5]);
    project.run("diff nowhere").exits(2).says("the result sets here are: default");
}
