//! One block for several stages, and tables and pages that gather several tasks.

use crate::support::{Project, records};

const DOSES: &str = r#"
[vars]
drugs = ["a", "b"]
unit = { a = "mg", b = "ml", c = "g" }
label = "${drug} in ${unit[drug]}"
[stages."${drug}_rows"]
each.drug = "${drugs}"
op = "row"
matrix.dose = [1, 2]
params.cells = { label = "${label}", twice = "${dose}${dose}" }
[stages."${drug}_table"]
each.drug = "${drugs}"
op = "table"
inputs.table = "${drug}_rows"
params = { columns = [{ column = "dose" }, { column = "label" }], heading.title = "Doses" }
publish."table.csv" = "results/${drug}.csv"
"#;

#[test]
fn each_value_gives_a_stage_that_its_own_block_and_overrides_can_change() {
    let project = Project::toy(&format!("{DOSES}[stages.b_rows]\nmatrix.dose = 3"));
    assert_eq!(project.ran("repro a_table"), "a_rows:2 a_table:1");
    assert_eq!(project.ran("repro"), "b_rows:1 b_table:1");
    assert_eq!(project.read("results/default/a.csv"), "dose,label,twice\n1,a in mg,11\n2,a in mg,22\n");
    assert_eq!(project.read("results/default/b.csv"), "dose,label,twice\n3,b in ml,33\n");
    let behind = project.ok("show a_table --where dose=2").says("a_rows (row): 1 of 1 row").stdout;
    assert!(behind.matches("22").count() == 2 && !behind.contains("11"), "{behind}");

    project.ok("repro c_table --tag more --set stages.c_rows.matrix.dose=4 --set drugs=['b','c']");
    assert_eq!(project.read("results/more/c.csv"), "dose,label,twice\n4,c in g,44\n");
    project.ok("audit");
}

#[test]
fn an_override_reaches_a_name_that_holds_a_dot() {
    let project = Project::toy(DOSES);
    project.ok(r#"repro a_table --tag moved --set stages.a_table.publish."table.csv"=results/doses.csv"#);
    assert_eq!(project.read("results/moved/doses.csv"), "dose,label,twice\n1,a in mg,11\n2,a in mg,22\n");
}

#[test]
fn a_single_table_gets_no_column_for_an_axis_that_is_not_shown() {
    let project = Project::toy(&DOSES.replace("[1, 2]", "1").replace("{ column = \"dose\" }, ", ""));
    project.ok("repro a_table");
    assert_eq!(Vec::from_iter(records(&project.read("results/default/a.csv"))[0].keys()), ["label", "twice"]);
}

#[test]
fn a_program_runs_once_for_each_value_even_if_nothing_names_it() {
    let stage = "each.rep = [1, 2, 3]\nop = 'command'\nparams = { args = ['touch', 'o.txt'], outputs = ['o.txt'] }";
    assert_eq!(Project::toy(&format!("[stages.'run_${{rep}}']\n{stage}")).ran("repro"), "run_1:1 run_2:1 run_3:1");
}

#[test]
fn each_section_of_a_page_shows_and_links_its_own_files() {
    let project = Project::toy(
        r#"
[stages.points]
op = "row"
matrix.group = ["a", "b"]
params.cells = { group = "${group}", x = 1, y = 2 }
publish."table.csv" = "results/${group}.csv"
[stages.plots]
op = "plot"
matrix.group = ["a", "b"]
inputs.tables = "points"
params = { heading.title = "Group ${group}", plot.panels = [{ x.column = "x", y.column = "y" }] }
publish."figure.svg" = "reports/${group}.svg"
[stages.page]
op = "page"
inputs.sections = "plots"
params.heading.title = "Both"
publish."index.md" = "reports/index.md"
"#,
    );
    project.ok("repro");
    let page = project.read("reports/default/index.md");
    let (first, second) = page.split_once("### Group b").unwrap();
    assert!(first.contains("![Group a](a.svg)") && first.contains("/a.csv") && !first.contains("b.csv"), "{page}");
    assert!(second.contains("![Group b](b.svg)") && second.contains("/b.csv") && !second.contains("a.csv"), "{page}");
}

#[test]
fn a_block_must_tell_its_stages_apart() {
    for (more, words) in [
        ("[stages.same]\neach.drug = ['a', 'b']\nop = 'row'", "two stages would be called `same`"),
        ("[stages.'${name}']\neach.name = 'a_rows'\nop = 'row'", "two stages would be called `a_rows`"),
        ("[stages.'${drugg}_x']\neach.drug = 'a'\nop = 'row'", "did you mean `drug"),
        ("[stages.'x${n}']\neach.n.count = 1e9\nop = 'row'", "room for only"),
        ("[stages.'${drug}_x']\nop = 'row'", "has no `each`"),
        ("[stages.'x${n}']\neach.n.glob = 'raw/*.csv'\nop = 'row'", "takes no values from files"),
        ("[stages.c_rows]\nmatrix.dose = 3", "that must list it"),
        ("[defaults.all]\nop = 'row'\neach.drug = 'a'", "defaults declare no stages"),
    ] {
        Project::toy(&format!("{DOSES}{more}")).run("status").exits(2).says("pipeline.toml:").says(words);
    }
}
