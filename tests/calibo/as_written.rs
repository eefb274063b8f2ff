//! Values and bytes reach a user's program as they were written.

use std::collections::BTreeSet;

use crate::support::{Project, TOY, shell};

const PUBLISH: &str = "publish.out = 'results/out'";

#[test]
fn one_programs_table_reaches_the_next_byte_for_byte() {
    let table = "\"\",\"name\"\r\n\"1\",\"'t Hooft\"\r\n\"2\",\"O'Neil\"\r\n";
    let first = shell("first", "cp {x} table.csv", "['table.csv']", "inputs.x.file = 'names.txt'");
    let next = shell("next", "cp {x} out", "['out']", &format!("inputs.x.stage = 'first'\n{PUBLISH}"));
    let project = Project::toy(&(first + &next));
    project.write("names.txt", table);
    project.ok("repro");
    assert_eq!(project.read("results/default/out"), table);
}

#[test]
fn a_float_stays_a_float_and_a_whole_number_whole() {
    let more = "matrix = { share = [0.5, 1.0], depth = 2 }\npublish.out = 'results/${share}'";
    let project = Project::toy(&shell("fit", "echo ${share} ${depth} > out", "['out']", more));
    project.ok("repro");
    let said: BTreeSet<Vec<u8>> = project.published_files().into_values().filter(|bytes| bytes.len() < 9).collect();
    assert_eq!(said, BTreeSet::from([b"0.5 2\n".to_vec(), b"1.0 2\n".to_vec()]));
}

#[test]
fn a_misspelt_value_in_where_is_an_error_that_names_the_nearest() {
    let rows =
        "[stages.rows]\nop = 'row'\nmatrix.organ = ['liver', 'kidney']\nparams.cells = { organ = '${organ}', n = 1 }\n";
    let some = "[stages.some]\nop = 'concat'\ninputs.tables = { stage = 'rows', where.organ = ['liver', 'kidny'] }";
    Project::toy(&format!("{rows}{some}")).run("repro").exits(2).says("did you mean `kidney`?");

    let table = "[stages.both]\nop = 'concat'\ninputs.tables.stage = 'rows'\n[stages.table]\nop = 'table'\n\
                 inputs.table.stage = 'both'\nparams = { heading.title = 'T', columns = [{ column = 'n' }], where.organ = ['liver', 'kidny'] }";
    let project = Project::toy(&format!("{rows}{table}"));
    project.run("repro").exits(1).says("did you mean `kidney`?");
    // A smaller profile may lack a value that is rightly spelt.
    project.edit("pipeline.toml", "kidny", "spleen");
    project.ok("repro");
}

#[test]
fn replicates_are_separate_runs_even_if_the_command_never_names_their_axis() {
    let more = "matrix.rep = [1, 2, 3]\npublish.out = 'results/reps/${rep}'";
    let project = Project::toy(&shell("draw", "echo $$ > out", "['out']", more));
    assert_eq!([project.ran("repro"), project.ran("repro")], ["draw:3", ""]);
    assert_eq!(BTreeSet::from_iter(project.files(&["results/default/reps"]).into_values()).len(), 3);
    // Built-in operations are repeatable, so equal tasks still share a result.
    assert_eq!(Project::toy(&TOY.replace("n = \"${n}\", ", "")).ran("repro"), "rows:1 whole:1");
}

#[test]
fn a_glob_finds_a_shells_files_and_never_the_runs_own() {
    let gather = |glob: &str| {
        let params = r#"{ args = ['sh', '-c', 'cat "$@" > out', '-', '{x}'], outputs = ['out'] }"#;
        let more = format!("inputs.x.file = '{glob}'\npublish.out = 'results/out.csv'");
        let project = Project::toy(&format!("[stages.gather]\nop = 'command'\nparams = {params}\n{more}"));
        ["a", "b", "_old"].iter().for_each(|name| project.write(&format!("raw/{name}.csv"), name));
        assert_eq!([project.ran("repro"), project.ran("repro")], ["gather:1", ""]);
        project.read("results/default/out.csv")
    };
    assert_eq!([gather("raw/[^_]*.csv"), gather("raw/[!_]*.csv"), gather("**/*.csv")], ["ab", "ab", "_oldab"]);
}
