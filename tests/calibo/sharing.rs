//! `push` and `pull`.

use std::fs::{self, File};

use crate::support::{BINARY, Output, Project, TOY};

const OTHER: &str = "[stages.other]\nop = 'row'\nparams.cells.other = 1\n";

fn share(project: &Project, verb: &str, shared: &Project, targets: &[&str]) -> Output {
    Output::of(project.command(BINARY).args([verb, "--json"]).arg(shared.path("lab")).args(targets).spawn().unwrap())
}

fn counts(output: Output) -> [u64; 3] {
    let json = output.exits(0).json();
    ["copied", "present", "missing"].map(|field| json[field].as_u64().unwrap())
}

#[test]
fn a_pull_takes_what_its_target_needs_and_nothing_twice() {
    let [ours, theirs, shared] = [(); 3].map(|()| Project::toy(&format!("{TOY}{OTHER}")));
    share(&theirs, "pull", &shared, &[]).exits(2).says("is not a cache");
    ours.ok("repro rows other");
    assert_eq!(counts(share(&ours, "push", &shared, &[])), [4, 0, 1]);
    ours.ok("repro");
    assert_eq!(counts(share(&ours, "push", &shared, &[])), [1, 4, 0]);
    assert_eq!(counts(share(&theirs, "pull", &shared, &["whole"])), [4, 0, 0]);
    assert_eq!(counts(share(&theirs, "pull", &shared, &["whole"])), [0, 4, 0]);
    assert_eq!(theirs.ran("repro"), "other:1");
    assert_eq!(theirs.read("results/default/whole.csv"), ours.read("results/default/whole.csv"));
    theirs.edit("pipeline.toml", "[1, 2, 3]", "[1, 2, 4]");
    assert_eq!(counts(share(&theirs, "pull", &shared, &["whole"])), [0, 2, 2]);
}

#[test]
fn several_people_can_push_at_once() {
    let shared = Project::toy("");
    let people = [1, 2, 3, 4].map(|scale| Project::toy(&TOY.replace("scale = 2", &format!("scale = {scale}"))));
    std::thread::scope(|scope| {
        for project in &people {
            project.ok("repro");
        }
        for project in &people {
            scope.spawn(|| share(project, "push", &shared, &[]).exits(0));
        }
    });
    for project in people.map(Project::without_cache) {
        assert_eq!(counts(share(&project, "pull", &shared, &[])), [4, 0, 0]);
    }
}

#[test]
fn a_transfer_that_is_cut_off_goes_on_and_damage_is_never_pulled() {
    let [ours, theirs, shared] = [(); 3].map(|()| Project::toy(&TOY.replace("[1, 2, 3]", "{ count = 300 }")));
    ours.ok("repro");
    let cut_off = |project: &Project, verb: &str| {
        let arguments = format!("{verb} '{}'", shared.path("lab").display());
        project.limited("ulimit -f 64", &arguments).exits(1).says("File too large");
        let [copied, present, missing] = counts(share(project, verb, &shared, &[]));
        assert!(copied > 0 && present > 0 && missing == 0);
    };
    cut_off(&ours, "push");
    cut_off(&theirs, "pull");
    assert_eq!(theirs.ran("repro"), "");
    theirs.ok("audit");

    for (pack, mut bytes) in shared.files(&["lab/packs"]) {
        let Some(at) = memchr::memmem::find(&bytes, b"298,2\n299,2") else { continue };
        let time = fs::metadata(shared.path(&pack)).unwrap().modified().unwrap();
        bytes[at] ^= 1;
        shared.write(&pack, bytes);
        File::open(shared.path(&pack)).unwrap().set_modified(time).unwrap();
    }
    let fresh = Project::holding(&ours.files(&["pipeline.toml"]));
    assert_eq!(share(&fresh, "pull", &shared, &[]).exits(1).json()["damaged"][0], "whole");
    assert_eq!(fresh.ran("repro"), "whole:1");
    assert_eq!(counts(share(&fresh, "push", &shared, &[])), [1, 300, 0]);
}
