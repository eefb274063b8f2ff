//! The graph of files, crates and features, with a digest for each.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Failure, Package,
    dependencies::Lock,
    module::{Module, Path},
};

/// No result depends on these: a task that fails is never stored, and schemas only serve editors.
const WITHOUT_EFFECT: [&str; 2] = ["crates/base/src/error.rs", "crate schemars"];

/// A source file, a crate or a feature.
#[derive(Default)]
pub struct Unit {
    /// A file's module path, such as `calibo_core::surrogate::gp::fit`.
    pub module: Option<String>,
    pub digest: String,
    pub edges: BTreeSet<String>,
}

impl Unit {
    fn of_text(text: &str) -> Self {
        Self { digest: blake3::hash(text.as_bytes()).to_string(), ..Self::default() }
    }
}

pub struct Graph {
    /// Each unit under its name, which is a path, `crate NAME` or `feature NAME`.
    pub units: BTreeMap<String, Unit>,
    /// Every file that was read, with the digest of its bytes.
    pub sources: BTreeMap<String, String>,
}

/// The names of units, each with the item that a path reached in it.
type Targets = BTreeSet<(String, String)>;

impl Graph {
    /// Joins `packages` into a graph. Without a `lock` file, the digests of dependencies leave out their versions.
    pub fn link(packages: &[Package], lock: Option<&std::path::Path>) -> Result<Self, Failure> {
        let read = |path| Lock::read(path, packages.iter().map(|package| &*package.name));
        let lock = lock.map(read).transpose()?.unwrap_or_default();
        let modules = packages.iter().flat_map(|package| &package.modules).collect();
        let mut resolver = Resolver { modules, dependencies: BTreeMap::new() };
        for package in packages {
            for (name, declaration) in package.dependencies.iter().filter(|(name, _)| !name.starts_with("calibo_")) {
                resolver.dependencies.entry(name).or_default().insert(lock.describe(&package.name, declaration));
            }
        }
        let dependency = |(name, texts)| (format!("crate {name}"), Unit::of_text(&format!("{texts:?}")));
        let mut units: BTreeMap<String, Unit> = resolver.dependencies.iter().map(dependency).collect();
        let mut implementors = Vec::new();
        for package in packages {
            for (file, digest) in &package.includes {
                units.entry(file.clone()).or_insert_with(|| Unit::of_text(digest));
            }
            for (path, (file, module)) in package.modules.iter().filter(|(_, (_, module))| !module.is_index) {
                for feature in &module.mentions.features {
                    units.insert(
                        format!("feature {feature}"),
                        Unit::of_text(&package.features.contains(feature).to_string()),
                    );
                }
                units.insert(file.clone(), resolver.unit(path, file, module));
                implementors
                    .extend(resolver.owners_of_impls(path, file, module).into_iter().map(|owner| (owner, file)));
            }
        }
        for (owner, file) in implementors {
            units.entry(owner).or_default().edges.insert(file.clone());
        }
        let sources = packages.iter().flat_map(|package| package.sources.clone()).collect();
        Ok(Self { units, sources })
    }
}

/// Follows paths through the modules of all packages.
struct Resolver<'a> {
    modules: BTreeMap<&'a Path, &'a (String, Module)>,
    dependencies: BTreeMap<&'a String, BTreeSet<String>>,
}

impl Resolver<'_> {
    fn unit(&self, path: &Path, file: &str, module: &Module) -> Unit {
        // What each path leads to is hashed too, since a re-export in another file can change it.
        let meanings = module.mentions.paths.iter().map(|mention| (mention, self.targets(path, [mention])));
        let meanings: Vec<(&Path, Targets)> = meanings.filter(|(_, targets)| !targets.is_empty()).collect();
        let mut unit =
            Unit { module: Some(path.join("::")), ..Unit::of_text(&format!("{} {meanings:?}", module.digest)) };
        unit.edges.extend(meanings.into_iter().flat_map(|(_, targets)| targets).map(|(name, _)| name));
        let globbed = module.globs.iter().filter_map(|glob| glob.first());
        unit.edges
            .extend(globbed.filter(|name| self.dependencies.contains_key(name)).map(|name| format!("crate {name}")));
        unit.edges.extend(module.mentions.features.iter().map(|feature| format!("feature {feature}")));
        unit.edges.extend(module.included_files(file));
        unit
    }

    /// The other files through which the module's `impl` blocks are reached. That is the file of the type, or the
    /// file of the trait if the type is foreign or generic.
    fn owners_of_impls(&self, path: &Path, file: &str, module: &Module) -> Vec<String> {
        let files = |paths| -> Vec<String> {
            self.targets(path, paths).into_iter().map(|(name, _)| name).filter(|name| name.ends_with(".rs")).collect()
        };
        let owners = module.impls.iter().filter_map(|header| header.iter().map(files).find(|files| !files.is_empty()));
        owners.filter(|files| files.iter().all(|owner| owner != file)).flatten().collect()
    }

    fn targets<'p>(&self, module: &Path, paths: impl IntoIterator<Item = &'p Path>) -> Targets {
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
        let Some((name, rest)) = path.split_first() else { return };
        let Some((file, module)) = self.modules.get(at) else { return };
        match name.as_str() {
            "crate" => return self.follow(&at[..1].to_vec(), rest, false, visiting, found),
            "self" => return self.follow(at, rest, false, visiting, found),
            "super" => return self.follow(&at[..at.len() - 1].to_vec(), rest, false, visiting, found),
            _ if is_start && name.starts_with("calibo_") => {
                self.follow(&path[..1].to_vec(), rest, false, visiting, found)
            }
            _ => {}
        }
        let is_child = module.children.contains(name);
        if is_child {
            self.follow(&[&at[..], &path[..1]].concat(), rest, false, visiting, found);
        }
        if !module.is_index && (module.defines.contains(name) || (!is_start && !is_child)) {
            found.insert((file.clone(), name.clone()));
        }
        if is_start && !rest.is_empty() && self.dependencies.contains_key(name) {
            found.insert((format!("crate {name}"), path.join("::")));
        }
        let Some(imports) = module.imports.get(name) else { return };
        let step = (at.clone(), name.clone());
        if !visiting.contains(&step) {
            visiting.push(step);
            imports.iter().for_each(|import| self.follow(at, &[import, rest].concat(), true, visiting, found));
            visiting.pop();
        }
    }
}
