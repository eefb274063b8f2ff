//! What a workflow from another tool relies on: its files' names, neighbours and order, and a sample sheet.

use crate::{
    support::{Project, shell},
    watching::printing,
};

/// A stage that runs `command` with the paths of the input `x` as its arguments.
fn given(command: &str, inputs: &str) -> String {
    printing("use", command, &format!("inputs.x = {inputs}"))
        .replace("']\nparams.outputs", "', 'sh', '{x}']\nparams.outputs")
}

#[test]
fn an_input_keeps_its_name_and_its_index_lies_beside_it() {
    let inputs = "[{ file = 'a/ref.fa' }, { file = 'a/ref.fa.fai' }, { file = 'b/ref.fa' }, { file = 'b/ref.fa.fai' }, { file = 'scans.tar.gz' }]";
    let project = Project::toy(&given("cat $1.fai $3.fai; basename $5; cat inputs/x/*/*", inputs));
    for file in ["a/ref.fa", "a/ref.fa.fai", "b/ref.fa", "b/ref.fa.fai", "scans.tar.gz"] {
        project.write(file, format!("{file}\n"));
    }
    project.ok("repro");
    let each_once = "a/ref.fa\na/ref.fa.fai\nb/ref.fa\nb/ref.fa.fai\nscans.tar.gz\n";
    assert_eq!(project.read("results/default/use"), format!("a/ref.fa.fai\nb/ref.fa.fai\nscans.tar.gz\n{each_once}"));
    project.write("other.tar.gz", "scans.tar.gz\n");
    project.edit("pipeline.toml", "scans.tar.gz", "other.tar.gz");
    assert_eq!(project.ran("repro"), "use:1");
}

#[test]
fn a_files_name_is_never_read_as_a_command() {
    let name = "a b; echo $(id).tar.gz";
    let project = Project::toy(&given("basename \"$1\"; cat {x}; basename {x}", &format!("{{ file = '{name}' }}")));
    project.write(name, "text\n");
    project.ok("repro");
    assert_eq!(project.read("results/default/use"), format!("{name}\ntext\na_b__echo___id_.tar.gz\n"));
}

#[test]
fn an_index_is_never_older_than_its_data() {
    let publish = "publish = { 'aln.bam' = 'results/aln.bam', 'aln.bai' = 'results/aln.bai' }";
    let align = shell("align", "head -c 9000000 /dev/zero > aln.bam; echo i > aln.bai", "['aln.*']", publish);
    let project = Project::toy(&(align + &given("[ $1 -ot $2 ] && echo older || echo fine", "{ stage = 'align' }")));
    for _ in 0..2 {
        project.ok("repro");
        let time = |name: &str| project.path("results/default").join(name).metadata().unwrap().modified().unwrap();
        assert!(time("aln.bai") >= time("aln.bam"));
        assert_eq!(project.read("results/default/use"), "fine\n");
        project.edit("pipeline.toml", "head -c 9", "head -c 91");
    }
}

const EACH: &str = "echo ${sample} > out";

#[test]
fn a_program_gathers_in_the_order_that_was_written() {
    let each = shell("each", EACH, "['out']", "matrix.sample = ['S1', 'S2', 'S10']");
    let project = Project::toy(&(each + &given("cat $@", "{ stage = 'each' }")));
    project.ok("repro");
    assert_eq!(project.read("results/default/use"), "S1\nS2\nS10\n");
    project.edit("pipeline.toml", "'S1', 'S2'", "'S2', 'S1'");
    assert_eq!(project.ran("repro"), "use:1");
    assert_eq!(project.read("results/default/use"), "S2\nS1\nS10\n");
}

#[test]
fn a_sample_sheet_gives_a_task_for_each_row_however_it_was_saved() {
    let each =
        shell("each", "echo ${sample} ${dose} ${site} > out", "['out']", "matrix.sample = { rows = 'samples.csv' }");
    let project = Project::toy(&(each + &given("cat $@", "{ stage = 'each' }")));
    project.write("samples.csv", "sample,dose,site\n010,0.5,NA\n007,1.0,EU\n1e5,2,EU\n");
    assert_eq!(project.ran("repro"), "each:3 use:1");
    assert_eq!(project.read("results/default/use"), "010 0.5 NA\n007 1.0 EU\n1e5 2 EU\n");
    for saved in [
        "\u{feff}sample\tdose\tsite\r\n010\t0.5\tNA\r\n\r\n007\t1.0\tEU\r\n1e5\t2\tEU\r\n",
        "Our samples\n\nsample;dose;site\n010;0,5;NA\n007;1,0;EU\n1e5;2;EU\n",
    ] {
        project.write("samples.csv", saved);
        assert_eq!(project.ran("repro"), "", "{saved}");
    }
    project.write("samples.csv", "sample,dose,site,remark\n010,0.5,NA,late\n007,1.0,EU,\n1e5,3,EU,\n");
    assert_eq!(project.ran("repro each"), "each:1");
    assert_eq!(project.ran("repro each --where sample=007 --force"), "each:1");
    for (sheet, words) in [
        ("sample,dose,site\na,1,EU\na,1,EU\n", "rows 1 and 2"),
        ("sample,dose,site\n", "no rows"),
        ("sample,dosis,site\na,1,EU\n", "did you mean `dosis`"),
    ] {
        project.write("samples.csv", sheet);
        project.run("repro").exits(2).says(words).says("pipeline.toml:");
    }
}

#[test]
fn a_sample_sheet_loses_no_row_and_rewrites_no_cell() {
    let each = shell("each", "echo ${id} ${x} > out", "['out']", "matrix.s = { rows = 's.csv' }");
    let project = Project::toy(&(each + &given("cat $@", "{ stage = 'each' }")));
    for (sheet, tasks) in [
        ("id,x\nNuclear,a.fq\nCytosol,b.fq\nTotal,c.fq\n", "Nuclear a.fq\nCytosol b.fq\nTotal c.fq\n"),
        ("id,x\n1,10\n2,20\n3,30\n4,40\ncontrol,\n", "1 10\n2 20\n3 30\n4 40\ncontrol\n"),
        ("id;x\n1.001;1,5\n1.002;2,5\n", "1.001 1,5\n1.002 2,5\n"),
        ("id,x\na,\"1,2\"\nb,\"3,4\"\n", "a 1,2\nb 3,4\n"),
        ("id\tx\na\t1,2\nb\t5%\n", "a 1,2\nb 5%\n"),
        ("id;x;y\na;2.125;1,2\nb;1.250;3,4\n", "a 2.125\nb 1.250\n"),
    ] {
        project.write("s.csv", sheet);
        project.ok("repro");
        assert_eq!(project.read("results/default/use"), tasks);
    }
    for sheet in ["id,x\na,1\nb,2,3\n", "1,2\n3,4\n", "id,,x\na,b,1\n"] {
        project.write("s.csv", sheet);
        let refusal = project.run("repro").exits(2).says("s.csv, line").stderr;
        assert!(!refusal.contains("--header-line"), "{refusal}");
    }
    project.edit("pipeline.toml", "'s.csv'", "'s.csv', sheet = 'a'");
    project.run("repro").exits(2).says("takes only `rows`, and not `sheet`");
}

#[test]
fn one_stage_can_be_forced_alone() {
    let each = shell("each", EACH, "['out']", "matrix.sample = ['a', 'b']");
    let project = Project::toy(&(each + &given("cat $@", "{ stage = 'each' }")));
    project.ok("repro");
    assert_eq!([project.ran("repro use --force --only"), project.ran("repro use --force")], ["use:1", "each:2 use:1"]);
    project.run("repro use --only").exits(2).says("--force");
}

#[test]
fn diff_and_the_audit_name_every_file_that_differs_and_what_changed_in_between() {
    let command = "echo '{\"test\": {\"auc\": ['${auc}$DRIFT']}}' > m.json; echo 'AUC ${auc}' > n.tex; printf '\\377${auc}' > w.bin";
    let publish = "publish = { 'm.json' = 'results/m.json', 'n.tex' = 'reports/n.tex', 'w.bin' = 'results/w.bin' }";
    let project = Project::toy(&format!("vars.auc = 0.67\n{}", shell("fit", command, "['*.*']", publish)));
    project.ok("repro");
    project.run_with("DRIFT", "5", "audit --recompute 1").exits(1).says("in m.json, `test.auc[0]` was 0.67, is 0.675");
    project.commit();
    project.ok("diff HEAD").says("0 values moved");
    project.edit("pipeline.toml", "0.67", "0.91");
    project.ok("repro");
    let diff = project.ok("diff HEAD").says("test.auc[0]").says("+35.8%").says("w.bin: the bytes differ");
    diff.says("reports/n.tex: line 1 had `AUC 0.67`, has `AUC 0.91`").says("the parameter `command.args` was");
}
