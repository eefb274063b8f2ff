//! A study in a temporary folder, and the binary run on it.

use std::{
    collections::BTreeMap,
    fs,
    io::{Read, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::LazyLock,
    thread,
    time::Duration,
};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_calibo");

/// The length of the line that names a part's format.
const PART: usize = "calibo part 1\n".len();

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub type Files = BTreeMap<String, Vec<u8>>;

/// Every file at or below each of `paths`, by its path from `root`.
pub fn files(root: &Path, paths: &[&str]) -> Files {
    let mut pending: Vec<PathBuf> = paths.iter().map(|path| root.join(path)).collect();
    let mut found = Files::new();
    while let Some(path) = pending.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => found.extend(
                fs::read(&path).map(|bytes| (path.strip_prefix(root).unwrap().to_str().unwrap().to_owned(), bytes)),
            ),
        }
    }
    found
}

/// The rows of a CSV text, by column name.
pub fn records(text: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

pub struct Project(tempfile::TempDir);

pub struct Output {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.stdout.contains(words) || self.stderr.contains(words),
            "no `{words}` in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Three rows gathered into a published table.
pub const TOY: &str = r#"
[vars]
scale = 2
[stages.rows]
op = "row"
matrix.n = [1, 2, 3]
params.cells = { n = "${n}", scale = "${scale}" }
[stages.whole]
op = "concat"
inputs.tables = { stage = "rows" }
publish."table.csv" = "results/whole.csv"
"#;

impl Project {
    pub fn holding(files: &Files) -> Self {
        // The name would trip a careless glob or shell.
        let project = Self(tempfile::Builder::new().prefix("a [study] é ").tempdir().unwrap());
        files.iter().for_each(|(path, bytes)| project.write(path, bytes));
        project
    }

    pub fn toy(toml: &str) -> Self {
        Self::holding(&Files::from([("pipeline.toml".into(), toml.into())]))
    }

    /// The paper's study, with `smoke` as its default profile.
    pub fn study() -> Self {
        let project = Self::holding(&files(
            &repository(""),
            &["pipeline.toml", "stages", "data/datasets", "data/grids", "data/lecture", "data/published"],
        ));
        project.edit("pipeline.toml", "default_profile = \"quick\"", "default_profile = \"smoke\"");
        project
    }

    /// The study after an undisturbed `repro all -j 2`.
    pub fn finished() -> Self {
        static FINISHED: LazyLock<Files> = LazyLock::new(|| {
            let project = Project::study();
            project.ok("repro all -j 2");
            project.files(&[""])
        });
        Self::holding(&FINISHED)
    }

    /// As a clone with committed results would be.
    pub fn without_cache(self) -> Self {
        fs::remove_dir_all(self.path(".calibo")).unwrap();
        self
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn files(&self, paths: &[&str]) -> Files {
        files(self.0.path(), paths)
    }

    pub fn published(&self) -> Files {
        self.files(&["results", "reports"])
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    pub fn set_mode(&self, path: &str, mode: u32) {
        fs::set_permissions(self.path(path), std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
    }

    /// Replaces the first `old`.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        assert!(self.read(path).contains(old), "no `{old}` in {path}");
        self.write(path, self.read(path).replacen(old, new, 1));
    }

    /// `program` in the project's folder, with none of the caller's cache or proxies.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_remove("CALIBO_CACHE").stdout(Stdio::piped()).stderr(Stdio::piped());
        for proxy in ["all_proxy", "http_proxy", "https_proxy"] {
            command.env_remove(proxy).env_remove(proxy.to_uppercase());
        }
        command
    }

    /// The arguments are split at spaces.
    pub fn start(&self, arguments: &str) -> Child {
        self.command(BINARY).args(arguments.split(' ')).spawn().unwrap()
    }

    pub fn run(&self, arguments: &str) -> Output {
        Output::of(self.start(arguments))
    }

    /// With one more variable in its environment.
    pub fn run_with(&self, name: &str, value: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Output {
        Output::of(self.command(BINARY).args(arguments.split(' ')).env(name, value).spawn().unwrap())
    }

    /// Runs git, without the caller's settings.
    pub fn git(&self, arguments: &[&str]) -> Output {
        let mut git = self.command("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "init.defaultBranch=main"]);
        Output::of(git.args(arguments).spawn().unwrap())
    }

    /// Commits every file, in a new repository if there is none.
    #[track_caller]
    pub fn commit(&self) {
        for arguments in [&["init"][..], &["add", "--all"], &["commit", "--allow-empty", "--message=A step"]] {
            self.git(arguments).exits(0);
        }
    }

    #[track_caller]
    pub fn cloned(&self) -> Self {
        let clone = Self::holding(&Files::new());
        clone.git(&["clone", self.0.path().to_str().unwrap(), "."]).exits(0);
        clone
    }

    /// Merges the `main` branch of `other` into the present one.
    pub fn merge(&self, other: &Self) -> Output {
        self.git(&["pull", "--no-rebase", "--no-edit", other.0.path().to_str().unwrap(), "main"])
    }

    /// Under a shell's `limits`, such as `ulimit -v 1000000`.
    pub fn limited(&self, limits: &str, arguments: &str) -> Output {
        Output::of(
            self.command("sh").args(["-c", &format!("{limits}; exec \"$0\" {arguments}"), BINARY]).spawn().unwrap(),
        )
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Output {
        self.run(arguments).exits(0)
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        self.ok(&format!("{arguments} --json")).json()
    }

    /// The stages in which a `repro` ran tasks, as `name:count`.
    #[track_caller]
    pub fn ran(&self, arguments: &str) -> String {
        stages_run(&self.json(arguments))
    }

    /// The published files and the list of them. How the manifest divides its tasks into parts depends on their history.
    pub fn published_files(&self) -> Files {
        self.published().into_iter().filter(|(path, _)| !path.ends_with(".part")).collect()
    }

    /// The parts of the manifests, unpacked.
    pub fn parts(&self) -> Files {
        let unpack = |(path, bytes): (String, Vec<u8>)| {
            let mut unpacked = Vec::new();
            flate2::read::GzDecoder::new(bytes.starts_with(b"calibo part").then(|| &bytes[PART..])?)
                .read_to_end(&mut unpacked)
                .unwrap();
            Some((path, unpacked))
        };
        self.files(&["results"]).into_iter().filter_map(unpack).collect()
    }

    /// Replaces every `old` in the manifests' parts with as many bytes, as a careful forger would.
    pub fn forge_parts(&self, replacements: &[(Vec<u8>, Vec<u8>)]) {
        for (path, mut bytes) in self.parts() {
            for (old, new) in replacements {
                let places: Vec<usize> = memchr::memmem::find_iter(&bytes, old).collect();
                places.into_iter().for_each(|at| bytes[at..at + old.len()].copy_from_slice(new));
            }
            let mut packer = flate2::write::GzEncoder::new(
                fs::read(self.path(&path)).unwrap()[..PART].to_vec(),
                flate2::Compression::fast(),
            );
            packer.write_all(&bytes).unwrap();
            fs::remove_file(self.path(&path)).unwrap();
            let name = format!("{}-{}.part", path.rsplit_once('-').unwrap().0, &blake3::hash(&bytes).to_hex()[..12]);
            self.write(&name, packer.finish().unwrap());
        }
    }

    /// What `show` says of each task of a stage.
    pub fn tasks(&self, stage: &str) -> Vec<Value> {
        let shown = self.json(&format!("show {stage}"));
        shown["tasks"].as_array().cloned().unwrap_or_else(|| vec![shown])
    }

    pub fn packs(&self) -> Vec<String> {
        self.files(&[".calibo/packs"]).into_keys().collect()
    }
}

/// Through these variables a test steers a program, or makes it give other bytes under the same key.
pub const PASSED: &str = "params.pass_env = ['CLOCK', 'DRAW', 'DRIFT', 'ROOT', 'SCORE']";

/// A stage of one shell command. `more` holds further lines of the stage.
pub fn shell(name: &str, command: &str, outputs: &str, more: &str) -> String {
    format!(
        "[stages.{name}]\nop = 'command'\nparams.args = ['sh', '-c', '''{command} ''']\nparams.outputs = {outputs}\n{PASSED}\n{more}\n"
    )
}

/// Waits for up to five minutes until `find` finds something.
#[track_caller]
pub fn eventually<T>(mut find: impl FnMut() -> Option<T>) -> T {
    (0..15_000).find_map(|_| find().or_else(|| (thread::sleep(Duration::from_millis(20)), None).1)).unwrap()
}

pub fn stages_run(summary: &Value) -> String {
    let stages = summary["stages"].as_object().unwrap().iter().filter(|(_, counts)| counts["ran"] != 0);
    stages.map(|(name, counts)| format!("{name}:{}", counts["ran"])).collect::<Vec<_>>().join(" ")
}
