//! How Python lays out its library, its packages and its bytecode.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::SystemTime,
};

use crate::key::digest::Digest;

/// The variables that change where Python finds its modules.
pub const VARIABLES: [&str; 3] = ["PYTHONPATH", "PYTHONHOME", "PYENV_VERSION"];
/// These are loaded at every start, whatever the script is.
const HOOKS: [&str; 2] = ["_distutils_hack", "_virtualenv"];

/// The folder of packages that holds `path`.
pub fn site_of(path: &Path) -> Option<&Path> {
    path.ancestors().filter(|folder| folder.ends_with("site-packages") || folder.ends_with("dist-packages")).last()
}

/// Whether `path` is of a package, or of the standard library, for which the interpreter stands.
pub fn is_installed(path: &Path) -> bool {
    let text = path.to_string_lossy();
    ["/site-packages/", "/dist-packages/", "/lib/python3.", "/lib64/python3."].iter().any(|mark| text.contains(mark))
        || text.ends_with("/site-packages")
        || text.ends_with("/dist-packages")
}

/// Whether the folder is a virtual environment or one of conda's.
pub fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists() || folder.join("conda-meta").exists()
}

/// The source that a file of bytecode stands for.
pub fn source_of(path: &Path) -> Option<PathBuf> {
    let folder = path.parent().filter(|folder| folder.ends_with("__pycache__"))?.parent()?;
    let (module, _) = path.file_name()?.to_str()?.strip_suffix(".pyc")?.split_once('.')?;
    Some(folder.join(format!("{module}.py")))
}

/// Whether Python would trust the bytecode though its source is newer. It compares only sizes and whole seconds, so it
/// misses a quick edit (PEP 552).
pub fn is_misleading(bytecode: &Path, source: &Path) -> bool {
    let compare = || {
        let (mut file, source, mut header) = (File::open(bytecode).ok()?, source.metadata().ok()?, [0; 16]);
        file.read_exact(&mut header).ok()?;
        let edited = source.modified().ok()?;
        let seconds = edited.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs();
        let expected = [0, seconds as u32, source.len() as u32].map(u32::to_le_bytes).concat();
        Some(header[4..] == expected && edited > file.metadata().ok()?.modified().ok()?)
    };
    compare().unwrap_or(false)
}

/// Whether an entry of a site points Python to code that lies elsewhere, as `pip install -e` makes it do.
pub fn is_pointer(name: &str) -> bool {
    name.ends_with(".pth") || (name.starts_with("__editable__") && name.ends_with(".py"))
}

/// The module that an entry of a site belongs to, unless it is only metadata or a hook.
pub fn module_of(name: &str) -> Option<&str> {
    let is_metadata = [".dist-info", ".egg-info", ".egg-link"].iter().any(|end| name.ends_with(end));
    name.split('.').next().filter(|module| !(is_metadata || module.is_empty() || HOOKS.contains(module)))
}

/// The packages in one folder.
#[derive(Default)]
pub struct Site {
    /// The folders of each package's metadata, by its name as PEP 503 spells it.
    packages: BTreeMap<String, BTreeSet<PathBuf>>,
    /// The packages that have files in each module.
    owners: OnceLock<HashMap<String, BTreeSet<String>>>,
}

impl Site {
    /// It is read again only once something has been installed or removed.
    pub fn at(folder: &Path) -> Arc<Self> {
        type Known = BTreeMap<(PathBuf, Option<SystemTime>), Arc<Site>>;
        static KNOWN: Mutex<Known> = Mutex::new(BTreeMap::new());
        let changed = folder.metadata().and_then(|metadata| metadata.modified()).ok();
        let read = || {
            let mut site = Self::default();
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                let stem = name.strip_suffix(".dist-info").or(name.strip_suffix(".egg-info"));
                if let Some(package) = stem.and_then(|stem| stem.split('-').next()) {
                    site.packages.entry(normalised(package)).or_default().insert(entry.path());
                }
            }
            Arc::new(site)
        };
        KNOWN
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry((folder.into(), changed))
            .or_insert_with(read)
            .clone()
    }

    /// The packages that a module comes from. A namespace such as `google` has several.
    pub fn owners(&self, module: &str) -> BTreeSet<String> {
        let owners = self.owners.get_or_init(|| {
            let mut owners = HashMap::<String, BTreeSet<String>>::new();
            for (package, folder) in self.packages.iter().flat_map(|(name, all)| all.iter().map(move |it| (name, it))) {
                let files = ["RECORD", "top_level.txt"].iter().find_map(|it| fs::read_to_string(folder.join(it)).ok());
                let modules =
                    files.iter().flat_map(|files| files.lines()).flat_map(|it| it.split(['/', '.', ',']).next());
                for module in BTreeSet::from_iter(modules) {
                    owners.entry(module.to_owned()).or_default().insert(package.clone());
                }
            }
            owners
        });
        let namesake = Some(normalised(module)).filter(|name| self.packages.contains_key(name));
        owners.get(module).cloned().unwrap_or_else(|| namesake.into_iter().collect())
    }

    /// A package that was installed from a folder or a repository can change under one version, so its files count too.
    pub fn version(&self, package: &str) -> Option<String> {
        let version = |folder: &PathBuf| {
            let files = [folder.join("METADATA"), folder.join("PKG-INFO"), folder.clone()];
            let metadata = files.iter().find_map(|file| fs::read(file).ok()).unwrap_or_default();
            let version = field(&String::from_utf8_lossy(&metadata), "Version").unwrap_or_else(|| "unknown".into());
            let files = folder.join("direct_url.json").exists().then(|| fs::read_to_string(folder.join("RECORD")));
            let Some(Ok(files)) = files else { return version };
            let is_code =
                |line: &&str| !(line.starts_with("..") || line.contains(".dist-info/") || line.contains(".pyc,"));
            format!("{version} ({})", Digest::of(&BTreeSet::from_iter(files.lines().filter(is_code))).short())
        };
        Some(Vec::from_iter(self.packages.get(package)?.iter().map(version)).join(" and "))
    }
}

/// The value of a line such as `Version: 1.2`, which is how Python and R both describe a package.
pub fn field(text: &str, name: &str) -> Option<String> {
    text.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().to_owned()))
}

fn normalised(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}
