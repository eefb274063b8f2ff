//! One crate's source, and how it passes from that crate's build script to the next.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{self, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{
    dependencies::{self, Declaration},
    module::{Module, Path},
};

/// Why a build script failed.
pub type Failure = Box<dyn std::error::Error>;

/// One crate's source. Files are named by their path in calibo's repository, wherever cargo has put the crate.
#[derive(Serialize, Deserialize)]
pub struct Package {
    pub(crate) name: String,
    /// Each module with its file. A module's path starts with the crate's name.
    pub(crate) modules: BTreeMap<Path, (String, Module)>,
    pub(crate) dependencies: BTreeMap<String, Declaration>,
    pub(crate) features: Vec<String>,
    /// The digest of each file that a module includes, whatever its line endings are.
    pub(crate) includes: BTreeMap<String, String>,
    /// The digest of the bytes of every file that was read.
    pub(crate) sources: BTreeMap<String, String>,
    #[serde(skip)]
    folder: PathBuf,
}

/// Reads the crate being built and passes its description on. A crate's build script need only call this.
pub fn describe_this_crate() -> Result<(), Failure> {
    let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    let package = Package::read(&env::current_dir()?, &features.split(',').collect::<Vec<_>>())?;
    for file in package.sources.keys() {
        println!("cargo::rerun-if-changed={}", package.locate(file).display());
    }
    let description = PathBuf::from(env::var("OUT_DIR")?).join("package.postcard");
    fs::write(&description, postcard::to_stdvec(&package)?)?;
    println!("cargo::metadata=fingerprints={}", description.display());
    Ok(())
}

/// The direct dependencies of the crate being built that have called [`describe_this_crate`].
pub fn described_dependencies() -> Result<Vec<Package>, Failure> {
    let is_description = |name: &str| name.starts_with("DEP_CALIBO_") && name.ends_with("_FINGERPRINTS");
    let descriptions = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_description));
    descriptions.map(|(_, path)| Ok(postcard::from_bytes(&fs::read(path)?)?)).collect()
}

impl Package {
    /// Reads the crate in `folder`, which is being built with `features`.
    pub fn read(folder: &path::Path, features: &[&str]) -> Result<Self, Failure> {
        let (name, dependencies) = dependencies::declared(folder)?;
        let mut package = Self {
            name,
            modules: BTreeMap::new(),
            dependencies,
            features: features.iter().map(|&feature| feature.to_owned()).collect(),
            includes: BTreeMap::new(),
            sources: BTreeMap::new(),
            folder: folder.into(),
        };
        package.read_file(&package.file("Cargo.toml"))?;
        package.load(vec![package.name.replace('-', "_")], package.file("src/lib.rs"))?;
        Ok(package)
    }

    fn file(&self, path: &str) -> String {
        format!("crates/{}/{path}", self.name.trim_start_matches("calibo-"))
    }

    fn locate(&self, file: &str) -> PathBuf {
        self.folder.join(&file[self.file("").len()..])
    }

    /// Reads a file and records its digest. Text is returned with Unix line endings.
    fn read_file(&mut self, file: &str) -> Result<Vec<u8>, Failure> {
        let bytes = fs::read(self.locate(file)).map_err(|cause| format!("{file}: {cause}"))?;
        self.sources.insert(file.into(), blake3::hash(&bytes).to_string());
        Ok(String::from_utf8(bytes).map_or_else(|binary| binary.into_bytes(), |text| text.replace("\r\n", "\n").into()))
    }

    fn load(&mut self, path: Path, file: String) -> Result<(), Failure> {
        let text = String::from_utf8(self.read_file(&file)?)?;
        let module = Module::parse(&text).map_err(|cause| format!("{file}:{}: {cause}", cause.span().start().line))?;
        self.check(&module).map_err(|construct| format!("{file} uses {construct}"))?;
        for included in module.included_files(&file) {
            let digest = blake3::hash(&self.read_file(&included)?).to_string();
            self.includes.insert(included, digest);
        }
        for child in &module.children {
            let path = [&path[..], std::slice::from_ref(child)].concat();
            let stem = self.file(&format!("src/{}", path[1..].join("/")));
            let is_single_file = self.locate(&format!("{stem}.rs")).exists();
            self.load(path, stem + if is_single_file { ".rs" } else { "/mod.rs" })?;
        }
        self.modules.insert(path, (file, module));
        Ok(())
    }

    /// Refuses the constructs that the analysis cannot follow.
    fn check(&self, module: &Module) -> Result<(), String> {
        let is_foreign = |name: &String| {
            ["std", "core"].contains(&name.as_str())
                || (self.dependencies.contains_key(name) && !name.starts_with("calibo_"))
        };
        if let Some(glob) = module.globs.iter().find(|glob| !glob.first().is_some_and(is_foreign) || module.is_index) {
            return Err(format!("the glob import `{}::*`; name what it imports", glob.join("::")));
        }
        if module.mentions.generated {
            return Err(
                "`include!`, or an `include_str!` or `include_bytes!` of a computed name; write the name out".into()
            );
        }
        module.refusals.first().cloned().map_or(Ok(()), Err)
    }
}
