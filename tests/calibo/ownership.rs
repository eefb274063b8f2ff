//! calibo deletes or replaces only what it can show that it wrote, and passes on nothing private.

use std::fs::{self, File};

use crate::support::{Files, Project, TOY, shell};

#[test]
fn a_folder_of_the_users_files_is_never_made_a_cache() {
    let project = Project::toy(TOY);
    project.ok("repro");
    ["lab/index", "lab/logs/monday.log"].iter().for_each(|path| project.write(path, "mine"));
    let before = project.files(&["lab"]);
    for command in ["push lab", "repro --cache lab", "gc --cache lab"] {
        project.run(command).exits(2).says("lab is no cache");
        assert!(project.files(&["lab"]) == before);
    }
}

#[test]
fn gc_spares_other_studies_and_pushes_unless_asked() {
    let shared = Project::holding(&Files::new());
    let [ours, theirs, pusher] = [2, 3, 4].map(|n| Project::toy(&TOY.replace("scale = 2", &format!("scale = {n}"))));
    let on_shared = |project: &Project, command: &str| {
        project.run_with("CALIBO_CACHE", shared.path("lab"), &format!("{command} --json")).exits(0).json()
    };
    on_shared(&ours, "repro");
    on_shared(&theirs, "repro");
    pusher.ok("repro");
    pusher.limited(":", &format!("push '{}'", shared.path("lab").display())).exits(0);
    ours.edit("pipeline.toml", "scale = 2", "scale = 9");
    on_shared(&ours, "repro");
    let sweep = on_shared(&ours, "gc");
    assert_eq!([&sweep["removed_tasks"], &sweep["spared_tasks"]], [4, 8]);
    assert_eq!(on_shared(&theirs, "repro")["committed"], 0);
    assert_eq!(on_shared(&ours, "gc --all")["removed_tasks"], 8);
}

#[test]
fn gc_spares_the_results_of_another_branch() {
    let project = Project::toy(TOY);
    project.write(".gitignore", "results");
    project.commit();
    project.ok("repro");
    project.git(&["switch", "--create", "other"]).exits(0);
    project.edit("pipeline.toml", "scale = 2", "scale = 5");
    project.commit();
    project.ok("repro");
    project.ok("gc").says("does not need 4 of those");
    project.git(&["switch", "main"]).exits(0);
    assert_eq!(project.ran("repro"), "");
}

#[test]
fn gc_spares_what_a_branch_has_committed_even_if_it_never_ran_there() {
    let project = Project::toy(TOY);
    project.commit();
    project.ok("repro");
    project.commit();
    project.git(&["branch", "submitted"]).exits(0);
    project.edit("pipeline.toml", "scale = 2", "scale = 5");
    project.ok("repro");
    project.commit();
    assert_eq!(project.json("gc")["removed_tasks"], 0);
    project.git(&["branch", "--delete", "submitted"]).exits(0);
    assert_eq!(project.json("gc")["removed_tasks"], 4);
}

#[test]
fn a_pack_that_a_push_is_still_writing_is_not_taken_for_damage() {
    let project = Project::toy(TOY);
    project.ok("repro");
    project.ok("push lab");
    // The push is on another host, and is in the middle of a record.
    let (pack, whole) = project.files(&["lab/packs"]).pop_first().unwrap();
    let written = &whole[..whole.len() - 20];
    project.write(&pack, written);
    project.write(&pack.replace(".pack", ".open"), "another host");
    project.ok("repro --cache lab --set scale=3");
    project.ok("gc --all --cache lab");
    assert!(fs::read(project.path(&pack)).unwrap() == written);
}

#[test]
fn suggest_and_compare_replace_only_what_is_as_they_left_it() {
    let project = Project::holding(&Files::new());
    project.write("t.csv", (0..40).fold("x,y\n".to_owned(), |text, x| text + &format!("{x},{}\n", x * x % 17)));
    for sheet in ["x,y\n3,12 mg\n", "x,y\n3\n4,5,6\n"] {
        project.write("mine.csv", sheet);
        project.run("suggest t.csv --maximize --range x=0:50 --out mine.csv").exits(2).says("mine.csv is not calibo's");
        assert_eq!(project.read("mine.csv"), sheet);
    }
    project.write("data/table.npy", "mine");
    let before = project.files(&[""]);
    project.run("compare t.csv --maximize --seeds 2 --out .").exits(2).says("table.npy is not calibo's");
    assert!(project.files(&[""]) == before);
}

#[test]
fn paths_that_differ_only_in_case_are_refused_and_a_change_of_case_loses_nothing() {
    let stage = "[stages.a]\nop = 'row'\nmatrix.gas = ['CO', 'Co']\nparams.cells.gas = '${gas}'\n";
    let project = Project::toy(&format!("{stage}publish.'table.csv' = 'results/${{gas}}/a.csv'"));
    project.run("repro").exits(2).says("they are one path on macOS and Windows");

    let project = Project::toy(&TOY.replace("results/whole.csv", "results/Tables/whole.csv"));
    project.ok("repro");
    // The link stands for a disk that ignores case.
    std::os::unix::fs::symlink("Tables", project.path("results/default/tables")).unwrap();
    project.write("results/default/Tables/mine", "This keeps the folder in being.");
    project.edit("pipeline.toml", "Tables", "tables");
    project.ok("repro");
    assert_eq!(project.read("results/default/Tables/whole.csv"), "n,scale\n1,2\n2,2\n3,2\n");
}

#[test]
fn a_host_sweeps_only_its_own_scratch_folders() {
    let project = Project::toy(&shell("die", "echo half > out; kill -9 $PPID", "['out']", ""));
    fs::create_dir(project.path("tmp")).unwrap();
    project.run_with("TMPDIR", project.path("tmp"), "repro");
    let left = project.files(&["tmp"]);
    let lock = left.keys().find(|path| path.ends_with(".lock")).unwrap();
    let host = lock.rsplit('-').nth(2).unwrap();
    let foreign: Files = left.iter().map(|(path, bytes)| (path.replace(host, "0123456789ab"), bytes.clone())).collect();
    foreign.iter().for_each(|(path, bytes)| project.write(path, bytes));
    assert!(File::open(project.path(lock)).unwrap().lock().is_ok() && foreign.len() > 1);
    project.run_with("TMPDIR", project.path("tmp"), "gc").exits(0);
    assert!(project.files(&["tmp"]) == foreign);
}

#[test]
fn a_tools_output_and_a_log_stay_at_home_unless_asked_for() {
    let more = "params.tools = [['cat', 'freeze']]\npublish.out = 'results/out'";
    let project = Project::toy(&shell("fit", "echo $DRAW; echo 1 > out", "['out']", more));
    project.write("freeze", "lib @ https://user:opensesame@example.invalid/lib");
    project.run_with("DRAW", "opensesame", "repro").exits(0);
    project.ok("log fit").says("opensesame");
    let tell = |files: Files| files.values().any(|bytes| memchr::memmem::find(bytes, b"opensesame").is_some());
    project.ok("push lab");
    project.ok("export fit --out fit.calibo");
    assert!(!tell(project.parts()) && !tell(project.files(&["results", "lab", "fit.calibo"])));
    project.ok("push lab --with-logs");
    project.ok("log fit --cache lab").says("opensesame");
    project.ok("export fit --out open.calibo --with-logs");
    assert!(tell(project.files(&["lab"])) && tell(project.files(&["open.calibo"])));
}
