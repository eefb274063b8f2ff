//! `text`, reports of several pages, and the way from a cell back to its runs.

use serde_json::{Value, json};

use crate::support::{Project, TOY, records};

const STUDY: &str = r#"
[stages.macros]
op = "text"
inputs = { template.file = "in.tex", fit.file = "fit.csv" }
params.words.who = "R&D"
params.values.slope = { of = "fit", where.term = "x_1", column = "coef", error = "se", digits = 1 }
params.values.term = { of = "fit", where.n = 7, column = "term" }
params.values.n = { of = "fit", where.term = "x_1", column = "n" }
params.values.kinds = { of = "fit", column = "kind", tally = true }
publish."text.tex" = "reports/out.tex"
"#;
const FIT: &str = "term,coef,se,n,kind\nx_1,-2.46,0.31,12,a\n<b>5%*,1,0.2,7,b\nz,3.5,,9,b\n";

fn study(template: &str) -> Project {
    let project = Project::toy(STUDY);
    project.write("fit.csv", FIT);
    project.write("in.tex", template);
    project
}

#[test]
fn values_are_rounded_and_escaped_and_the_audit_notices_an_old_one() {
    let project =
        study("\u{feff}\\newcommand{\\slope}{{{slope}}}%\r\n{{ term }} {{\\bf {{n}}}} {{who}}: {{kinds}} {{}}");
    project.ok("repro");
    let expected =
        "\\newcommand{\\slope}{$-$2.5 $\\pm$ 0.3}%\n$<$b$>$5\\%$*$ {{\\bf 12}} R\\&D: b (2 of 3), a (1 of 3) {{}}\n";
    assert_eq!(project.read("reports/default/out.tex"), expected);
    project.ok("audit");
    project.edit("fit.csv", "-2.46", "-2.66");
    project.run("audit").exits(1).says("macros");
    project.ok("repro");
    project.edit("reports/default/out.tex", "2.7", "2.5");
    project.run("audit").exits(1).says("out.tex");
}

#[test]
fn a_label_starts_no_list_and_rounding_adds_no_digit() {
    let project = Project::toy(
        "[stages.text]\nop = 'text'\ninputs = { template.file = 'in.md', t.file = 't.csv' }\npublish.'text.md' = 'reports/t.md'\n\
         params.values = { a = { of = 't', column = 'a' }, b = { of = 't', column = 'b', label = true }, \
         c = { of = 't', column = 'c', significant = 3 } }",
    );
    project.write("t.csv", "a,b,c\n2) x,1.10,9.996\n");
    project.write("in.md", "{{a}} {{b}} {{c}}");
    project.ok("repro");
    assert_eq!(project.read("reports/default/t.md"), "2\\) x 1.10 10.0\n");
}

#[test]
fn an_empty_cell_is_counted_in_a_tally_and_a_number_is_a_word() {
    let project = study("{{kinds}}; {{slope}}; {{who}}");
    project.edit("fit.csv", "0.31,12,a", ",12,");
    project.edit("pipeline.toml", "tally = true", "tally = true, if_empty = 'none'");
    project.edit("pipeline.toml", "digits = 1", "digits = 1, if_empty = 'unknown'");
    project.edit("pipeline.toml", "\"R&D\"", "100");
    project.ok("repro");
    assert_eq!(project.read("reports/default/out.tex"), "b (2 of 3), none (1 of 3); unknown; 100\n");
}

#[test]
fn a_value_that_is_unknown_ambiguous_empty_or_unrounded_is_refused() {
    study("fine\n{{slpoe}}").run("repro").exits(1).says("in.tex:2").says("did you mean `slope`?");
    for (old, new, cause) in [
        ("where.n = 7", "where.kind = 'b'", "2 rows of `fit` match"),
        ("where.n = 7", "where = { n = 7, kind = 'a' }", "0 rows of `fit` match"),
        ("of = \"fit\", where.n", "of = \"fat\", where.n", "unknown input `fat`"),
        ("column = \"n\"", "column = \"coef\"", "no rounding is stated for -2.46"),
        ("where.n = 7, column = \"term\"", "where.n = 9, column = \"se\"", "its cell of `se` is empty"),
        ("\"x_1\", column = \"coef\"", "\"z\", column = \"coef\"", "its cell of `se` holds no number"),
        ("error = \"se\"", "interval = ['se', 'kind']", "its cell of `kind` holds no number"),
    ] {
        let project = study("{{n}}");
        project.edit("pipeline.toml", old, new);
        project.run("repro").exits(1).says(cause);
    }
}

#[test]
fn a_cell_stays_text_on_a_page_and_a_shared_note_stands_once() {
    let project = study("");
    project.write("in.md", "## Result\n\nThe term *{{term}}* matters.\n");
    let table = |name: &str| {
        format!(
            "[stages.{name}]\nop = 'table'\ninputs.table.file = 'fit.csv'\nparams.columns = [{{ column = 'n' }}]\n\
             params.heading = {{ title = '{name}', notes = ['Shared.', 'Of {name}.', 'Of all.'] }}\n"
        )
    };
    let page = "[stages.page]\nop = 'page'\ninputs.sections = ['macros', ['one', 'two'], [], 'three']\n\
        params = { heading = { title = 'T', notes = ['Of all.'] }, pages.three = \"What's left\" }\n\
        publish = { 'index.html' = 'reports/index.html', 'pages/' = 'reports/pages/' }\n";
    let text = STUDY.replace(".tex", ".md");
    project.write("pipeline.toml", [&text, &table("one"), &table("two"), &table("three"), page].concat());
    project.ok("repro");
    let [first, second] =
        ["index", "pages/whats-left"].map(|name| project.read(&format!("reports/default/{name}.html")));
    assert!(first.contains("<h2>Result</h2>") && first.contains("<em>&lt;b&gt;5%*</em>"), "{first}");
    let counts = |page: &str| ["Shared.", "Of all.", "See note 1.", "Of three."].map(|note| page.matches(note).count());
    assert_eq!([counts(&first), counts(&second)], [[1, 1, 2, 0], [1, 1, 0, 1]]);
    project.ok("repro --tag linked --set stages.page.params.links.index=Home");
    assert!(project.read("reports/linked/pages/whats-left.html").contains("<a href=\"../index.html\">Home</a>"));
    assert!(project.read("reports/linked/pages/whats-left.md").contains("[Home](../README.md)"));
    project.run("repro --set stages.page.params.pages.twoo=Two").exits(1).says("unknown section `twoo`");
    project.run("repro --set stages.page.params.pages.two=lineage").exits(2).says("titles that differ");
}

fn step<'a>(trail: &'a Value, stage: &str) -> &'a Value {
    trail["behind"].as_array().unwrap().iter().find(|step| step["stage"] == stage).unwrap()
}

#[test]
fn a_mean_leads_back_to_the_runs_that_give_it_even_without_a_cache() {
    let project = Project::finished().without_cache();
    let trail = project.json("show main_table2 --where surrogate=DE --where acquisition=AVG --rows 100");
    let (parts, runs) = (step(&trail, "tuning_parts"), step(&trail, "tuning_runs")["runs"].as_array().unwrap());
    assert_eq!(runs.len(), 6 * 3);
    assert!(runs.iter().flat_map(Value::as_str).all(|run| run.contains("surrogate=de") && !run.contains("random")));
    let column = parts["columns"].as_array().unwrap().iter().position(|name| name == "total_regret").unwrap();
    let regrets =
        parts["rows"].as_array().unwrap().iter().map(|row| row[column].as_str().unwrap().parse::<f64>().unwrap());
    let table = records(&project.read("results/smoke/main_table2.csv"));
    let row = table.iter().find(|row| row["surrogate"] == "DE" && row["acquisition"] == "AVG").unwrap();
    assert!((regrets.sum::<f64>() / 18.0 - row["total_regret"].parse::<f64>().unwrap()).abs() < 1e-12);

    // A coefficient rests on every row of its fit, and so on all runs but random search's.
    let trail = project.json("show table7_beside --where term=DE");
    assert_eq!(step(&trail, "synthetic_runs")["runs"].as_array().unwrap().len(), 4 * 5 * 3);
    let trail = project.json("show table7 --where term=DE");
    assert_eq!(step(&trail, "synthetic_fit")["rows"][0][0], json!("calibration_mse:surrogate[DE]"));
    // Only `mnist` has recalibrated runs, so only its plain ones are set against them.
    let trail = project.json("show verdicts --where claim=6 --where subject=gp");
    assert!(
        ["tuning_runs", "recalibration_runs"].iter().all(|it| step(&trail, it)["runs"].as_array().unwrap().len() == 3)
    );
    assert_eq!(step(&project.json("show table5 --where beta=1.0"), "table5")["row_count"], 4);
    project.run("show table7 --where term=Ackly").exits(2).says("did you mean `Ackley`?");
    project.run("show table7 --where trem=DE").exits(2).says("did you mean `term`?");
    project.run("show tuning_runs --where seed=0").exits(2).says("needs one table");
}

#[test]
fn a_profile_extends_another_but_not_itself() {
    let profiles = "[profiles.a.vars]\nscale = 7\n[profiles.b]\nextends = 'a'\n[profiles.c]\nextends = 'b'\n";
    let project = Project::toy(&format!("{TOY}{profiles}"));
    project.ok("repro --profile c");
    assert_eq!(project.read("results/c/whole.csv"), "n,scale\n1,7\n2,7\n3,7\n");
    project.edit("pipeline.toml", "extends = 'a'", "extends = 'c'");
    project.run("repro --profile c").exits(2).says("extends itself");
}
