//! `carry`. The released study stands for results that other code computed; `rebuild` has real edits.

use serde_json::Value;

use crate::{
    released::released,
    support::{Output, Project},
};

/// The released study with its runs computed anew, since their last bits have changed. `whole` can be carried.
/// Its table can't, since today's LaTeX has a label.
fn with_current_runs() -> Project {
    let project = released();
    project.edit("pipeline.toml", "files = [\"count.sh\"]", "files = [\"count.sh\"], pass_env = [\"DRIFT\"]");
    project.ok("repro metrics");
    project
}

/// With `DRIFT` set, the study's commands give other bytes under the same key.
fn drifting(project: &Project, arguments: &str) -> Output {
    project.run_with("DRIFT", "3", arguments)
}

fn class(reply: &Value, name: &str) -> Value {
    reply["classes"].as_array().unwrap().iter().find(|class| class["class"] == name).cloned().unwrap_or_default()
}

#[test]
fn what_agrees_is_carried_on_the_record_with_or_without_a_cache() {
    for project in [with_current_runs(), with_current_runs().without_cache()] {
        let numbers = || project.files(&["results/default/whole.csv", "results/default/runs.parquet"]);
        let before = numbers();
        project.run("audit").exits(1).says("the code changed").says("calibo carry");
        project.ok("repro --dry-run").says("calibo carry");
        let reply = project.json("carry whole --sample 10");
        let commands = class(&reply, "command");
        assert_eq!([&commands["tasks"], &commands["checked"], &reply["differed"], &reply["stale"]], [30, 10, 0, 0]);
        assert_eq!([&commands["bound"], &class(&reply, "concat")["bound"]], [0.3, 0.0]);
        assert_eq!(project.ran("repro"), "report:1 table:1");
        assert!(numbers() == before);

        let published = project.published();
        let clone = Project::holding(&project.files(&[""])).without_cache();
        for copy in [&project, &clone] {
            copy.ok("audit --recompute 8").says("31 carried and 0 stale").says("command 10 of 30");
            copy.ok("status --check");
            copy.ok("show counts[n=7]").says("10 of the 30 tasks of command");
            copy.ok("carry").says("nothing to carry");
            assert_eq!(copy.ran("repro"), "");
            assert!(copy.published() == published);
        }
        for page in ["reports/default/index.html", "reports/default/README.md"] {
            assert!(project.read(page).contains("Earlier code computed 31 of the tasks"));
        }

        assert_eq!(project.json("repro --force")["ran"], 44);
        assert_eq!(project.json("audit")["tasks"]["current"], 44);
        assert!(!project.read("reports/default/index.html").contains("Earlier code"));
        assert!(project.published().keys().all(|path| !path.contains("carry-")));
    }
}

#[test]
fn a_class_that_differs_stays_stale_and_the_value_is_shown() {
    let project = with_current_runs();
    let reply = drifting(&project, "carry whole --sample 30 --json").exits(1).json();
    let commands = class(&reply, "command");
    assert_eq!([&commands["differed"], &reply["differed"]], [29, 29]);
    assert!(
        commands["difference"].as_str().unwrap().starts_with("counts[n=1]: in count.csv, `count` of row 1 was 2, is 3")
    );
    assert!(commands["carried"] == false && class(&reply, "concat")["carried"] == true);
    project.run("audit").exits(1).says("PROBLEM: results/default: counts (30)");
    // The cache has seen the difference, so no smaller sample can miss it.
    project.run("carry --sample 1").exits(1).says("refused");
}

#[test]
fn changed_parameters_and_data_are_never_carried() {
    let project = released().without_cache();
    project.edit("pipeline.toml", "noise = 0.1", "noise = 0.2");
    project.edit("pipeline.toml", "\"count.sh\", \"${n}\"]", "\"count.sh\", \"${n}\", \"unread\"]");
    let reply = project.json("carry");
    assert_eq!([&reply["carried"], &reply["stale"]], [0, 44]);
    project.run("audit").exits(1).says("`synthetic_split.noise` was 0.1, is 0.2");
}

#[test]
fn only_the_targets_are_carried() {
    let project = released().without_cache();
    assert_eq!(project.json("carry whole")["carried"], 31);
    project.ok("status whole --check");
    project.run("status splits --check").exits(1);
}

#[test]
fn runs_whose_arithmetic_has_changed_are_refused_with_or_without_their_traces() {
    for (project, words) in
        [(released(), "in records.bin, `sharpness` of row 1 was"), (released().without_cache(), "but metrics has")]
    {
        let reply = project.run("carry --json").exits(1).says(words).json();
        assert!(class(&reply, "bo(gp, ei)")["differed"] == 2 && class(&reply, "synthetic_split")["carried"] == true);
        assert!(!reply.to_string().contains(char::REPLACEMENT_CHARACTER));
    }
}

#[test]
fn a_carried_result_survives_new_neighbours_a_new_name_and_an_override() {
    let project = with_current_runs();
    project.ok("carry whole --sample 3");
    project.edit("pipeline.toml", "count = 30", "count = 31");
    assert_eq!(project.ran("repro whole"), "counts:1 whole:1");
    project.edit("pipeline.toml", "count = 31", "count = 20");
    project.write("pipeline.toml", project.read("pipeline.toml").replace("counts", "tallies"));
    assert_eq!(project.ran("repro"), "report:1 table:1 whole:1");
    assert_eq!(project.ran("repro whole --set stages.tallies.matrix.n=[3,4] --tag few"), "whole:1");
    project.ok("export whole --out carried.calibo");
    let project = project.without_cache();
    assert_eq!(project.json("audit")["tasks"]["carried"], 20 + 2);
}

#[test]
fn a_carried_task_that_later_differs_withdraws_its_class() {
    let project = with_current_runs().without_cache();
    project.ok("carry whole --sample 2");
    project.ok("repro");
    let project = project.without_cache();
    let needs_bytes = "[stages.one]\nop = 'concat'\ninputs.tables = { stage = 'counts', where.n = 5 }\n";
    project.write("pipeline.toml", project.read("pipeline.toml") + needs_bytes);
    drifting(&project, "repro one").exits(1).says("that class is stale again");
    project.run("audit").exits(1).says("counts (29): stale");
}
