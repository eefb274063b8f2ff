//! Committed results outrank a cache, are compared with whatever runs again, and survive git.

use crate::support::{Project, TOY, shell};

/// `DRAW` is not in the key, so the same task can give other bytes.
fn drawing() -> Project {
    let stage = shell("draw", "echo n > n.csv; echo $DRAW >> n.csv", "['n.csv']", "publish.'n.csv' = 'results/n.csv'");
    let project = Project::toy(&format!("[profiles.small]\n[profiles.large]\n{stage}"));
    project.write("pipeline.toml", format!("default_profile = 'small'\n{}", project.read("pipeline.toml")));
    project
}

#[test]
fn a_coauthors_correction_is_not_undone_by_our_cache() {
    let ours = drawing();
    ours.run_with("DRAW", "1", "repro").exits(0);
    ours.commit();
    let theirs = ours.cloned();
    theirs.run_with("DRAW", "22", "repro --force").exits(0).says("has replaced a different result").says("22");
    theirs.commit();
    ours.merge(&theirs).exits(0);
    assert_eq!(ours.ran("repro"), "");
    assert_eq!(ours.read("results/small/n.csv"), "n\n22\n");
    ours.ok("audit").says("the committed one counts");

    // Nor does it come back when an edit is tried and undone.
    ours.edit("pipeline.toml", "echo n", "echo m");
    ours.ok("repro");
    ours.edit("pipeline.toml", "echo m", "echo n");
    ours.run_with("DRAW", "22", "repro").exits(0);
    assert_eq!([ours.read("results/small/n.csv"), ours.ran("repro")], ["n\n22\n", ""]);
}

#[test]
fn a_correction_that_came_without_its_part_is_not_undone_either() {
    let ours = drawing();
    ours.run_with("DRAW", "1", "repro").exits(0);
    ours.commit();
    let theirs = ours.cloned();
    theirs.run_with("DRAW", "22", "repro --force").exits(0);
    theirs.git(&["commit", "-am", "A step"]).exits(0);
    ours.merge(&theirs).exits(0);
    ours.run_with("DRAW", "22", "repro").exits(0);
    assert_eq!(ours.read("results/small/n.csv"), "n\n22\n");
    ours.ok("audit");
}

#[test]
fn a_run_is_a_replication_of_every_result_set_that_has_its_keys() {
    let project = drawing();
    project.run_with("DRAW", "1", "repro --profile large").exits(0);
    let clone = || Project::holding(&project.files(&["pipeline.toml", "results"]));
    let agreed = "results/large also holds 1 task of this run. Equal bit for bit: 1";
    clone().run_with("DRAW", "1", "repro").exits(0).says(agreed);

    let differing = clone();
    for _ in 0..2 {
        differing.run_with("DRAW", "57", "repro").exits(1).says("draw differs from results/large").says("57");
    }
    assert_eq!(differing.read("results/large/n.csv"), "n\n1\n");

    let elsewhere = clone();
    elsewhere.forge_parts(&[(std::env::consts::OS.into(), std::env::consts::OS.to_uppercase().into())]);
    elsewhere.run_with("DRAW", "57", "repro").exits(0).says("which was computed on");
}

#[test]
fn a_renamed_stage_keeps_its_results_while_another_runs() {
    let project = Project::toy(&format!("{TOY}[stages.other]\nop = 'row'\nparams.cells.a = 1"));
    project.ok("repro");
    let (project, renamed) = (project.without_cache(), "stages.gathered");
    project.edit("pipeline.toml", "stages.whole", renamed);
    project.ok("repro other");
    assert_eq!(project.read("results/default/whole.csv"), "n,scale\n1,2\n2,2\n3,2\n");
    assert_eq!(project.ran("repro"), "");
    project.ok("audit");
    project.edit("pipeline.toml", "results/whole.csv", "results/all.csv");
    project.ok("repro").says("Removed what the study no longer publishes: results/default/whole.csv");
}

#[test]
fn repro_mends_a_merge_of_two_branches_results() {
    let ours = Project::toy(TOY);
    ours.ok("repro");
    ours.commit();
    let theirs = ours.cloned();
    for (project, old, new) in [(&ours, "scale = 2", "scale = 5"), (&theirs, "[1, 2, 3]", "[1, 2, 3, 4]")] {
        project.edit("pipeline.toml", old, new);
        project.ok("repro");
        project.commit();
    }
    ours.merge(&theirs).exits(1).says("CONFLICT");
    ours.run("audit").exits(1).says("as after a merge; `calibo repro`");
    ours.ok("repro");
    assert_eq!(ours.read("results/default/whole.csv"), "n,scale\n1,5\n2,5\n3,5\n4,5\n");
    ours.ok("audit");
}

#[test]
fn a_merge_never_passes_one_sides_file_for_the_other_sides_result() {
    let ours = drawing();
    ours.run_with("DRAW", "1", "repro").exits(0);
    ours.commit();
    let theirs = ours.cloned();
    ours.run_with("DRAW", "2", "repro --force").exits(0);
    theirs.edit("pipeline.toml", "echo $DRAW", "echo 3");
    theirs.ok("repro");
    [&ours, &theirs].into_iter().for_each(Project::commit);
    ours.merge(&theirs).exits(1).says("CONFLICT");
    ours.ok("repro");
    assert_eq!(ours.read("results/small/n.csv"), "n\n3\n");
}

#[test]
fn a_commit_that_has_missed_a_new_part_is_named_as_the_cause() {
    let project = Project::toy(TOY);
    project.ok("repro");
    project.commit();
    project.edit("pipeline.toml", "scale = 2", "scale = 5");
    project.ok("repro");
    project.git(&["commit", "-am", "A step"]).exits(0);
    let clone = project.cloned();
    clone.run("audit").exits(1).says("`git commit -a`, which leaves out new files");
    clone.ok("repro");
    clone.ok("audit");
}

#[test]
fn gc_works_in_the_study_without_the_files_behind_its_pins() {
    let project = Project::finished();
    assert_eq!(project.json("gc")["removed_tasks"], 0);
    assert_eq!(project.json("repro all")["committed"], 0);
}
