//! How far a task's output may differ from one run to the next, if its stage declares that. None of it is in the key.

use std::sync::Arc;

use calibo_base::settings::{parse, within};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::node::Node;
use crate::{
    key::{digest::Digest, recipe::Contents},
    system::tree,
};

/// The cure for a program whose output differs from run to run.
pub const DECLARE: &str = "if its program is not repeatable, give its stage a `tolerance` or `not_compared`";

/// Two numbers agree if they differ by at most `absolute` plus `relative` times the recorded one.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tolerance {
    relative: f64,
    absolute: f64,
}

#[derive(Debug, Default)]
pub struct Leniency {
    tolerance: Option<Tolerance>,
    /// The files, folders and globs of the output that may differ in any way.
    not_compared: Vec<String>,
}

impl Leniency {
    /// What another platform's libraries may do to a table.
    pub const ROUNDING: Self = Self { tolerance: Some(Tolerance::ROUNDING), not_compared: Vec::new() };

    /// Reads the resolved values of a stage's `tolerance` and `not_compared`.
    pub fn read([tolerance, not_compared]: [Option<Node>; 2]) -> calibo_base::Result<Option<Self>> {
        let checked = |node: &Node| {
            node.table().map_err(|error| error.hint("write tolerance.relative = 1e-6, or tolerance.absolute"))?;
            let read = parse(&node.json()).and_then(|tolerance: Tolerance| {
                within("relative", tolerance.relative, 0.0..=1.0)?;
                within("absolute", tolerance.absolute, 0.0..=1e15).map(|()| tolerance)
            });
            read.map_err(|error| node.locate(error))
        };
        let names = not_compared.iter().flat_map(Node::items).map(|name| name.text().map(str::to_owned));
        let leniency = Self {
            tolerance: tolerance.as_ref().map(checked).transpose()?,
            not_compared: names.collect::<calibo_base::Result<_>>()?,
        };
        Ok((leniency.tolerance.is_some() || !leniency.not_compared.is_empty()).then_some(leniency))
    }

    /// Holds a `fresh` output to the `recorded` one, and says where it departs further than is allowed. `read` gives
    /// the bytes of a file if they are at hand. What cannot be checked does not pass.
    pub fn check(
        &self,
        fresh: &Contents,
        recorded: Option<&Contents>,
        read: &dyn Fn(Digest) -> Option<Arc<[u8]>>,
    ) -> Result<(), String> {
        let is_compared = |name: &&str| !self.not_compared.iter().any(|glob| glob == name || tree::covers(glob, name));
        let absent = |name: &str| {
            format!("the recorded {name} is not here to compare with; publish it, or list it under `not_compared`")
        };
        for name in fresh.names().chain(recorded.into_iter().flat_map(Contents::names)).filter(is_compared) {
            let (old, new) = match (recorded.ok_or_else(|| absent(name))?.file(name), fresh.file(name)) {
                (old, new) if old == new => continue,
                (Some(old), Some(new)) => (old, new),
                (old, _) => return Err(format!("it {} makes {name}", if old.is_some() { "no longer" } else { "now" })),
            };
            let tolerance = self.tolerance.ok_or_else(|| format!("{name} differs"))?;
            let (old, new) = read(old).zip(read(new)).ok_or_else(|| absent(name))?;
            tolerance.check(&old, &new).map_err(|how| format!("in {name}, {how}"))?;
        }
        Ok(())
    }
}

impl Tolerance {
    pub const ROUNDING: Self = Self { relative: 1e-8, absolute: 0.0 };

    /// Compares two texts number by number. All else in them must be equal.
    pub fn check(self, old: &[u8], new: &[u8]) -> Result<(), String> {
        let (Ok(old), Ok(new)) = (str::from_utf8(old), str::from_utf8(new)) else {
            return Err("which is not text, the bytes differ".into());
        };
        let is_separator = |letter: char| letter.is_whitespace() || ",;:=|&()[]{}<>\"'$".contains(letter);
        let number = |word: &str| word.trim_end_matches(is_separator).parse().ok().filter(|x: &f64| x.is_finite());
        let ending = |word: &str| word.chars().next_back().filter(|&letter| is_separator(letter));
        let (mut olds, mut news) = (old.split_inclusive(is_separator), new.split_inclusive(is_separator));
        let mut line = 1;
        loop {
            let (was, is) = match (olds.next(), news.next()) {
                (None, None) => return Ok(()),
                (was, is) => (was.unwrap_or_default(), is.unwrap_or_default()),
            };
            let are_close = |(was, is): (f64, f64)| (was - is).abs() <= self.absolute + self.relative * was.abs();
            if was != is && !(ending(was) == ending(is) && number(was).zip(number(is)).is_some_and(are_close)) {
                let words = if ending(was) == ending(is) {
                    [was, is].map(|word| word.trim_end_matches(is_separator))
                } else {
                    [was, is]
                };
                let [was, is] = words.map(|word| String::from_iter(word.chars().take(40)).escape_debug().to_string());
                return Err(format!("line {line} had `{was}` and has `{is}`, which is beyond the tolerance"));
            }
            line += usize::from(was.ends_with('\n'));
        }
    }
}
