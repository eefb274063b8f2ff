//! The survey, on a study whose tasks each write one number.

use std::{
    fs,
    sync::{Mutex, atomic::AtomicBool},
};

use calibo_base::{
    Result,
    component::{Component, Registry},
};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{
    Cause, Explainer,
    State::{self, Current, MayBeNeeded, Needed, Outside, Stale, Waiting},
};
use crate::{
    Project,
    commands::repro::{Request, Summary},
    inputs::data::FileChange,
    key::{
        change::Change,
        code::{Fingerprints, Operations, Unit},
    },
    operation::{Artifact, Inputs, Operation, Port},
    results::{Mode, Trust},
    spec::{Selection, resources::Capacity},
};

static NAPS: Mutex<Vec<u64>> = Mutex::new(Vec::new());
static NEVER: AtomicBool = AtomicBool::new(false);

#[derive(Serialize, Deserialize)]
struct Write {
    number: u64,
    #[serde(default)]
    naps: bool,
}

impl Component for Write {
    const NAME: &'static str = "write";
    const MODULE: &'static str = "write";
}

impl Operation for Write {
    fn ports(&self) -> &'static [Port] {
        &[Port::Any]
    }

    fn run(&self, _: &Inputs) -> Result<Artifact> {
        assert!(self.number != 13, "unlucky");
        if self.naps {
            NAPS.lock().unwrap().push(self.number);
            std::thread::sleep(std::time::Duration::from_millis(self.number));
        }
        Ok(Artifact::default().with("n.txt", self.number.to_string()))
    }
}

const CHAIN: &str = "
    stages.a = { op = 'write', params.number = 1, inputs.data.file = 'data.txt' }
    stages.b = { op = 'write', params.number = 2 }
    stages.c = { op = 'write', params.number = 3, inputs = { a.stage = 'a', b.stage = 'b' }, publish.'n.txt' = 'results/c.txt' }
";

struct Study {
    folder: TempDir,
    operations: Operations,
}

fn fingerprints(digit: &str) -> &'static Fingerprints {
    let unit = Unit { name: "write.rs", module: Some("write"), digest: digit.repeat(32).leak(), edges: &[] };
    Box::leak(Box::new(Fingerprints { is_locked: true, units: vec![unit].leak(), sources: &[] }))
}

impl Study {
    fn new(toml: &str) -> Self {
        let registry = Registry::<dyn Operation>::of("operation").with(|write: Write| Box::new(write));
        let study = Self {
            folder: TempDir::new().unwrap(),
            operations: Operations {
                registry,
                fingerprints: fingerprints("0"),
                read_sheet: |_| Ok(Default::default()),
            },
        };
        study.write("pipeline.toml", toml);
        study.write("data.txt", "one");
        study
    }

    fn finished() -> Self {
        let study = Self::new(CHAIN);
        assert_eq!(study.repro().total.ran, 3);
        study
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    fn lose_the_cache(&self) {
        fs::remove_dir_all(self.project().cache).unwrap();
    }

    fn project(&self) -> Project<'_> {
        Project {
            root: self.folder.path().into(),
            cache: self.folder.path().join("cache"),
            selection: Selection::default(),
            operations: &self.operations,
            capacity: Capacity { threads: 1, mebibytes: 1 },
            describe: |_| String::new(),
            note: |_| (),
            on_progress: Box::new(drop),
            watch_for_interrupt: || &NEVER,
        }
    }

    fn repro(&self) -> Summary {
        self.project().repro(&Request { keep_going: true, ..Request::default() }, |_| ()).unwrap()
    }

    /// The state and the causes of each task, and the tasks that could be carried. The last task is the goal.
    fn survey(&self, mode: Mode) -> (Vec<State>, Vec<Vec<Cause>>, Vec<usize>) {
        let project = self.project();
        let spec = project.spec().unwrap();
        let plan = project.plan(&spec, &[]).unwrap();
        let ids = 0..plan.tasks.len();
        let surveyed = project.survey(&plan, &[ids.end - 1], mode, |survey| {
            let mut explainer = Explainer::new(survey);
            let causes = ids.clone().map(|id| explainer.causes(id)).collect();
            Ok((ids.clone().map(|id| survey.state(id)).collect(), causes, survey.carriable.keys().copied().collect()))
        });
        surveyed.unwrap()
    }
}

fn number(name: &str, was: u64, is: u64) -> Cause {
    Cause::Parameter(Change { name: name.into(), was: Some(was.to_string()), is: Some(is.to_string()) })
}

#[test]
fn a_new_study_is_stale_at_its_roots_and_current_once_it_has_run() {
    let (states, causes, _) = Study::new(CHAIN).survey(Mode::default());
    assert_eq!((states, causes), (vec![Stale, Stale, Waiting], vec![vec![Cause::NeverRan]; 3]));
    assert_eq!(Study::finished().survey(Mode::default()), (vec![Current; 3], vec![vec![]; 3], vec![]));
    let unrelated = Study::new(&format!("{CHAIN}stages.d = {{ op = 'write', params.number = 4 }}"));
    assert_eq!(unrelated.survey(Mode::default()).0, [Outside, Outside, Outside, Stale]);
}

#[test]
fn a_parameter_is_named_with_the_cache_and_without_it() {
    let study = Study::finished();
    study.write("pipeline.toml", &CHAIN.replace("number = 1", "number = 7"));
    let expected = |name| vec![vec![number(name, 1, 7)], vec![], vec![Cause::FollowsStale]];
    assert_eq!(study.survey(Mode::default()), (vec![Stale, Current, Waiting], expected("number"), vec![]));
    study.lose_the_cache();
    let (states, causes, _) = study.survey(Mode::default());
    assert_eq!(states, [Stale, MayBeNeeded, Waiting]);
    assert_eq!(causes[..2], [expected("write.number").remove(0), vec![Cause::BytesNeeded]]);
    assert_eq!(study.repro().total.ran, 3);
}

#[test]
fn a_stale_task_needs_the_bytes_of_inputs_that_are_only_listed() {
    let study = Study::finished();
    study.lose_the_cache();
    assert_eq!(study.survey(Mode::default()).0, [Current; 3]);
    assert_eq!(study.survey(Trust::Cache.into()).0, [Stale, Stale, Waiting]);
    study.write("pipeline.toml", &CHAIN.replace("number = 3", "number = 4"));
    assert_eq!(study.survey(Mode::default()).0, [Needed, Needed, Stale]);
}

#[test]
fn an_unchanged_output_leaves_later_tasks_current() {
    let study = Study::finished();
    study.write("data.txt", "two");
    assert_eq!(study.survey(Trust::Manifest.into()).0, [Stale, Current, Waiting]);
    study.lose_the_cache();
    assert_eq!(study.survey(Mode::default()).1[0], [Cause::File("data.txt".into(), FileChange::Edited)]);
    assert_eq!(study.repro().total.ran, 1);
}

#[test]
fn only_tasks_whose_whole_past_has_changed_in_code_alone_can_be_carried() {
    let mut study = Study::finished();
    study.operations.fingerprints = fingerprints("1");
    let code = vec![vec![Cause::Code("write.rs".into())]; 3];
    assert_eq!(study.survey(Trust::Manifest.into()), (vec![Stale, Stale, Waiting], code, vec![0, 1, 2]));
    study.write("data.txt", "two");
    assert_eq!(study.survey(Trust::Manifest.into()).2, [1]);
    study.write("data.txt", "one");
    assert_eq!(study.project().carry(&[], 5).unwrap().stale, 0);
    assert_eq!(study.survey(Trust::Manifest.into()).0, [Current; 3]);
}

#[test]
fn a_missing_file_or_force_makes_a_task_stale() {
    let study = Study::finished();
    assert_eq!(study.survey(Mode { force: true, ..Mode::default() }).0, [Stale; 3]);
    fs::remove_file(study.folder.path().join("data.txt")).unwrap();
    let (states, causes, _) = study.survey(Mode::default());
    assert_eq!(states, [Stale, Current, Waiting]);
    assert!(matches!(&causes[0][..], [Cause::Unavailable(error)] if error.contains("data.txt")));
}

#[test]
fn long_tasks_go_first_and_a_panic_fails_only_its_own() {
    let stage = |name, naps| {
        format!(
            "stages.{name} = {{ op = 'write', matrix.n = {naps}, params = {{ number = '${{n}}', naps = true }} }}\n"
        )
    };
    let summary = Study::new(&(stage("short", "[0, 1, 2, 13]") + &stage("long", "[300, 301, 302]"))).repro();
    // One task of each stage runs first, to be timed.
    assert_eq!(NAPS.lock().unwrap()[2..], [301, 302, 1, 2]);
    assert_eq!((summary.total.ran, summary.total.failed), (6, 1));
    assert!(summary.failures[0].to_string().contains("short[n=13] failed: it panicked: unlucky"));
}
