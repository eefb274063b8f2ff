//! Files that are too large to hold, and that should not be read twice.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
    thread,
    time::Duration,
};

use crate::support::{BINARY, Output, Project, eventually, shell};

/// The most memory that calibo has used, and the bytes that it has read, as a last stage sees them in /proc.
const PROBE: &str = "grep -hE '^(VmHWM|rchar)' /proc/$PPID/status /proc/$PPID/io | tr -dc '0-9\n'; touch out";

fn megabytes_held_and_read(project: &Project) -> [u64; 2] {
    let log = project.ok("log probe").stdout;
    let numbers: Vec<u64> = log.lines().map(|line| line.parse().unwrap()).collect();
    [numbers[0] >> 10, numbers[1] >> 20]
}

fn sparse(project: &Project, path: &str, megabytes: u64, first: u8) -> File {
    project.write(path, [first]);
    let file = File::options().write(true).open(project.path(path)).unwrap();
    file.set_len(megabytes << 20).unwrap();
    file
}

#[test]
fn a_large_output_passes_through_in_little_memory() {
    let make = shell("make", "truncate -s 200M big.bin", "['big.bin']", "publish.'big.bin' = 'results/big.bin'");
    let probe = shell(
        "probe",
        &format!("test $(wc -c < {{big}}) = 209715200 && {PROBE}"),
        "['out']",
        "inputs.big.stage = 'make'",
    );
    let project = Project::toy(&format!("{make}{probe}"));
    project.ok("repro");
    assert!(megabytes_held_and_read(&project)[0] < 100);
    assert_eq!(fs::metadata(project.path("results/default/big.bin")).unwrap().len(), 200 << 20);
    let packs = || fs::read_dir(project.path(".calibo/packs")).unwrap().map(Result::unwrap);
    let large = || packs().find(|pack| pack.metadata().unwrap().len() > 200 << 20).unwrap().path();
    let before = large();
    for command in
        ["audit", "show make", "gc", "export --out all.calibo", "import all.calibo --cache other", "push shared"]
    {
        project.limited("ulimit -d 150000", command).exits(0);
    }
    assert_eq!(large(), before);
}

#[test]
fn unchanged_inputs_are_not_read_again_and_memory_does_not_grow_with_them() {
    for source in ["inputs.data.file = 'raw/'", "params.files = ['raw/']"] {
        let probe = shell("probe", &format!("{PROBE} # ${{n}}"), "['out']", "");
        let count = shell("count", "touch out", "['out']", &format!("{source}\npublish.out = 'results/out'"));
        let project = Project::toy(&format!("vars.n = 1\n{probe}{count}"));
        let files: Vec<File> = (0..16).map(|index| sparse(&project, &format!("raw/{index}"), 10, index)).collect();
        thread::sleep(Duration::from_millis(50));
        project.limited("ulimit -d 100000", "status").exits(0);
        project.ok("repro");
        project.edit("pipeline.toml", "n = 1", "n = 2");
        assert_eq!(project.ran("repro"), "probe:1");
        assert!(megabytes_held_and_read(&project)[1] < 10);

        let time = files[3].metadata().unwrap().modified().unwrap();
        files[3].write_all_at(b"edited", 5 << 20).and_then(|()| files[3].set_modified(time)).unwrap();
        project.run("audit").exits(1).says("raw/3");
        assert_eq!(project.ran("repro"), "count:1");
    }
}

/// Where a file system keeps no time of change, the stamps have the old digest beside the file's present stamp.
#[test]
fn an_audit_trusts_no_stamp() {
    let project =
        Project::toy(&shell("count", "touch out", "['out']", "inputs.data.file = 'big'\npublish.out = 'results/out'"));
    let digest = || blake3::hash(&fs::read(project.path("big")).unwrap());
    sparse(&project, "big", 2, 1);
    let old = digest();
    project.ok("repro");
    sparse(&project, "big", 2, 2);
    thread::sleep(Duration::from_millis(50));
    project.ok("status").says("big changed");
    let mut stamps = fs::read(project.path(".calibo/stamps")).unwrap();
    let at = memchr::memmem::find(&stamps, digest().as_bytes()).unwrap();
    stamps[at..at + 32].copy_from_slice(old.as_bytes());
    let checksum = blake3::hash(&stamps[48..]);
    stamps[16..48].copy_from_slice(checksum.as_bytes());
    project.write(".calibo/stamps", stamps);
    project.ok("status --check");
    project.run("audit").exits(1).says("the input big changed");
    assert_eq!(project.ran("repro"), "count:1");
}

#[test]
fn an_audit_of_a_sound_project_saves_no_stamps() {
    let project =
        Project::toy(&shell("count", "touch out", "['out']", "inputs.data.file = 'big'\npublish.out = 'results/out'"));
    sparse(&project, "big", 2, 1);
    thread::sleep(Duration::from_millis(50));
    project.ok("repro");
    fs::remove_file(project.path(".calibo/stamps")).unwrap();
    project.ok("audit");
    assert!(!project.path(".calibo/stamps").exists());
    project.ok("status");
    assert!(project.path(".calibo/stamps").exists());
}

#[test]
fn a_large_input_that_is_edited_during_a_run_fails_its_task() {
    let wait = shell(
        "wait",
        "touch \"$ROOT/started\"; until [ -e \"$ROOT/go\" ]; do sleep 0.02; done; touch out",
        "['out']",
        "",
    );
    let read = shell("read", "touch out", "['out']", "inputs = { first.stage = 'wait', data.file = 'big' }");
    let project = Project::toy(&format!("{wait}{read}"));
    sparse(&project, "big", 2, 1);
    let child = project.command(BINARY).arg("repro").env("ROOT", project.path("")).spawn().unwrap();
    eventually(|| project.path("started").exists().then_some(()));
    sparse(&project, "big", 2, 2);
    project.write("go", "");
    Output::of(child).exits(1).says("big has changed since this run began");
    assert_eq!(project.ran("repro"), "read:1");
}
