//! What runs again, and what doesn't. P1 and P4 need a compiler, and are in `rebuild`.

use std::{fs, time::SystemTime};

use crate::support::{Project, TOY, files, repository, stages_run};

const WITH_FILE: &str =
    "[stages.copy]\nop = 'concat'\ninputs.tables.file = 'in.csv'\npublish.'table.csv' = 'results/copy.csv'\n";

#[test]
fn spelling_runs_nothing() {
    let project = Project::finished();
    project.edit(
        "stages/paper/methods.toml",
        "kernel = \"rbf\"\nlengthscales = \"shared\"",
        "lengthscales = 'shared'\n\n# A comment.\nkernel = 'rbf'",
    );
    project.edit("stages/paper/methods.toml", "noise_start = 2", "noise_start = 2.0");
    project.edit("stages/paper/bo.toml", "[0.2, 0.5, 1, 2]", "[2.0, 1.0, 5e-1, 0.2]");
    project.edit("stages/paper/methods.toml", "kl_weight = 1\n", "");
    project.edit("pipeline.toml", "[\"gp\", \"de\",", "[\"de\", \"gp\",");
    assert_eq!(project.ran("repro all"), "");
}

#[test]
fn times_and_places_run_nothing() {
    let project = Project::finished();
    for file in project.files(&[""]).keys() {
        fs::File::open(project.path(file)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    assert_eq!(project.ran("repro all"), "");
    fs::rename(project.path("data/datasets/wine.csv"), project.path("wine.csv")).unwrap();
    project.edit("stages/grids/grids.toml", "data/datasets/wine.csv", "wine.csv");
    for file in ["stages/paper/means.toml", "stages/paper/beside.toml", "stages/report/tables.toml"] {
        project.edit(file, "tuning_rows", "renamed");
    }
    // Only the page, which shows the graph, holds those names.
    let summary = project.json("repro all");
    assert!(stages_run(&summary) == "report:1" && summary["committed"] == 0);
}

#[test]
fn an_unchanged_output_stops_a_change() {
    let project = Project::toy(TOY);
    project.ok("repro");
    project.edit("pipeline.toml", "scale = 2", "scale = '2'");
    assert_eq!([project.ran("repro --dry-run"), project.ran("repro")], ["rows:3 whole:1", "rows:3"]);
}

#[test]
fn nesting_changes_the_key() {
    let project = Project::toy(TOY);
    for value in ["[[1,2],[3]]", "[[1],[2,3]]", "[1,2,3]", "{a={b=1}}", "{'a.b'=1}"] {
        assert_eq!(project.ran(&format!("repro rows --set scale={value}")), "rows:3", "{value}");
    }
}

#[test]
fn a_gathers_key_holds_the_coordinates() {
    let project = Project::toy(
        &TOY.replace("n = \"${n}\", ", "").replace("op = \"concat\"", "op = \"concat\"\nparams.coordinates = true"),
    );
    assert_eq!(project.ran("repro"), "rows:1 whole:1");
    project.edit("pipeline.toml", "[1, 2, 3]", "[10, 2, 3]");
    assert_eq!(project.ran("repro"), "whole:1");
    assert_eq!(project.read("results/default/whole.csv"), "n,scale\n2,2\n3,2\n10,2\n");
}

#[test]
fn status_names_the_parameter_or_the_file() {
    let project = Project::toy(&format!("{TOY}{WITH_FILE}"));
    project.write("in.csv", "a\n1\n");
    project.ok("status").says("it has never run");
    project.ok("repro");
    project.write("in.csv", "a\n2\n");
    project.edit("pipeline.toml", "scale = 2", "scale = 5");
    let output = project.ok("status").says("3 tasks will run: rows (3)\n  - the parameter `cells.scale` was 2, is 5");
    output
        .says("1 task will run: copy\n  - the input in.csv changed")
        .says("1 task may run: whole")
        .says("Up to 5 tasks to run, in about");
    assert_eq!(project.json("status")["stages"], project.json("repro --dry-run")["stages"]);
}

#[test]
fn many_tasks_make_few_files() {
    let project = Project::toy(&TOY.replace("[1, 2, 3]", "{ count = 100000 }"));
    // P8: the memory is held to a limit here, and the time is measured in `benches/peers.py`.
    let output = project.limited("export MALLOC_ARENA_MAX=1; ulimit -d 512000", "repro --json -j 2").exits(0);
    assert_eq!(output.json()["ran"], 100_001);
    assert!(project.files(&[""]).len() < 12);
    assert_eq!(project.read("results/default/whole.csv").lines().nth(100_000), Some("99999,2"));
}

#[test]
fn the_cache_grows_in_step_with_the_tasks() {
    let bytes_per_task = |tasks: usize| {
        let project = Project::toy(&TOY.replace("[1, 2, 3]", &format!("{{ count = {tasks} }}")));
        project.ok("repro");
        assert_eq!(project.json("repro")["cached"], tasks + 1);
        project.files(&[""]).values().map(Vec::len).sum::<usize>() / tasks
    };
    assert!(bytes_per_task(10_000) < bytes_per_task(1000) + 10);
}

#[test]
fn an_edited_table_is_reported_and_kept() {
    let project = Project::toy(TOY);
    project.ok("repro");
    project.write("results/default/whole.csv", "mine");
    project.edit("pipeline.toml", "scale = 2", "scale = 5");
    for _ in 0..2 {
        project.run("repro").exits(1).says("results/default/whole.csv was edited by hand");
        assert_eq!(project.read("results/default/whole.csv"), "mine");
    }
    project.run("audit").exits(1).says("whole.csv: it differs from its manifest");
    project.ok("repro --force");
    assert_eq!(
        [project.read("results/default/whole.csv.edited"), project.read("results/default/whole.csv")],
        ["mine", "n,scale\n1,5\n2,5\n3,5\n"]
    );
    fs::remove_file(project.path("results/default/whole.csv")).unwrap();
    assert_eq!(project.ran("repro"), "");
    project.ok("audit");
}

#[test]
fn an_edit_is_kept_even_if_the_cache_holds_those_bytes() {
    let project = Project::toy(&TOY.replace("[1, 2, 3]", "[1, 2]"));
    project.ok("repro");
    project.edit("results/default/whole.csv", "2,2\n", "");
    project.run("repro").exits(1).says("was edited by hand");
    assert_eq!(project.read("results/default/whole.csv"), "n,scale\n1,2\n");
}

#[test]
fn files_of_a_run_that_died_while_publishing_are_not_called_edited() {
    let blocked = "[stages.z]\nop = 'row'\nparams.cells.scale = '${scale}'\npublish.'table.csv' = 'results/z/z.csv'\n";
    let project = Project::toy(&format!("{TOY}{blocked}"));
    project.ok("repro");
    let before = project.published();
    // The run dies at its second file, after it has replaced the first and before it has written the manifest.
    project.edit("pipeline.toml", "scale = 2", "scale = 5");
    fs::create_dir(project.path("results/default/z/.calibo-writing")).unwrap();
    project.run("repro").exits(1);
    assert!(project.read("results/default/whole.csv").contains("1,5"));
    fs::remove_dir(project.path("results/default/z/.calibo-writing")).unwrap();
    project.edit("pipeline.toml", "scale = 5", "scale = 2");
    project.ok("gc");
    assert_eq!(project.json("repro")["edited"], serde_json::json!([]));
    assert!(project.published() == before);
}

#[test]
fn line_ends_run_nothing() {
    let project = Project::toy(&TOY.replace("scale = 2", "scale = '''two\nlines'''"));
    project.ok("repro");
    project.write("pipeline.toml", format!("\u{feff}{}", project.read("pipeline.toml").replace('\n', "\r\n")));
    assert_eq!(project.ran("repro"), "");
}

#[test]
fn any_name_works_and_stays_inside() {
    let long = "x".repeat(300);
    let toml = TOY
        .replace("[1, 2, 3]", &format!("['{long}', '../../escape', '/é/ü']"))
        .replace("stages.rows", "stages.'../é'")
        .replace("\"rows\"", "'../é'");
    let project = Project::toy("");
    project.write("a/b/pipeline.toml", &toml);
    assert_eq!(project.ran("-C a/b repro"), "../é:3 whole:1");
    project.ok("-C a/b show ../é[n=/é/ü]").says("/é/ü");
    project
        .write("a/b/pipeline.toml", toml.replace("op = \"row\"", "op = 'row'\npublish.'table.csv' = 'results/${n}'"));
    project.run("-C a/b repro").exits(2).says("may not write");
    assert!(project.files(&[""]).keys().all(|path| path.starts_with("a/b/") || path == "pipeline.toml"));
}

#[test]
fn a_stale_binary_refuses_to_speak_for_newer_source() {
    let project = Project::holding(&files(&repository(""), &["src", "crates"]));
    project.write("pipeline.toml", TOY);
    assert_eq!(project.ok("repro").stderr, "");
    project.edit("crates/core/src/surrogate/forest/search.rs", "folds: 2", "folds: 3");
    for command in ["repro", "audit"] {
        project.run(command).exits(1).says("built from another version of crates/core/src/surrogate/forest/search.rs");
    }
}

#[test]
fn a_pin_needs_no_inputs_and_changes_only_when_asked() {
    let pinned = "[stages.pinned]\nop = 'concat'\ninputs.tables = [{ stage = 'rows' }, { file = 'in.csv' }]\npin = 'data/pinned.csv'\n";
    let project = Project::toy(&format!("{}{pinned}", TOY.replacen("{ stage = \"rows\" }", "{ stage = 'pinned' }", 1)));
    project.write("in.csv", "n,scale\n9,9\n");
    project.run("repro whole").exits(2).says("calibo repro pinned --repin");
    assert_eq!(project.ran("repro pinned --repin"), "pinned:1 rows:3");
    project.write("in.csv", "n,scale\n8,8\n");
    project.run("repro whole").exits(2).says("in.csv has changed");

    fs::remove_file(project.path("in.csv")).unwrap();
    let (project, data) = (Project::holding(&project.files(&["pipeline.toml", "data"])), project.files(&["data"]));
    assert_eq!([project.ran("repro whole"), project.ran("repro whole --force")], ["whole:1"; 2]);
    project
        .run("repro whole --set scale=3")
        .exits(2)
        .says("`row.cells.scale` was 2, is 3")
        .says("core-minutes for 4 tasks");
    assert!(project.files(&["data"]) == data);

    project.edit(
        "data/pinned.csv.pin.json",
        "\"crates/ops/src/tables/row.rs\": \"",
        "\"crates/ops/src/tables/row.rs\": \"0",
    );
    let silent = project.ok("repro whole --json");
    assert!(silent.json()["ran"] == 0 && !silent.stderr.contains("pinned"));
    for command in ["status whole", "audit"] {
        let said = project.ok(command).says("code has changed since these were pinned").stdout;
        assert!(said.matches("were pinned").count() == 1 && !said.contains("src/"));
    }
    project.edit("data/pinned.csv", "9,9", "9,8");
    project.run("repro whole").exits(2).says("has been edited since it was pinned");
    project.run("audit").exits(1).says("data/pinned.csv");
}

#[test]
fn a_long_parameter_is_shown_where_it_changed() {
    let text = |word: &str| format!("{} {word} {}", "é".repeat(300), "z".repeat(300));
    let project = Project::toy(&TOY.replace("scale = 2", &format!("scale = '{}'", text("old"))));
    project.ok("repro");
    project.edit("pipeline.toml", " old ", " new ");
    let excerpt = |word: &str| format!("…{} {word} {}…", "é".repeat(39), "z".repeat(56));
    project.ok("status").says(&format!("`cells.scale` was {}, is {}\n", excerpt("old"), excerpt("new")));
}
