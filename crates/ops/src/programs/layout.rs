//! Puts a command's inputs in its folder, and their paths in its arguments.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    time::SystemTime,
};

use calibo_base::{Error, Result};
use calibo_engine::{
    operation::{Input, Inputs},
    system::files,
};
use calibo_table::csv;
use serde_json::{Map, Value};

use super::settings::check_inside;
use crate::table_files;

pub const FOLDER: &str = "inputs";
/// The names under which calibo's own operations store tables in its binary format.
const BINARY_TABLES: [&str; 5] = ["table.bin", "pool.bin", "test.bin", "records.bin", "setting.bin"];

/// What a placeholder stands for.
pub struct Paths {
    exact: Vec<String>,
    /// For use within a longer argument, which may be a shell's script. Here a file's name cannot be read as a command.
    plain: Vec<String>,
}

impl From<Vec<String>> for Paths {
    fn from(paths: Vec<String>) -> Self {
        Self { exact: paths.clone(), plain: paths }
    }
}

/// Writes each port's files as `inputs/PORT/N/NAME` and their coordinates as `inputs/PORT.json`. Returns what each
/// placeholder stands for: `{PORT}` for the files, and `{PORT/}` for their folders.
pub fn lay_out(inputs: &Inputs, scratch: &Path) -> Result<BTreeMap<String, Paths>> {
    let (mut placeholders, now) = (BTreeMap::new(), SystemTime::now());
    let make = |folder: &Path| fs::create_dir_all(folder).map_err(|cause| Error::writing(folder, cause));
    for port in inputs.ports() {
        check_inside("inputs", port)?;
        make(&scratch.join(FOLDER).join(port))?;
        let (mut names, mut folders, mut coordinates) = (Vec::new(), Vec::new(), Vec::new());
        for (index, input) in inputs.many(port).enumerate() {
            let folder = format!("{FOLDER}/{port}/{index}");
            make(&scratch.join(&folder))?;
            let mut own_names = Vec::new();
            for name in input.names() {
                check_inside("inputs", name)?;
                let name = copy(input, name, &scratch.join(&folder))?;
                // Tools refuse an index that is older than its data.
                files::set_time(&scratch.join(&folder).join(&name), now);
                own_names.push([name.clone(), if input.file_name().is_some() { plain(&name) } else { name }]);
            }
            names.push(own_names);
            folders.push(folder);
            let own = input.coordinates();
            let values = own.axes().map(|axis| (axis.to_owned(), own.get(axis).map(ToString::to_string).into()));
            coordinates.push(values.collect::<Map<_, _>>());
        }
        write(&scratch.join(format!("{FOLDER}/{port}.json")), Value::from(coordinates).to_string().as_bytes())?;
        let exact = side_by_side(scratch, port, &names, 0)?;
        let is_plain = names.iter().flatten().all(|[exact, plain]| exact == plain);
        let plain = if is_plain { exact.clone() } else { side_by_side(scratch, port, &names, 1)? };
        placeholders.insert(format!("{{{port}}}"), Paths { exact, plain });
        placeholders.insert(format!("{{{port}/}}"), folders.into());
    }
    Ok(placeholders)
}

fn plain(name: &str) -> String {
    name.replace(|letter: char| !(letter.is_alphanumeric() || "._-+@".contains(letter)), "_")
}

/// The paths of a port's files, given both spellings of the names in each of its inputs. A program looks for an index
/// beside its data, so consecutive inputs are linked into one folder until a name repeats.
fn side_by_side(scratch: &Path, port: &str, names: &[Vec<[String; 2]>], spelling: usize) -> Result<Vec<String>> {
    let (mut runs, mut taken) = (Vec::<Vec<usize>>::new(), BTreeSet::new());
    for (index, own) in names.iter().enumerate() {
        // Some disks ignore case.
        let own = BTreeSet::from_iter(own.iter().flat_map(|it| it[spelling].split('/').next()).map(str::to_lowercase));
        match runs.last_mut().filter(|_| taken.is_disjoint(&own)) {
            Some(run) => run.push(index),
            None => {
                taken.clear();
                runs.push(vec![index]);
            }
        }
        taken.extend(own);
    }
    let mut paths = Vec::new();
    for run in &runs {
        for (index, name) in run.iter().flat_map(|&index| names[index].iter().map(move |name| (index, name))) {
            let path = format!("{FOLDER}/{port}/{index}/{}", name[0]);
            if run.len() == 1 && spelling == 0 {
                paths.push(path);
                continue;
            }
            let link = format!("{FOLDER}/{}/{port}/{}/{}", [".together", ".plain"][spelling], run[0], name[spelling]);
            let whole = scratch.join(&link);
            let made = fs::create_dir_all(whole.parent().unwrap_or(scratch));
            made.and_then(|()| fs::hard_link(scratch.join(&path), &whole))
                .map_err(|cause| Error::writing(&whole, cause))?;
            paths.push(link);
        }
    }
    Ok(paths)
}

/// Copies a file into `folder`, and returns its name there. calibo's own tables reach a program as plain CSV: without
/// its binary format, and without the apostrophes that keep a spreadsheet from running a cell.
fn copy(input: &dyn Input, name: &str, folder: &Path) -> Result<String> {
    let is_escaped = || name == "table.csv" && input.read(name).is_ok_and(|bytes| bytes.contains(&b'\''));
    let is_own = !input.is_users() && (is_escaped() || BINARY_TABLES.contains(&name));
    match is_own.then(|| table_files::decode(name, || input.read(name), name)).flatten() {
        Some(Ok(table)) => {
            let name = name.replace(".bin", ".csv");
            write(&folder.join(&name), &csv::write_plain(&table)?).map(|()| name)
        }
        _ => {
            let shown = input.file_name().unwrap_or(name);
            input.copy_to(name, &folder.join(shown)).map(|()| shown.to_owned())
        }
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::write(path, bytes).map_err(|cause| Error::writing(path, cause))
}

/// The arguments that `arg` stands for: one for each path of the ports that it names in braces. A port with one file
/// is repeated, and ports with several are paired in order.
pub fn fill_in(arg: &str, paths: &BTreeMap<String, Paths>) -> Result<Vec<String>> {
    if let Some(alone) = paths.get(arg) {
        return Ok(alone.exact.clone());
    }
    let mut pieces = Vec::<(&str, &[String])>::new();
    let mut rest = arg;
    while let Some((at, mark)) = paths.keys().filter_map(|mark| Some((rest.find(mark)?, mark))).min() {
        pieces.push((&rest[..at], &paths[mark].plain));
        rest = &rest[at + mark.len()..];
    }
    let counts: BTreeSet<usize> = pieces.iter().map(|(_, paths)| paths.len()).filter(|&count| count != 1).collect();
    if counts.len() > 1 {
        let cause =
            format!("the inputs in the argument `{arg}` have different numbers of files, so they cannot be paired");
        return Err(Error::input(cause).hint("give each input an argument of its own"));
    }
    let filled = |index: usize| {
        pieces.iter().flat_map(|(text, paths)| [*text, &paths[index % paths.len()]]).chain([rest]).collect()
    };
    Ok((0..counts.first().copied().unwrap_or(1)).map(filled).collect())
}
