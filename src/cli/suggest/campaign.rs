//! A campaign's options, kept in a TOML file beside its sheets. Its keys are the flags of `suggest`.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
};

use calibo_base::{Error, Result};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, parser::ValueSource};
use toml::{Table, Value};

use super::command::Options;
use crate::cli::{
    models,
    output::{Reply, note},
    project::Project,
};

const VERSION: i64 = 1;
const ENDING: &str = ".calibo.toml";
const GOALS: [&str; 4] = ["maximize", "minimize", "target", "threshold"];
/// In the file, these start from its folder.
const PATHS: [&str; 3] = ["out", "predictions", "plot"];

/// The command line as it was given, since only that tells a default from an option that outranks the file's.
pub struct Suggest(ArgMatches);

impl FromArgMatches for Suggest {
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<Self> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl Args for Suggest {
    fn augment_args(command: Command) -> Command {
        Options::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Options::augment_args_for_update(command)
    }
}

/// Each flag with its values. A switch has none.
type Flags = BTreeMap<String, Vec<OsString>>;

impl Suggest {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let command = Options::augment_args(Command::new("suggest"));
        let sheet = self.0.get_one::<PathBuf>("table").cloned().unwrap_or_default();
        let path = beside(&sheet);
        let mut flags = Flags::new();
        if path.is_file() {
            let in_file = |error: Error| error.context(path.display());
            flags = read(&path, &command, project).map_err(in_file)?;
            parse(&command, &flags, &sheet).map_err(in_file)?;
            note(&format!("Read the options in {}.", path.display()));
        }
        for arg in command.get_arguments() {
            let id = arg.get_id().as_str();
            let Some(flag) = arg.get_long().filter(|_| self.0.value_source(id) == Some(ValueSource::CommandLine))
            else {
                continue;
            };
            let values = self.0.get_raw(id).into_iter().flatten().filter(|_| arg.get_action().takes_values());
            overrule(&mut flags, arg, flag, values.map(OsString::from).collect());
        }
        let options = parse(&command, &flags, &sheet)?;
        let saved =
            options.save_options.then(|| written(&flags, &command, &path, project).map(|text| (path, text.into())));
        options.reply(project, Vec::from_iter(saved.transpose()?))
    }
}

/// The file for `lab.xlsx` and for `lab-2.xlsx` is `lab.calibo.toml`, unless the second has one of its own.
fn beside(sheet: &Path) -> PathBuf {
    let stem = sheet.file_stem().unwrap_or_default().to_string_lossy();
    let own = sheet.with_file_name(format!("{stem}{ENDING}"));
    let numbered = stem.rsplit_once('-').filter(|(_, round)| round.parse::<u16>().is_ok() && !own.is_file());
    numbered.map_or(own, |(stem, _)| sheet.with_file_name(format!("{stem}{ENDING}")))
}

fn is_list(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::Append)
}

/// The command line replaces a value, a goal, the objectives, or a column's range or levels, and adds to other lists.
fn overrule(flags: &mut Flags, arg: &Arg, flag: &str, values: Vec<OsString>) {
    let column = |value: &OsString| value.to_string_lossy().split('=').next().map(str::to_lowercase);
    flags.retain(|other, _| !(GOALS.contains(&flag) && GOALS.contains(&other.as_str())));
    let own = flags.entry(flag.to_owned()).or_default();
    let is_same = |old: &OsString, new: &OsString| {
        old == new || ["range", "levels"].contains(&flag) && column(old) == column(new)
    };
    own.retain(|old| is_list(arg) && flag != "objective" && !values.iter().any(|new| is_same(old, new)));
    own.extend(values);
}

fn parse(command: &Command, flags: &Flags, sheet: &Path) -> Result<Options> {
    let mut words = vec![OsString::from("suggest")];
    for (flag, values) in flags {
        words.extend(values.is_empty().then(|| format!("--{flag}").into()));
        words
            .extend(values.iter().map(|value| OsString::from_iter([format!("--{flag}=").as_ref(), value.as_os_str()])));
    }
    let matches = command.clone().try_get_matches_from(words.into_iter().chain(["--".into(), sheet.into()]));
    matches.and_then(|matches| Options::from_arg_matches(&matches)).map_err(|error| {
        let cause = error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned();
        Error::input(cause).hint("`calibo suggest --help` describes each option")
    })
}

/// A sheet's folder may have come from anyone, so only the command line may name code.
fn is_code(flag: &str, value: &str, project: &Project) -> Result<bool> {
    Ok(value.contains(".py:") || (flag == "surrogate" && models::is_declared(project, value)?))
}

fn read(path: &Path, command: &Command, project: &Project) -> Result<Flags> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::reading(path, cause))?;
    let mut table: Table = text.parse().map_err(|cause| Error::input(format!("{cause}").trim_end()))?;
    match table.remove("version") {
        Some(Value::Integer(VERSION)) => {}
        Some(Value::Integer(later @ 2..)) => {
            return Err(Error::input(format!("it has version {later}")).hint("use a later calibo"));
        }
        _ => {
            return Err(
                Error::input("it does not say its version").hint(format!("start it with `version = {VERSION}`"))
            );
        }
    }
    let known =
        || command.get_arguments().filter_map(|arg| Some((arg.get_long().filter(|&it| it != "save-options")?, arg)));
    let mut flags = Flags::new();
    for (key, value) in table {
        let unknown = || Error::unknown("option", &key, known().map(|(flag, _)| flag));
        let (_, arg) = known().find(|(flag, _)| *flag == key).ok_or_else(unknown)?;
        let word = |value: &Value| match value {
            Value::String(text) if is_code(&key, text, project)? => {
                Err(Error::input(format!("`{key}` names code to run"))
                    .hint(format!("give --{key} on the command line")))
            }
            Value::String(text) if PATHS.contains(&&*key) => Ok(path.with_file_name(text).into()),
            Value::String(text) => Ok(text.into()),
            Value::Integer(_) | Value::Float(_) => Ok(value.to_string().into()),
            _ => Err(Error::input(format!("`{key}` cannot be a {}", value.type_str()))
                .hint(format!("write what follows --{key}, in quotation marks; put several in a list"))),
        };
        let values = match value {
            Value::Boolean(false) if !arg.get_action().takes_values() => continue,
            Value::Boolean(true) => Vec::new(),
            Value::Array(values) if values.is_empty() => continue,
            Value::Array(values) => values.iter().map(word).collect::<Result<_>>()?,
            value => vec![word(&value)?],
        };
        flags.insert(key, values);
    }
    Ok(flags)
}

/// The text of the file at `path` that holds `flags`.
fn written(flags: &Flags, command: &Command, path: &Path, project: &Project) -> Result<String> {
    if path == beside(Path::new("-")) {
        return Err(Error::input("standard input has no folder to keep options in").hint("name the sheet's file"));
    }
    let mut text = format!("version = {VERSION}\n");
    for (flag, arg) in command.get_arguments().filter_map(|arg| Some((arg.get_long()?, arg))) {
        let Some(values) = flags.get(flag).filter(|_| flag != "save-options") else { continue };
        let value = |word: &OsString| {
            let mut word = PathBuf::from(word);
            if PATHS.contains(&flag) {
                let within = word.strip_prefix(path.parent().unwrap_or(path)).map(Path::to_owned);
                word = within.or_else(|_| std::path::absolute(&word)).unwrap_or(word);
            }
            let word = word.to_string_lossy();
            word.parse()
                .ok()
                .filter(|whole: &i64| whole.to_string() == word)
                .map_or_else(|| Value::from(&*word), Value::Integer)
        };
        match &values[..] {
            [] => text += &format!("{flag} = true\n"),
            [code] if is_code(flag, &code.to_string_lossy(), project)? => {
                note(&format!("--{flag} names code to run, so it is not saved."))
            }
            [only] if !is_list(arg) => text += &format!("{flag} = {}\n", value(only)),
            _ => text += &format!("{flag} = {}\n", Value::Array(values.iter().map(value).collect())),
        }
    }
    Ok(text)
}
