//! What a follow-up adds to the paper's study: surrogates, optimisers, tables and metrics, and their comparison.

use crate::support::{Project, files, records, repository, stages_run};

/// The study with `added`, compared on the tuning problems with the GP under UCB.
fn study(added: &str) -> Project {
    let project = Project::study();
    project.write("stages/mine.toml", format!("{NARROW}{added}"));
    project
}

const NARROW: &str = "[vars.added]\nsynthetic = false\nbaselines = ['gp']\npaper_acquisitions = ['ucb']\n";

/// The stages of runs and of replays in which `command` computes anything.
fn runs(project: &Project, command: &str) -> String {
    let is_run =
        |stage: &&str| ["tuning_runs:", "synthetic_runs:", "_replays:"].iter().any(|name| stage.contains(name));
    Vec::from_iter(stages_run(&project.json(command)).split(' ').filter(is_run)).join(" ")
}

/// The rows of every step of the runs of `stage`.
fn steps(project: &Project, stage: &str) -> Vec<std::collections::BTreeMap<String, String>> {
    let toml = format!(
        "[stages.mine]\nop = 'steps'\ninputs.traces.stage = '{stage}'\npublish.'table.csv' = 'results/mine.csv'"
    );
    project.write("stages/steps_of_mine.toml", toml);
    project.ok("repro mine");
    records(&project.read("results/smoke/mine.csv"))
}

#[test]
fn a_table_is_a_problem_in_either_direction_and_a_key_that_nothing_reads_is_an_error() {
    let problem = "tuning = false\nproblems.own = { table = 'own.csv', objective = 'cost', direction = 'minimize' }";
    let project = study(problem);
    let write = |sign: i32| {
        let row = |i: i32| {
            format!("{},{},{}\n", sign * ((i / 3 - 9).pow(2) + 50 * (i % 3)), i / 3, ["a", "b", "c"][i as usize % 3])
        };
        project.write("own.csv", "cost,x,kind\n".to_owned() + &String::from_iter((0..120).map(row)));
    };
    write(1);
    let minimised = steps(&project, "added_runs");
    project.ok("repro comparison");
    assert!(project.read("reports/smoke/comparison.html").contains("own, step by step"));
    write(-1);
    assert!(steps(&project, "added_runs") != minimised);
    project.edit("stages/mine.toml", "minimize", "maximize");
    assert!(steps(&project, "added_runs") == minimised && minimised.len() == 5);

    project.edit("own.csv", ",0,a\n", ",0,A\n");
    project.run("repro added_splits").exits(1).says("column `kind` has both");
    for (text, words) in [
        (problem.replace("direction = 'minimize'", "direction = 'minimize', maximize = false"), "`maximize`"),
        (problem.replace(", direction = 'minimize'", ""), "`direction`"),
        (problem.replace("own.csv", "absent.csv"), "absent.csv"),
        (problem.replace("problems.", "problem."), "unknown key `problem`"),
        ("[vars.grids.own]\ntable.file = 'own.csv'\nmaximize = false".to_owned(), "unknown key `maximize`"),
    ] {
        project.write("stages/mine.toml", format!("{NARROW}{text}"));
        project.run("repro added_splits").exits(2).says(words);
    }
}

#[test]
fn a_new_study_takes_its_baselines_from_a_clone_and_computes_only_what_is_added() {
    let clone = study("");
    clone.ok("repro comparison");
    let (clone, project) = (clone.without_cache(), Project::toy(""));
    project.run("init new --template paper --from .").exits(2).says("holds no results");
    let mut init = project.command(env!("CARGO_BIN_EXE_calibo"));
    assert!(
        init.args(["init", "new", "--template", "paper", "--from"])
            .arg(clone.path(""))
            .output()
            .unwrap()
            .status
            .success()
    );
    // `init` has the stages of the last build, which an edit to them does not repeat.
    clone
        .files(&["pipeline.toml", "stages"])
        .iter()
        .for_each(|(path, bytes)| project.write(&format!("new/{path}"), bytes));
    project.write(
        "new/stages/mine.toml",
        format!("{NARROW}surrogates.trees = 'ert'\nacquisitions.wide = {{ name = 'ucb', beta = 9 }}"),
    );
    assert_eq!(runs(&project, "-C new status comparison"), "added_tuning_runs:18");
    assert_eq!(runs(&project, "-C new repro comparison"), "added_tuning_runs:18");
    let rows = records(&project.read("new/results/smoke/comparison_table.csv"));
    let baseline = rows.iter().find(|row| row["method"] == "gp + ucb").unwrap();
    let committed = &records(&clone.read("results/smoke/comparison_table.csv"))[0];
    assert!(rows.len() == 4 && baseline["total_regret"] == committed["total_regret"]);
    assert!(project.read("new/results/smoke/regression_tuning.csv").contains("calibration_mse:surrogate[trees]"));
}

#[test]
#[ignore = "it needs a python3 with numpy; .ci/run runs it"]
fn a_metric_refits_at_its_steps_and_repeats_only_the_compared_runs_that_are_not_at_hand() {
    let project = study("");
    project.ok("repro comparison");
    project.write("m.py", "def rmse(y, mean): return ((y - mean) ** 2).mean() ** 0.5\n");
    project.write("stages/mine.toml", format!("{NARROW}metrics.own = 'm.py:rmse'\nkeep_predictions = [2]"));
    assert_eq!(runs(&project, "status comparison"), "tuning_replays:6");
    let project = project.without_cache();
    assert_eq!(runs(&project, "status comparison"), "tuning_replays:6 tuning_runs:6");
    assert_eq!(runs(&project, "repro comparison"), "tuning_replays:6 tuning_runs:6");
    let own: f64 = records(&project.read("results/smoke/metric_own.csv"))[0]["score"].parse().unwrap();
    let recorded = steps(&project, "tuning_replays").into_iter().filter(|row| row["step"] == "2");
    assert!((own - recorded.map(|row| row["rmse"].parse::<f64>().unwrap()).sum::<f64>() / 6.0).abs() < 1e-12);
}

#[test]
#[ignore = "it needs a python3 with numpy; .ci/run runs it"]
fn an_optimiser_gets_the_same_start_and_an_acquisition_sees_the_history() {
    let project = study("optimisers.own = 'f.py:Own'\nacquisitions.seen = 'g.py:seen'\n");
    let optimiser = |ask: &str| {
        let told = "def tell(self, row, x): assert (x == self.x[row]).all(); self.next = row + 1";
        format!("class Own:\n  def __init__(self, x): self.x = x\n  {told}\n  def ask(self): return {ask}\n")
    };
    let seen = "import numpy as np\ndef seen(x, observed_x, observed_y, best):\n  \
        assert observed_y.min() == best and (observed_x == x[:len(observed_y)]).all()\n  return -np.arange(len(x))\n";
    project.write("g.py", seen);
    for ask in ["self.next", "self.x[self.next] + 1e-9"] {
        project.write("f.py", optimiser(ask));
        let rows = steps(&project, "added_tuning_runs");
        let of = |name: &str, column: &str| {
            Vec::from_iter(rows.iter().filter(|row| row["surrogate"] == name).map(|row| row[column].as_str()))
        };
        assert_eq!(of("own", "pick")[..5], ["0", "11", "12", "13", "14"]);
        assert!(of("own", "regret") == of("gp", "regret") && of("own", "calibration_mse") == [""; 30]);
    }
    for (source, words) in [
        (optimiser("3"), "asked for row 3 of 200, which is not left"),
        (optimiser("[0.5]"), "asked for a point of 1 inputs, not 5"),
        (optimiser("None"), "returned None; it must return a row's number or a point"),
        ("class Own: pass".to_owned(), "lacks `ask` or `tell`"),
    ] {
        project.write("f.py", source);
        project.run("repro added_tuning_runs --where problem=mnist").exits(1).says(words);
    }
}

#[test]
#[ignore = "it needs a python3 with numpy; .ci/run runs it"]
fn a_python_model_with_quantiles_alone_is_scored_and_searched_by_them() {
    let project = Project::toy("");
    let model = "import numpy as np\nclass Model:\n  \
        def quantiles(self, x, levels): return np.tile(-np.log(1 - levels), (len(x), 1))\ndef fit(): return Model()\n";
    project.write("f.py", model);
    let rows = (0..400).map(|i| format!("{},{}\n", i % 7, -(1.0 - (f64::from(i) + 0.5) / 400.0).ln()));
    project.write("t.csv", "x,y\n".to_owned() + &String::from_iter(rows));
    let assess = "assess t.csv t.csv --surrogate f.py:fit --protocol published --as-is";
    // The mean CRPS of a perfect exponential predictive is ½.
    let reply = project.json(assess);
    assert!(reply["miscalibrated"] == false && (reply["crps"].as_f64().unwrap() - 0.5).abs() < 0.005, "{reply}");
    for rule in ["ei", "ucb", "ts"] {
        project.ok(&format!("run t.csv --test t.csv --surrogate f.py:fit --acquisition {rule} --iterations 2"));
    }
    project.write("f.py", model.replace("(len(x), 1))", "(len(x), 1)).T"));
    project.run(assess).exits(1).says("have the shape (45, 400), not (400, 45)");
}

#[test]
#[ignore = "it needs a python3 with Optuna; .ci/run runs it"]
fn the_example_gives_a_plot_a_diagram_and_a_table() {
    let project = Project::study();
    files(&repository("examples/follow-up"), &[""]).iter().for_each(|(path, bytes)| project.write(path, bytes));
    project.ok("repro comparison");
    for file in ["figures/comparison_tuning.svg", "figures/rank_diagram.svg", "tables/comparison_table.tex"] {
        let text = project.read(&format!("reports/smoke/{file}"));
        assert!(["GP", "conformal", "trees", "TPE"].iter().all(|name| text.contains(name)), "{text}");
    }
    let plot = project.read("reports/smoke/figures/comparison_tuning.svg");
    assert!(
        ["#0072b2", "#56b4e9", "#1a1a1a", "#999999", "#d55e00"]
            .iter()
            .all(|own| plot.contains(&format!("stroke='{own}' stroke-width='1.3'")))
    );
    let rows = records(&project.read("results/smoke/comparison_table.csv"));
    let error = |name: &str| rows.iter().find(|row| row["surrogate"] == name).unwrap()["calibration_mse"].as_str();
    assert!(error("control") == error("gp") && error("conformal") != error("gp") && error("TPE").is_empty());
}

#[test]
fn a_default_under_added_can_be_set_on_the_command_line() {
    let project = Project::study();
    project.write("stages/mine.toml", "[vars.added]\nsurrogates.trees = 'ert'");
    let stages =
        |more: &str| project.json(&format!("repro comparison --profile smoke --dry-run{more}"))["stages"].clone();
    assert!(stages("").get("added_synthetic_runs").is_some());
    assert!(stages(" --set added.synthetic=false").get("added_synthetic_runs").is_none());
    project.run("status comparison --set added.synthetik=false").exits(2).says("did you mean `synthetic`");
}
