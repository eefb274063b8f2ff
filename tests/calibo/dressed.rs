//! A clean table, dressed as a laboratory would keep it, gives the same picks or an error that names the cause.

use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::{
    support::{BINARY, Output, Project},
    typed_files::one_sheet,
};

const TABLES: u64 = 12;
const DRESSINGS: u64 = 25;
const NAMES: [&str; 4] = ["T", "loading", "solvent", "Yield (%)"];
const RANGES: [&str; 4] =
    ["--range=T=20:100:int", "--range=loading=2:10", "--levels=solvent=water,THF,N/A", "--candidates=200"];

type Rows = Vec<Vec<String>>;
/// A column's name and its cells.
type Remarks = (&'static str, Vec<String>);

/// The settings and the yield of each run. With `is_listed`, candidates follow them.
fn clean(rng: &mut ChaCha8Rng, is_listed: bool) -> Rows {
    let measured = rng.random_range(7..13);
    let row = |row: usize| {
        let (heat, loading) = (rng.random_range(20..=100), f64::from(rng.random_range(8..=40)) / 4.0);
        let merit =
            90.0 - f64::from((heat - 70) * (heat - 70)) / 60.0 - 3.0 * (loading - 6.0).abs() - 9.0 * (row % 3) as f64;
        let result = if row >= measured {
            String::new()
        } else if row == 5 {
            "failed".into()
        } else {
            ((100.0 * merit).round() / 100.0).to_string()
        };
        vec![heat.to_string(), loading.to_string(), ["water", "THF", "N/A"][row % 3].into(), result]
    };
    (0..measured + if is_listed { 8 } else { 0 }).map(row).collect()
}

fn remarks(rng: &mut ChaCha8Rng, runs: &Rows, is_workbook: bool) -> Vec<Remarks> {
    let mut columns = Vec::new();
    for name in ["Date", "Operator", "Reaction_No", "Exp ID", "Notes"] {
        let (is_there, is_planned) = (rng.random_bool(0.4), rng.random_bool(0.5));
        let cell = |(row, run): (usize, &Vec<String>)| match name {
            _ if run[3].is_empty() && !is_planned => String::new(),
            "Date" if is_workbook => format!("@{}", 46_000 + row / 3),
            "Date" => format!("{:02}.11.2026", 1 + row / 3),
            "Operator" => (*["A", "B", "B", ""].choose(rng).unwrap()).into(),
            "Reaction_No" => (row + 101).to_string(),
            "Exp ID" => format!("E-{row}"),
            _ => (*["", "", "", "cloudy, filtered", "1,2", "approx. 5%", "max"].choose(rng).unwrap()).into(),
        };
        let cells = runs.iter().enumerate().map(cell).collect();
        columns.extend(is_there.then_some((name, cells)));
    }
    columns
}

/// The bytes of a dressed sheet, its rows, and the options that declare its remarks.
fn dressed(rng: &mut ChaCha8Rng, runs: &Rows) -> (Vec<u8>, Rows, Vec<String>) {
    let delimiter = *[None, None, Some(','), Some(';')].choose(rng).unwrap();
    let remarks = remarks(rng, runs, delimiter.is_none());
    let before = remarks.iter().filter(|(name, _)| *name != "Notes").count();
    let around = |own: Vec<String>, remark: &dyn Fn(&Remarks) -> String| -> Vec<String> {
        let [left, right] = [&remarks[..before], &remarks[before..]].map(|columns| columns.iter().map(remark));
        left.chain(own).chain(right).collect()
    };
    let plain = |cells: [&str; 4]| around(cells.map(String::from).into(), &|_| String::new());
    let number = |text: &str, is_percent: bool| match (text.parse::<f64>(), delimiter) {
        (Ok(_), None) if is_percent => format!("~{text}e-2"),
        (Ok(_), Some(';')) => text.replace('.', ",") + if is_percent { " %" } else { "" },
        (Ok(_), _) if is_percent => format!("{text}%"),
        _ => text.to_owned(),
    };
    let titles = [&[][..], &[&["Screen 7"][..], &[]], &[&["Screen 7"], &["Started", "2 November"], &[]]]
        .choose(rng)
        .unwrap()
        .to_vec();
    let mut rows: Rows = titles.iter().map(|title| title.iter().map(|&cell| cell.into()).collect()).collect();
    let header = around(NAMES.map(String::from).into(), &|(name, _)| (*name).into());
    rows.push(header.clone());
    rows.extend(
        [None, None, Some(["°C", "mol%", "", "%"]), Some(["[degC]", "[-]", "[-]", "[pct]"])]
            .choose(rng)
            .unwrap()
            .map(plain),
    );
    let [loading_in_percent, has_headings, has_marks, has_left_margin] =
        [0.4, 0.5, 0.4, 0.2].map(|chance| rng.random_bool(chance));
    let share_in_percent = *[0.0, 0.0, 0.2, 1.0].choose(rng).unwrap();
    for (row, run) in runs.iter().enumerate() {
        if has_headings && row % 4 == 3 {
            rows.extend(rng.random_bool(0.5).then(Vec::new));
            rows.push(vec![(*["Second series", "Repeats", "New bottle of THF"].choose(rng).unwrap()).into()]);
            rows.extend(rng.random_bool(0.2).then(|| header.clone()));
        }
        let result = number(&run[3], rng.random_bool(share_in_percent));
        let own = vec![run[0].clone(), number(&run[1], loading_in_percent), run[2].clone(), result];
        let mut cells = around(own, &|(_, cells)| cells[row].clone());
        cells.extend((has_marks && row % 5 == 1).then(|| [String::new(), "check again".into()]).into_iter().flatten());
        rows.push(cells);
    }
    for word in *[&[][..], &[], &["Total"], &["Mean", "SD"], &["Average yield:"], &["All"]].choose(rng).unwrap() {
        let settings = if rng.random_bool(0.15) { ["55", "6"] } else { ["", ""] };
        let mut cells = plain([settings[0], settings[1], "", &number("61.25", share_in_percent == 1.0)]);
        cells[0] = (*word).into();
        rows.push(cells);
    }
    rows.extend(rng.random_bool(0.3).then(|| vec!["Notes: yields by NMR".into()]));
    if has_left_margin {
        let starred = rows.iter().position(|row| row.contains(&"failed".into()));
        rows.iter_mut()
            .zip(0..)
            .for_each(|(row, place)| row.insert(0, if Some(place) == starred { "*" } else { "" }.into()));
    }
    let width = rows.iter().map(Vec::len).max().unwrap();
    rows.iter_mut().for_each(|row| row.resize(width, String::new()));
    let bytes = match delimiter {
        None => one_sheet(&Vec::from_iter(rows.iter().map(|row| row.join("|"))).join(";")),
        Some(delimiter) => {
            let mut writer = csv::WriterBuilder::new().delimiter(delimiter as u8).from_writer(Vec::new());
            rows.iter().for_each(|row| writer.write_record(row).unwrap());
            writer.into_inner().unwrap()
        }
    };
    (bytes, rows, remarks.iter().map(|(name, _)| format!("--ignore={name}")).collect())
}

/// Each pick's settings and prediction, and the best result.
fn picks(reply: &Value) -> Vec<Value> {
    let pick = |pick: &Value| {
        Vec::from_iter(NAMES[..3].iter().map(|name| &pick["values"][name]).chain([&pick["mean"], &pick["sd"]]).cloned())
    };
    reply["suggestions"].as_array().unwrap().iter().flat_map(pick).chain([reply["best"]["objective"].clone()]).collect()
}

#[test]
fn a_dressed_table_gives_the_clean_tables_picks_or_an_error_that_names_the_cause() {
    const CAUSES: [&str; 7] = [
        "these columns have no role",
        "may be a remark or an input",
        "is empty, which may mean none",
        "may mark a row of totals",
        "may be 1.2 or a label",
        "among numbers",
        "has no % sign",
    ];
    let project = Project::toy("");
    let (mut declared, mut served, mut refused) = (0, 0, 0);
    for table in 0..TABLES {
        let is_listed = table % 3 == 2;
        let runs = clean(&mut ChaCha8Rng::seed_from_u64(table), is_listed);
        let suggest = |bytes: &[u8], options: &[String]| {
            project.write("t.data", bytes);
            let common = ["suggest", "t.data", "--maximize", "--objective=Yield (%)", "--batch=2", "--json"];
            let ranges = RANGES.iter().filter(|_| !is_listed);
            Output::of(project.command(BINARY).args(common).args(ranges).args(options).spawn().unwrap())
        };
        let text = String::from_iter(runs.iter().map(|run| run.join(",") + "\n"));
        let expected = picks(&suggest(format!("{}\n{text}", NAMES.join(",")).as_bytes(), &[]).exits(0).json());
        for seed in table * DRESSINGS..(table + 1) * DRESSINGS {
            let mut rng = ChaCha8Rng::seed_from_u64(1000 + seed);
            let (bytes, rows, mut roles) = dressed(&mut rng, &runs);
            let is_declared = roles.is_empty() || rng.random_bool(0.7);
            roles.truncate(if is_declared { roles.len() } else { rng.random_range(0..roles.len()) });
            let output = suggest(&bytes, &roles);
            let sheet = String::from_iter(rows.iter().map(|row| row.join(" | ") + "\n"));
            let shown = format!("seed {seed}, {roles:?}:\n{sheet}{}", output.stderr);
            declared += usize::from(is_declared);
            if output.status == Some(0) {
                assert_eq!(picks(&output.json()), expected, "{shown}");
                served += usize::from(is_declared);
            } else {
                let error = output.json()["error"].to_string();
                assert!(error.contains("t.data") && CAUSES.iter().any(|cause| error.contains(cause)), "{shown}");
                refused += 1;
            }
        }
    }
    println!("{served} of {declared} sheets with declared roles gave the picks; {refused} in all were refused");
    assert!(10 * served >= 9 * declared, "only {served} of {declared} gave the picks");
}
