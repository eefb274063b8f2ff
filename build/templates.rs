//! Copies of the studies that `init` writes.
//!
//! Cargo is not told to watch the originals, or every edit to a stage would compile calibo again. The copies are
//! made anew whenever the source changes.

use std::{env, error::Error, fmt::Write, fs, path::PathBuf};

/// A name, the folder that paths start from, and the files.
const TEMPLATES: [(&str, &str, &[&str]); 2] = [
    ("SMALL", "examples/study", &["pipeline.toml"]),
    (
        "PAPER",
        ".",
        &[
            "pipeline.toml",
            "stages/**/*.*",
            "data/README.md",
            "data/datasets/*",
            "data/grids/*.csv",
            "data/grids/*.json",
            "data/lecture/*",
            "data/published/*",
        ],
    ),
];

pub fn write() -> Result<(), Box<dyn Error>> {
    let (out, mut table) = (PathBuf::from(env::var("OUT_DIR")?), String::new());
    for (name, root, patterns) in TEMPLATES {
        writeln!(table, "static {name}: &[(&str, &[u8])] = &[")?;
        for pattern in patterns {
            for path in glob::glob(&format!("{root}/{pattern}"))? {
                let path = path?;
                let relative = path.strip_prefix(root).unwrap_or(&path).to_string_lossy().replace('\\', "/");
                let copy = out.join(format!("{name}-{}", relative.replace('/', "-")));
                fs::write(&copy, fs::read(&path)?)?;
                writeln!(table, "({relative:?}, include_bytes!({copy:?})),")?;
            }
        }
        table += "];\n";
    }
    Ok(fs::write(out.join("templates.rs"), table)?)
}
