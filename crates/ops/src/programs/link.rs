//! A program that answers JSON lines on its pipes.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    sync::{Arc, Mutex, PoisonError, mpsc},
    thread,
    time::{Duration, Instant},
};

use calibo_base::{Error, Result, component::Selected};
use calibo_core::numeric::Points;
use calibo_engine::system::scratch::Scratch;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    process::{self, Process, Streams},
    program::Program,
};

const PROTOCOL: u32 = 1;
const MAX_REPLY_BYTES: u64 = 1 << 28;
const TICK: Duration = Duration::from_millis(100);
/// How long one answer may take, unless `timeout_seconds` is set.
const ANSWER_SECONDS: f64 = 600.0;

pub fn rows(points: &Points) -> Vec<Vec<f64>> {
    points.rows().outer_iter().map(|row| row.to_vec()).collect()
}

/// A program that starts at the first request, and ends when this and its clones are dropped.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

struct Shared {
    program: Program,
    /// The arguments that a Python function may take.
    offered: &'static [&'static str],
    link: Mutex<Option<Link>>,
}

impl Server {
    pub fn select<T: ?Sized>(
        mut program: Program,
        offered: &'static [&'static str],
        build: impl FnOnce(Self) -> Box<T>,
    ) -> Result<Selected<T>> {
        program.settings.timeout_seconds.get_or_insert(ANSWER_SECONDS);
        program.select(|program| build(Self(Arc::new(Shared { program, offered, link: Mutex::new(None) }))))
    }

    /// Has the program to itself for the length of `conversation`.
    pub fn converse<T>(&self, conversation: impl FnOnce(&mut Link) -> Result<T>) -> Result<T> {
        let mut slot = self.0.link.lock().unwrap_or_else(PoisonError::into_inner);
        let link = match slot.take() {
            Some(link) => link,
            None => Link::open(&self.0.program, self.0.offered)?,
        };
        conversation(slot.insert(link))
    }
}

pub struct Link {
    process: Process,
    _scratch: Scratch,
    /// A thread does the reading and writing, either of which may block for ever.
    requests: mpsc::Sender<String>,
    replies: mpsc::Receiver<io::Result<Vec<u8>>>,
    timeout_seconds: f64,
    /// The request that made its latest fit, if it is a surrogate.
    pub fit: Option<Arc<Value>>,
    /// The arguments that it takes, if it is a Python function.
    pub wants: Vec<String>,
}

impl Link {
    fn open(program: &Program, offered: &[&str]) -> Result<Self> {
        let scratch = process::prepare(program)?;
        let log = scratch.folder().join(".calibo-log");
        let log = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(&log)
            .map_err(|cause| Error::writing(&log, cause))?;
        let mut process = Process::start(scratch.folder(), &program.args, &program.settings, &[], log, Streams::Piped)?;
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
        let timeout_seconds = program.settings.timeout_seconds.unwrap_or(ANSWER_SECONDS);
        let mut link =
            Self { process, _scratch: scratch, requests, replies, timeout_seconds, fit: None, wants: Vec::new() };
        let mut start = json!({ "request": "start", "protocol": PROTOCOL });
        if let Some(keywords) = &program.settings.keywords {
            (start["settings"], start["offered"]) = (json!(keywords), json!(offered));
        }
        let Greeting { protocol, wants } = link.ask(&start)?;
        if protocol != PROTOCOL {
            return Err(link
                .process
                .blame(format_args!("speaks protocol {protocol}, but this calibo speaks {PROTOCOL}")));
        }
        Ok(Self { wants, ..link })
    }

    pub fn ask<T: DeserializeOwned>(&mut self, request: &Value) -> Result<T> {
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

    /// An error that names the program, and shows the end of what it printed.
    pub fn blame(&self, fault: std::fmt::Arguments) -> Error {
        self.process.blame(fault)
    }

    /// Refuses an answer unless it has `count` values of at least `least`.
    pub fn check(&self, name: &str, values: &[f64], count: usize, least: f64) -> Result<()> {
        if values.len() != count {
            return Err(self
                .process
                .blame(format_args!("gave {} values of `{name}` for {count} points", values.len())));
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
    #[serde(default)]
    wants: Vec<String>,
}
