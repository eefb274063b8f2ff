//! Upgrades on this machine, and results from a machine with other software.

use std::fs;

use crate::{
    support::{BINARY, Files, Output, Project, shell, stages_run},
    watching::printing,
};

/// A virtual environment, which is first on `PATH` when calibo runs under it.
struct Environment(Project);

impl Environment {
    fn with(version: &str) -> Self {
        let environment = Self(Project::holding(&Files::new()));
        Output::of(environment.0.command("python3").args(["-m", "venv", "--without-pip", "."]).spawn().unwrap())
            .exits(0);
        environment.install("model", version);
        environment.install("other", "1.0");
        environment
    }

    /// The package `the-MODULE`, whose `major` is the first part of its version.
    fn install(&self, module: &str, version: &str) {
        let site = fs::read_dir(self.0.path("lib")).unwrap().next().unwrap().unwrap().path().join("site-packages");
        let is_old = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().contains(module);
        fs::read_dir(&site)
            .unwrap()
            .flatten()
            .filter(is_old)
            .for_each(|entry| fs::remove_dir_all(entry.path()).unwrap());
        let write = |path: String, text: String| self.0.write(site.join(path).to_str().unwrap(), text);
        write(format!("{module}/__init__.py"), format!("major = {}", &version[..1]));
        write(
            format!("the_{module}-{version}.dist-info/METADATA"),
            format!("Name: the-{module}\nVersion: {version}\n"),
        );
        write(format!("the_{module}-{version}.dist-info/RECORD"), format!("{module}/__init__.py,,\n"));
    }

    fn run(&self, project: &Project, arguments: &str) -> Output {
        let path = format!("{}:{}", self.0.path("bin").display(), std::env::var("PATH").unwrap());
        Output::of(project.command(BINARY).args(arguments.split(' ')).env("PATH", path).spawn().unwrap())
    }

    #[track_caller]
    fn ran(&self, project: &Project, arguments: &str) -> String {
        stages_run(&self.run(project, &format!("{arguments} --json")).exits(0).json())
    }
}

/// Three fits that are gathered into a table, and a stage that uses another package.
fn study() -> Project {
    let fit = printing("fit", "python3 -c 'import model; print(model.major)'", "matrix.n.count = 3");
    let table = shell(
        "table",
        "cat inputs/fits/*/out > out",
        "['out']",
        "inputs.fits.stage = 'fit'\npublish.out = 'results/table'",
    );
    let other = printing("other", "python3 -c 'import other'", "");
    Project::toy(&(fit.replace("results/fit", "results/fit${n}") + &table + &other))
}

const UPGRADE: &str = "the Python package the-model was 1.0, is 2.0";

#[test]
fn an_upgrade_runs_again_what_used_the_package_and_nothing_else() {
    let (project, environment) = (study(), Environment::with("1.0"));
    environment.ran(&project, "repro");
    environment.run(&project, "show table").says("the-model 1.0").says("python3");
    project.commit();
    environment.install("model", "2.0");
    environment.run(&project, "status --check").exits(1).says(UPGRADE);
    environment.run(&project, "audit").exits(1).says(UPGRADE);
    environment.run(&project, "carry").exits(1).says("line 1 had `1`, has `2`").says(UPGRADE);
    environment.ran(&project, "repro");
    assert_eq!(project.read("results/default/table"), "2\n2\n2\n");
    environment.run(&project, "diff HEAD").says(UPGRADE);
    // Another environment counts as an upgrade too, though the first is still there.
    assert_eq!(Environment::with("3.0").ran(&project, "repro"), "fit:3 table:1");
    assert_eq!(environment.ran(&project, "repro --force --only other"), "other:1");
}

#[test]
fn an_upgrade_that_changes_no_byte_can_be_carried() {
    let (project, environment) = (study(), Environment::with("1.0"));
    environment.ran(&project, "repro");
    environment.install("model", "1.1");
    environment.run(&project, "carry --sample 1").exits(0).says("Carried 3 tasks, after running 1 again");
    assert_eq!(environment.ran(&project, "repro"), "");
    environment.run(&project, "audit").exits(0);
    environment.install("model", "2.0");
    assert_eq!(environment.ran(&project, "repro"), "fit:3 table:1");
}

#[test]
fn a_co_authors_results_stand_until_a_task_of_their_stage_must_run() {
    let (project, ours, theirs) = (study(), Environment::with("1.0"), Environment::with("2.0"));
    ours.ran(&project, "repro");
    let shared = Project::holding(&Files::new());
    std::os::unix::fs::symlink(shared.path(""), project.path("shared")).unwrap();
    ours.run(&project, "push shared").exits(0);
    project.write(".gitignore", ".calibo\n");
    project.commit();
    for is_pulled in [false, true] {
        let clone = project.cloned();
        if is_pulled {
            theirs.run(&clone, "pull shared").exits(0);
        }
        assert_eq!(theirs.ran(&clone, "repro"), "");
        theirs.run(&clone, "status --check").exits(0).says(UPGRADE);
        theirs.run(&clone, "audit").exits(0).says(UPGRADE);
        theirs.run(&clone, "audit --recompute 9").exits(1).says("in out, line 1 had `1`, has `2`").says(UPGRADE);
        clone.edit("pipeline.toml", "count = 3", "count = 4");
        theirs.run(&clone, "status").says("must not mix two versions");
        // A run of the new task alone must not leave the others standing.
        assert_eq!(theirs.ran(&clone, "repro fit --where n=3"), "fit:1");
        theirs.run(&clone, "audit").exits(1);
        assert_eq!(theirs.ran(&clone, "repro"), "fit:3 table:1");
        assert_eq!(clone.read("results/default/table"), "2\n2\n2\n2\n");
    }
}

#[test]
fn a_changed_program_on_the_path_and_an_upgraded_r_package_are_noticed() {
    let tools = Environment(Project::holding(&Files::new()));
    // R loads a package by opening this file.
    let load = format!("cat '{}'", tools.0.path("library/lme4/Meta/package.rds").display());
    let project = Project::toy(&(printing("aligned", "aligner", "") + &printing("mixed", &load, "")));
    let install = |aligner: &str, lme4: &str| {
        tools.0.write("bin/aligner", format!("#!/bin/sh\necho {aligner}\n"));
        tools.0.set_mode("bin/aligner", 0o755);
        tools.0.write("library/lme4/Meta/package.rds", "");
        tools.0.write("library/lme4/DESCRIPTION", format!("Package: lme4\nVersion: {lme4}\n"));
    };
    install("1", "1.1-35");
    tools.ran(&project, "repro");
    install("2", "1.1-35");
    tools.run(&project, "status").says("the program aligner changed");
    assert_eq!(tools.ran(&project, "repro"), "aligned:1");
    install("2", "1.1-36");
    tools.run(&project, "status").says("the R package lme4 was 1.1-35, is 1.1-36");
    assert_eq!(tools.ran(&project, "repro"), "mixed:1");
}

#[test]
fn the_reports_lineage_lists_the_software() {
    let more = "[stages.shown]\nop = 'table'\ninputs.table.stage = 'fit'\nparams = { heading.title = 'T', columns = [] }\n\
        [stages.report]\nop = 'page'\ninputs.sections.stage = 'shown'\nparams.heading.title = 'R'\n\
        publish = { 'index.html' = 'reports/index.html', 'index.md' = 'reports/index.md' }";
    let fit = shell(
        "fit",
        "python3 -c 'import model; print(\"n\"); print(1)' > t.csv",
        "['t.csv']",
        "publish.'t.csv' = 'results/t.csv'",
    );
    let project = Project::toy(&(fit + more));
    Environment::with("1.0").ran(&project, "repro");
    for page in ["html", "md"] {
        assert!(project.read(&format!("reports/default/index.{page}")).replace('\\', "").contains("the-model 1.0"));
    }
    Environment::with("2.0").run(&project.without_cache(), "audit").exits(0);
}
