//! The cache's index, and file systems and networks that are less helpful than a laptop's.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    os::unix::{fs::FileExt, process::CommandExt},
};

use crate::support::{BINARY, Output, Project, TOY};

/// Flips a bit of `bytes` in the pack, and keeps the pack's size and time, as a failing disk would.
fn rot(project: &Project, bytes: &[u8]) {
    let path = project.path(&project.packs()[0]);
    let at = memchr::memmem::find(&fs::read(&path).unwrap(), bytes).unwrap();
    let file = File::options().write(true).open(path).unwrap();
    let time = file.metadata().unwrap().modified().unwrap();
    file.write_all_at(&[bytes[0] ^ 1], at as u64).and_then(|()| file.set_modified(time)).unwrap();
}

#[test]
fn a_missing_damaged_or_outdated_index_changes_no_answer() {
    let project = Project::toy(TOY);
    project.ok("repro rows");
    let outdated = fs::read(project.path(".calibo/index")).unwrap();
    project.ok("repro");
    let index = fs::read(project.path(".calibo/index")).unwrap();
    let answers = || [project.ok("show whole").stdout, project.ok("status --set scale=3").stdout];
    let expected = answers();
    let flipped = (0..index.len()).step_by(61).map(|at| [&index[..at], &[index[at] ^ 1], &index[at + 1..]].concat());
    for other in flipped.chain([outdated, Vec::new(), index[..index.len() / 2].to_vec()]) {
        project.write(".calibo/index", other);
        assert_eq!(answers(), expected);
        assert_eq!(project.ran("repro --tag other"), "");
    }
    fs::remove_file(project.path(".calibo/index")).unwrap();
    assert_eq!(project.ran("repro"), "");
    assert!(project.path(".calibo/index").exists());
    project.packs().iter().for_each(|pack| fs::remove_file(project.path(pack)).unwrap());
    project.edit("pipeline.toml", "[1, 2, 3]", "[1, 2]");
    assert_eq!(project.ran("repro"), "rows:2 whole:1");
}

#[test]
fn opening_reads_no_pack_and_what_is_served_is_still_checked() {
    for finds_it in ["show whole", "audit"] {
        let project = Project::toy(TOY);
        project.ok("repro");
        let published = project.published();
        rot(&project, b"2,2\n3,2");
        assert!(project.ok("repro").stderr.is_empty());
        project.run(finds_it).exits(1).says(&project.packs()[0]);
        fs::remove_dir_all(project.path("results")).unwrap();
        assert_eq!(project.ok("repro --json").says("Repairing").json()["ran"], 1);
        assert!(project.published() == published);
    }
}

#[test]
fn a_run_with_nothing_to_do_needs_no_writable_cache() {
    const NOBODY: u32 = 65534;
    let project = Project::toy(TOY);
    project.ok("repro");
    fs::hard_link(BINARY, project.path("calibo"))
        .or_else(|_| fs::copy(BINARY, project.path("calibo")).map(drop))
        .unwrap();
    project.set_mode("", 0o755);
    let chmod = |mode| assert!(project.command("chmod").args(["-R", mode, ".calibo"]).status().unwrap().success());
    chmod("a-w,a+rX");
    let run = || {
        let command = || project.command(project.path("calibo"));
        // Permissions do not bind root, who alone can become another user.
        Output::of(command().arg("repro").uid(NOBODY).spawn().or_else(|_| command().arg("repro").spawn()).unwrap())
    };
    run().exits(0).says("Ran 0 tasks");
    project.edit("pipeline.toml", "scale = 2", "scale = 3");
    run().exits(1).says("make it writable, or use --cache DIR");
    chmod("u+w");
}

#[test]
fn a_file_system_without_locks_works() {
    let project = Project::toy(TOY);
    project
        .write("no_locks.c", "#include <errno.h>\nint flock(int file, int operation) { errno = ENOSYS; return -1; }\n");
    assert!(
        project.command("cc").args(["-shared", "-fPIC", "-o", "no_locks.so", "no_locks.c"]).status().unwrap().success()
    );
    let run = |arguments: &str| {
        Output::of(
            project.command(BINARY).args(arguments.split(' ')).env("LD_PRELOAD", "./no_locks.so").spawn().unwrap(),
        )
    };
    run("repro").exits(0).says("Ran 4 tasks").says("cannot be locked").says("one calibo at a time");
    run("init new").exits(0);
    run("export --out all.calibo").exits(0);
}

#[test]
#[ignore = "it needs openssl; .ci/run runs it"]
fn a_download_trusts_the_systems_certificates() {
    let project = Project::toy("");
    let request = "req -x509 -newkey rsa:2048 -nodes -days 1";
    let server = "-subj /CN=server -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    for arguments in [
        format!("{request} -subj /CN=site -keyout site.key -out site.pem"),
        format!("{request} -subj /CN=other -keyout other.key -out other.pem"),
        format!("{request} {server} -CA site.pem -CAkey site.key -keyout server.key -out server.pem"),
    ] {
        Output::of(project.command("openssl").args(arguments.split(' ')).spawn().unwrap()).exits(0);
    }
    project.write("file", "HTTP/1.0 200 OK\r\nContent-Length: 5\r\n\r\nbytes");
    let serve = "s_server -accept 127.0.0.1:0 -cert server.pem -key server.key -HTTP";
    let mut server = project.command("openssl").args(serve.split(' ')).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.as_mut().unwrap()).lines();
    let address = lines.find_map(|line| line.unwrap().strip_prefix("ACCEPT ").map(str::to_owned)).unwrap();
    let md5 = md5::compute("bytes");
    let params = format!("md5 = '{md5:x}', url = 'https://{address}/file', path = 'absent', attempts = 1");
    project.write("pipeline.toml", format!("stages.fetched = {{ op = 'download', params = {{ {params} }} }}"));
    let [refused, accepted] = ["other.pem", "site.pem"]
        .map(|trusted| Output::of(project.command(BINARY).arg("repro").env("SSL_CERT_FILE", trusted).spawn().unwrap()));
    server.kill().and_then(|()| server.wait()).unwrap();
    refused.exits(1).says("UnknownIssuer");
    accepted.exits(0);
}
