//! Acquisitions, metrics and problems that a user writes in Python.

use std::collections::BTreeSet;

use crate::support::{Project, files, records, repository, stages_run};

const STUDY: &str = r#"
[vars]
rule = "ideas/bound.py:Bound"
[stages.split]
op = "python_split"
params = { problem = "bowl", function = "bowl.py:bowl", bounds = [[-1, 1], [0, 5]], seed = 0, pool = 60, test = 40 }
[stages.runs]
op = "bo"
matrix.rule_name = ["ours", "theirs"]
inputs.split.stage = "split"
params = { surrogate = "gp", acquisition = "${rules[rule_name]}", seed = 0, start_rows = 4, steps = 6, record_start = true, levels = { from = 0.1, to = 0.9, count = 5 }, keep_predictions = [3, 6] }
[vars.rules]
ours = { name = "ucb", beta = 4 }
theirs = { function = "${rule}", settings.width = 2 }
[stages.metrics]
op = "metrics"
inputs.traces.stage = "runs"
params.added.own_rmse = "bowl.py:rmse"
[stages.out]
op = "concat"
inputs.tables.stage = "metrics"
publish."table.csv" = "results/out.csv"
[stages.steps]
op = "steps"
inputs.traces.stage = "runs"
publish."table.csv" = "results/steps.csv"
"#;

fn study() -> Project {
    let project = Project::toy(STUDY);
    let bound = "from helpers import weigh\nclass Bound:\n  def __init__(self, width): self.width = width\n  \
        def __call__(self, sd, mean):\n    print('noise')\n    return weigh.weigh(self.width, sd) - mean\n";
    project.write("ideas/bound.py", bound);
    project.write("helpers/weigh.py", "def weigh(width, sd): return width * sd\n");
    project.write(
        "bowl.py",
        "def bowl(x): return (x ** 2).sum(axis=1)\ndef rmse(y, mean): return ((y - mean) ** 2).mean() ** 0.5\n",
    );
    project
}

#[test]
#[ignore = "it needs a python3 with numpy; .ci/run runs it"]
fn python_gives_what_the_built_in_acquisition_and_metric_give_and_its_imports_are_in_the_key() {
    let project = study();
    project.ok("repro");
    let steps = records(&project.read("results/default/steps.csv"));
    let picks =
        |name: &str| Vec::from_iter(steps.iter().filter(|row| row["rule_name"] == name).map(|row| &row["pick"]));
    assert!(picks("ours").len() == 7 && picks("ours") == picks("theirs"));
    let number = |text: &String| text.parse::<f64>().unwrap();
    let own = number(&records(&project.read("results/default/out.csv"))[0]["own_rmse"]);
    assert!((own - (number(&steps[3]["rmse"]) + number(&steps[6]["rmse"])) / 2.0).abs() < 1e-12);

    project.write("unused.py", "");
    project.write("helpers/weigh.py", "def weigh(width, sd): return sd * width\n");
    project.ok("status").says("helpers/weigh.py");
    assert_eq!(project.ran("repro"), "runs:1");
}

#[test]
#[ignore = "it needs a python3 with numpy; .ci/run runs it"]
fn a_faulty_function_is_named_with_its_fault() {
    let project = study();
    for (source, status, words) in [
        ("def f(mean, width): return mean[:3]", 1, "gave 3 values of `its result` for 60 points"),
        ("def f(mean, width): return mean * float('nan')", 1, "`f` returned NaN"),
        ("def f(sigma, width): return sigma", 1, "`f` takes `sigma`, which is no setting and none of: mean, sd"),
        ("def f(mean, width): return 1 / 0", 1, "ZeroDivisionError"),
        ("def g(): pass", 1, "has no attribute 'f'"),
        ("def f(:", 2, "(f.py, line 1)"),
    ] {
        project.write("f.py", source);
        project.run("repro --set rule=f.py:f").exits(status).says(words);
    }
    project.run("repro --set rules.ours=straddle").exits(2).says("`acquisition` must seek an optimum");
    project.run("repro --set rule=absent.py:f").exits(2).says("cannot read absent.py");
    project.run("repro --set rule=../f.py:f").exits(2).says("nor go through `..`");
    project.run("repro --set stages.runs.params.keep_predictions=[]").exits(1).says("kept no predictions");
}

#[test]
#[ignore = "it needs a python3 with scikit-learn; .ci/run runs it"]
fn additions_join_the_report_and_move_no_reproduced_table_and_an_edit_reruns_its_runs_only() {
    let project = Project::finished();
    let tables = ["table6", "table7", "main_table1", "verdicts"].map(|name| format!("results/smoke/{name}.csv"));
    let reproduced = || project.files(&tables.each_ref().map(String::as_str));
    let before = reproduced();
    files(&repository("examples/python"), &[""]).iter().for_each(|(path, bytes)| project.write(path, bytes));
    project.write("stages/ideas.toml", project.read("ideas.toml"));
    project.write("bowl.py", "def bowl(x): return (x ** 2).sum(axis=1)\n");
    project.write(
        "first.py",
        "class First:\n  def tell(self, row): self.row = row\n  def ask(self): return self.row + 1\n",
    );
    project.write(
        "mine.svg",
        "<svg xmlns='http://www.w3.org/2000/svg' width='20' height='10'><script>alert(1)</script></svg>",
    );
    let more = "[vars.added]\nbaselines = ['gp']\npaper_acquisitions = ['ei', 'ts']\noptimisers.first = 'first.py:First'\n\
        problems.Bowl = { function = 'bowl.py:bowl', bounds = [[-1, 2]] }\n\
        figures.sketch = { from.file = 'mine.svg', heading.title = 'My sketch' }";
    project.write("stages/more.toml", more);
    let runs = |command: &str| {
        Vec::from_iter(
            stages_run(&project.json(command))
                .split(' ')
                .filter(|stage| stage.contains("added_") && stage.contains("_runs:")),
        )
        .join(" ")
    };
    assert_eq!(runs("repro all comparison"), "added_runs:14 added_synthetic_runs:20 added_tuning_runs:30");
    assert!(reproduced() == before && before.len() == 4);
    let table = project.read("reports/smoke/tables/extended_table.md");
    let rows = ["| synthetic | GP | cooling |", "| Bowl | extra-trees | TS |", "| trees | first | none |"];
    assert!(rows.iter().all(|cells| table.contains(cells)), "{table}");
    for (name, panel) in [("regret_figure", ">Synthetic, cooling<"), ("steps_Bowl", ">cooling<")] {
        assert!(project.read(&format!("reports/smoke/figures/{name}.svg")).contains(panel), "{name}");
    }
    for page in ["pages/every-method", "comparison"].map(|name| project.read(&format!("reports/smoke/{name}.html"))) {
        assert!(["Bowl, step by step", "My sketch", "added metric coverage"].iter().all(|words| page.contains(words)));
        assert!(!page.contains("<script>"));
    }

    project.edit("cooling.py", "**0.5", "**0.6");
    project.ok("status").says("the file cooling.py changed");
    assert_eq!(runs("status added_tuning_runs"), "added_tuning_runs:12");
    project
        .ok("compare data/grids/tree_digits.csv --maximize --seeds 2 --iterations 2 --acquisition ts")
        .says("extra-trees + ts");
}

fn with_a_sheet() -> Project {
    let project = Project::toy("");
    project.write("t.csv", "x,y\n0,0\n0.4,4\n0.6,failed\n0.8,pending\n1,1\n");
    project
}

#[test]
#[ignore = "it needs a python3 with numpy; .ci/run runs it"]
fn an_acquisitions_step_counts_experiments_and_not_its_calls() {
    let project = with_a_sheet();
    let log = project.path("steps");
    project.write("f.py", format!("def f(mean, step):\n  print(step, file=open({log:?}, 'a'))\n  return -mean\n"));
    let steps = || project.read("steps").lines().map(|step| step.parse().unwrap()).collect::<Vec<usize>>();
    // The search of a range calls it many times for each pick.
    project.ok("suggest t.csv --minimize --range x=0:1 --batch 2 --method f.py:f");
    assert!(steps().len() > 10 && BTreeSet::from_iter(steps()) == [6, 7].into(), "{:?}", steps());
    project.write("steps", "");
    project.write("t.csv", "x,y\n0,0\n1,1\n2,4\n3,9\n4,16\n");
    project.ok("run t.csv --test t.csv --surrogate gp --acquisition f.py:f --start-rows 2 --iterations 3");
    assert_eq!(steps(), [1, 2, 3]);
}

#[test]
#[ignore = "it needs a python3 with scikit-learn; .ci/run runs it"]
fn a_surrogate_is_a_function_that_returns_a_model_and_its_faults_are_named() {
    let project = with_a_sheet();
    let ridge = "from sklearn.linear_model import BayesianRidge\ndef fit(y, x): return BayesianRidge().fit(x, y)\n";
    project.write("f.py", ridge);
    project.write("line.csv", (0..40).fold("x,y\n".to_owned(), |text, x| text + &format!("{x},{}\n", 2 * x)));
    assert!(project.json("assess line.csv line.csv --surrogate f.py:fit")["rmse"].as_f64().unwrap() < 1e-3);
    project.ok("suggest t.csv --minimize --range x=0:1 --surrogate f.py:fit --method ts");
    project
        .ok("compare line.csv --minimize --surrogate f.py:fit --acquisition ei --seeds 2 --iterations 2")
        .says("f.py:fit + ei");
    // Each objective has a fit of its own, although one process serves both.
    project.write("two.csv", "x,up,down\n0,0,9\n1,1,8\n2,2,7\n3,3,6\n4,4,5\n8,,\n");
    let reply = project.json("suggest two.csv --objective up:max --objective down:max --surrogate f.py:fit");
    let mean = |name: &str| reply["suggestions"][0]["predictions"][name]["mean"].as_f64().unwrap();
    assert!((mean("up") - 8.0).abs() < 0.01 && (mean("down") - 1.0).abs() < 0.01, "{reply}");
    let model =
        |answer: &str| format!("class Model:\n  def predict(self, x): return {answer}\ndef fit(): return Model()");
    for (source, words) in [
        ("def fit(x, y): pass".to_owned(), "`fit` returned NoneType; it must return a model with `predict`"),
        ("def fit(X, y): pass".to_owned(), "`fit` takes `X`, which is no setting and none of: x, y"),
        (model("x[:, 0]"), "must return a tuple of the means and the SDs"),
        (model("x[:2, 0], x[:, 0]"), "gave 2 values of `mean` for 40 points"),
        (model("x * float('nan'), x"), "the answer holds NaN"),
    ] {
        project.write("f.py", source);
        project.run("assess line.csv line.csv --surrogate f.py:fit").exits(1).says(words);
    }
}
