//! Two co-authors' clones and a shared cache, through seeded random histories of edits, runs and git commands.

use std::collections::BTreeSet;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::support::{Files, Output, Project};

/// Every task publishes a file, so the manifest's list of files has every key. `DRAW` is in no key.
const STUDY: &str = r#"
[stages.rows]
op = "concat"
inputs.tables.file = "data/rows.csv"
publish."table.csv" = "results/rows.csv"
[stages.draw]
op = "command"
params = { args = ["sh", "draw.sh"], files = ["draw.sh"], outputs = ["n.csv"] }
publish."n.csv" = "results/draw.csv"
[stages.both]
op = "concat"
inputs.tables = [{ stage = "rows" }, { stage = "draw" }]
publish."table.csv" = "reports/both.csv"
"#;
const PUBLISHED: [(&str, &str); 3] =
    [("rows", "results/default/rows.csv"), ("draw", "results/default/draw.csv"), ("both", "reports/default/both.csv")];
const SOURCES: [&str; 3] = ["pipeline.toml", "draw.sh", "data/rows.csv"];
const STUDY_FOLDERS: [&str; 7] =
    [".", "data", "results", "results/default", "results/default/manifest", "reports", "reports/default"];
const CACHE_FOLDERS: [&str; 3] = [".", "packs", "logs"];
/// Names that look like calibo's own.
const USERS_FILES: [&str; 3] = ["mine.csv", "mine.log", "mine.pack"];

struct Lab {
    clones: [Project; 2],
    /// It holds the shared cache, and the folder for temporary files.
    server: Project,
    random: ChaCha8Rng,
    pushed: BTreeSet<String>,
    history: Vec<String>,
}

fn users_files(folders: impl IntoIterator<Item = String>) -> Vec<String> {
    folders.into_iter().flat_map(|folder| USERS_FILES.map(|name| format!("{folder}/{name}"))).collect()
}

fn in_a_clone() -> Vec<String> {
    users_files(STUDY_FOLDERS.map(String::from).into_iter().chain(CACHE_FOLDERS.map(|it| format!(".calibo/{it}"))))
}

fn on_the_server() -> Vec<String> {
    users_files(CACHE_FOLDERS.map(|folder| format!("lab/{folder}")).into_iter().chain(["tmp".into()]))
}

fn listed_files(project: &Project) -> Value {
    serde_json::from_str::<Value>(&project.read("results/default/manifest.json")).unwrap()["files"].take()
}

fn edit(project: &Project, source: &str, version: u8) {
    match source {
        "draw.sh" => project.write(source, format!("printf 'n\\n%s\\n' $DRAW > n.csv # {version}\n")),
        "data/rows.csv" => project.write(source, format!("n\n{version}\n")),
        _ => project.write(source, format!("{STUDY}params.coordinates = {}\n", version == 0)),
    }
}

impl Lab {
    fn new(seed: u64) -> Self {
        let (first, server) = (Project::toy(""), Project::holding(&Files::new()));
        SOURCES.iter().for_each(|source| edit(&first, source, 0));
        first.run_with("DRAW", "0", "repro").exits(0);
        first.commit();
        let (clones, random) = ([first.cloned(), first], ChaCha8Rng::seed_from_u64(seed));
        let mut lab = Self { clones, server, random, pushed: BTreeSet::new(), history: vec![format!("seed {seed}")] };
        on_the_server().iter().filter(|path| path.starts_with("tmp")).for_each(|path| lab.server.write(path, path));
        for who in 0..2 {
            lab.calibo(who, "repro");
            lab.calibo(who, "push LAB");
            in_a_clone().iter().for_each(|path| lab.clones[who].write(path, path));
            lab.clones[who].commit();
            lab.clones[who].git(&["branch", "other"]).exits(0);
        }
        on_the_server().iter().for_each(|path| lab.server.write(path, path));
        lab
    }

    fn calibo(&mut self, who: usize, arguments: &str) -> Output {
        let [lab, tmp] = ["lab", "tmp"].map(|name| format!("'{}'", self.server.path(name).display()));
        let setting = format!("export DRAW={} TMPDIR={tmp}", self.random.random_range(100..100_000));
        let output = self.clones[who].limited(&setting, &format!("{} --json", arguments.replace("LAB", &lab)));
        assert!(matches!(output.status, Some(0 | 1)), "{:#?}\n{arguments}: {}", self.history, output.stderr);
        output
    }

    /// Whether the audit finds nothing wrong but the user's own files among the results.
    fn passes_the_audit(&mut self, who: usize) -> bool {
        let report = self.calibo(who, "audit").json();
        report["problems"].as_array().unwrap().iter().all(|problem| problem.to_string().contains("/mine."))
    }

    /// Runs a command, which may replace a result only by running its task or by saying so.
    fn run(&mut self, who: usize, command: &str, was_sound: bool) {
        let published = |lab: &Self| PUBLISHED.map(|(_, path)| lab.clones[who].files(&[path]));
        let before = published(self);
        let output = self.calibo(who, command);
        let told = format!("{:#?}\n{}{}", self.history, output.stdout, output.stderr);
        for (((stage, path), before), after) in PUBLISHED.iter().zip(before).zip(published(self)) {
            let has_run = output.json()["stages"][stage]["ran"] == 1;
            assert!(before == after || has_run || output.stderr.contains(path), "{path}: {told}");
            assert!(before == after || !was_sound || command.contains("--force"), "{path} was sound: {told}");
        }
        // A `draw` that has to run again comes out otherwise, which is reported.
        assert!(output.status == Some(0) || output.json()["compared"][0]["differences"][0]["task"] == "draw", "{told}");
        if ["repro", "repro --force", "repro --cache LAB"].contains(&command) {
            assert!(self.passes_the_audit(who), "{told}\n{}", self.calibo(who, "audit").stdout);
        } else if command == "push LAB" && was_sound && output.json()["missing"] == 0 {
            let files = listed_files(&self.clones[who]);
            self.pushed.extend(files.as_object().unwrap().values().map(|file| file["key"].as_str().unwrap().into()));
        }
    }

    /// Takes a random step, and returns whether the clone that took it passes the audit.
    fn step(&mut self) -> bool {
        const COMMANDS: [&str; 10] = [
            "repro",
            "repro",
            "repro rows",
            "repro --force",
            "repro draw --force",
            "repro --cache LAB",
            "gc",
            "gc --cache LAB",
            "push LAB",
            "pull LAB",
        ];
        let [who, source, version, kind] = [2, 3, 3, 19].map(|count| self.random.random_range(0..count));
        let step = COMMANDS
            .get(kind)
            .copied()
            .unwrap_or_else(|| ["edit", "edit", "merge", "merge", "switch", "commit"][kind % 6]);
        self.history.push(format!("clone {who}: {step} ({}, {version})", SOURCES[source]));
        let was_sound = self.passes_the_audit(who);
        let (project, other) = (&self.clones[who], &self.clones[1 - who]);
        match step {
            "edit" => edit(project, SOURCES[source], version as u8),
            "commit" => project.commit(),
            "switch" => {
                project.commit();
                project.git(&["switch", ["main", "main", "other"][version]]).exits(0);
            }
            "merge" => {
                [project, other].into_iter().for_each(Project::commit);
                project.merge(other);
                // A person settles the conflicts in the sources, and leaves those in the results to calibo.
                project.git(&[&["checkout", "--theirs", "--"][..], &SOURCES].concat()).exits(0);
                project.commit();
            }
            command => self.run(who, command, was_sound),
        }
        self.check_users_files();
        let is_sound = self.passes_the_audit(who);
        if is_sound {
            self.check_against_a_fresh_run(who);
        }
        is_sound
    }

    fn check_users_files(&self) {
        for (project, paths) in
            [(&self.clones[0], in_a_clone()), (&self.clones[1], in_a_clone()), (&self.server, on_the_server())]
        {
            for path in paths {
                assert_eq!(std::fs::read_to_string(project.path(&path)).ok(), Some(path), "{:#?}", self.history);
            }
        }
    }

    fn check_against_a_fresh_run(&self, who: usize) {
        let project = &self.clones[who];
        let fresh = Project::holding(&project.files(&SOURCES));
        fresh.run_with("DRAW", project.read(PUBLISHED[1].1).lines().last().unwrap(), "repro").exits(0);
        assert_eq!(listed_files(project), listed_files(&fresh), "{:#?}", self.history);
        assert!(PUBLISHED.iter().all(|(_, path)| project.read(path) == fresh.read(path)), "{:#?}", self.history);
    }
}

#[test]
fn no_history_loses_a_file_replaces_a_result_in_silence_or_fools_the_audit() {
    let histories = std::env::var("CALIBO_HISTORIES").map_or(2, |count| count.parse().unwrap());
    let mut verdicts = BTreeSet::new();
    // Seeds 20 and 30 merge on top of a conflict.
    for seed in BTreeSet::from_iter((0..histories).chain([20, 30])) {
        let mut lab = Lab::new(seed);
        verdicts.extend((0..40).map(|_| lab.step()));
        for key in lab.pushed.clone() {
            lab.calibo(0, &format!("show {key} --cache LAB")).exits(0);
        }
    }
    assert_eq!(verdicts.len(), 2, "the audit must both pass and fail");
}
