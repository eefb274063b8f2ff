//! The environment that a program starts with. Any other variable of the caller's could change a result unseen.

use std::{collections::BTreeMap, env, ffi::OsString, path::Path, sync::LazyLock};

use super::settings::Settings;

pub type Variables = BTreeMap<OsString, OsString>;

/// In `args` and in the values of `env`, this stands for the project's folder.
const PROJECT: &str = "{project/}";

/// What every program inherits. A name that ends in `*` stands for all that start so. docs/programs.md lists them.
const INHERITED: &str = "\
    PATH HOME USER LOGNAME TMPDIR TMP TEMP XDG_* \
    LANG LANGUAGE LC_* TZ \
    LD_LIBRARY_PATH DYLD_* MODULEPATH MODULESHOME LOADEDMODULES LMOD_* \
    PYTHONPATH PYTHONHOME PYTHONUSERBASE PYTHONNOUSERSITE PYTHONDONTWRITEBYTECODE VIRTUAL_ENV PYENV_* UV_* \
    CONDA_* MAMBA_* PIXI_* R_HOME R_LIBS R_LIBS_USER R_LIBS_SITE RENV_* JULIA_DEPOT_PATH JULIA_PROJECT \
    JAVA_HOME CLASSPATH PERL5LIB NODE_PATH CARGO_HOME RUSTUP_HOME APPTAINER_* SINGULARITY_* DOCKER_HOST \
    SLURM_* CUDA_HOME CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE \
    SYSTEMROOT COMSPEC PATHEXT USERPROFILE APPDATA LOCALAPPDATA";

/// The variables by which numerical libraries learn how many threads to start. They are inherited too.
pub const THREAD_VARIABLES: [&str; 7] = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "POLARS_MAX_THREADS",
];

/// The environment of a program. The settings' own values take precedence over `defaults`.
pub fn of(settings: &Settings, defaults: &[(&str, String)]) -> Variables {
    static COMMON: LazyLock<Variables> = LazyLock::new(|| {
        let is_inherited = |name: String| {
            let matches = |known: &str| known.strip_suffix('*').map_or(known == name, |start| name.starts_with(start));
            INHERITED.split(' ').chain(THREAD_VARIABLES).any(matches)
        };
        env::vars_os().filter(|(name, _)| is_inherited(name.to_string_lossy().to_uppercase())).collect()
    });
    let mut variables = COMMON.clone();
    // uv looks for its project from the working folder, which is the task's own.
    if Path::new("pyproject.toml").exists() && !settings.files.iter().any(|file| file == "pyproject.toml") {
        variables.entry("UV_PROJECT".into()).or_insert_with(|| in_project(PROJECT).into());
    }
    variables.extend(defaults.iter().map(|(name, value)| (name.into(), value.into())));
    for entry in Vec::from(settings.env.clone().unwrap_or_default()).iter().chain(&settings.pass_env) {
        variables.extend(match entry.split_once('=') {
            Some((name, value)) => Some((name.into(), in_project(value).into())),
            None => env::var_os(entry).map(|value| (entry.into(), value)),
        });
    }
    variables
}

/// Puts the project's folder in the place of its mark.
pub fn in_project(text: &str) -> String {
    match text.contains(PROJECT).then(env::current_dir) {
        Some(Ok(folder)) => text.replace(PROJECT, &folder.to_string_lossy()),
        _ => text.to_owned(),
    }
}
