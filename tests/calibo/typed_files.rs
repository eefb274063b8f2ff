//! Workbooks, Parquet and `.npy`, whose cells come with types, and packed files.

use std::io::{Cursor, Write};

use calibo::table::{Table, Values};
use flate2::{Compression, write::GzEncoder};
use ndarray::array;
use ndarray_npy::WriteNpyExt;
use polars_parquet_format::{
    FileMetaData,
    thrift::protocol::{TCompactInputProtocol, TCompactOutputProtocol},
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::support::{Output, Project, repository};

/// A sheet's XML. Rows end in `;` and cells in `|`. A cell is a number, `@` and a date's number, `=` and a formula's
/// saved value, `~` and a share that is shown as a percentage, or text.
pub fn sheet(rows: &str, merged: &[&str]) -> String {
    let cell = |cell: &str| match (cell.split_at_checked(1), cell.parse::<f64>()) {
        (None, _) => "<c/>".to_owned(),
        (_, Ok(number)) => format!("<c><v>{number}</v></c>"),
        (Some(("@", days)), _) => format!("<c s='1'><v>{days}</v></c>"),
        (Some(("~", share)), _) => format!("<c s='2'><v>{share}</v></c>"),
        (Some(("=", "\"\"")), _) => "<c t='str'><f>A1</f><v></v></c>".to_owned(),
        (Some(("=", value)), _) => format!("<c><f>A1</f><v>{value}</v></c>"),
        _ => format!("<c t='inlineStr'><is><t>{cell}</t></is></c>"),
    };
    let rows: String =
        rows.split(';').map(|row| format!("<row>{}</row>", String::from_iter(row.split('|').map(cell)))).collect();
    let merged: String = merged.iter().map(|range| format!("<mergeCell ref='{range}'/>")).collect();
    format!("<worksheet><sheetData>{rows}</sheetData><mergeCells>{merged}</mergeCells></worksheet>")
}

/// Each sheet is its state, such as `hidden`, and its XML.
pub fn workbook(sheets: &[(&str, String)], is_1904: bool) -> Vec<u8> {
    const KINDS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let (mut parts, mut listed, mut related) = (Vec::new(), String::new(), String::new());
    for (number, (state, xml)) in sheets.iter().enumerate() {
        let kind = if xml.starts_with("<chartsheet") { "chartsheet" } else { "worksheet" };
        listed += &format!("<sheet name='s{number}' state='{state}' r:id='r{number}'/>");
        related += &format!("<Relationship Id='r{number}' Type='{KINDS}/{kind}' Target='{kind}s/{number}.xml'/>");
        parts.push((format!("xl/{kind}s/{number}.xml"), xml.clone()));
    }
    let root = format!("<Relationship Id='r' Type='{KINDS}/officeDocument' Target='xl/workbook.xml'/>");
    let book =
        format!("<workbookPr date1904='{}'/><sheets>{listed}</sheets><calcPr fullCalcOnLoad='1'/>", u8::from(is_1904));
    let styles = "<styleSheet><cellXfs><xf numFmtId='0'/><xf numFmtId='14'/><xf numFmtId='10'/></cellXfs></styleSheet>";
    parts.extend([
        ("_rels/.rels".into(), format!("<Relationships>{root}</Relationships>")),
        ("xl/workbook.xml".into(), format!("<workbook xmlns:r='{KINDS}'>{book}</workbook>")),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{related}</Relationships>")),
        ("xl/styles.xml".into(), styles.into()),
    ]);
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, xml) in parts {
        archive.start_file(path, SimpleFileOptions::default()).unwrap();
        archive.write_all(xml.replace('\'', "\"").as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn one_sheet(rows: &str) -> Vec<u8> {
    workbook(&[("visible", sheet(rows, &[]))], false)
}

fn run(bytes: impl AsRef<[u8]>, command: &str, options: &str) -> Output {
    let project = Project::toy("");
    project.write("t.data", bytes);
    project.limited("ulimit -v 2000000", &format!("{command} t.data --json {options}"))
}

fn suggest(bytes: impl AsRef<[u8]>, options: &str) -> Output {
    run(bytes, "suggest", &format!("--maximize {options}"))
}

fn first_pick(output: Output) -> Value {
    output.exits(0).json()["suggestions"][0]["values"].clone()
}

#[test]
fn a_workbooks_numbers_stay_numbers_and_its_text_stays_text() {
    let stray = one_sheet("x|y;1.125|1;2.375|2;3,5|4;4.625|");
    suggest(&stray, "").exits(2).says("line 4: `3,5` in column `x` may be a label or 3.5").says("--decimal comma");
    assert_eq!(first_pick(suggest(&stray, "--decimal comma").says("from 1.125 to 4.625")), json!({ "x": 4.625 }));
    let labels = one_sheet("x|ring|y;1.125|1,2|1;2.375|2,6|2;4.625|1,2|");
    suggest(&labels, "").exits(2).says("line 2: `1,2` in column `ring` may be 1.2 or a label");
    for options in ["--categorical ring", "--decimal comma --categorical ring"] {
        assert_eq!(first_pick(suggest(&labels, options)), json!({ "x": 4.625, "ring": "1,2" }));
    }
}

#[test]
fn a_formula_needs_its_saved_value() {
    suggest(one_sheet("x|y;1|5;2|=;3|"), "")
        .exits(2)
        .says("t.data: the formula in cell B3")
        .says("spreadsheet program");
    suggest(one_sheet(&format!("x|y;{}=", "|".repeat(27))), "").exits(2).says("cell AB2");
    suggest(one_sheet("x|y;1|=0;2|=0;3|"), "").exits(2).says("from cell B2 on, may be 0 or not yet worked out");
    let saved = suggest(one_sheet("x|y;1|=0;2|=7;3|=\"\""), "");
    assert!(!saved.stderr.contains("Warning") && saved.json()["best"]["objective"] == 7.0);
    assert_eq!(first_pick(saved), json!({ "x": 3 }));
}

#[test]
fn the_first_visible_sheet_of_cells_is_read() {
    let with = |x: u8| sheet(&format!("x|y;1|1;2|3;{x}|"), &[]);
    let sheets =
        [("hidden", with(5)), ("visible", "<chartsheet/>".into()), ("veryHidden", with(6)), ("visible", with(7))];
    let book = workbook(&sheets, false);
    assert_eq!(
        [first_pick(suggest(&book, "")), first_pick(suggest(&book, "--sheet S0"))],
        [json!({"x": 7}), json!({"x": 5})]
    );
    let rivals = workbook(&[("visible", with(5)), ("visible", with(6))], false);
    suggest(&rivals, "").exits(2).says("may be on the sheet `s0` or on `s1`").says("--sheet");
    assert_eq!(first_pick(suggest(&rivals, "--sheet s1")), json!({ "x": 6 }));
    suggest(workbook(&sheets[..3], false), "").exits(2).says("no visible sheet");
}

#[test]
fn dates_are_the_same_in_the_1900_and_the_1904_system() {
    for (is_1904, day) in [(false, 45351.0), (true, 43889.0)] {
        let rows = format!("day|y;@{day}|1;@{}|2;@{day}|", day + 1.5);
        let book = workbook(&[("visible", sheet(&rows, &[]))], is_1904);
        suggest(book, "").exits(0).says("`day`: categorical: 2024-02-29, 2024-03-01 12:00:00.");
    }
}

#[test]
fn a_merged_cell_holds_for_each_of_its_rows() {
    let rows = sheet("Trial 7;;T|x|y;20|1|1;|2|2;|3|4;40|1|3;|2|;|3|", &["A1:C2", "A4:A6", "A7:A8"]);
    let output = suggest(workbook(&[("visible", rows)], false), "--skip-incomplete")
        .says("line 9: left out, since it has no `T`. In all, 1 of 6");
    assert_eq!(first_pick(output), json!({ "T": 40, "x": 2 }));
}

#[test]
fn arrays_of_integers_and_packed_text_are_read_by_commands_and_stages() {
    let text = b"x1,y\n1,2\n2,5\n3,5\n4,-8\n";
    let mut npy = Vec::new();
    array![[1i16, 2], [2, 5], [3, 5], [4, -8]].write_npy(&mut npy).unwrap();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(text).unwrap();
    let fit = |bytes: &[u8]| run(bytes, "regress", "--formula y~x1").exits(0).json();
    for (name, bytes) in
        [("t.npy", npy), ("t.csv.gz", gzip.finish().unwrap()), ("t.csv.zst", zstd::encode_all(&text[..], 1).unwrap())]
    {
        assert_eq!(fit(&bytes), fit(text), "{name}");
        let project = Project::toy(&format!(
            "stages.s = {{ op = 'concat', inputs.tables.file = '{name}', publish.'table.csv' = 'results/s.csv' }}"
        ));
        project.write(name, &bytes);
        project.ok("repro");
        assert_eq!(project.read("results/default/s.csv").as_bytes(), text);
        run(&bytes[..bytes.len() - 3], "regress", "--formula y~x1").exits(2).says("cannot read t.data");
    }
}

#[test]
fn an_array_is_read_in_either_order_and_refused_if_its_header_lies() {
    let read = |bytes: &[u8]| calibo_table::read::table(bytes, "t.npy", &Default::default());
    let cells = array![[1i8, -128, 3], [-4, 5, 127]];
    let mut files = [(); 5].map(|()| Vec::new());
    cells.write_npy(&mut files[0]).unwrap();
    cells.mapv(i64::from).write_npy(&mut files[1]).unwrap();
    cells.mapv(f32::from).write_npy(&mut files[2]).unwrap();
    cells.t().as_standard_layout().t().write_npy(&mut files[3]).unwrap();
    cells.mapv(f64::from).write_npy(&mut files[4]).unwrap();
    for file in &files {
        assert_eq!(read(file).unwrap().matrix(&["x1", "x2", "y"]).unwrap(), cells.mapv(f64::from));
        assert!((7..file.len()).all(|cut| read(&file[..cut]).is_err()));
    }
    assert_eq!(calibo_table::npy::write(&cells.mapv(f64::from)), files[4]);
    for (old, new, words) in [
        ("<f8", "<c8", "neither integers nor floats"),
        ("<f8", "<f4", "longer than its header says"),
        ("(2, 3)", "(6,)  ", "two dimensions"),
        ("(2, 3)", "(0, 3)", "empty"),
        ("False", "Maybe", "damaged"),
    ] {
        let mut file = files[4].clone();
        let at = memchr::memmem::find(&file, old.as_bytes()).unwrap();
        file[at..at + new.len()].copy_from_slice(new.as_bytes());
        let message = read(&file).unwrap_err().to_string();
        assert!(message.contains("t.npy") && message.contains(words), "{message}");
    }
}

#[test]
fn a_parquet_files_text_is_never_taken_for_numbers() {
    let rings = Values::Texts(["1,2", "2,6", "1,2"].map(String::from).into());
    let table = Table::new([("ring", rings), ("y", Values::Numbers(vec![1.0, 2.0, f64::NAN]))]).unwrap();
    let bytes = calibo_table::frame::write_parquet(&table).unwrap();
    assert_eq!(first_pick(suggest(bytes, "")), json!({ "ring": "1,2" }));
}

#[test]
fn a_float_of_32_bits_is_what_it_is_shown_as_and_nan_beside_null_is_a_failure() {
    let parquet = std::fs::read(repository("tests/golden/float32.parquet")).unwrap();
    let text = "dose,y\n0.1,1\n0.2,NaN\n0.3,3\n0.4,4\n0.15,\n0.25,\n";
    let [typed, plain] =
        [&parquet[..], text.as_bytes()].map(|bytes| suggest(bytes, "--require=dose\\<=0.3").exits(0).json());
    assert_eq!([&typed["best"]["objective"], &typed["best"]["values"]["dose"]], [3.0, 0.3]);
    assert_eq!(typed["suggestions"][0]["mean"], plain["suggestions"][0]["mean"]);
    let project = Project::toy("");
    project.write("t.parquet", parquet);
    project.ok("suggest t.parquet --maximize").says("3 measured, 1 failed, 0 pending; chosen from 2 candidates");
}

#[test]
fn a_zip_from_finder_is_read() {
    let text = "x,y\n1,2\n2,5\n3,5\n4,-8\n";
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, content) in
        [("data/", ""), ("data/t.csv", text), ("__MACOSX/data/._t.csv", "\0\x05"), ("data/.DS_Store", "\0")]
    {
        archive.start_file(path, SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    let fit = |bytes: &[u8]| run(bytes, "regress", "--formula y~x").exits(0).json();
    assert_eq!(fit(&archive.finish().unwrap().into_inner()), fit(text.as_bytes()));
}

#[test]
fn a_flipped_bit_gives_a_table_or_an_error_that_names_the_file() {
    let sound = std::fs::read(repository("tests/golden/reactions.parquet")).unwrap();
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut refused = 0;
    for _ in 0..150 {
        let mut bytes = sound.clone();
        let bit = rng.random_range(0..8 * sound.len());
        bytes[bit / 8] ^= 1 << (bit % 8);
        let output = run(bytes, "regress", "--formula temperature~1");
        let is_refused = output.status == Some(2) && output.stdout.contains("t.data");
        assert!(
            (is_refused || output.status == Some(0)) && !output.stderr.contains("panicked"),
            "bit {bit}: {}",
            output.stderr
        );
        refused += usize::from(is_refused);
    }
    assert!(refused > 10);
}

#[test]
fn sizes_that_a_file_claims_are_refused_before_the_memory_is_taken() {
    let sound = std::fs::read(repository("tests/golden/reactions.parquet")).unwrap();
    let (rest, end) = sound.split_last_chunk::<8>().unwrap();
    let (pages, footer) = rest.split_at(rest.len() - u32::from_le_bytes(end[..4].try_into().unwrap()) as usize);
    let with_footer = |footer: &[u8]| [pages, footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
    let mut metadata = FileMetaData::read_from_in_protocol(&mut TCompactInputProtocol::new(footer, 1 << 20)).unwrap();
    let mut long = Vec::new();
    metadata.num_rows = 150_000_000;
    metadata.write_to_out_protocol(&mut TCompactOutputProtocol::new(&mut long)).unwrap();
    suggest(with_footer(&long), "").exits(2).says("t.data: a table has at most 10000 columns, 5000000 rows");
    // The list of columns follows the version. This one claims 2³¹ − 1 of them.
    suggest(with_footer(&[&footer[..3], b"\xfc\xff\xff\xff\xff\x07", &footer[4..]].concat()), "")
        .exits(2)
        .says("damaged");
    let header = b"\x93NUMPY\x01\x00\x43\x00{'descr': '<f8', 'fortran_order': False, 'shape': (5000000, 20), }\n";
    suggest(header, "").exits(2).says("cut short");
}

#[test]
#[ignore = "it needs a python3 with tests/files/requirements.txt; .ci/run runs it"]
fn every_type_index_and_compression_gives_the_picks_and_coefficients_of_the_clean_csv() {
    let project = Project::toy("");
    let mut python = project.command("python3");
    Output::of(python.arg(repository("tests/files/write_tables.py")).arg("tables").spawn().unwrap()).exits(0);
    let results = |path: &str| {
        let (formula, candidates) = match path.split('/').nth(1).unwrap() {
            "arrays" => ("y~x1+x2", " --range x1=20:80 --range x2=0:4"),
            "indexes" | "named-range" | "compressions" | "nothing" => ("y~T+dose+solvent", ""),
            _ => ("y~T+dose+solvent+extra", " --skip-incomplete"),
        };
        let picks = project.json(&format!("suggest {path} --maximize --batch 3{candidates}"));
        let fit = project.json(&format!("regress {path} --formula {formula}"));
        let cells = |list: &Value, keys: [&str; 3]| {
            Vec::from_iter(list.as_array().unwrap().iter().flat_map(|item| keys.map(|key| item[key].clone())))
        };
        (
            picks["columns"].clone(),
            cells(&picks["suggestions"], ["row", "mean", "sd"]),
            cells(&fit["terms"], ["coef", "std_err", "p"]),
        )
    };
    let paths = Vec::from_iter(project.files(&["tables"]).into_keys());
    assert!(paths.len() > 200);
    for clean in paths.iter().filter(|path| path.ends_with("clean.csv")) {
        let expected = results(clean);
        for path in paths.iter().filter(|path| path.starts_with(clean.trim_end_matches("clean.csv")) && *path != clean)
        {
            assert_eq!(results(path), expected, "{path}");
        }
    }
}
