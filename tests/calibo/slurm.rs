//! `--executor slurm` against a real cluster. Run them as `.ci/local-slurm cargo test -- --ignored slurm`.

use std::{
    io::{BufRead, BufReader},
    process::Command,
    thread,
    time::Duration,
};

use crate::support::{BINARY, Output, Project, eventually, shell, stages_run};

const SETTINGS: &str = "\n[slurm]\npartition = \"main\"\ntime = \"10\"\nlatency_seconds = 1\npoll_seconds = 0.5\n";

fn output(program: &str, arguments: &[&str]) -> String {
    String::from_utf8(Command::new(program).args(arguments).output().unwrap().stdout).unwrap()
}

/// The ids of the jobs in these states that work in the project.
fn jobs(project: &Project, states: &str) -> Vec<String> {
    let listing = output("squeue", &["--noheader", "--array", "--format=%i %Z", "--states", states]);
    let own = listing.lines().filter(|line| line.contains(project.path("").to_str().unwrap()));
    own.map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

/// Three tasks of one class. Each notes its start, and the last two then wait until the file `gate` exists.
fn gated(more: &str) -> Project {
    let stage = "[stages.wait]\nop = 'command'\nmatrix.n = [1, 2, 3]\nparams = { args = ['sh', 'wait.sh', '${n}'], files = ['wait.sh'], outputs = ['out'] }\n";
    let project = Project::toy(&format!("{stage}{SETTINGS}{more}"));
    let [starts, gate] = ["starts", "gate"].map(|name| project.path(name).display().to_string());
    project.write(
        "wait.sh",
        format!("echo $1 >> '{starts}'; until [ $1 = 1 -o -e '{gate}' ]; do sleep 0.1; done; echo $1 > out"),
    );
    project.write("starts", "");
    project
}

fn await_starts(project: &Project, count: usize) {
    eventually(|| (project.read("starts").lines().count() >= count).then_some(()));
}

#[test]
#[ignore = "it needs Slurm; .ci/run runs it"]
fn smoke_gives_the_bytes_of_a_local_run_even_if_a_job_is_cancelled() {
    let project = Project::study();
    project.write("stages/slurm.toml", format!("{SETTINGS}job_seconds = 60\n"));
    let child = project.start("repro all --executor slurm --json");
    // A job can end between the look and the cancellation, so this goes on until one was hit.
    eventually(|| {
        let job = jobs(&project, "RUNNING").pop()?;
        output("scancel", &[&job]);
        thread::sleep(Duration::from_millis(300));
        jobs(&project, "CANCELLED").pop()
    });
    assert_eq!(Output::of(child).exits(0).json()["failed"], 0);
    assert!(project.published() == Project::finished().published());
    assert!(project.files(&[".calibo/slurm"]).is_empty());
    project.ok("audit");
}

#[test]
#[ignore = "it needs Slurm; .ci/run runs it"]
fn ctrl_c_cancels_our_jobs_and_no_others() {
    let project = gated("");
    let other = output("sbatch", &["--parsable", "--hold", "--output=/dev/null", "--wrap=true"]);
    let child = project.start("repro --executor slurm");
    await_starts(&project, 2);
    output("kill", &["-INT", &child.id().to_string()]);
    Output::of(child).exits(130);
    assert!(jobs(&project, "PENDING,RUNNING").is_empty());
    assert_eq!(output("squeue", &["--noheader", "--format=%T", "--jobs", other.trim()]), "PENDING\n");
    output("scancel", &[other.trim()]);
    assert_eq!(project.ran("repro --dry-run"), "wait:2");
}

#[test]
#[ignore = "it needs Slurm; .ci/run runs it"]
fn a_new_controller_takes_over_from_a_dead_one() {
    let project = gated("");
    let mut child = project.start("repro --executor slurm");
    await_starts(&project, 2);
    child.kill().and_then(|()| child.wait()).unwrap();
    let child = project.start("repro --executor slurm --json");
    thread::sleep(Duration::from_secs(1));
    project.write("gate", "");
    assert_eq!(stages_run(&Output::of(child).exits(0).json()), "wait:2");
    assert_eq!(project.read("starts"), "1\n2\n3\n");
}

#[test]
#[ignore = "it needs Slurm; .ci/run runs it"]
fn retries_are_bounded() {
    let project = gated("retries = 1\n");
    let child = project.start("repro --executor slurm");
    for starts in [2, 3] {
        await_starts(&project, starts);
        jobs(&project, "RUNNING").iter().for_each(|job| drop(output("scancel", &[job])));
    }
    Output::of(child).exits(1).says("its job was lost 2 times").says("CANCELLED");
}

#[test]
#[ignore = "it needs Slurm; .ci/run runs it"]
fn a_job_gets_the_cores_of_its_stage_and_a_pending_one_says_why() {
    let stage = shell("wide", "echo $SLURM_CPUS_PER_TASK $OMP_NUM_THREADS > out; echo said", "['out']", "threads = 2");
    let project = Project::toy(&format!("{stage}publish.out = 'results/out'\n{SETTINGS}"));
    project.ok("repro --executor slurm -j 1");
    assert_eq!([project.read("results/default/out"), project.ok("log wide").stdout], ["2 2\n", "said\n"]);

    let project = gated("options = ['--begin=now+3600']\n");
    let mut child = project.start("repro --executor slurm");
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("1 pending (BeginTime)")));
    output("kill", &["-INT", &child.id().to_string()]);
    Output::of(child).exits(130);
}

/// Stand-ins for Slurm's commands. `sbatch` does `first` on its first call. Otherwise it notes its arguments, and runs
/// each job at once, after `tamper`.
fn mock(project: &Project, first: &str, tamper: &str) -> Command {
    project.write("gate", "");
    let sbatch = format!(
        r#"echo "$@" >> submissions
        while [ "$1" != --chdir ]; do case $1 in --array=*) last=${{1#*-*-*-}};; esac; shift; done
        [ "$last" = 0 ] || exit 9
        folder=$2; shift 2
        run() {{ SLURM_ARRAY_TASK_ID=0 sh "$@" || true; }}
        [ -e refused ] || {{ touch refused; {first}; }}
        {tamper}
        run "$@""#
    );
    for (name, script) in
        [("sbatch", sbatch.as_str()), ("squeue", ""), ("scancel", ""), ("scontrol", "echo 'MaxArraySize = 1'")]
    {
        project.write(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
        project.set_mode(&format!("bin/{name}"), 0o755);
    }
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    let mut command = project.command(BINARY);
    command.args(["repro", "--executor", "slurm"]).env("PATH", path);
    command
}

fn finish(command: &mut Command) -> Output {
    Output::of(command.spawn().unwrap())
}

fn mocked(tamper: &str) -> Output {
    finish(&mut mock(&gated(""), "echo 'error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1", tamper))
}

#[test]
fn a_refused_or_unanswered_submission_is_tried_again_and_runs_once() {
    for (before, words) in [
        ("", "AssocGrpSubmitJobsLimit"),
        ("", "QOSGrpSubmitJobsLimit"),
        ("", "MaxJobCount reached"),
        ("", "Socket timed out on send/recv operation"),
        (r#"run "$@";"#, "Socket timed out on send/recv operation"),
    ] {
        let project = gated("retries = 0\n");
        finish(&mut mock(&project, &format!("{before} echo 'sbatch: error: {words}' >&2; exit 1"), "")).exits(0);
        assert_eq!(project.read("starts"), "1\n2\n3\n", "{words}");
    }
    finish(&mut mock(&gated(""), "echo 'invalid partition' >&2; exit 1", "")).exits(1).says("invalid partition");
}

#[test]
fn resources_reach_sbatch_and_another_cluster_is_refused() {
    let big = shell("big", "echo 1 > out", "['out']", "threads = 8\nmemory = '1.5G'");
    let project =
        Project::toy(&format!("{big}{}{SETTINGS}memory = '1G'", shell("small", "echo 2 > out", "['out']", "")));
    finish(mock(&project, ":", "").env("SBATCH_CLUSTERS", "other")).exits(2).says("SBATCH_CLUSTERS would send");
    finish(&mut mock(&project, ":", "")).exits(0);
    let asks = |line: &str| {
        line.split(' ').filter(|word| word.starts_with("--mem") || word.starts_with("--cpus")).collect::<String>()
    };
    let asked: Vec<String> = project.read("submissions").lines().map(asks).collect();
    assert_eq!(asked, ["--mem=1G--cpus-per-task=8--mem=1536M", "--mem=1G"]);
}

#[test]
fn the_clusters_limits_are_kept_and_a_worker_with_other_code_is_refused() {
    mocked("").exits(0).says("Ran 3 tasks");
    mocked("echo >> wait.sh").exits(1).says("the worker is refused").says("the file wait.sh changed");
    // The digest is part of the key, so the controller hears of no task that it knows, and sees the job's log instead.
    mocked(r#"sed -i 's/"code":"......../"code":"00000000/' "$folder/0.orders"; exec > "$folder/0.log" 2>&1"#)
        .exits(1)
        .says("built from other code");
}

#[test]
fn options_that_would_lose_jobs_are_refused_at_the_start() {
    for (more, words) in [
        ("options = ['--cluster=other']", "another cluster"),
        ("options = ['--mem-per-cpu=1G']\nmemory = '1G'", "either `memory` or --mem-per-cpu"),
    ] {
        let project = gated(more);
        finish(&mut mock(&project, ":", "")).exits(2).says(words);
        assert!(!project.path("submissions").exists());
    }
}

#[test]
fn one_outage_does_not_make_the_rest_of_the_run_serial() {
    let stages =
        (1..=3).map(|n| shell(&format!("s{n}"), &format!("echo {n} > out"), "['out']", &format!("threads = {n}")));
    let project = Project::toy(&(stages.collect::<String>() + SETTINGS));
    // Every job is held back until all three have been submitted.
    let hold = r#"(until [ $(wc -l < submissions) -ge 4 ]; do sleep 0.1; done; run "$@") >&- 2>&- & exit"#;
    let mut command = mock(&project, "echo 'Unable to contact slurm controller' >&2; exit 1", hold);
    project.edit("pipeline.toml", "latency_seconds = 1", "latency_seconds = 20\nretries = 0");
    finish(&mut command).exits(0).says("Ran 3 tasks");
}

#[test]
fn a_refusal_that_lasts_shows_its_reason() {
    let project = gated("");
    let mut child = mock(&project, "rm refused; echo AssocMaxSubmitJobLimit >&2; exit 1", "").spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("AssocMaxSubmitJobLimit")));
    output("kill", &["-INT", &child.id().to_string()]);
    Output::of(child).exits(130);
}

#[test]
#[ignore = "it needs Slurm; .ci/run runs it"]
fn a_rejected_stage_a_percent_sign_and_memory_per_core_stop_no_other_stage() {
    let stages = [("vast", "memory = '9000G'"), ("own", "memory = '1M'"), ("plain", "")].map(|(name, more)| {
        shell(name, &format!("echo {name} > out"), "['out']", &format!("publish.out = 'results/{name}'\n{more}"))
    });
    let project = Project::toy("");
    project.write(
        "5%a/pipeline.toml",
        format!("{}{SETTINGS}retries = 0\noptions = ['--mem-per-cpu=1M']", stages.concat()),
    );
    let summary = project.run("-C 5%a repro --executor slurm --keep-going --json").exits(1).says("sbatch").json();
    assert_eq!(stages_run(&summary), "own:1 plain:1");
}

#[test]
#[ignore = "it needs Slurm; .ci/run runs it"]
fn a_result_counts_only_if_its_job_lives_on() {
    // The first time, the program ends with 0 just before its job is cancelled, as a shell does whose child was hit first.
    let project = Project::toy("");
    let again = project.path("again").display().to_string();
    let command = format!(
        "echo whole > out; [ -e \"{again}\" ] || {{ touch \"{again}\"; echo half > out; setsid -f sh -c \"sleep 0.2; kill $PPID\" >&- 2>&-; }}"
    );
    project.write("pipeline.toml", shell("a", &command, "['out']", "publish.out = 'results/out'") + SETTINGS);
    project.ok("repro --executor slurm");
    assert_eq!(project.read("results/default/out"), "whole\n");
}

#[test]
#[ignore = "it needs root and a mount namespace; .ci/extended runs it"]
fn tasks_share_the_memory_of_the_processs_own_cgroup() {
    let project = Project::toy("");
    let busy = project.path("busy").display().to_string();
    let command = format!("mkdir \"{busy}\" && sleep 0.5 && rmdir \"{busy}\" && echo ${{n}} > out");
    project.write("pipeline.toml", shell("a", &command, "['out']", "matrix.n = [1, 2]\nmemory = '300M'"));
    for (file, text) in [("max", "524288000"), ("current", "0"), ("stat", "anon 0")] {
        project.write(&format!("groups/job/memory.{file}"), text);
    }
    project.write("membership", "0::/job\n");
    let script =
        "mount --bind groups /sys/fs/cgroup && mount --bind membership /proc/$$/cgroup && exec \"$0\" repro -j 2";
    finish(project.command("unshare").args(["--mount", "sh", "-c", script, BINARY])).exits(0);
}
