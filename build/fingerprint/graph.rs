//! The graph of files, crates and features, with a digest for each.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::PathBuf,
    time::SystemTime,
};

use super::{
    crates,
    module::{Module, Path},
};

/// The files that may include generated code: the table that this analysis writes, and the studies of `init`.
const TABLE_READERS: [&str; 2] = ["src/engine/code.rs", "src/cli/init.rs"];

/// What no result depends on: a task that fails is never stored, and schemas only serve editors.
const WITHOUT_EFFECT: [&str; 2] = ["src/error.rs", "crate schemars"];

/// A source file, a crate or a feature.
#[derive(Default)]
pub struct Unit {
    /// A file's module path below the crate root, such as `surrogate::gp::fit`.
    pub module: Option<String>,
    pub digest: String,
    pub edges: BTreeSet<String>,
}

pub struct Graph {
    /// By name: `src/…`, `crate …` or `feature …`.
    pub units: BTreeMap<String, Unit>,
    /// Every file that was read, with the digest of its bytes.
    pub sources: BTreeMap<String, String>,
    /// Whether the crates' versions are known.
    pub is_locked: bool,
}

struct Package {
    root: PathBuf,
    sources: BTreeMap<String, String>,
    /// By module path, each with its file.
    modules: BTreeMap<Path, (String, Module)>,
    crates: BTreeMap<String, String>,
}

/// A unit's name, and the item that was reached in it.
type Targets = BTreeSet<(String, String)>;

impl Graph {
    /// `lock` is the lock file that the build follows. Without one, each crate gets a digest that no other build has.
    pub fn of(root: &std::path::Path, features: &[&str], lock: Option<&std::path::Path>) -> Result<Self, String> {
        let mut package =
            Package { root: root.into(), sources: BTreeMap::new(), modules: BTreeMap::new(), crates: BTreeMap::new() };
        let manifest = package.read_text("Cargo.toml")?;
        let locked = lock.and_then(|lock| fs::read_to_string(lock).ok()).unwrap_or_default();
        let is_locked;
        (package.crates, is_locked) = crates::describe(&manifest, &locked).map_err(|cause| cause.to_string())?;
        if !is_locked {
            let this_build = format!("{:?} {}", SystemTime::now(), std::process::id());
            package.crates.values_mut().for_each(|text| *text += &this_build);
        }
        package.load(Vec::new(), "src/lib.rs".into())?;

        let leaf = |text: &str| Unit { digest: blake3::hash(text.as_bytes()).to_string(), ..Unit::default() };
        let mut units: BTreeMap<String, Unit> =
            package.crates.iter().map(|(name, text)| (format!("crate {name}"), leaf(text))).collect();
        let (mut includes, mut implementors) = (BTreeSet::new(), Vec::new());
        for (path, (file, module)) in &package.modules {
            package.check(path).map_err(|construct| format!("{file} uses {construct}"))?;
            if module.is_index {
                continue;
            }
            // What each path leads to is hashed too, since a re-export can change it from afar.
            let meaning = |mention| (mention, package.targets(path, [mention]));
            let meanings: Vec<(&Path, Targets)> =
                module.mentions.paths.iter().map(meaning).filter(|(_, targets)| !targets.is_empty()).collect();
            let mut unit = Unit { module: Some(path.join("::")), ..leaf(&format!("{} {meanings:?}", module.tokens)) };
            unit.edges.extend(meanings.into_iter().flat_map(|(_, targets)| targets).map(|(name, _)| name));
            let globbed =
                module.globs.iter().filter_map(|glob| glob.first()).filter(|name| package.crates.contains_key(*name));
            unit.edges.extend(globbed.map(|name| format!("crate {name}")));
            for feature in &module.mentions.features {
                units.insert(format!("feature {feature}"), leaf(&features.contains(&feature.as_str()).to_string()));
                unit.edges.insert(format!("feature {feature}"));
            }
            for included in &module.mentions.includes {
                let included = format!("{}/{included}", file.rsplit_once('/').map_or(".", |(folder, _)| folder));
                unit.edges.insert(included.clone());
                includes.insert(included);
            }
            for header in &module.impls {
                let own_files = |paths| {
                    package
                        .targets(path, paths)
                        .into_iter()
                        .filter(|(name, _)| name.starts_with("src/"))
                        .collect::<Vec<_>>()
                };
                // An impl for a foreign or generic type is reached through its trait. One for a type of its own
                // file is reached with that type, whatever other types it names.
                let owners = header.iter().map(own_files).find(|files| !files.is_empty());
                let owners = owners.filter(|files| files.iter().all(|(owner, _)| owner != file));
                implementors.extend(owners.into_iter().flatten().map(|(owner, _)| (owner, file.clone())));
            }
            units.insert(file.clone(), unit);
        }
        for included in includes {
            let bytes = package.read(&included)?;
            let bytes = String::from_utf8(bytes)
                .map_or_else(|binary| binary.into_bytes(), |text| text.replace("\r\n", "\n").into_bytes());
            units
                .entry(included)
                .or_insert_with(|| Unit { digest: blake3::hash(&bytes).to_string(), ..Unit::default() });
        }
        for (owner, file) in implementors {
            units.entry(owner).or_default().edges.insert(file);
        }
        Ok(Self { units, sources: package.sources, is_locked })
    }
}

impl Package {
    fn read(&mut self, file: &str) -> Result<Vec<u8>, String> {
        let bytes = fs::read(self.root.join(file)).map_err(|cause| format!("{file}: {cause}"))?;
        self.sources.insert(file.into(), blake3::hash(&bytes).to_string());
        Ok(bytes)
    }

    fn read_text(&mut self, file: &str) -> Result<String, String> {
        Ok(String::from_utf8_lossy(&self.read(file)?).replace("\r\n", "\n"))
    }

    fn load(&mut self, path: Path, file: String) -> Result<(), String> {
        let text = self.read_text(&file)?;
        let module = Module::parse(&text).map_err(|cause| format!("{file}:{}: {cause}", cause.span().start().line))?;
        for child in &module.children {
            let path = [&path[..], std::slice::from_ref(child)].concat();
            let stem = format!("src/{}", path.join("/"));
            let file = if self.root.join(format!("{stem}.rs")).exists() {
                format!("{stem}.rs")
            } else {
                format!("{stem}/mod.rs")
            };
            self.load(path, file)?;
        }
        self.modules.insert(path, (file, module));
        Ok(())
    }

    fn check(&self, path: &Path) -> Result<(), String> {
        let (file, module) = &self.modules[path];
        let is_foreign = |glob: &Path| {
            glob.first()
                .is_some_and(|first| ["std", "core"].contains(&first.as_str()) || self.crates.contains_key(first))
        };
        if let Some(glob) = module.globs.iter().find(|glob| !is_foreign(glob) || module.is_index) {
            return Err(format!("the glob import `{}::*`; name what it imports", glob.join("::")));
        }
        if module.mentions.generated && !TABLE_READERS.contains(&file.as_str()) {
            return Err(
                "`include!`, or an `include_str!` or `include_bytes!` of a computed name; write the name out".into()
            );
        }
        module.refusals.first().cloned().map_or(Ok(()), Err)
    }

    fn targets<'a>(&self, module: &Path, paths: impl IntoIterator<Item = &'a Path>) -> Targets {
        let mut found = Targets::new();
        for path in paths {
            self.follow(module, path, true, &mut Vec::new(), &mut found);
        }
        found.retain(|(unit, _)| !WITHOUT_EFFECT.contains(&unit.as_str()));
        found
    }

    /// A name can stand for a module, a type and a macro at once, so every reading is followed.
    fn follow(
        &self,
        at: &Path,
        path: &[String],
        is_start: bool,
        visiting: &mut Vec<(Path, String)>,
        found: &mut Targets,
    ) {
        let Some((file, module)) = self.modules.get(at) else { return };
        let Some((name, rest)) = path.split_first() else { return };
        match name.as_str() {
            "crate" => return self.follow(&Vec::new(), rest, false, visiting, found),
            "self" => return self.follow(at, rest, false, visiting, found),
            "super" => return self.follow(&at[..at.len().saturating_sub(1)].to_vec(), rest, false, visiting, found),
            _ => {}
        }
        let is_child = module.children.contains(name);
        if is_child {
            self.follow(&[&at[..], &path[..1]].concat(), rest, false, visiting, found);
        }
        if !module.is_index && (module.defines.contains(name) || (!is_start && !is_child)) {
            found.insert((file.clone(), name.clone()));
        }
        if is_start && self.crates.contains_key(name) && !rest.is_empty() {
            found.insert((format!("crate {name}"), path.join("::")));
        }
        let step = (at.clone(), name.clone());
        if !visiting.contains(&step) {
            visiting.push(step);
            for import in module.imports.get(name).into_iter().flatten() {
                self.follow(at, &[import, rest].concat(), true, visiting, found);
            }
            visiting.pop();
        }
    }
}
