//! Reading `pipeline.toml` and its includes, under a profile and overrides.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use calibo_base::{Error, Place, Result};

use super::{
    Stage, each, keys,
    node::{Entries, Node, Value},
    template,
};
use crate::{
    coordinates::{Coordinates, Scalar},
    key::digest::Digest,
    system::files,
};

pub const MAIN_FILE: &str = "pipeline.toml";
const UNNAMED_PROFILE: &str = "default";
const MAX_TOML_BYTES: u64 = 16 << 20;
const MAX_INCLUDE_DEPTH: usize = 32;

/// Which variant of a study is meant.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Selection {
    pub profile: Option<String>,
    /// The `--set` overrides, each written as `KEY=VALUE`.
    pub overrides: Vec<String>,
    pub tag: Option<String>,
}

#[derive(Debug)]
pub struct Spec {
    pub root: PathBuf,
    pub profile: String,
    pub profiles: Vec<String>,
    pub overrides: Vec<String>,
    /// The folder under `results/` and `reports/`.
    pub result_set: String,
    pub vars: Node,
    pub stages: BTreeMap<String, Stage>,
    /// The `[slurm]` table, before substitution.
    pub slurm: Option<Node>,
    /// Each operation that an entry of `defaults` lists.
    pub defaulted_operations: Vec<Node>,
    targets: Entries,
    /// The text that follows each target, after substitution.
    pub messages: BTreeMap<String, Vec<Message>>,
}

#[derive(Debug)]
pub enum Message {
    Text(String),
    /// The text of this file of the project, if it exists.
    File(String),
}

impl Message {
    fn read(node: &Node) -> Result<Self> {
        if node.table().is_err() {
            return Ok(Self::Text(node.text()?.to_owned()));
        }
        let path = node.table_of(&["file"])?.get("file").map(Node::text).transpose()?;
        let outside = || node.refuse("a message is a text, or { file = \"PATH\" } with a path inside the project");
        path.filter(|path| files::is_contained(path)).map(|path| Self::File(path.to_owned())).ok_or_else(outside)
    }

    pub fn text(&self, root: &Path) -> Result<Option<String>> {
        Ok(match self {
            Self::Text(text) => Some(text.clone()),
            Self::File(path) => files::read(&root.join(path), MAX_TOML_BYTES)?
                .map(|bytes| String::from_utf8_lossy(&bytes).trim_end().to_owned()),
        })
    }
}

impl Spec {
    pub fn load(root: &Path, selection: &Selection) -> Result<Self> {
        let mut document = read(root, MAIN_FILE, &mut Vec::new(), &mut Vec::new())?;
        let profiles: Vec<String> = document.entries("profiles")?.map(|(name, _)| name.clone()).collect();
        let profile = apply_profile(&mut document, selection.profile.as_deref(), &profiles)?;
        // The variables decide which stages there are.
        let (of_stages, of_vars): (Vec<_>, Vec<_>) =
            selection.overrides.iter().partition(|assignment| assignment.trim_start().starts_with("stages."));
        of_vars.into_iter().try_for_each(|assignment| apply_override(&mut document, assignment))?;
        let result_set = match &selection.tag {
            Some(tag) if profiles.contains(tag) || *tag == profile => {
                return Err(Error::input(format!("the tag `{tag}` is a profile's name"))
                    .hint("choose another, so that its results stay as they are"));
            }
            Some(tag) => tag.clone(),
            None if selection.overrides.is_empty() => profile.clone(),
            None => format!("{profile}-{}", &Digest::of(&selection.overrides).short()[..8]),
        };
        if !files::is_contained(&result_set) || result_set.contains('/') {
            return Err(Error::input(format!("`{result_set}` cannot name a folder of results"))
                .hint("use letters, digits and hyphens"));
        }
        let mut vars: Entries = document.entries("vars")?.map(|(name, node)| (name.clone(), node.clone())).collect();
        for (name, value) in [("profile", profile.clone()), ("overrides", selection.overrides.join(", "))] {
            if let Some(own) = vars
                .insert(name.into(), document.holding(Value::Scalar(template::literal(&Scalar::Text(value.into())))))
            {
                return Err(own.refuse(format!("the variable `{name}` is built in")).hint("choose another name"));
            }
        }
        let vars = document.holding(Value::Table(Arc::new(vars)));
        if let Value::Table(entries) = &mut document.value
            && let Some(blocks) = Arc::make_mut(entries).get_mut("stages")
        {
            *blocks = each::expand(blocks, &vars)?;
        }
        of_stages.into_iter().try_for_each(|assignment| apply_override(&mut document, assignment))?;
        let mut spec = Self {
            root: root.into(),
            overrides: selection.overrides.clone(),
            stages: document
                .entries("stages")?
                .map(|(name, node)| Ok((name.clone(), Stage::read(name, node, &document, &vars)?)))
                .collect::<Result<_>>()?,
            targets: document.entries("targets")?.map(|(name, node)| (name.clone(), node.clone())).collect(),
            defaulted_operations: document
                .entries("defaults")?
                .flat_map(|(_, defaults)| defaults.get("op"))
                .flat_map(Node::items)
                .cloned()
                .collect(),
            messages: BTreeMap::new(),
            slurm: document.get("slurm").cloned(),
            vars,
            profile,
            profiles,
            result_set,
        };
        if let Some((name, node)) = spec.targets.iter().find(|(name, _)| spec.stages.contains_key(*name)) {
            return Err(node.refuse(format!("`{name}` is both a target and a stage")).hint("rename one of them"));
        }
        spec.stages_of(&spec.targets.keys().cloned().collect::<Vec<_>>())?;
        for (path, keys) in document.entries("known_keys")? {
            check_keys(&spec.vars, path, keys)?;
        }
        for (target, text) in document.entries("messages")? {
            spec.stages_of(std::slice::from_ref(target)).map_err(|error| error.at(&text.place))?;
            let parts = template::resolve(text, &spec.vars, &Coordinates::default())?;
            spec.messages.insert(target.clone(), parts.items().iter().map(Message::read).collect::<Result<_>>()?);
        }
        Ok(spec)
    }

    pub fn stage_names(&self) -> Vec<String> {
        self.stages.keys().cloned().collect()
    }

    /// Expands names of targets and stages to stages. `all` means every stage, unless the study defines it.
    pub fn stages_of(&self, names: &[String]) -> Result<Vec<String>> {
        // Each name comes with its depth among the targets, and with the place where a target lists it.
        let mut pending: Vec<(&str, usize, Option<&Node>)> =
            names.iter().rev().map(|name| (&**name, 0, None)).collect();
        let mut open: Vec<&str> = Vec::new();
        let mut stages = Vec::new();
        let mut seen = std::collections::HashSet::new();
        while let Some((name, depth, written)) = pending.pop() {
            let located = |error: Error| written.into_iter().fold(error, |error, node| error.at(&node.place));
            open.truncate(depth);
            if seen.contains(name) && self.targets.contains_key(name) && open.contains(&name) {
                let cycle = Vec::from_iter(open.iter().copied().skip_while(|other| *other != name).chain([name]));
                let cause = format!("the targets form a cycle: {}", cycle.join(" lists "));
                return Err(located(Error::input(cause).hint("remove one of these names")));
            } else if !seen.insert(name) {
                continue;
            }
            open.push(name);
            if self.stages.contains_key(name) {
                stages.push(name.to_owned());
            } else if let Some(members) = self.targets.get(name) {
                for member in members.items().iter().rev() {
                    pending.push((member.text()?, depth + 1, Some(member)));
                }
            } else if name == "all" {
                pending.extend(self.stages.keys().rev().map(|name| (name.as_str(), depth + 1, None)));
            } else {
                return Err(located(Error::unknown("target", name, self.targets.keys().chain(self.stages.keys()))));
            }
        }
        Ok(stages)
    }
}

/// Refuses any key but `keys` in the tables that are written at the dotted `path`, where `*` stands for every entry.
fn check_keys(vars: &Node, path: &str, keys: &Node) -> Result<()> {
    let keys = template::resolve(keys, vars, &Coordinates::default())?;
    let known = keys.items().iter().map(Node::text).collect::<Result<Vec<_>>>()?;
    let mut tables = vec![vars];
    for step in path.split('.') {
        let entries = tables.into_iter().flat_map(Node::table).flatten();
        tables = entries.filter(|(key, _)| step == "*" || *key == step).map(|(_, node)| node).collect();
    }
    let mut entries = tables.into_iter().flat_map(Node::table).flatten();
    match entries.find(|(key, _)| *key != template::REST && !known.contains(&key.as_str())) {
        Some((key, node)) => {
            Err(Error::unknown("key", key, known).context(format_args!("in `{path}`")).at(&node.place))
        }
        None => Ok(()),
    }
}

/// Reads a file and merges in all that it includes. `open` is the chain of includes that led here.
fn read(root: &Path, file: &str, open: &mut Vec<PathBuf>, done: &mut Vec<PathBuf>) -> Result<Node> {
    let path = root.join(file);
    let missing = || {
        Error::input(format!("there is no {}", path.display()))
            .hint("run calibo in a study's folder, or name one with -C DIR")
    };
    let bytes = files::read(&path, MAX_TOML_BYTES)?.ok_or_else(missing)?;
    let text = String::from_utf8(bytes)
        .map_err(|_| Error::input(format!("{file} is not UTF-8 text")).hint("save it as UTF-8"))?;
    let mut document = Node::parse(file, &text)?;
    document.table_of(&keys::names::<keys::Document>())?;
    open.push(path.canonicalize().map_err(|cause| Error::reading(&path, cause))?);
    let patterns =
        if let Value::Table(entries) = &mut document.value { Arc::make_mut(entries).remove("include") } else { None };
    for pattern in patterns.iter().flat_map(Node::items) {
        let matches = files::matching(root, pattern.text()?).map_err(|error| error.at(&pattern.place))?;
        if matches.is_empty() {
            return Err(pattern
                .refuse("no file matches this include")
                .hint(format!("paths start from the folder of {MAIN_FILE}")));
        }
        for included in matches {
            let identity =
                included.canonicalize().map_err(|cause| Error::reading(&included, cause).at(&pattern.place))?;
            let name = included.strip_prefix(root).unwrap_or(&included).to_string_lossy();
            if open.contains(&identity) || open.len() > MAX_INCLUDE_DEPTH {
                let cause =
                    format!("including {name} makes a cycle, or a chain of more than {MAX_INCLUDE_DEPTH} files");
                return Err(pattern.refuse(cause).hint("remove this include"));
            }
            if !done.contains(&identity) {
                document.merge(&read(root, &name, open, done)?, |first, second| {
                    Err(second
                        .refuse(format!("this is already set at {}:{}", first.place.file, first.place.line()))
                        .hint("keep one of the two"))
                })?;
            }
        }
    }
    done.extend(open.pop());
    Ok(document)
}

fn apply_profile(document: &mut Node, asked: Option<&str>, profiles: &[String]) -> Result<String> {
    for (_, profile) in document.entries("profiles")? {
        profile.table_of(&keys::names::<keys::Profile>())?;
    }
    let default = document.get("default_profile");
    let asked = asked.filter(|name| *name != UNNAMED_PROFILE || profiles.iter().any(|other| other == name));
    let Some(name) = asked.or(default.map(Node::text).transpose()?).map(str::to_owned) else {
        return Ok(UNNAMED_PROFILE.into());
    };
    let mut chain = Vec::<(String, Node)>::new();
    let mut next = Some((name.clone(), default.filter(|_| asked.is_none()).cloned()));
    while let Some((name, mention)) = next {
        let located = |error: Error| mention.iter().fold(error, |error, node| error.at(&node.place));
        let profile = document.get("profiles").and_then(|profiles| profiles.get(&name));
        let profile = profile.ok_or_else(|| located(Error::unknown("profile", &name, profiles)))?;
        if chain.iter().any(|(other, _)| *other == name) {
            return Err(located(Error::input(format!("the profile `{name}` extends itself")).hint("remove this line")));
        }
        next =
            profile.get("extends").map(|base| base.text().map(|it| (it.to_owned(), Some(base.clone())))).transpose()?;
        chain.push((name, profile.clone()));
    }
    for (_, profile) in chain.iter().rev() {
        document.merge(profile, |_, second| Ok(second.clone()))?;
    }
    Ok(name)
}

/// The steps of a dotted key. As in TOML, a step in double quotes may hold dots.
fn steps_of(key: &str) -> Vec<&str> {
    let mut is_quoted = false;
    let ends_step = |character| {
        is_quoted ^= character == '"';
        character == '.' && !is_quoted
    };
    key.split(ends_step).map(|step| step.trim_matches('"')).collect()
}

/// Applies one `KEY=VALUE`. KEY is an existing variable or any key of a stage. VALUE is TOML, or else plain text.
fn apply_override(document: &mut Node, assignment: &str) -> Result<()> {
    let Some((key, value)) = assignment.split_once('=') else {
        return Err(Error::input(format!("`--set {assignment}` has no value")).hint("write --set KEY=VALUE"));
    };
    let (key, value) = (key.trim(), value.trim());
    let parsed = Node::parse("--set", &format!("value = {value}"));
    let is_text = parsed.is_err() && !value.starts_with(['[', '{', '"', '\'']);
    let mut replacement = if is_text {
        document.holding(Value::Scalar(Scalar::Text(value.into())))
    } else {
        parsed?.table_of(&["value"])?["value"].clone()
    };
    replacement.place = Place { file: "--set".into(), text: assignment.into(), bytes: 0..assignment.len() };
    let mut path = steps_of(key);
    if !["vars", "stages"].contains(&path[0]) {
        path.insert(0, "vars");
    }
    if path.len() < 2 || path.len() > 80 {
        return Err(replacement.refuse("name a variable, or a key of a stage"));
    }
    // Such a table may take its keys from defaults, and a wrong key in it is refused later.
    let parent = path[1..path.len() - 1].join(".");
    let is_checked = document.get("known_keys").is_some_and(|tables| tables.get(&parent).is_some());
    let mut node = document;
    for (depth, &step) in path.iter().enumerate() {
        let Value::Table(entries) = &mut node.value else {
            return Err(replacement
                .refuse(format!("`{}` is not a table", path[..depth].join(".")))
                .hint("set it whole, or set the variable that it refers to"));
        };
        let may_be_new = depth == 0 || (path[0] == "stages" && depth > 1) || (is_checked && depth + 1 == path.len());
        if !may_be_new && !entries.contains_key(step) {
            let what = if path[0] == "stages" { "stage" } else { "variable" };
            return Err(Error::unknown(what, step, entries.keys()).at(&replacement.place));
        }
        node = Arc::make_mut(entries)
            .entry(step.into())
            .or_insert_with(|| replacement.holding(Value::Table(Arc::default())));
    }
    *node = replacement;
    Ok(())
}
