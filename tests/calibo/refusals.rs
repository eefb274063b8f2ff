//! Bad TOML gets an error that points at its line, and nothing gets a panic.

use calibo::stats::Formula;
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use crate::support::{Project, TOY};

#[test]
fn mistakes_are_pointed_at() {
    for (old, new, line, words) in [
        ("{ stage = \"rows\" }", "{ stage = \"row\" }", 10, "did you mean `rows`?"),
        ("{ stage = \"rows\" }", "{ stage = \"whole\" }", 10, "a cycle: whole needs whole"),
        ("{ stage = \"rows\" }", "{ stage = \"rows\", where.m = 1 }", 10, "unknown axis `m`"),
        (
            "{ stage = \"rows\" }",
            "{ stage = \"rows\", where.n = 4 }",
            10,
            "in the axis `n` of `rows`: unknown value `4`",
        ),
        ("{ stage = \"rows\" }", "{ file = \"gone.csv\" }", 10, "there is no file gone.csv"),
        ("inputs.tables", "inputs.table", 10, "did you mean `tables`?"),
        ("inputs.tables", "input.tables", 10, "did you mean `inputs`?"),
        ("params.cells", "params.cell", 7, "did you mean `cells`?"),
        ("op = \"concat\"", "op = \"concat\"\nparams.format = \"parqet\"", 10, "did you mean `parquet`?"),
        ("op = \"row\"", "op = \"rows\"", 5, "unknown operation"),
        ("${scale}", "${scael}", 7, "did you mean `scale`?"),
        ("scale = 2", "scale = \"${scale}\"", 3, "refers to itself"),
        ("scale = 2", "scale = nan", 3, "must be finite"),
        ("scale = 2", "scale = ", 3, "not valid TOML"),
        ("results/whole.csv", "results/../../whole.csv", 11, "may not write"),
        ("results/whole.csv", "results/whole/", 11, "a folder is published to a folder"),
        ("[1, 2, 3]", "{ glob = \"raw/*.csv\" }", 6, "no file matches `raw/*.csv`"),
        ("{ stage = \"rows\" }", "{ file = \"raw/a**\" }", 10, "nor a valid pattern"),
        ("op = \"row\"", "op = \"row\"\nthreads = 0", 6, "`threads` must be a whole number from 1"),
        ("op = \"row\"", "op = \"row\"\nmemory = 4000", 6, "a number with its unit"),
        ("op = \"row\"", "op = \"row\"\nretries = -1", 6, "`retries` must be a whole number from 0"),
        ("\"table.csv\"", "\"tabel.csv\"", 8, "did you mean `table.csv`?"),
        (
            "matrix.n = [1, 2, 3]",
            "matrix.n = [1, 2]\npublish.x = \"results/x\"",
            7,
            "both rows[n=1] and rows[n=2] write",
        ),
    ] {
        Project::toy(&TOY.replace(old, new)).run("repro").exits(2).says(&format!("pipeline.toml:{line}:")).says(words);
    }
}

#[test]
fn a_wrong_setting_is_traced_to_the_variable_that_holds_it() {
    let project = Project::study();
    let file = "stages/paper/methods.toml";
    project.edit(file, "members = 10", "membres = 10");
    let line = 1 + project.read(file).lines().position(|line| line.contains("membres")).unwrap();
    project.run("status").exits(2).says(&format!("{file}:{line}:")).says("did you mean `members`?");
}

#[test]
fn wrong_options_are_refused() {
    let project = Project::study();
    project.run("repro tabel7").exits(2).says("did you mean `table7`?");
    project.run("repro --profile smok").exits(2).says("did you mean `smoke`?");
    project.run("repro --set step=3").exits(2).says("did you mean `steps`?");
    project.run("repro --set steps=many").exits(2).says("--set:1: `steps`");
    project.run("repro --set steps=3 --tag quick").exits(2).says("a profile's name");
    project.run("repro --tag ../out").exits(2).says("cannot name a folder");
    project.run("repro table7 --repin").exits(2).says("none of the targets is a pinned stage");
    project.run("-C data repro").exits(2).says("there is no pipeline.toml");
}

#[test]
fn monsters_are_refused_within_a_gigabyte() {
    let formula = format!("[stages.fit]\nop = 'ols'\nparams.formula = 'y ~ {}x'", "(".repeat(100_000));
    let chain: String =
        (0..5000).map(|i| format!("[stages.s{i}]\nop = 'concat'\ninputs.tables.stage = 's{}'\n", i + 1)).collect();
    let axes: String =
        (0..32).map(|axis| format!("\nmatrix.a{axis}.count = {}", if axis < 19 { 2 } else { 1 })).collect();
    for (toml, words) in [
        (
            TOY.replace("[1, 2, 3]", "{ count = 1000 }\nmatrix.a.count = 1000\nmatrix.b.count = 1000"),
            "1000000000 tasks",
        ),
        ("include = ['pipeline.toml']".to_owned(), "makes a cycle"),
        (format!("vars.x = {}", "[".repeat(100_000)), "not valid TOML"),
        (format!("vars.x = {}", "{a=".repeat(100_000)), "not valid TOML"),
        (format!("vars{} = 1", ".a".repeat(100_000)), "not valid TOML"),
        (formula.clone(), "cannot read the formula"),
        (formula.replace('(', "a*"), "more than 1000 terms"),
        (chain, "stages form a chain"),
        (TOY.replace("[1, 2, 3]", &format!("1{axes}")), "at most 32 axes"),
        (format!("targets = {{ a = ['b', 'rows'], b = ['a'] }}\n{TOY}"), "a cycle: a lists b lists a"),
    ] {
        Project::toy(&toml).limited("ulimit -v 1000000", "repro").exits(2).says(words);
    }
    let project = Project::study();
    project.limited("ulimit -v 1000000", "repro --set steps=6000").exits(2).says("at most 5000 observations, not 6010");
    project.write("t.csv", (0..7000).fold("x,y\n".to_owned(), |text, row| text + &format!("{row},{}\n", row % 7)));
    let run = "run t.csv --test t.csv --surrogate gp --acquisition ei --iterations 6000";
    project.limited("ulimit -v 1000000", run).exits(2).says("at most 5000 observations, not 6010");
}

const PIECES: [&str; 26] = [
    "${", "}", "{", "[", "]", ".", "$", "\"", "'", "=", "\n", " ", "é", "\u{0}", "n", "scale", "count", "stage", "-1",
    "1e308", "~", "*", ":", "+", ",", "\\",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_makes_a_parser_panic(pieces in prop::collection::vec(select(&PIECES[..]), 0..9), noise in ".{0,12}", at in 0..TOY.len()) {
        let text = pieces.concat();
        for formula in [format!("y ~ {text}"), noise.clone()] {
            // What parses must print as a formula that parses too.
            prop_assert!(formula.parse::<Formula>().map_or(true, |formula| formula.to_string().parse::<Formula>().is_ok()));
        }
        let template = TOY.replace("\"${scale}\"", &serde_json::to_string(&format!("${{{text}{noise}}}{text}")).unwrap());
        for toml in [template, format!("{}{text}{}", &TOY[..at], &TOY[at..]), format!("{}{noise}", &TOY[..at])] {
            let output = Project::toy(&toml).run("status");
            prop_assert!(matches!(output.status, Some(0 | 2)), "{}\n{}", toml, output.stderr);
        }
    }
}
