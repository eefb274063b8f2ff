//! People's files, in the forms that spreadsheets and data frames give them.

use std::{io::Write, process::Stdio};

use serde_json::{Value, json};

use crate::support::{BINARY, Output, Project, records, repository};

const SUGGEST: &str = "--maximize --objective RÉSULTAT --batch 2 --json";

fn clean() -> Vec<[String; 4]> {
    let row = |i: u32| {
        let result = if i < 12 { format!("{}", f64::from(i * 37 % 23) / 4.0 - 2.0) } else { String::new() };
        [
            format!("{}", 1000.5 + 250.0 * f64::from(i * 7 % 20)),
            format!("{}", f64::from(i * 3 % 20 * 25) / 1000.0),
            ["thé", "café"][i as usize % 2].into(),
            result,
        ]
    };
    [["dose", "share", "drink", "résultat"].map(String::from)].into_iter().chain((0..20).map(row)).collect()
}

fn text(delimiter: &str, cell: impl Fn(usize, usize, &str) -> String) -> String {
    let line = |(row, cells): (usize, &[String; 4])| {
        Vec::from_iter((0..4).map(|column| cell(row, column, &cells[column]))).join(delimiter) + "\n"
    };
    clean().iter().enumerate().map(line).collect()
}

/// What is suggested, without what may differ: the lines, the rows' names, and the spelling of names.
fn essence(reply: &Value) -> String {
    let pick = |pick: &Value| {
        let mut values = pick["values"].as_object().unwrap().clone();
        values.remove("row_name");
        format!("{} {} {} {}", pick["row"], Value::from(values), pick["mean"], pick["sd"]).to_lowercase()
    };
    reply["suggestions"].as_array().unwrap().iter().map(pick).collect()
}

fn suggest(bytes: impl AsRef<[u8]>, options: &str) -> Output {
    let project = Project::toy("");
    project.write("t.csv", bytes);
    project.run(format!("suggest t.csv {SUGGEST} {options}").trim_end())
}

#[test]
fn every_form_gives_what_the_clean_file_gives() {
    let same = |_: usize, _: usize, cell: &str| cell.to_owned();
    let plain = text(",", same);
    let european = text(";", |_, _, cell| cell.replace('.', ","));
    let thousands = |separator: &str, cell: &str| format!("{}{separator}{}", &cell[..1], &cell[1..]);
    let indexed = |head: &str| {
        plain
            .lines()
            .enumerate()
            .map(|(row, line)| if row == 0 { format!("{head}{line}\n") } else { format!("\"{row}\",{line}\n") })
            .collect::<String>()
    };
    let utf16 = |encode: fn(u16) -> [u8; 2], text: &str| text.encode_utf16().flat_map(encode).collect::<Vec<u8>>();
    let forms: Vec<(&str, Vec<u8>)> = vec![
        ("a byte-order mark", format!("\u{feff}{plain}").into()),
        ("UTF-16", utf16(u16::to_le_bytes, &format!("\u{feff}{}", text("\t", same)))),
        ("big-endian UTF-16", utf16(u16::to_be_bytes, &format!("\u{feff}{plain}"))),
        ("Windows-1252", european.chars().map(|c| c as u8).collect()),
        ("CRLF", plain.replace('\n', "\r\n").into()),
        ("CR", plain.replace('\n', "\r").into()),
        ("tabs", text("\t", same).into()),
        ("semicolons", text(";", same).into()),
        ("decimal commas", european.clone().into()),
        ("quoted decimal commas", text(",", |_, _, cell| format!("\"{}\"", cell.replace('.', ","))).into()),
        ("a sep= line", format!("sep=:\n{}", text(":", same)).into()),
        ("a title", format!("Trial 7, spring\n\nDate,2024\n{plain}").into()),
        ("a padded title", format!("Trial 7;;;\n;;;\n{european}").into()),
        ("empty rows and columns", plain.replace('\n', ",,\n,,,,,\n\n").into()),
        ("no last delimiter", plain.replace(",\n", "\n").into()),
        ("spaces", text(",", |_, _, cell| format!("  {cell} ")).into()),
        ("letter case", text(",", |row, _, cell| if row == 0 { cell.to_uppercase() } else { cell.into() }).into()),
        ("combining accents", plain.replace('é', "e\u{301}").into()),
        ("quotes", text(", ", |_, _, cell| format!("\"{cell}\"")).into()),
        (
            "percentages",
            text(",", |row, column, cell| format!("{cell}{}", if row > 0 && column == 1 { "%" } else { "" })).into(),
        ),
        (
            "thousands",
            text(
                ",",
                |row, column, cell| {
                    if row > 0 && column == 0 { format!("\"{}\"", thousands(",", cell)) } else { cell.into() }
                },
            )
            .into(),
        ),
        (
            "thousands with points",
            text(";", |row, column, cell| {
                if row > 0 && column == 0 { thousands(".", &cell.replace('.', ",")) } else { cell.replace('.', ",") }
            })
            .into(),
        ),
        (
            "thousands with spaces",
            text(
                ",",
                |row, column, cell| if row > 0 && column == 0 { thousands("\u{202f}", cell) } else { cell.into() },
            )
            .into(),
        ),
        ("pandas' index", indexed(",").into()),
        ("pandas' index, saved twice", indexed("Unnamed: 0,").into()),
        ("R's write.csv", indexed("\"\",").into()),
        ("R's write.table", indexed("").into()),
    ];
    let expected = essence(&suggest(&plain, "").exits(0).json());
    assert!(expected.contains("\"drink\":\"") && expected.contains("é"));
    for (form, bytes) in forms {
        let output = suggest(bytes, "");
        assert!(
            output.status == Some(0) && essence(&output.json()) == expected,
            "{form}: {}{}",
            output.stdout,
            output.stderr
        );
    }
}

#[test]
fn workbooks_parquet_and_standard_input_are_read_like_csv() {
    let project = Project::toy("");
    let piped = |path: &str| {
        let mut child = project
            .command(BINARY)
            .args(["suggest", "-", "--maximize", "--json"])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(&std::fs::read(repository(path)).unwrap()).unwrap();
        Output::of(child).exits(0)
    };
    let plain = piped("examples/reactions.csv").json();
    let book = piped("tests/golden/reactions.xlsx").says("the first of 2 sheets").json();
    assert_eq!(
        [essence(&book), essence(&piped("tests/golden/reactions.parquet").json())],
        [essence(&plain), essence(&plain)]
    );
    // The workbook has a title and an empty row above its header.
    let line = |reply: &Value| reply["suggestions"][0]["line"].as_u64().unwrap();
    assert_eq!(
        [line(&plain), line(&book)],
        [1, 3].map(|above| plain["suggestions"][0]["row"].as_u64().unwrap() + above)
    );
}

#[test]
fn what_is_ambiguous_names_its_cell_and_the_option_that_settles_it() {
    let table = "dose,résultat\n\"1,250\",1\n\"2,500\",3\n\"3,750\",2\n\"2,000\",\n";
    suggest(table, "").exits(2).says("t.csv, line 2: `1,250` in column `dose`").says("--decimal");
    for (mark, dose) in [("point", 2000), ("comma", 2)] {
        assert_eq!(
            suggest(table, &format!("--decimal {mark}")).exits(0).json()["suggestions"][0]["values"]["dose"],
            dose
        );
    }
    let plain = text(",", |_, _, cell| cell.to_owned());
    suggest(plain.replace("0.075", "low"), "")
        .exits(2)
        .says("t.csv, line 3: column `share` holds `low` among numbers")
        .says("--categorical");
    suggest(plain.replace("0.075", "low"), "--categorical share").exits(0).says("`share`: categorical");
    suggest(plain.replacen("thé", "Thé", 1), "")
        .exits(2)
        .says("line 2: `Thé` and `thé` in column `drink` may be one label or two");
    suggest(plain.replacen("thé", "Thé", 1), "--categorical drink").exits(0).says("categorical: Thé, café, thé");
    suggest(plain.replace("thé", "Na"), "").exits(0).says("categorical: Na, café");
    let dittos = "x,résultat,notes\n1,1,ok\n2,5,\"\n3,9,ok\n4,2,\"\n5,,\n";
    suggest(dittos, "").exits(2).says("line 3: a quotation mark may be a ditto mark").says("--delimiter");
    assert_eq!(suggest(dittos, "--delimiter ,").exits(0).json()["best"]["objective"], 5.0);
    suggest(plain.replace("0.075", "7.5%"), "").exits(2).says("line 3: `7.5%` in column `share` may be 7.5 or 0.075");
    suggest(plain.replace("0.075", "0,075"), "").exits(2).says("line 3: the row has 5 cells");
    suggest(plain.replace("0.075", "\"0.075"), "").exits(2).says("line 3: a quotation mark is never closed");
    suggest(plain.split_once('\n').unwrap().1.replace("thé", "1").replace("café", "2"), "")
        .exits(2)
        .says("line 1: `1000.5` may be a column's name, or data");
    for junk in [&b""[..], b"PK\x03\x04junk", b"PAR1\0junk", b"\x7fELF\x02\x01\0\0"] {
        suggest(junk, "").exits(2).says("t.csv");
    }
    suggest(plain.replacen('\n', &format!("{}\n", ",x".repeat(10_000)), 1), "").exits(2).says("at most 10000 columns");
}

#[test]
fn an_empty_input_is_refused_until_its_row_may_be_left_out() {
    let gaps = text(",", |row, column, cell| {
        if column == 1 && (2..6).contains(&row) { ["NA", "NaN", "#N/A", ""][row - 2].into() } else { cell.into() }
    });
    suggest(&gaps, "").exits(2).says("line 6: `share` is empty, which may mean none");
    suggest(gaps, "--skip-incomplete").exits(0).says("line 3: left out, since it has no `share`. In all, 4 of 20 rows");
}

#[test]
fn a_stage_reads_a_file_as_a_command_does() {
    let project = Project::toy(
        r#"
        stages.guessed = { op = "concat", inputs.tables.file = "a.txt", publish."table.csv" = "results/a.csv" }
        stages.read = { op = "read_table", inputs.file.file = "b.csv", params = { decimal = "point", categorical = ["Y"] } }
        stages.told = { op = "concat", inputs.tables.stage = "read", publish."table.csv" = "results/b.csv" }
        "#,
    );
    project.write("a.txt", "Title\nx;y\n1.250,5;20%\n");
    project.write("b.csv", "x,y\n\"1,250\",2%\n");
    project.ok("repro");
    assert_eq!(
        ["a", "b"].map(|name| project.read(&format!("results/default/{name}.csv"))),
        ["x,y\n1250.5,0.2\n", "x,y\n1250,2%\n"]
    );
}

fn first_pick(output: Output) -> Value {
    output.exits(0).json()["suggestions"][0]["values"].clone()
}

#[test]
fn labels_are_no_evidence_about_numbers() {
    let table = "x,ring,résultat\n1.125,\"1,2\",1\n2.375,\"2,6\",3\n4.625,\"1,2\",\n";
    let tabs = table.replace(",\"", "\t").replace("\",", "\t").replacen(',', "\t", 2);
    for text in [table, &tabs] {
        suggest(text, "").exits(2).says("line 2: `1,2` in column `ring` may be 1.2 or a label");
        for option in ["--categorical RING", "--decimal point"] {
            assert_eq!(first_pick(suggest(text, option)), json!({ "x": 4.625, "ring": "1,2" }));
        }
    }
    for options in ["", "--categorical ring"] {
        suggest(tabs.replace('\t', ";"), options).exits(2).says("line 2: `1.125` in column `x` may be 1.125 or 1125");
    }
    suggest("x,résultat\n1.125,1\n2.375,2\n\"3,5\",4\n4.625,\n", "").exits(2).says("line 2: `1.125` in column `x`");
    suggest("x;résultat\n1.5;1\n2,5;2\n4;\n", "").exits(2).says("line 3: `2,5` in column `x` has a decimal comma");
}

#[test]
fn a_file_with_one_reading_gets_no_warning() {
    for (text, x) in [
        ("x,résultat\n1.125,1.5\n2.375,2\n4.625,\n", 4.625),
        ("x;résultat\n1,125;1,5\n2,375;2\n4,625;\n", 4.625),
        ("x;résultat\n1.125,5;1,5\n2.375;pending\n4.625;\n", 4625.0),
    ] {
        let output = suggest(text, "");
        assert!(!output.stderr.contains("Warning"), "{}", output.stderr);
        assert_eq!(first_pick(output)["x"], x);
    }
    suggest("x|a;b|résultat;c\n1|2;3|4;5\n", "").exits(2).says("separated by ';' or by '|'").says("--delimiter");
}

#[test]
fn regress_and_its_stage_give_the_errors_and_notes_of_suggest() {
    let project = Project::toy("stages.fit = { op = 'ols', inputs.table.file = 't.csv', params.formula = 'y ~ x' }");
    for (cells, status, words) in [
        (["1", "2", "#DIV/0!"], 2, "line 4: column `x` holds `#DIV/0!` among numbers"),
        (["water", "Water", "THF"], 2, "`Water` and `water` in column `x` may be one label or two"),
        (["0.8", "1.0", "sqrt"], 0, "`x`: categorical, since words recur among its numbers: 0.8, 1.0, sqrt"),
        (["\"1,5\"", "\"2,5\"", "4"], 2, "`1,5` in column `x` may be 1.5 or a label"),
    ] {
        let rows: String = (0..7).map(|row| format!("{},{}\n", cells[row % 3], row * row)).collect();
        project.write("t.csv", format!("x,y\n{rows}{},\n", cells[0]));
        project.run("suggest t.csv --maximize").exits(status).says(words);
        project.write("t.csv", format!("x,y\n{rows}"));
        project.run("regress t.csv --formula y~x").exits(status).says(words);
        let stage = project.run("repro");
        if status == 0 { project.ok("show fit") } else { stage }.says(words);
    }
}

#[test]
fn totals_and_footnotes_are_left_out_unless_they_may_be_data() {
    let plain = text(",", |_, _, cell| cell.to_owned());
    let expected = essence(&suggest(&plain, "").json());
    for footer in [
        "Grand Total,4.75,,9",
        "Average,0.2,,0.5",
        ",,Total:,9",
        "Notes: see page 2,,,",
        "* measured twice",
        "Total,4.75,,9\nSD,0.1,,1\n\nSource: our lab",
    ] {
        let output = suggest(format!("{plain}{footer}\n"), "").exits(0).says("Left out: line 22 (");
        assert_eq!(essence(&output.json()), expected, "{footer}");
    }
    let indexed = suggest(",x,résultat\n0,1,1\n1,2,3\n2,3,\nTotal,6,4\n", "").says("line 5 (totals)");
    assert_eq!(indexed.json()["best"]["objective"], 3.0);
    assert_eq!(first_pick(suggest("pooling,résultat\nfirst,1\nlast,2\nmean,\n", ""))["pooling"], "mean");
    for word in ["mean", "All", "Total"] {
        let pooling = format!("pooling,résultat\nfirst,1\nsecond,\nlast,2\n{word},3\n");
        suggest(&pooling, "").exits(2).says(&format!("line 5: `{word}` may mark a row of totals, or be a value"));
        assert_eq!(suggest(&pooling, "--categorical pooling").exits(0).json()["best"]["objective"], 3.0);
    }
}

#[test]
fn columns_never_shift_and_data_never_becomes_the_header() {
    for text in ["x,résultat\n1,2,5\n2,3,7\n3,4,\n", "x\trésultat\na\t2\t5\nb\t3\t7\nc\t4\t\n"] {
        suggest(text, "").exits(2).says("line 2: the row has 3 cells, but the header has 2");
    }
    for header in [",solvent,base,résultat", "solvent,base,résultat"] {
        let rows = "\"a\",water,KOH,failed\n\"b\",THF,KOH,1\n\"c\",water,NaH,2\n\"d\",THF,NaH,\n";
        assert_eq!(
            first_pick(suggest(format!("{header}\n{rows}"), "").says("`solvent`: categorical: THF, water.")),
            json!({ "row_name": "d", "solvent": "THF", "base": "NaH" })
        );
    }
    assert_eq!(first_pick(suggest("Trial,spring\nx,kind,résultat\n1,a,1\n2,b,2\n3,a,\n", ""))["x"], 3);
    assert_eq!(first_pick(suggest("solvent,résultat,\nwater,failed,redo\nTHF,5,\nDMF,,\n", ""))["solvent"], "DMF");
    suggest("ligand,résultat\n[Pd],\n(S)-BINAP,\ndppf,\n", "").exits(0).says("categorical: (S)-BINAP, [Pd], dppf");
    let numbered = "water,1,résultat\nTHF,2,1\nDMF,3,\n";
    suggest(numbered, "").exits(2).says("line 1: `1` may be a column's name, or data").says("--header-line 1");
    assert_eq!(first_pick(suggest(numbered, "--header-line 1"))["1"], 3);
    suggest("x,,résultat\n1,5,1\n2,6,2\n3,7,\n", "").exits(2).says("line 2: `5` stands in a column that has no name");
}

#[test]
fn a_label_that_is_kept_from_running_as_a_formula_comes_back_unchanged() {
    let project = Project::toy("");
    project.write("t.csv", "group,y\nH,1\nCl,2\n-OMe,\n");
    project.ok("suggest t.csv --maximize --out picks.csv");
    let written = records(&project.read("picks.csv"))[0]["group"].clone();
    assert_eq!(written, "'-OMe");
    project.write("t.csv", format!("{}{written},5\n", project.read("t.csv")));
    project.ok("suggest t.csv --maximize").says("`group`: categorical: -OMe, Cl, H.");
}

#[test]
fn what_excel_saves_on_windows_keeps_its_letters() {
    let western = b"T (\xb0C);dose (\xb5M);r\xe9sultat\r\n20;1,5;1\r\n30;0,5;2\r\n40;2;\r\n";
    assert_eq!(first_pick(suggest(western, "").says("windows-1252")), json!({ "T (°C)": 40, "dose (µM)": 2 }));
    let project = Project::toy("");
    project.write("t.csv", b"\xf2\xe5\xec\xef\xe5\xf0\xe0\xf2\xf3\xf0\xe0;\xe2\xfb\xf5\xee\xe4\n20;1\n30;2\n40;\n");
    assert_eq!(first_pick(project.run("suggest t.csv --maximize --json")), json!({ "температура": 40 }));
    suggest(["\u{feff}x,résultat\n".as_bytes(), b"\xe9,1\n"].concat(), "").exits(2).says("its text is damaged");
}

#[test]
fn a_line_of_60_million_commas_is_refused_in_little_memory() {
    let project = Project::toy("");
    project.write("t.csv", format!("x,y\n{}\n", ",".repeat(60_000_000)));
    project
        .limited("ulimit -v 500000", "suggest t.csv --maximize")
        .exits(2)
        .says("t.csv, line 2: a table has at most 10000");
}

#[test]
fn a_table_longer_than_a_block_of_rows_gets_the_textbook_fit() {
    let project = Project::toy("");
    let rows = 70_001;
    let points = Vec::from_iter((0..rows).map(|row| (f64::from(row), f64::from(row / 1000 + row * 37 % 101))));
    project.write("t.csv", format!("x,y\n{}", String::from_iter(points.iter().map(|(x, y)| format!("{x},{y}\n")))));
    let sum = |term: &dyn Fn(f64, f64) -> f64| points.iter().map(|&(x, y)| term(x - 35_000.0, y)).sum::<f64>();
    let spread = sum(&|x, _| x * x);
    let mean = sum(&|_, y| y) / f64::from(rows);
    let slope = sum(&|x, y| x * y) / spread;
    let error = (sum(&|x, y| (y - mean - slope * x).powi(2)) / f64::from(rows - 2) / spread).sqrt();
    let term = &project.json("regress t.csv --formula y~x")["terms"][1];
    for (name, expected) in [("coef", slope), ("std_err", error)] {
        assert!((term[name].as_f64().unwrap() / expected - 1.0).abs() < 1e-9, "{name}");
    }
}
