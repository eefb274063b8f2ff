//! Seeing and steering single tasks, and what they may use of the machine.

use crate::support::{BINARY, Output, Project, TOY, eventually, shell};

/// Runs calibo with `$ROOT` set to the project's folder, where commands can leave notes.
fn start(project: &Project, arguments: &str) -> std::process::Child {
    let mut command = project.command(BINARY);
    command.args(arguments.split(' ')).env("ROOT", project.path("")).env("TMPDIR", project.path("")).spawn().unwrap()
}

fn run(project: &Project, arguments: &str) -> Output {
    Output::of(start(project, arguments))
}

#[test]
fn where_selects_tasks_and_force_repeats_only_those() {
    let first = shell("first", "echo ${seed} > out", "['out']", "matrix.seed = [1, 2, 3]");
    let more = "matrix = { seed = [1, 2, 3], model = ['a,b', 'c'] }\ninputs.data.stage = 'first'\npublish.out = 'results/${model}${seed}'";
    let project = Project::toy(&format!("{first}{}", shell("second", "cat {data} > out # ${model}", "['out']", more)));
    assert_eq!(project.ran("repro second --where seed=3"), "first:1 second:2");
    project.ok("audit");
    assert_eq!(project.ran("repro second --where seed=3 --where model=a,b --force"), "second:1");
    assert_eq!(project.ran("repro second --where seed=1 --where seed=2,model=c"), "first:2 second:2");
    assert_eq!(project.ran("repro"), "second:2");
    assert_eq!(project.ran("repro second --where seed=1 --force"), "second:2");
    assert_eq!(project.json("audit")["checked"]["files"], 6);
    project.run("repro second --where sede=3").exits(2).says("did you mean `seed=3`?");
    project.run("repro second --where 3").exits(2).says("write AXIS=VALUE");
}

#[test]
fn a_log_is_whole_while_its_task_runs_after_it_fails_and_after_it_succeeds() {
    let script = "echo first; yes middle | head -1500000; until [ -e \"$ROOT/go\" ]; do sleep 0.02; done; \
                  echo last >&2; touch out; [ -e \"$ROOT/mended\" ]";
    let project = Project::toy(&shell("loud", script, "['out']", "matrix.name = ['a b']"));
    project.run("log loud").exits(2).says("there is no log");
    let child = start(&project, "repro");
    let begun = format!("first\n{}", "middle\n".repeat(1_500_000));
    eventually(|| (project.run("log loud").stdout == begun).then_some(()));
    project.write("go", "");
    let failed = Output::of(child).exits(1).says("last").says("`calibo log loud --where 'name=a b'` prints all");
    assert!(failed.stderr.len() < 10_000);
    let whole = begun + "last\n";
    assert!(project.ok("log loud").says("is running, or has failed").stdout == whole);

    project.write("mended", "");
    run(&project, "repro").exits(0);
    assert!(project.files(&[".calibo/logs"]).is_empty());
    project.ok("gc");
    project.ok("push shared --with-logs");
    let shared = project.ok("log loud --cache shared");
    assert!(shared.stdout == whole && shared.stderr.is_empty());
}

#[test]
fn a_failed_tasks_folder_is_kept_on_request() {
    let project = Project::toy(&shell("half", "echo clue > partial; exit 1", "['out']", "retries = 1"));
    let kept = || project.files(&[""]).into_keys().filter(|path| path.ends_with("/partial")).collect::<Vec<_>>();
    run(&project, "repro").exits(1);
    assert!(kept().is_empty());
    let failed = run(&project, "repro --keep-failed");
    run(&project, "gc").exits(0);
    assert_eq!(kept().len(), 1);
    failed.exits(1).says(kept()[0].trim_end_matches("/partial"));
}

#[test]
fn a_failure_is_retried_in_a_clean_folder_and_resources_are_not_in_the_key() {
    let flaky =
        "[ ! -e out ] || exit 0; touch out; echo try; echo >> \"$ROOT/tries\"; [ $(wc -l < \"$ROOT/tries\") = 5 ]";
    let project = Project::toy(&shell("flaky", flaky, "['out']", "retries = 1"));
    run(&project, "repro").exits(1).says("attempt 2");
    project.edit("pipeline.toml", "retries = 1", "retries = 9");
    run(&project, "repro").exits(0);
    assert_eq!(
        project.ok("log flaky").says("attempt 2 failed").stdout.lines().filter(|line| *line == "try").count(),
        3
    );
    project.edit("pipeline.toml", "retries = 9", "threads = 2\nmemory = '1G'");
    assert_eq!(project.ran("repro"), "");
}

#[test]
fn running_tasks_stay_within_the_cores_and_the_memory() {
    // Each task waits until as many have started as can run at once, and then for any that should not have.
    let script = "echo + >> \"$ROOT/events\"; until [ $(grep -c + \"$ROOT/events\") -ge ${most} ]; do sleep 0.01; done; \
                  sleep 0.1; echo - >> \"$ROOT/events\"; echo ${n} > out";
    for (resources, options, most) in [
        ("", "-j 3", 3),
        ("threads = 2", "-j 5", 2),
        ("threads = 8", "-j 2", 1),
        ("memory = '3G'", "-j 4 --memory 7G", 2),
        ("memory = '9G'", "-j 4 --memory 7G", 1),
    ] {
        let more = format!("matrix.n.count = 5\npublish.out = 'results/${{n}}'\n{resources}");
        let project = Project::toy(&format!("vars.most = {most}\n{}", shell("work", script, "['out']", &more)));
        for command in ["repro", "audit --recompute 5"] {
            project.write("events", "");
            run(&project, &format!("{command} {options}")).exits(0);
            let events = project.read("events");
            let running = events.lines().scan(0, |running, event| {
                *running += if event == "+" { 1 } else { -1 };
                Some(*running)
            });
            assert_eq!(running.max(), Some(most), "{command} with {resources}");
        }
    }
}

#[test]
fn a_command_gets_its_threads_and_its_variables() {
    let more = "threads = '${cores}'\nparams.env = { MODE = 'a=b', LEVEL = 2 }\npublish.out = 'results/out'";
    let stage = shell("say", "echo {threads} $OMP_NUM_THREADS $MODE $LEVEL > out", "['out']", more);
    let project = Project::toy(&format!("vars.cores = 8\n{stage}"));
    project.ok("repro -j 3");
    assert_eq!(project.read("results/default/out"), "3 3 a=b 2\n");
    project.edit("pipeline.toml", "{ MODE = 'a=b', LEVEL = 2 }", "['LEVEL=2', 'MODE=a=b']");
    assert_eq!(project.ran("repro"), "");
    project.edit("pipeline.toml", "LEVEL=2", "LEVEL=3");
    assert_eq!(project.ran("repro"), "say:1");
}

#[test]
fn a_targets_message_ends_a_run_that_brought_it_up_to_date() {
    let project = Project::toy(&format!("messages.all = 'The scale was ${{scale}}.'\n{TOY}"));
    assert!(project.ok("repro").stdout.ends_with("\nThe scale was 2.\n"));
    assert!(project.ok("repro all --set scale=3").stdout.ends_with("\nThe scale was 3.\n"));
    for other in ["repro whole", "repro all --dry-run", "repro all --set scale=4 --for 0s"] {
        assert!(!project.ok(other).stdout.contains("The scale"), "{other}");
    }
    project.edit("pipeline.toml", "messages.all", "messages.hole");
    project.run("repro").exits(2).says("pipeline.toml:1").says("`whole`");
}
