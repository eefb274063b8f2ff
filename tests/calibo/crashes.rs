//! Kills, full disks, damage, failures and rivals.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::Child,
    sync::{Mutex, mpsc},
    thread,
    time::Instant,
};

use calibo::numeric::Seed;
use rand::RngExt;

use crate::{
    server::{Server, banded_images, response},
    support::{Output, Project, TOY, stages_run},
};

/// P10 and P11. `CALIBO_KILLS` asks for more than 4, as `.ci/extended` does.
#[test]
fn a_killed_run_ends_in_the_same_bytes() {
    let undisturbed = Project::study();
    let start = Instant::now();
    let total = undisturbed.json("repro all")["ran"].as_u64().unwrap();
    let length = start.elapsed();
    let mut rng = Seed::of(["kills"]).rng();
    let mut resumed = 0;
    let kills: u32 = std::env::var("CALIBO_KILLS").map_or(4, |kills| kills.parse().unwrap());
    for kill in 0..kills {
        let project = Project::study();
        let mut child = project.start("repro all");
        // Each kill has its own stretch of the run, so that a few of them cover all of it.
        thread::sleep((length / kills).mul_f64(f64::from(kill) + rng.random::<f64>()));
        child.kill().unwrap();
        child.wait().unwrap();
        resumed += usize::from((1..total).contains(&project.json("repro all")["ran"].as_u64().unwrap()));
        assert!(project.published() == undisturbed.published());
        project.ok("audit");
    }
    println!("{resumed} restarts resumed in the middle");
    assert!(resumed > 0);
}

#[test]
fn a_full_disk_keeps_what_finished() {
    let project = Project::toy(&TOY.replace("[1, 2, 3]", "{ count = 500 }"));
    let summary =
        project.limited("trap '' XFSZ; ulimit -f 64", "repro --json -j 1").exits(1).says("free some space").json();
    let kept = summary["ran"].as_u64().unwrap();
    assert!((1..500).contains(&kept) && !project.path("results").exists());
    project.ok("audit");
    assert_eq!(project.ran("repro"), format!("rows:{} whole:1", 500 - kept));
}

/// A run that is stuck in the download of `bytes`, until `release`.
struct Held {
    project: Project,
    child: Child,
    gate: mpsc::Sender<()>,
}

impl Held {
    fn new(bytes: &[u8], more_toml: &str, prepare: impl Fn(&Project)) -> Self {
        let (arrived, arrival) = mpsc::channel();
        let (gate, opened) = mpsc::channel::<()>();
        let body = response("200 OK", bytes);
        let opened = Mutex::new(opened);
        let server = Server::new(move |_, _| {
            let _ = (arrived.send(()), opened.lock().unwrap().recv());
            body.clone()
        });
        let project = Project::toy(&format!("{more_toml}{}", server.stage(bytes)));
        prepare(&project);
        let child = project.start("repro --json -j 1");
        arrival.recv().unwrap();
        Self { project, child, gate }
    }

    fn release(self) -> (Project, Output) {
        drop(self.gate);
        (self.project, Output::of(self.child))
    }
}

fn wait_for(child: &mut Child, words: &str) {
    assert!(
        BufReader::new(child.stderr.as_mut().unwrap()).lines().any(|line| line.unwrap().contains(words)),
        "no `{words}`"
    );
}

const SAMPLE: &str = "[stages.sample]\nop = 'image_examples'\ninputs = { images.stage = 'fetched', labels.file = 'labels' }\n\
                      params = { training = 8, validation = 2 }\npublish.'images.data' = 'results/sample'\n";

#[test]
fn a_second_run_or_a_gc_waits_and_says_so() {
    let held = Held::new(b"bytes", TOY, |_| ());
    let (mut second, mut gc) = (held.project.start("repro --json"), held.project.start("gc --json"));
    [&mut second, &mut gc].into_iter().for_each(|child| wait_for(child, "Waiting for another calibo"));
    held.project.ok("status");
    let (project, first) = held.release();
    assert_eq!(
        [
            &first.exits(0).json()["ran"],
            &Output::of(second).exits(0).json()["ran"],
            &Output::of(gc).exits(0).json()["removed_tasks"]
        ],
        [5, 0, 0]
    );
    project.ok("audit");
}

#[test]
fn an_input_edited_during_a_run_is_not_stored_under_the_old_key() {
    let [images, labels] = banded_images(10);
    let held = Held::new(&images, SAMPLE, |project| project.write("labels", &labels));
    held.project.write("labels", [&labels[..8], &[7; 10]].concat());
    let (project, output) = held.release();
    let during = (output.exits(0), project.files(&["results/default/sample"])).1;
    assert_eq!(project.ran("repro"), "sample:1");
    assert!(project.files(&["results/default/sample"]) != during);
    project.write("labels", &labels);
    project.ok("repro --force");
    assert!(project.files(&["results/default/sample"]) == during);
}

#[test]
fn ctrl_c_keeps_what_has_finished() {
    let [images, labels] = banded_images(10);
    let mut held = Held::new(&images, SAMPLE, |project| project.write("labels", &labels));
    Output::of(held.project.command("sh").args(["-c", &format!("kill -INT {}", held.child.id())]).spawn().unwrap())
        .exits(0);
    wait_for(&mut held.child, "Stopping");
    let (project, output) = held.release();
    assert_eq!([stages_run(&output.exits(130).json()), project.ran("repro")], ["fetched:1", "sample:1"]);
}

#[test]
fn damage_is_named_never_served_and_repaired() {
    let sound = Project::toy(TOY);
    sound.ok("repro");
    let pack = sound.packs().remove(0);
    let published = sound.published();
    let bytes = fs::read(sound.path(&pack)).unwrap();
    let value = memchr::memmem::find(&bytes, b"2,2\n3,2").unwrap();
    let flipped = (0..bytes.len())
        .step_by(97)
        .chain([6, 8, 15, 20, value])
        .map(|at| [&bytes[..at], &[bytes[at] ^ 1], &bytes[at + 1..]].concat());
    for damaged in flipped.chain([5, 50, bytes.len() - 1].map(|length| bytes[..length].to_vec())) {
        let project = Project::holding(&sound.files(&["pipeline.toml", ".calibo"]));
        project.write(&pack, &damaged);
        project.run("audit").exits(1).says(&pack);
        assert!(project.files(&[&pack])[&pack] == damaged);
        project.ok("repro").says("Repairing");
        assert!(project.published() == published);
        project.ok("audit");
    }
}

#[test]
fn one_failure_spoils_nothing_else() {
    let project = Project::toy(
        "[stages.parts]\nop = 'concat'\nmatrix.n = [1, 2, 3]\ninputs.tables.file = '${n}.csv'\n\
         [stages.whole]\nop = 'concat'\ninputs.tables.stage = 'parts'\npublish.'table.csv' = 'results/whole.csv'\n",
    );
    ["a\n1,1\n", "a\n2\n", "a\n3\n"].iter().zip(1..).for_each(|(text, n)| project.write(&format!("{n}.csv"), text));
    let stopped = project.run("repro --json -j 1").exits(1).json();
    assert_eq!([&stopped["ran"], &stopped["failed"], &stopped["skipped"]], [0, 1, 3]);
    let summary = project.run("repro --keep-going --json").exits(1).says("parts[n=1] failed: 1.csv, line 2").json();
    assert_eq!([&summary["ran"], &summary["failed"], &summary["stages"]["whole"]["skipped"]], [2, 1, 1]);
    assert!(!project.path("results").exists());
    project.write("1.csv", "a\n1\n");
    assert_eq!(project.ran("repro"), "parts:1 whole:1");
}
