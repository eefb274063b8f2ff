//! Random tables, written in random dialects, come back as they were or cause an error.

use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::support::{BINARY, Output, Project};

const CASES: u64 = 400;
const LABELS: [&[&str]; 6] = [
    &["1,2", "2,6", "3,4"],
    &["64,128", "128,256"],
    &["water", "THF", "é µ"],
    &["1,4-dioxane", "a;b", "c|d"],
    &["-OMe", "=x", "say \"so\""],
    &["0,1", "1.2.3", "none"],
];

struct Dialect {
    delimiter: char,
    mark: char,
    thousands: &'static str,
    quotes_all: bool,
}

impl Dialect {
    fn number(&self, whole: i64, fraction: &str) -> String {
        let mut digits = whole.abs().to_string();
        (1..digits.len()).rev().skip(2).step_by(3).for_each(|at| digits.insert_str(at, self.thousands));
        let fraction = if fraction.is_empty() { String::new() } else { format!("{}{fraction}", self.mark) };
        format!("{}{digits}{fraction}", if whole < 0 { "-" } else { "" })
    }

    fn line(&self, cells: &[String]) -> String {
        let quoted = |cell: &String| match self.quotes_all || cell.contains([self.delimiter, '"']) {
            true => format!("\"{}\"", cell.replace('"', "\"\"")),
            false => cell.clone(),
        };
        Vec::from_iter(cells.iter().map(quoted)).join(&self.delimiter.to_string())
    }
}

/// A file, the values in each of its rows, and the options that say how it was written.
fn case(rng: &mut ChaCha8Rng) -> (Vec<u8>, Vec<Value>, Vec<String>) {
    let (mark, other, word) = *[('.', ",", "point"), (',', ".", "comma")].choose(rng).unwrap();
    let dialect = Dialect {
        delimiter: *[',', ',', ';', '\t', '|'].choose(rng).unwrap(),
        mark,
        thousands: ["", "", other, " "].choose(rng).unwrap(),
        quotes_all: rng.random_bool(0.2),
    };
    let rows = rng.random_range(2..9);
    let mut options = vec![format!("--decimal={word}"), format!("--delimiter={}", dialect.delimiter)];
    let (mut values, mut cells) = (vec![json!({}); rows], vec![Vec::new(); rows + 1]);
    if rng.random_bool(0.2) {
        cells
            .iter_mut()
            .zip(-1..)
            .for_each(|(row, index)| row.push(if index < 0 { String::new() } else { index.to_string() }));
    }
    // The first input counts the rows, so that each is a candidate of its own.
    for column in 0..rng.random_range(2..5) {
        let name = format!("c{column}{}", ["", "", " (mg, dry)"].choose(rng).unwrap());
        // Between semicolons `1,2` is how a number is written, as `1.2` is between commas.
        let labels = LABELS[if dialect.delimiter == ';' { 2 } else { 0 }..]
            .choose(rng)
            .filter(|_| column > 0 && rng.random_bool(0.4));
        let reach = *[9, 999, 99_999, 9_999_999].choose(rng).unwrap();
        let places = rng.random_range(0..5usize);
        // Nothing would tell a whole `1.000` from the plain file's, except semicolons.
        let places = places.max(usize::from(dialect.thousands == "." && dialect.delimiter != ';'));
        for row in 0..rows {
            let (value, cell) = if let Some(label) = labels.and_then(|labels| labels.choose(rng)) {
                (json!(label), (*label).to_owned())
            } else {
                let whole = if column == 0 { row as i64 * reach + 1 } else { rng.random_range(-reach / 4..=reach) };
                let fraction: String = (0..places).map(|_| rng.random_range('0'..='9')).collect();
                (json!(format!("{whole}.{fraction}").parse::<f64>().unwrap()), dialect.number(whole, &fraction))
            };
            values[row][&name] = value;
            cells[row + 1].push(cell);
        }
        options.extend(labels.map(|_| format!("--categorical={name}")));
        cells[0].push(name);
    }
    cells.iter_mut().enumerate().for_each(|(row, cells)| cells.push(if row == 0 { "y".into() } else { String::new() }));
    let titles = [&[][..], &[], &["Trial 7"], &["Trial 7, spring", "Made by A, B", ""]].choose(rng).copied().unwrap();
    options.push(format!("--header-line={}", titles.len() + 1));
    let lines = titles.iter().map(|&title| title.to_owned()).chain(cells.iter().map(|row| dialect.line(row)));
    let footer = ["", "", "", "Notes: see page 2"].choose(rng).copied().unwrap();
    let text = Vec::from_iter(lines.chain([footer.into()])).join(["\n", "\r\n", "\r"].choose(rng).unwrap());
    let bytes = match rng.random_range(0..5) {
        0 => text.chars().map(|c| c as u8).collect(),
        1 => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => text.into_bytes(),
    };
    (bytes, values, options)
}

/// The values of each row, as `suggest` lists them when it is asked for all.
fn listed(output: &Output) -> Vec<Value> {
    let mut picks = output.json()["suggestions"].as_array().cloned().unwrap_or_default();
    picks.sort_by_key(|pick| pick["row"].as_u64());
    let plain = |(name, value): (&String, &Value)| (name.clone(), value.as_f64().map_or(value.clone(), Value::from));
    picks.iter().map(|pick| pick["values"].as_object().unwrap().iter().map(plain).collect()).collect()
}

#[test]
fn a_table_comes_back_as_it_was_or_is_refused_and_always_once_the_options_are_given() {
    let project = Project::toy("");
    let mut exact = 0;
    let suggest = |options: &[String]| {
        let arguments = ["suggest", "t.csv", "--maximize", "--batch=20", "--json"];
        Output::of(project.command(BINARY).args(arguments).args(options).spawn().unwrap())
    };
    for seed in 0..CASES {
        let (bytes, values, options) = case(&mut ChaCha8Rng::seed_from_u64(seed));
        project.write("t.csv", &bytes);
        let shown = |output: &Output| format!("seed {seed}:\n{}\n{}", String::from_utf8_lossy(&bytes), output.stderr);
        let (guessed, told) = (suggest(&[]), suggest(&options));
        assert_eq!(listed(&told), values, "{}", shown(&told));
        let read = listed(&guessed);
        if read == values {
            exact += 1;
        } else {
            assert!(guessed.status == Some(2) && guessed.stdout.contains("t.csv"), "{}", shown(&guessed));
        }
    }
    println!("{exact} of {CASES} came back as they were");
    assert!(2 * exact > CASES, "only {exact} of {CASES} came back as they were");
}
