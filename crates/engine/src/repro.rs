//! Bringing targets up to date, and counting what that took.

use std::collections::BTreeMap;

use calibo_base::{Error, Result};
use serde::Serialize;

use crate::{
    forecast::{Forecast, Prospect},
    ledger::{Ledger, Origin, TaskOutput},
    pin,
    plan::{Plan, TaskId},
    publish::{Publication, publish},
    recheck::Describe,
    replication::{self, Comparison},
    scheduler::{Control, Execution, execute},
    scratch, slurm,
    store::{Store, Usage},
};

#[derive(Debug, Clone, Copy, Default)]
pub struct Mode {
    /// Ignores the cache and the committed results, but still uses the pins.
    pub force: bool,
    /// Rebuilds the pinned stages among the targets.
    pub repin: bool,
}

impl Mode {
    /// For each task, whether it is run even if its result is known. In a narrowed plan, only the goals are.
    pub fn forced(self, plan: &Plan) -> Vec<bool> {
        let mut forced = vec![self.force && !plan.is_narrowed(); plan.tasks.len()];
        plan.goals.iter().for_each(|&id| forced[id] = self.force);
        forced
    }
}

/// How many tasks ended in each way.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub ran: usize,
    pub cached: usize,
    pub failed: usize,
    /// The tasks that never started because of a failure, an interruption or the deadline.
    pub skipped: usize,
    /// How many of the cached tasks are known only from a manifest.
    pub committed: usize,
    /// How many of the cached tasks were computed by earlier code.
    pub carried: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub total: Counts,
    pub stages: BTreeMap<String, Counts>,
    #[serde(skip)]
    pub failures: Vec<Error>,
    #[serde(skip)]
    pub publication: Publication,
    /// How the results compare with those that each result set lists under the same keys.
    pub compared: Vec<Comparison>,
}

fn repinned(plan: &Plan, mode: Mode) -> Vec<TaskId> {
    plan.goals.iter().copied().filter(|&id| mode.repin && plan.tasks[id].pin.is_some()).collect()
}

/// Builds the ledger that a run of the plan's goals starts from.
pub fn ledger<'a>(plan: &'a Plan, store: &'a Store, mode: Mode) -> Result<Ledger<'a>> {
    let repin = repinned(plan, mode);
    if mode.repin && repin.is_empty() {
        return Err(Error::input("none of the targets is a pinned stage")
            .hint("name the stage to rebuild: repro STAGE --repin"));
    }
    let ledger = Ledger::new(plan, store, &plan.goals, &repin)?;
    match mode {
        Mode { force: true, .. } if mode.repin || !plan.is_narrowed() => Ok(ledger),
        Mode { repin: true, .. } => ledger.resuming(&repin),
        Mode { .. } => ledger.trusting_manifests(),
    }
}

pub fn dry_run(ledger: &Ledger, forecast: &Forecast) -> Summary {
    Summary::count(ledger, |id, counts| match forecast.may_run(id) {
        true => counts.ran += 1,
        false => counts.add_cached(forecast.outputs[id].as_ref().filter(|_| forecast.prospects[id] == Prospect::Stays)),
    })
}

/// Runs the tasks that are out of date, on Slurm if `cluster` is given, and then publishes or pins the results.
/// `forecast` must be that of `ledger` and `mode`.
pub fn repro(
    ledger: &Ledger,
    forecast: Forecast,
    mode: Mode,
    control: &Control,
    cluster: Option<&slurm::Settings>,
    describe: Describe,
) -> Result<Summary> {
    let plan = ledger.plan;
    ledger.require_available()?;
    scratch::sweep();
    let forced = mode.forced(plan);
    let idle = Some(forecast).filter(Forecast::is_idle);
    let Execution { outputs, mut ran, mut failures } = match (idle, cluster) {
        (_, Some(settings)) => slurm::execute(ledger, &forced, settings, control)?,
        (Some(forecast), None) => Execution { outputs: forecast.outputs, ..Execution::default() },
        (None, None) => execute(ledger, &|id| forced[id], control)?,
    };
    ran.sort_unstable();
    failures.sort_by_key(|(id, _)| *id);
    let summary = Summary::count(ledger, |id, counts| match &outputs[id] {
        _ if ran.binary_search(&id).is_ok() => counts.ran += 1,
        _ if failures.binary_search_by_key(&id, |(id, _)| *id).is_ok() => counts.failed += 1,
        Some(known) => counts.add_cached(Some(known)),
        None => counts.skipped += 1,
    });
    // A cache that cannot be written to is not cleaned either, so it need not know who uses it.
    let used = outputs.iter().flatten().filter(|known| known.origin == Origin::Stored).map(|known| known.key);
    drop(Usage::of_runs(ledger.store.folder(), &plan.spec.root).add(used));
    let (mut publication, mut compared) = (Publication::default(), Vec::new());
    for id in repinned(plan, mode) {
        pin::save_parts(ledger, id, &outputs, mode.force)?;
        publication.set_aside.extend(pin::save(ledger, id, &outputs)?.map(|path| path.display().to_string()));
    }
    if !mode.repin {
        compared = replication::compare(ledger, &outputs, describe)?;
        let own = compared.iter().filter(|it| it.result_set == plan.spec.result_set).flat_map(|it| &it.differences);
        let refuted: Vec<TaskId> = own.filter(|it| it.is_carried).map(|it| it.id).collect();
        ledger.note_outranked(&outputs)?;
        publication = publish(ledger, &outputs, &refuted, mode.force)?;
    }
    let name = |(id, error): (TaskId, Error)| {
        error.context(format_args!("{} failed", plan.name(id))).at(&plan.stage_of(id).place)
    };
    Ok(Summary { failures: failures.into_iter().map(name).collect(), publication, compared, ..summary })
}

impl Counts {
    fn add_cached(&mut self, known: Option<&TaskOutput>) {
        self.cached += 1;
        self.committed += usize::from(known.is_some_and(|known| known.origin == Origin::Committed));
        self.carried += usize::from(known.is_some_and(|known| known.carried.is_some()));
    }
}

impl Summary {
    fn count(ledger: &Ledger, mut add: impl FnMut(TaskId, &mut Counts)) -> Self {
        let mut summary = Self::default();
        for ids in ledger.wanted.chunk_by(|&a, &b| ledger.plan.tasks[a].stage == ledger.plan.tasks[b].stage) {
            let mut counts = Counts::default();
            let total = &mut summary.total;
            ids.iter().for_each(|&id| add(id, &mut counts));
            total.ran += counts.ran;
            total.cached += counts.cached;
            total.failed += counts.failed;
            total.skipped += counts.skipped;
            total.committed += counts.committed;
            total.carried += counts.carried;
            summary.stages.insert(ledger.plan.stage_of(ids[0]).name.clone(), counts);
        }
        summary
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Mutex, atomic::AtomicBool};

    use serde::{Deserialize, Serialize};

    use super::{Control, Forecast, Mode, Plan, Store, Summary, ledger, repro};
    use crate::{
        code::{Fingerprints, Operations},
        operation::{Artifact, Inputs, Operation, Port},
        resources::Capacity,
        scheduler::Machine,
        spec::{Selection, Spec},
        store::Access,
    };
    use calibo_base::{
        Result,
        component::{Component, Registry},
    };

    static STARTED: Mutex<Vec<u64>> = Mutex::new(Vec::new());

    #[derive(Serialize, Deserialize)]
    struct Nap {
        milliseconds: u64,
    }

    impl Component for Nap {
        const NAME: &'static str = "nap";
        const MODULE: &'static str = module_path!();
        const SOURCES: &'static [&'static str] = &["nap"];
    }

    impl Operation for Nap {
        fn ports(&self) -> &'static [Port] {
            &[]
        }

        fn run(&self, _: &Inputs) -> Result<Artifact> {
            assert!(self.milliseconds != 13, "unlucky");
            STARTED.lock().unwrap().push(self.milliseconds);
            std::thread::sleep(std::time::Duration::from_millis(self.milliseconds));
            Ok(Artifact::default())
        }
    }

    fn naps(stages: &[&str]) -> Summary {
        let folder = tempfile::tempdir().unwrap();
        let stage = |(index, lengths)| {
            format!("stages.s{index} = {{ op = 'nap', matrix.n = {lengths}, params.milliseconds = '${{n}}' }}\n")
        };
        std::fs::write(folder.path().join("pipeline.toml"), stages.iter().enumerate().map(stage).collect::<String>())
            .unwrap();
        let spec = Spec::load(folder.path(), &Selection::default()).unwrap();
        let registry = Registry::<dyn Operation>::of("operation").with(|nap: Nap| Box::new(nap));
        let fingerprints = &Fingerprints { is_locked: true, units: &[], sources: &[] };
        let operations = Operations { registry, fingerprints };
        let plan = Plan::new(&spec, &operations, &[]).unwrap();
        let store = Store::open(&folder.path().join("cache"), Access::Write, &|_| ()).unwrap();
        let control = Control {
            machine: Machine { capacity: Capacity { threads: 1, mebibytes: 1 }, keep_failed: false },
            keep_going: true,
            interrupted: &AtomicBool::new(false),
            deadline: None,
            on_progress: &drop,
        };
        let ledger = ledger(&plan, &store, Mode::default()).unwrap();
        repro(&ledger, Forecast::new(&ledger, &|_| false), Mode::default(), &control, None, &|_| String::new()).unwrap()
    }

    #[test]
    fn long_tasks_go_first_and_a_panic_fails_only_its_own() {
        let summary = naps(&["[0, 1, 2, 13]", "[300, 301, 302]"]);
        // One task of each stage runs first, to be timed.
        assert_eq!(STARTED.lock().unwrap()[2..], [301, 302, 1, 2]);
        assert_eq!((summary.total.ran, summary.total.failed), (6, 1));
        assert!(summary.failures[0].to_string().contains("s0[n=13] failed: it panicked: unlucky"));
    }
}
