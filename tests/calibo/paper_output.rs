//! Tables and figures that are fit for a paper.

use crate::support::{Output, Project};

const STUDY: &str = r#"
[stages.table]
op = "table"
inputs.table.file = "t.csv"
publish = { "table.tex" = "reports/t.tex", "table.md" = "reports/t.md" }
params.heading.title = "Table 9. 50% & more"
params.best_within = ["kind"]
params.columns = [
    { column = "surrogate" },
    { column = "total_regret", error = "se", digits = 3, best = "lowest" },
    { column = "p", digits = 3 },
]
[stages.figure]
op = "plot"
inputs.tables.file = "t.csv"
publish = { "figure.svg" = "reports/f.svg", "figure.pdf" = "reports/f.pdf" }
params.heading.title = "Regret"
params.plot = { series = "surrogate", width = 3.25, font_size = 8, panels = [{ x.column = "p", y = { column = "total_regret", label = "σ of it" } }] }
"#;

fn rendered() -> Project {
    let project = Project::toy(STUDY);
    let rows = "a,gp,1.5,0.00004,0.00001\na,my_net,-2,0.25,0.04\nb,gp,3,0,0.5\nb,my_net,4,0.1,0.6\n";
    project.write("t.csv", format!("kind,surrogate,total_regret,se,p\n{rows}"));
    project.ok("repro");
    project
}

#[test]
fn the_best_value_is_bold_and_nothing_is_rounded_to_zero() {
    let project = rendered();
    let cells = "| Surrogate | Total regret | p |\n| --- | ---: | ---: |\n\
        | GP | 1.50000 ± 0.00004 | \\< 0.001 |\n\
        | my\\_net | **−2.000 ± 0.250** | 0.040 |\n\
        | GP | **3.000 ± 0** | 0.500 |\n\
        | my\\_net | 4.000 ± 0.100 | 0.600 |\n";
    assert!(project.read("reports/default/t.md").contains(cells), "{}", project.read("reports/default/t.md"));
    let latex = project.read("reports/default/t.tex");
    assert!(latex.contains("\\label{tab:table-9}") && latex.matches("\\bfseries").count() == 2);
}

#[test]
fn a_figure_has_its_width_its_font_size_and_lines_that_differ_without_colour() {
    let project = rendered();
    let svg = project.read("reports/default/f.svg");
    // 3.25 inches are 234 points, and the text is 10.5 units high.
    let units: f64 = svg.split("viewBox='0 0 ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!(svg.contains("width='325'") && (10.5 * 234.0 / units - 8.0).abs() < 1e-9);
    assert!(svg.contains("stroke-dasharray='none'") && svg.contains("stroke-dasharray='6 2'") && svg.contains(">GP<"));
    project.run("repro --set stages.figure.params.plot.font_size=30").exits(1).says("too narrow");
}

#[test]
fn the_studys_tables_show_no_error_and_no_p_value_as_zero() {
    for (path, bytes) in Project::finished().files(&["reports/smoke/tables"]) {
        let text = String::from_utf8(bytes).unwrap();
        let mut errors = text.split("± ").skip(1).filter_map(|rest| rest.split([' ', '*']).next());
        assert!(errors.all(|error| error == "0" || error.parse() != Ok(0.0)), "{path}");
    }
}

#[test]
#[ignore = "it needs pdflatex and poppler; .ci/extended runs it"]
fn latex_compiles_every_table_with_a_vector_figure_whose_font_is_embedded() {
    let project = rendered();
    let study = Project::finished().files(&["reports/smoke/tables"]);
    let tables: Vec<&String> = study.keys().filter(|path| path.ends_with(".tex")).collect();
    study.iter().for_each(|(path, bytes)| project.write(path, bytes));
    let inputs: String = tables.iter().map(|path| format!("\\input{{{path}}}\\clearpage\n")).collect();
    let body = format!(
        "See Table~\\ref{{tab:table-9}}. \\input{{reports/default/t}} \\includegraphics{{reports/default/f.pdf}}\n{inputs}"
    );
    project.write(
        "paper.tex",
        format!(
            "\\documentclass{{article}}\\usepackage{{booktabs,graphicx}}\\begin{{document}}\n{body}\\end{{document}}"
        ),
    );
    let run = |program: &str, arguments: &[&str]| {
        Output::of(project.command(program).args(arguments).spawn().unwrap()).exits(0).stdout
    };
    let logs = [(); 2].map(|()| run("pdflatex", &["-halt-on-error", "-interaction=nonstopmode", "paper.tex"]));
    assert!(tables.len() > 15 && !logs[1].contains("undefined") && !logs[1].contains("multiply"), "{}", logs[1]);
    assert!(run("pdftotext", &["paper.pdf", "-"]).contains("See Table 1."));
    let fonts = run("pdffonts", &["reports/default/f.pdf"]);
    assert!(fonts.contains("DejaVuSans") && fonts.contains("yes yes yes"), "{fonts}");
    assert!(run("pdftotext", &["reports/default/f.pdf", "-"]).contains("σ of it"));
    assert!(run("pdfinfo", &["reports/default/f.pdf"]).contains(" 234 x "));
}
