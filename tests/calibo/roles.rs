//! No row, column or level is dropped, merged or given a role on a guess, and a percentage has one meaning.

use serde_json::{Value, json};

use crate::{
    support::{BINARY, Output, Project},
    typed_files::one_sheet,
};

fn holding(sheet: impl AsRef<[u8]>) -> Project {
    let project = Project::toy("");
    project.write("t.csv", sheet);
    project
}

/// `options` are separated by two spaces.
fn suggest(project: &Project, options: &str) -> Output {
    let arguments = ["suggest", "t.csv", "--maximize", "--json"].into_iter().chain(options.split("  "));
    Output::of(project.command(BINARY).args(arguments.filter(|word| !word.is_empty())).spawn().unwrap())
}

fn best(project: &Project, options: &str) -> Value {
    suggest(project, options).exits(0).json()["best"]["objective"].clone()
}

#[test]
fn a_percentage_among_plain_numbers_is_on_their_scale_only_if_the_name_says_so() {
    let book = |name: &str| holding(one_sheet(&format!("T|{name};40|12;60|44;80|~0.9981;100|41")));
    assert_eq!(best(&book("Yield (%)"), "--range=T=40:100"), 99.81);
    suggest(&book("Yield"), "--range=T=40:100")
        .exits(2)
        .says("line 4: `99.81%` in column `Yield` may be 99.81 or 0.9981");
}

#[test]
fn a_bound_is_on_the_scale_of_its_column() {
    let sheet = |name: &str, sign: &str| {
        holding(format!(
            "T,{name},y\n40,99{sign},30\n60,97{sign},52\n70,95.5{sign},60\n80,91{sign},72\n100,70{sign},90\n"
        ))
    };
    let with = |condition: &str| format!("--range=T=40:100  --require={condition}");
    assert_eq!(best(&sheet("Purity (%)", ""), &with("Purity (%) >= 95%")), 60.0);
    suggest(&sheet("purity", ""), &with("purity >= 95%")).exits(2).says("`95%` may be 95 or 0.95");
    let signed = sheet("purity", "%");
    assert_eq!(
        ["purity >= 95%", "purity >= 95", "90 <= purity <= 92"].map(|it| best(&signed, &with(it))),
        [60.0, 60.0, 72.0]
    );
    suggest(&signed, &with("purity >= 0.95")).exits(2).says("`0.95` may be 0.95% or 95%");
    suggest(&signed, "--range=T=40:100  --range=purity=0.7:1").exits(2).says("write it with a % sign");
    let shares = holding("x,y\n1,20%\n2,45%\n3,80%\n4,\n");
    shares.run("suggest t.csv --threshold 0.5").exits(2).says("may be 0.5% or 50%");
    assert_eq!(shares.json("suggest t.csv --threshold 50%")["above"][0], 3);
    shares.ok("suggest t.csv --maximize").says("Best so far: y = 80%");
}

#[test]
fn a_search_of_ranges_lists_the_columns_without_a_role_and_the_words_that_give_them_one() {
    let project = holding(
        "Exp ID,Date,Operator,Reaction_No,T,yield\nE1,2026-11-02,A,1,40,12\nE2,2026-11-03,B,2,60,44\nE3,2026-11-04,,3,80,91\nE4,2026-11-04,A,4,100,41\n",
    );
    let refusal = suggest(&project, "--range=T=40:100").exits(2).says("`Date`, `Operator`, `Reaction_No`\n");
    let hint = refusal.says("--levels Operator=A,B").says("--range Reaction_No=1:4").json()["hint"].clone();
    let words = hint.as_str().unwrap().lines().nth(1).unwrap().trim();
    let output = project.ok(&format!("suggest t.csv --maximize --range T=40:100 {words}"));
    output.says("Best so far: yield = 91").says("`Exp ID`: left out, since it only names the rows");
}

#[test]
fn a_list_of_candidates_asks_about_bookkeeping_and_compare_names_its_inputs_first() {
    let project = holding("Operator,T,yield\nA,40,12\nB,60,44\nA,80,\n");
    suggest(&project, "").exits(2).says("column `Operator` may be a remark or an input");
    let inputs = |option: &str| suggest(&project, option).exits(0).json()["columns"].as_array().unwrap().len();
    assert_eq!(["--ignore=Operator", "--categorical=Operator"].map(inputs), [1, 2]);
    project.write("t.csv", "T,purity,yield\n40,99,12\n60,95,44\n");
    project.run("compare t.csv --maximize").says("The inputs are `T`, `purity`. If one of them is a result");
}

#[test]
fn not_applicable_is_a_level_among_labels_and_an_empty_cell_is_a_question() {
    let text = "T,Additive,yield\n40,NaCl,5\n60,NaCl,11\n70,NaCl,12\n100,NaCl,10\n80,N/A,88\n90,N/A,95\n100,N/A,90\n";
    for none in ["N/A", "NA"] {
        let options = format!("--range=T=40:100  --levels=Additive=NaCl,{none}");
        let reply = suggest(&holding(text.replace("N/A", none)), &options).exits(0).json();
        assert_eq!(
            [&reply["best"]["objective"], &reply["best_predicted"]["values"]["Additive"]],
            [&json!(95.0), &json!(none)]
        );
    }
    suggest(&holding(text.replace("N/A", "") + "50,NaCl,\n"), "").exits(2).says("line 6: `Additive` is empty");
}

#[test]
fn a_heading_or_a_row_of_units_is_left_out_alone() {
    let options = "--range=heat=40:100  --levels=ligand=A,B  --batch=2";
    let settings = |text: &str| {
        let reply = suggest(&holding(text), options).exits(0).json();
        Vec::from_iter(
            reply["suggestions"].as_array().unwrap().iter().map(|pick| (pick["values"].clone(), pick["mean"].clone())),
        )
    };
    let text = "ligand,heat,yield\nA,40,10\nB,40,51\nA,60,16\nB,80,60\nA,100,26\n";
    assert_eq!(settings(&text.replace("A,60", "Second series,,\nA,60")), settings(text));
    assert_eq!(settings(&text.replace("A,40", ",degC,pct\nA,40")), settings(text));
    suggest(&holding(format!("{text}Second series,,\n")), "").exits(2).says("no row is left to propose");
}

#[test]
fn a_label_in_full_width_letters_is_no_new_level() {
    let project = holding("solvent,yield\nwater,1\nTHF,2\nｗａｔｅｒ,3\nwater,2\n");
    suggest(&project, "--levels=solvent=water,THF,DMF")
        .exits(2)
        .says("line 4: `water` and `ｗａｔｅｒ` in column `solvent`");
    assert_eq!(best(&holding("metal,yield\nCo,1\nCO,2\n"), "--levels=metal=Co,CO,Ni"), 2.0);
}

#[test]
fn the_best_so_far_lies_within_the_levels() {
    let project = holding("Substrate,T,yield\nBr,40,60\nBr,80,96\nCl,40,5\nCl,80,27\n");
    assert_eq!(best(&project, "--range=T=40:100  --levels=Substrate=Cl"), 27.0);
}

#[test]
fn options_that_are_saved_hold_for_later_rounds_unless_the_command_overrules_them() {
    let project = Project::toy("");
    project.write("lab/t.csv", "T,time,who,y\n40,1,A,1\n60,5,A,3\n80,2,B,2\n");
    let options = "--maximize --range T=40:100 --range time=1:9 --ignore who --batch 2 --whole --out lab/t-{round}.csv";
    let first = project.json(&format!("suggest lab/t.csv {options} --save-options"));
    assert_eq!(project.json("suggest lab/t.csv"), first);
    let saved = project.read("lab/t.calibo.toml");
    assert!(saved.starts_with("version = 1\n") && saved.contains("out = \"t-{round}.csv\""), "{saved}");
    let second = project.json("-C lab suggest t-1.csv --minimize --range T=90:100 --batch 1");
    let pick = second["suggestions"].as_array().unwrap();
    assert!(pick.len() == 1 && pick[0]["values"]["T"].as_f64() >= Some(90.0));
    assert_eq!(project.read("lab/t-2.csv").matches("pending").count(), 3);
    project.write("pipeline.toml", "vars.added.surrogates.mine = 'm.py:fit'");
    for (text, words) in [
        ("batch = 2", "it does not say its version"),
        ("version = 2", "a later calibo"),
        ("version = 1\nbach = 2", "did you mean `batch`"),
        ("version = 1\nrange = 'T=9:1'", "LOW below HIGH"),
        ("version = 1\nrange.T = '1:9'", "`range` cannot be a table"),
        ("version = 1\nmethod = 'f.py:f'", "names code to run"),
        ("version = 1\nsurrogate = 'mine'", "names code to run"),
        ("version = = 1", "line 1"),
    ] {
        project.write("lab/t.calibo.toml", text);
        project.run("suggest lab/t.csv").exits(2).says("t.calibo.toml").says(words);
    }
}
