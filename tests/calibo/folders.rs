//! Folders and globs as inputs and outputs, and execute bits.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt};

use crate::support::{Project, files, repository, shell};

fn with_raw(toml: &str) -> Project {
    let project = Project::toy(toml);
    ["a.csv", "b.csv", "deep/c.csv"]
        .iter()
        .for_each(|name| project.write(&format!("raw/{name}"), format!("x\n{name}\n")));
    project
}

#[test]
fn a_change_within_a_folder_or_a_glob_runs_its_stage_again_and_is_named() {
    for source in [
        "inputs.data.file = 'raw/'",
        "inputs.data.file = 'raw/*.csv'",
        "params.files = ['raw']",
        "params.files = ['raw/*.csv']",
    ] {
        let list = "find . -name '*.csv' -exec cat {} + | sort > out";
        let project = with_raw(&shell("list", list, "['out']", &format!("{source}\npublish.out = 'results/out'")));
        project.ok("repro");
        assert_eq!(project.read("results/default/out").contains("deep/c.csv"), !source.contains('*'));
        let edits: [(&dyn Fn(), &str); 5] = [
            (&|| project.write("raw/new.csv", "x\n"), "raw/new.csv"),
            (&|| project.write("raw/a.csv", "x\nedited\n"), "raw/a.csv"),
            (&|| fs::rename(project.path("raw/a.csv"), project.path("raw/aa.csv")).unwrap(), "raw/a.csv"),
            (&|| project.set_mode("raw/b.csv", 0o755), "raw/b.csv"),
            (&|| fs::remove_file(project.path("raw/b.csv")).unwrap(), "raw/b.csv"),
        ];
        for (edit, file) in edits {
            edit();
            assert!(!project.ok("status").says(file).stdout.contains("deep"), "{source}");
            project.run("audit --cache empty").exits(1).says(file);
            assert_eq!([project.ran("repro"), project.ran("repro")], ["list:1", ""], "{source}");
        }
    }
}

#[test]
fn a_matrix_has_a_task_for_each_file_and_a_glob_gathers_them() {
    let each = shell(
        "each",
        "tail -1 {data} > out",
        "['out']",
        "matrix.name.glob = 'raw/**/*.csv'\ninputs.data.file = 'raw/${name}.csv'",
    );
    let all = "[stages.all_rows]\nop = 'concat'\nparams.coordinates = true\ninputs.tables.file = 'raw/*.csv'\npublish.'table.csv' = 'results/all.csv'\n";
    let project = with_raw(&format!("{each}publish.out = 'results/${{name}}.txt'\n{all}"));
    fs::write(project.path("raw").join(OsStr::from_bytes(b"caf\xe9.txt")), "").unwrap();
    assert_eq!(project.ran("repro"), "all_rows:1 each:3");
    assert_eq!(project.read("results/default/deep/c.txt"), "deep/c.csv\n");
    assert_eq!(project.read("results/default/all.csv"), "file,x\nraw/a.csv,a.csv\nraw/b.csv,b.csv\n");
    project.write("raw/odd [1] $x.csv", "x\nodd\n");
    assert_eq!(project.ran("repro"), "all_rows:1 each:1");
    fs::write(project.path("raw").join(OsStr::from_bytes(b"caf\xe9.csv")), "").unwrap();
    project.run("repro").exits(2).says("is not UTF-8").says("pipeline.toml:");
}

const MAKE: &str = "mkdir -p site/deep; echo ${n} > site/${n}.txt; echo > site/deep/.hidden; touch x.png y.png z.jpg";

#[test]
fn a_folder_is_made_passed_on_and_published_as_a_whole() {
    let make = shell("make", MAKE, "['site/', '*.png']", "publish.'site/' = 'reports/site/'");
    let list =
        shell("list", "cd {made/}; find . -type f | sort > ../../../out", "['out']", "inputs.made.stage = 'make'");
    let project = Project::toy(&format!("vars.n = 1\n{make}{list}publish.out = 'results/out'"));
    project.ok("repro");
    assert_eq!(project.read("results/default/out"), "./site/1.txt\n./site/deep/.hidden\n./x.png\n./y.png\n");
    project.edit("pipeline.toml", "n = 1", "n = 2");
    project.ok("repro");
    let published = || project.files(&["reports"]).into_keys().collect::<Vec<_>>();
    let expected = ["reports/default/site/2.txt", "reports/default/site/deep/.hidden"];
    assert_eq!(published(), expected);
    project.ok("audit --recompute 2");
    project.ok("show reports/default/site/2.txt").says("site/deep/.hidden");

    fs::remove_dir_all(project.path(".calibo")).unwrap();
    assert_eq!(project.ran("repro"), "");
    fs::remove_file(project.path(expected[0])).unwrap();
    assert_eq!(project.ran("repro"), "make:1");
    assert_eq!(published(), expected);
}

#[test]
fn tasks_may_share_a_published_folder_but_not_a_file() {
    let stage = |command| shell("make", command, "['site/']", "matrix.n = [1, 2]\npublish.'site/' = 'reports/site/'");
    let project = Project::toy(&stage("mkdir site; echo > site/${n}"));
    project.ok("repro");
    assert_eq!(project.files(&["reports"]).len(), 2);
    Project::toy(&stage(MAKE)).run("repro").exits(2).says("cannot publish reports/default/site/deep/.hidden");
}

#[test]
fn a_script_that_a_stage_makes_runs_from_the_cache_an_archive_and_a_clone() {
    let make =
        shell("make", "echo 'echo ran > out' > tool; chmod +x tool", "['tool']", "publish.tool = 'results/tool'");
    let toml = format!("{make}{}", shell("use", "./{tool}", "['out']", "inputs.tool.stage = 'make'"));
    let project = Project::toy(&toml);
    project.ok("repro make");
    project.ok("export make --out tool.calibo");
    let clone = Project::holding(&project.files(&["pipeline.toml", "results"]));
    let other = Project::holding(&project.files(&["pipeline.toml", "tool.calibo"]));
    other.ok("import tool.calibo");
    assert_eq!([&project, &other, &clone].map(|project| project.ran("repro")), ["use:1"; 3]);
    assert!(other.command("sh").args(["-c", "results/default/tool"]).status().unwrap().success());
}

#[test]
fn no_output_leads_out_of_the_tasks_folder() {
    let secret = Project::toy("secret");
    let outside = secret.path("").display().to_string();
    for (command, outputs, words) in [
        (format!("ln -s '{outside}pipeline.toml' out"), "['out']", "out is a link that leads out"),
        (format!("ln -s '{outside}' out"), "['out/pipeline.toml']", "is a link that leads out"),
        (format!("mkdir out; ln -s '{outside}' out/up"), "['out/']", "out/up is a link that leads out"),
        (format!("ln -s '{outside}pipeline.toml' a.txt"), "['*.txt']", "a.txt is a link that leads out"),
        ("mkdir out; ln -s . out/loop".into(), "['out/']", "a folder that holds it"),
        ("mkfifo out".into(), "['out']", "neither a file nor a folder"),
        ("touch a.png".into(), "['*.txt']", "nothing matches it"),
    ] {
        Project::toy(&shell("make", &command, outputs, "")).run("repro").exits(1).says(words);
    }
    let project =
        Project::toy(&shell("make", "echo a > real; ln -s real out", "['out']", "publish.out = 'results/out'"));
    project.ok("repro");
    assert_eq!(project.read("results/default/out"), "a\n");
}

/// The record's digest is put right after its file's name is changed, as in a cache that someone has tampered with.
#[test]
fn no_name_in_a_cached_result_leads_out_of_a_folder() {
    let make = shell(
        "make",
        "mkdir -p site/aa/bb/cc; echo > site/aa/bb/cc/x",
        "['site/']",
        "publish.'site/' = 'reports/site/'",
    );
    let project =
        Project::toy(&format!("{make}{}", shell("use", "touch out", "['out']", "inputs.made.stage = 'make'")));
    project.ok("repro make");
    let pack = project.packs().remove(0);
    let mut bytes = fs::read(project.path(&pack)).unwrap();
    let name = memchr::memmem::rfind(&bytes, b"aa/bb/cc").unwrap();
    bytes[name..name + 8].copy_from_slice(b"../../..");
    let record = memchr::memmem::rfind(&bytes, b"calibott").unwrap();
    let digest = blake3::hash(&bytes[record + 48..]);
    bytes[record + 16..record + 48].copy_from_slice(digest.as_bytes());
    let forged = Project::holding(&project.files(&["pipeline.toml", ".calibo/format"]));
    forged.write(&pack, bytes);
    forged.run("repro make").exits(2).says("leads out of the folder");
    forged.run("repro use").says("site/../../../x");
    assert!(!forged.path("x").exists() && forged.ran("repro use --dry-run") == "use:1");
}

#[test]
#[ignore = "it needs python3; .ci/run runs it"]
fn the_example_of_pendulums_finds_gravity() {
    let sources = ["pipeline.toml", "pendulums.csv", "lib", "raw", "scripts"];
    let project = Project::holding(&files(&repository("examples/pendulums"), &sources));
    assert_eq!(project.ran("repro"), "periods:5 plot:1 table:1");
    let gravity: f64 = project.read("reports/default/plots/gravity.txt").split(' ').nth(2).unwrap().parse().unwrap();
    assert!((gravity - 9.81).abs() < 0.1, "{gravity}");
    project.write("raw/120cm.csv", "swings,seconds\n10,21.98\n");
    project.write("pendulums.csv", project.read("pendulums.csv") + "120cm,1.2\n");
    assert_eq!(project.ran("repro"), "periods:1 plot:1 table:1");
    // No stage lists the helper package.
    let helper = "lib/fitting/__init__.py";
    project.write(helper, project.read(helper).replace("return sum", "return 1.01 * sum"));
    assert_eq!(project.ran("repro"), "periods:6 plot:1 table:1");
}
