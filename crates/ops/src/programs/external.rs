//! The surrogate `command`: a model in any language, which answers JSON lines on its pipes. docs/extending.md
//! gives the protocol.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc},
    thread,
    time::{Duration, Instant},
};

use calibo_base::{
    Error, Result,
    component::{Component, Selected},
    settings::{canonical, positive},
};
use calibo_core::{
    numeric::{Points, Rng},
    problem::Observations,
    surrogate::{FitSeeds, Posterior, Prediction, Surrogate},
};
use calibo_engine::scratch::Scratch;
use rand::RngExt;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    process::{self, Process, Streams},
    program::{Environment, Program, Word},
};

const PROTOCOL: u32 = 1;
const MAX_REPLY_BYTES: u64 = 1 << 28;
const TICK: Duration = Duration::from_millis(100);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct External {
    /// The program and its arguments. No shell reads them.
    args: Vec<Word>,
    /// The project's files that it needs, such as its script. They are in the key, and copied to its scratch folder.
    #[serde(default)]
    files: Vec<String>,
    /// Environment variables whose values are in the key. One that is given no value here is inherited.
    #[serde(default)]
    env: Environment,
    /// Commands, such as `["python3", "--version"]`, whose output is in the key.
    #[serde(default)]
    tools: Vec<Vec<String>>,
    /// What was found for `files`, `env` and `tools`. calibo fills it in.
    #[serde(default)]
    found: BTreeMap<String, String>,
    /// How long one answer may take.
    #[serde(default = "ten_minutes")]
    timeout_seconds: f64,
}

fn ten_minutes() -> f64 {
    600.0
}

impl Component for External {
    const NAME: &'static str = "command";
    const MODULE: &'static str = module_path!();

    fn check(&self) -> Result<()> {
        positive("timeout_seconds", self.timeout_seconds)
    }
}

impl External {
    pub fn select(mut self) -> Result<Selected<dyn Surrogate>> {
        let program = Program::new(&self.args, &self.files, &self.env, &self.tools)?;
        self.found = program.found.clone();
        let missing = program.missing.clone();
        let model = Model { program, timeout_seconds: self.timeout_seconds, link: Mutex::new(None) };
        Ok(Selected::<dyn Surrogate>::new(canonical(&self)?, Box::new(model)).lacking(missing))
    }
}

/// A surrogate in another process, which starts at the first fit and ends when the model and its fits are dropped.
struct Model {
    program: Program,
    timeout_seconds: f64,
    link: Mutex<Option<Arc<Mutex<Link>>>>,
}

struct Link {
    process: Process,
    _scratch: Scratch,
    /// A thread does the reading and writing, either of which may block for ever.
    requests: mpsc::Sender<String>,
    replies: mpsc::Receiver<io::Result<Vec<u8>>>,
    timeout_seconds: f64,
    fits: usize,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Link {
    fn open(program: &Program, timeout_seconds: f64) -> Result<Self> {
        let scratch = process::prepare(program)?;
        let log = scratch.folder().join(".calibo-log");
        let log = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(&log)
            .map_err(|cause| Error::writing(&log, cause))?;
        let mut process = Process::start(scratch.folder(), &program.args, &program.variables, log, Streams::Piped)?;
        let pipes = process.child.stdin.take().zip(process.child.stdout.take().map(BufReader::new));
        let (mut input, mut output) = pipes.ok_or_else(|| process.blame("has no pipes"))?;
        let (requests, asked) = mpsc::channel::<String>();
        let (answer, replies) = mpsc::channel();
        let converse = move || {
            for request in asked {
                // If the process has gone, what it printed last says more than the broken pipe.
                drop(input.write_all(request.as_bytes()));
                let mut line = Vec::new();
                drop(answer.send((&mut output).take(MAX_REPLY_BYTES).read_until(b'\n', &mut line).map(|_| line)));
            }
        };
        thread::Builder::new()
            .spawn(converse)
            .map_err(|cause| Error::failure(format!("cannot start a thread: {cause}")))?;
        let mut link = Self { process, _scratch: scratch, requests, replies, timeout_seconds, fits: 0 };
        match link.ask::<Greeting>(json!({ "request": "start", "protocol": PROTOCOL }))?.protocol {
            PROTOCOL => Ok(link),
            other => {
                Err(link.process.blame(format_args!("speaks protocol {other}, but this calibo speaks {PROTOCOL}")))
            }
        }
    }

    fn ask<T: DeserializeOwned>(&mut self, request: Value) -> Result<T> {
        let kind = request["request"].to_string();
        let start = Instant::now();
        drop(self.requests.send(format!("{request}\n")));
        let line = loop {
            // After the process ends, wait once more so that its last output can arrive.
            let ended = self.process.child.try_wait().ok().flatten();
            match (self.replies.recv_timeout(TICK), ended) {
                (Ok(Ok(line)), _) if !line.is_empty() => break line,
                (_, Some(status)) => {
                    return Err(self.process.blame(format_args!("ended with {status} before it answered {kind}")));
                }
                _ if start.elapsed().as_secs_f64() > self.timeout_seconds => {
                    let silence = format_args!("did not answer {kind} within {} s", self.timeout_seconds);
                    return Err(self
                        .process
                        .blame(silence)
                        .hint("flush after each answer, or raise `timeout_seconds`"));
                }
                _ => {}
            }
        };
        serde_json::from_slice(&line).map_err(|cause| {
            let text = String::from_utf8_lossy(&line);
            let hint =
                match ["NaN", "Infinity", "null"].iter().find(|word| text.starts_with('{') && text.contains(**word)) {
                    Some(word) => format!("the answer holds {word}, but every number must be finite"),
                    None => "standard output is for answers alone; print to standard error".to_owned(),
                };
            let start: String = text.trim_end().chars().take(120).collect();
            self.process.blame(format_args!("answered {kind} with `{start}` ({cause})")).hint(hint)
        })
    }

    fn check(&self, name: &str, values: &[f64], points: &Points, least: f64) -> Result<()> {
        if values.len() != points.count() {
            return Err(self.process.blame(format_args!(
                "gave {} values of `{name}` for {} points",
                values.len(),
                points.count()
            )));
        }
        match values.iter().position(|&value| value < least) {
            Some(point) => {
                Err(self.process.blame(format_args!("gave {} as the `{name}` of point {}", values[point], point + 1)))
            }
            None => Ok(()),
        }
    }
}

#[derive(Deserialize)]
struct Greeting {
    protocol: u32,
}

#[derive(Deserialize)]
struct Fitted {}

#[derive(Deserialize)]
struct Predicted {
    mean: Vec<f64>,
    sd: Vec<f64>,
    latent_sd: Option<Vec<f64>>,
}

#[derive(Deserialize)]
struct Drawn {
    values: Option<Vec<f64>>,
}

fn rows(points: &Points) -> Vec<Vec<f64>> {
    points.rows().outer_iter().map(|row| row.to_vec()).collect()
}

impl Surrogate for Model {
    fn fit(&self, data: &Observations, seeds: FitSeeds) -> Result<Box<dyn Posterior>> {
        let mut slot = lock(&self.link);
        let shared = match slot.clone() {
            Some(link) => link,
            None => slot.insert(Arc::new(Mutex::new(Link::open(&self.program, self.timeout_seconds)?))).clone(),
        };
        let mut link = lock(&shared);
        let seed = seeds.step.rng().random::<u32>();
        link.fits += 1;
        link.ask::<Fitted>(json!({ "request": "fit", "x": rows(data.x()), "y": data.y(), "noise_variances": data.noise_variances(), "seed": seed }))?;
        Ok(Box::new(Fit { link: shared.clone(), number: link.fits }))
    }
}

struct Fit {
    link: Arc<Mutex<Link>>,
    number: usize,
}

impl Fit {
    fn link(&self) -> Result<MutexGuard<'_, Link>> {
        Some(lock(&self.link))
            .filter(|link| link.fits == self.number)
            .ok_or_else(|| Error::failure("the process has been fitted again since"))
    }
}

impl Posterior for Fit {
    fn predict(&self, points: &Points) -> Result<Prediction> {
        let mut link = self.link()?;
        let Predicted { mean, sd, latent_sd } = link.ask(json!({ "request": "predict", "x": rows(points) }))?;
        link.check("mean", &mean, points, f64::MIN)?;
        link.check("sd", &sd, points, 0.0)?;
        latent_sd.iter().try_for_each(|sd| link.check("latent_sd", sd, points, 0.0))?;
        Ok(latent_sd.into_iter().fold(Prediction::new(mean, sd), Prediction::with_latent_sd))
    }

    fn draw(&self, points: &Points, rng: &mut Rng) -> Result<Option<Vec<f64>>> {
        let mut link = self.link()?;
        let Drawn { values } =
            link.ask(json!({ "request": "draw", "x": rows(points), "seed": rng.random::<u32>() }))?;
        values.iter().try_for_each(|values| link.check("values", values, points, f64::MIN)).map(|()| values)
    }
}
