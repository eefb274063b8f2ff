//! What `suggest` writes holds all that the user typed, and a campaign goes from workbook to workbook.

use std::io::{self, Cursor};

use calibo::table::{Table, Values};
use calibo_table::{
    amend::{self, Changes, Format},
    read::{self, Options},
};
use zip::ZipArchive;

use crate::{
    support::{BINARY, Output, Project, files, records, repository},
    typed_files::{one_sheet, sheet, workbook},
};

fn part(project: &Project, file: &str, name: &str) -> String {
    let mut archive = ZipArchive::new(Cursor::new(std::fs::read(project.path(file)).unwrap())).unwrap();
    io::read_to_string(archive.by_name(name).unwrap()).unwrap()
}

fn table(project: &Project, file: &str) -> Table {
    read::file(&project.path(file), &Options::default()).unwrap()
}

#[test]
fn a_text_file_comes_back_as_it_was_typed_with_the_picks_in_its_own_spelling() {
    let project = Project::toy("");
    let lines = [
        ";row;line;dose;yield;note",
        ";;;mg;%;",
        "S-01;A;007;0,50;80%; =as typed ",
        "S-07;B;010; 1,25 ;85,5%;\"a;b\"",
        "Total;;;;165,5%;",
    ];
    project.write("t.csv", format!("Trial 7\r\n\r\n{}\r\n", lines.join("\r\n")));
    let before = project.read("t.csv");
    let options =
        "--maximize --levels row=-OMe --levels line=007 --categorical line --levels dose=2.5 --ignore note --whole";
    project.ok(&format!("suggest t.csv {options} --out next.csv"));
    let kept = lines[1..].join(";\r\n");
    let expected = format!("Trial 7\r\n\r\n{};calibo_round\r\n{kept};\r\n;'-OMe;007;2,5;pending;;1\r\n", lines[0]);
    assert_eq!([project.read("next.csv"), project.read("t.csv")], [expected, before]);
    project.ok(&format!("suggest t.csv {options} --out next.xlsx"));
    let xml = part(&project, "next.xlsx", "xl/worksheets/sheet1.xml");
    for cell in ["Trial 7</t>", ">007</t>", ">=as typed</t>", "<v>1.25</v>", ">85.5%</t>", ">-OMe</t>", ">Total</t>"] {
        assert!(xml.contains(cell), "{cell} in {xml}");
    }
    for file in ["next.csv", "next.xlsx"] {
        let again = options.replace("--whole", "--levels row=A,B").replace("--levels row=-OMe ", "");
        project.ok(&format!("suggest {file} {again}")).says("2 measured, 0 failed, 1 pending").says("from 0.5 to 2.5");
    }
}

#[test]
fn percentages_go_from_text_to_workbook_and_back_under_a_stated_decimal_comma() {
    let project = Project::toy("");
    project.write("t.csv", "x\ty\n1,5%\t80,5%\n2,5%\t70%\n");
    let options = "--maximize --decimal comma --levels x=3.5%,4.5%,5.5% --whole --out";
    for (from, to) in [("t.csv", "a.xlsx"), ("a.xlsx", "b.xlsx"), ("b.xlsx", "c.csv")] {
        project.ok(&format!("suggest {from} {options} {to}")).says("from 1.5 to 5.5");
    }
    let mut settings = Vec::from_iter(records(&project.read("c.csv")).into_iter().map(|row| row["x"].clone()));
    settings.sort();
    assert_eq!(settings, ["1,5%", "2,5%", "3,5%", "4,5%", "5,5%"]);
}

#[test]
fn a_workbook_keeps_its_formulas_formats_and_other_sheets() {
    let project = Project::toy("");
    let rows = "Trial 7;Day|x|y;@45351|1|~0.8;@45352|=2|~0.9||redo;|3|;Mean||=0.85";
    project
        .write("t.xlsx", workbook(&[("visible", sheet(rows, &["A1:C1"])), ("visible", sheet("Stock|5", &[]))], false));
    project
        .ok("suggest t.xlsx --maximize --ignore Day --levels x=3,4 --batch 2 --whole --out next.xlsx")
        .says("margin");
    for name in ["xl/worksheets/1.xml", "xl/styles.xml", "xl/workbook.xml"] {
        assert_eq!(part(&project, "next.xlsx", name), part(&project, "t.xlsx", name));
    }
    let xml = part(&project, "next.xlsx", "xl/worksheets/0.xml");
    for kept in [
        r#"<c r="A3" s="1"><v>45351</v></c>"#,
        r#"<c r="B4"><f>A1</f><v>2</v></c><c r="C4" s="2"><v>0.9</v></c>"#,
        r#"<row r="6"><c t="inlineStr"><is><t>Mean</t></is></c><c/><c><f>A1</f><v>0.85</v></c></row>"#,
        r#"<t>redo</t>"#,
        r#"<mergeCell ref="A1:C1"/>"#,
    ] {
        let bare =
            |xml: &str| String::from_iter(xml.split(" r=\"").map(|rest| rest.split_once('"').map_or(rest, |it| it.1)));
        assert!(bare(&xml).contains(&bare(&format!(" r=\"\"{kept}"))), "{kept} in {xml}");
    }
    let next = table(&project, "next.xlsx");
    assert_eq!(next.texts("y").unwrap(), ["0.8", "0.9", "pending", "pending"]);
    assert_eq!((next.texts("calibo_round").unwrap().concat(), next.line(3)), ("11".into(), Some(7)));
    project.write("t.xlsx", one_sheet("x|y;1|1;2|3;3|=\"\""));
    project.run("suggest t.xlsx --maximize --whole --out other.xlsx").exits(2).says("cell B4 holds a formula");
}

#[test]
fn the_users_columns_and_row_names_stay_beside_calibos() {
    let project = Project::toy(
        "stages.a = { op = 'concat', inputs.tables.file = 't.csv', publish.'table.csv' = 'results/a.csv' }",
    );
    project.write(
        "t.csv",
        "\"\",\"line\",\"predicted_mean\",\"y\"\n\"S-01\",1,5,1\n\"S-07\",2,3,2\n\"S-09\",3,4,\n\"S-12\",4,9,\n",
    );
    project.ok("repro");
    assert_eq!(records(&project.read("results/default/a.csv"))[1]["row_name"], "S-07");
    for picks in ["picks.csv", "picks.xlsx", "picks.parquet"] {
        project.ok(&format!("suggest t.csv --maximize --batch 2 --out {picks}"));
        assert_eq!(table(&project, picks).texts("row_name").unwrap().concat().len(), "S-09S-12".len());
        let columns = project.json(&format!("suggest {picks} --maximize"))["columns"].clone();
        assert_eq!(
            [&columns[0]["name"], &columns[1]["name"], &columns[2]],
            [&"line".into(), &"predicted_mean".into(), &serde_json::Value::Null]
        );
    }
    project.ok("suggest t.csv --maximize --batch 2 --whole --out next.parquet");
    assert_eq!(table(&project, "next.parquet").texts("y").unwrap(), ["1", "2", "pending", "pending"]);
    project.ok("suggest next.parquet --maximize --range line=1:9 --range predicted_mean=1:9 --whole --out last.csv");
    assert_eq!(table(&project, "last.csv").texts("calibo_round").unwrap(), ["", "", "1", "1", "2"]);
}

/// Fills in the pending rows of a workbook, as the laboratory of the manual would.
fn measure(project: &Project, file: &str) {
    let sheet = table(project, file);
    let rows = Vec::from_iter((0..sheet.rows()).filter(|&row| sheet.texts("Yield").unwrap()[row] == "pending"));
    let pending = sheet.select(&rows);
    let [heat, catalyst] = ["Temperature", "Catalyst"].map(|name| pending.numbers(name).unwrap());
    let solvents = pending.texts("Solvent").unwrap();
    let result = |row: usize| {
        let loss = (heat[row] - 90.0).powi(2) / 60.0 + 4.0 * libm::log(catalyst[row] / 2.0).powi(2);
        let percent = 90.0 - loss - if solvents[row] == "water" { 9.0 } else { 0.0 };
        if heat[row] > 110.0 { "failed".into() } else { format!("{percent:.1}%") }
    };
    let purities = heat.iter().map(|heat| format!("{:.1}%", 100.0 - (heat / 50.0).powi(4)));
    let cells = [("Purity", purities.collect()), ("Yield", (0..rows.len()).map(result).collect())];
    let cells = Table::new(cells.map(|(name, cells)| (name, Values::Texts(cells)))).unwrap();
    let bytes = std::fs::read(project.path(file)).unwrap();
    let changes = Changes { rows, cells, labels: Vec::new() };
    project.write(file, amend::file(&bytes, file, &Options::default(), &changes, Format::Workbook).unwrap());
}

/// With `CALIBO_UPDATE_DOCS=1`, this writes what was printed, and the plot, into the manual.
#[test]
fn the_manuals_campaign_prints_what_the_manual_shows() {
    let project = Project::holding(&files(&repository("examples"), &["lab.xlsx"]));
    let page = std::fs::read_to_string(repository("docs/your-data.md")).unwrap();
    let block = |kind: &str, place: usize| {
        page.split(&format!("```{kind}\n")).nth(place + 1).unwrap().split("```").next().unwrap()
    };
    let run = |place: usize| {
        let script = format!("calibo() {{ \"$0\" \"$@\"; }}\n{}", block("bash", place));
        Output::of(project.command("sh").args(["-ec", &script, BINARY]).spawn().unwrap())
    };
    let refusal = run(0).exits(2).stderr;
    assert!(refusal.ends_with(block("text", 0)), "{refusal}");
    run(1).exits(0);
    assert_eq!(project.read("lab.calibo.toml"), block("toml", 0));
    // A purity that is typed into a new row becomes a percentage, like those above it.
    let xml = part(&project, "lab-1.xlsx", "xl/worksheets/sheet1.xml");
    let format = |cell: &str| xml.split_once(&format!("r=\"{cell}\" s=\"")).unwrap().1.split('"').next();
    assert_eq!([format("E11"), format("E14")], [format("E10"); 2]);
    measure(&project, "lab-1.xlsx");
    run(2).exits(0);
    measure(&project, "lab-2.xlsx");
    let printed = run(3).exits(0).stdout;
    if std::env::var_os("CALIBO_UPDATE_DOCS").is_some() {
        std::fs::write(repository("docs/your-data.md"), page.replace(block("text", 1), &printed)).unwrap();
        std::fs::copy(project.path("progress.svg"), repository("docs/progress.svg")).unwrap();
    } else {
        assert_eq!(printed, block("text", 1));
    }
    let last = table(&project, "lab-3.xlsx");
    assert_eq!(last.texts("calibo_round").unwrap().concat(), "111122223333");
    let first = table(&project, "lab.xlsx");
    assert!(first.columns().all(|(name, _)| last.texts(name).unwrap().starts_with(&first.texts(name).unwrap())));
    let plot = project.read("progress.svg");
    for words in [">Round<", ">Predicted against measured<", ">Effect of Solvent<", ">THF<", ">Failed<"] {
        assert!(plot.contains(words), "{words}");
    }
    // The last pick's number stands in the panel of progress, and in that of each input.
    assert!(plot.matches("text-anchor='middle'>4</text>").count() >= 4);
    assert_eq!(
        std::fs::read(project.path("lab.xlsx")).unwrap(),
        std::fs::read(repository("examples/lab.xlsx")).unwrap()
    );
}
