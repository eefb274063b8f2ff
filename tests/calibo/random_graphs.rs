//! Random graphs under random edits: an incremental build equals one from nothing, and runs no stored key.

use std::collections::BTreeSet;

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use crate::support::Project;

/// What kind of stage it is, its size, a value, and two earlier stages. The ranges are small, so that edits often undo each other.
type Stage = [usize; 5];

fn toml(stages: &[Stage]) -> String {
    let stage = |(index, &[kind, size, value, first, second]): (usize, &Stage)| {
        let [first, second] = [first, second].map(|earlier| earlier % index.max(1));
        let body = match if index == 0 { 0 } else { kind } {
            0 => format!(
                "op = 'row'\nmatrix.n.count = {}\nparams.cells = {{ a = '${{n}}', b = {} }}",
                size + 1,
                ["1", "'1'", "2", "3"][value]
            ),
            1 => "op = 'concat'\nmatrix.n = 0\ninputs.tables.file = 'in.csv'".to_owned(),
            2 => format!(
                "op = 'concat'\nmatrix.n = 0\ninputs.tables.stage = 's{first}'\nparams.coordinates = {}",
                value % 2 == 0
            ),
            _ => {
                let gather = |stage: usize| {
                    let last = match stages[stage] {
                        [kind, size, ..] if stage == 0 || kind == 0 => size,
                        [3, _, value, ..] => value,
                        _ => 0,
                    };
                    format!("{{ stage = 's{stage}', where.n = [0, {}] }}", last.min(size + 1))
                };
                format!(
                    "op = 'concat'\nmatrix.n.count = {}\ninputs.tables = [{}, {}]",
                    value + 1,
                    gather(first),
                    gather(second)
                )
            }
        };
        // Some stages go unpublished, so that the manifest knows of bytes that it doesn't hold.
        let publish =
            if index % 2 == 0 { format!("publish.'table.csv' = 'results/s{index}-${{n}}.csv'") } else { String::new() };
        format!("[stages.s{index}]\n{body}\n{publish}\n")
    };
    stages.iter().enumerate().map(stage).collect()
}

fn keys(project: &Project, stages: usize) -> BTreeSet<String> {
    let tasks = (0..stages).flat_map(|stage| project.tasks(&format!("s{stage}")));
    tasks.map(|task| task["key"].to_string()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(3), failure_persistence: None, max_shrink_iters: 30, ..ProptestConfig::default() })]

    #[test]
    fn incremental_equals_fresh(mut stages in vec(prop::array::uniform5(0..4usize), 3..8), edits in vec((0..9usize, 0..5usize, 0..4usize), 7)) {
        let project = Project::toy("");
        let mut stored = BTreeSet::new();
        let mut cell = 0;
        for (stage, field, value) in edits {
            *stages.get_mut(stage).map_or(&mut cell, |stage| &mut stage[field]) = value;
            project.write("pipeline.toml", toml(&stages));
            project.write("in.csv", format!("a,b\n0,{cell}\n"));
            let [fresh, clone] = [&["pipeline.toml", "in.csv"][..], &["pipeline.toml", "in.csv", "results"]].map(|paths| Project::holding(&project.files(paths)));
            let (bound, ran) = (project.json("repro --dry-run")["ran"].as_u64(), project.json("repro -j 3")["ran"].as_u64());
            fresh.ok("repro -j 1");
            clone.ok("repro");
            prop_assert!(project.published_files() == fresh.published_files());
            prop_assert!(clone.published_files() == fresh.published_files());
            let keys = keys(&fresh, stages.len());
            prop_assert_eq!(ran, Some(keys.difference(&stored).count() as u64));
            prop_assert!(ran <= bound);
            stored.extend(keys);
        }
    }

    #[test]
    fn the_audit_passes_exactly_when_a_fresh_run_has_the_same_keys(
        before in vec(prop::array::uniform5(0..4usize), 3..7),
        edits in vec((0..9usize, 0..5usize, 0..4usize, 0..8usize), 8),
    ) {
        let study = |stages: &[Stage], cell: usize| {
            let project = Project::toy(&toml(stages));
            project.write("in.csv", format!("a,b\n0,{cell}\n"));
            project
        };
        // Equal tasks share a key, so the keys are compared stage by stage.
        let named_keys = |project: &Project, stages: usize| -> Vec<_> {
            let tasks = (0..stages).flat_map(|stage| project.tasks(&format!("s{stage}")));
            tasks.map(|task| [task["task"].to_string(), task["key"].to_string()]).collect()
        };
        let committed = study(&before, 0);
        committed.ok("repro");
        let listed = named_keys(&committed, before.len());
        for (stage, field, value, growth) in edits {
            let mut after = before.clone();
            let mut cell = 0;
            *after.get_mut(stage).map_or(&mut cell, |stage| &mut stage[field]) = value;
            match growth {
                0 => after.push([value, field % 4, value, 0, 0]),
                1 => drop(after.pop()),
                _ => {}
            }
            let (clone, fresh) = (study(&after, cell), study(&after, cell));
            committed.published().iter().for_each(|(path, bytes)| clone.write(path, bytes));
            fresh.ok("repro");
            let keys = named_keys(&fresh, after.len());
            let audit = clone.run("audit");
            let only_keys = |tasks: &[[String; 2]]| -> BTreeSet<String> { tasks.iter().map(|[_, key]| key.clone()).collect() };
            if keys == listed {
                prop_assert_eq!(audit.status, Some(0), "{}", audit.stdout);
            } else if only_keys(&keys) != only_keys(&listed) {
                prop_assert_eq!(audit.status, Some(1), "{}", audit.stdout);
            }
            clone.ok("audit --allow-stale");
        }
    }
}
