//! `suggest`, `compare`, and `assess` and `regress` beyond the paper's use of them.

use serde_json::Value;

use crate::support::{BINARY, Output, Project, files, records, repository};

const METHODS: [&str; 10] = ["ei", "ucb", "ts", "truvar", "var", "es", "mrs", "mes", "two-step", "glasses"];

pub fn sheet(header: &str, rows: usize, row: impl Fn(usize) -> String) -> Project {
    let project = Project::toy("");
    project.write("t.csv", format!("{header}\n{}", (0..rows).map(|i| row(i) + "\n").collect::<String>()));
    project
}

/// x runs from 0 to 40, every fifth is measured, and y is lowest at 23.
fn bowl(sign: f64) -> Project {
    sheet("x,y", 41, |x| if x % 5 == 0 { format!("{x},{}", sign * (x as f64 - 23.0).powi(2)) } else { format!("{x},") })
}

pub fn rows(reply: &Value) -> Vec<u64> {
    reply["suggestions"].as_array().unwrap().iter().map(|pick| pick["row"].as_u64().unwrap()).collect()
}

#[test]
fn every_method_picks_alike_for_f_and_minus_f_and_ei_finds_the_bottom() {
    let (down, up) = (bowl(1.0), bowl(-1.0));
    for method in METHODS {
        let lowest = down.json(&format!("suggest t.csv --minimize --batch 2 --method {method}"));
        assert_eq!(
            rows(&lowest),
            rows(&up.json(&format!("suggest t.csv --maximize --batch 2 --method {method}"))),
            "{method}"
        );
    }
    let reply = down.json("suggest t.csv --minimize");
    let pick = &reply["suggestions"][0];
    assert_eq!(
        [&pick["row"], &pick["values"]["x"], &reply["best"]["row"], &reply["best"]["objective"]],
        [24.0, 23.0, 26.0, 4.0]
    );
    assert!(pick["mean"].as_f64().unwrap().abs() < 3.0 * pick["sd"].as_f64().unwrap());
    down.run("suggest t.csv").exits(2).says("--minimize");
}

#[test]
fn a_threshold_classes_the_rows_and_is_measured_at_its_edge() {
    let project = bowl(1.0);
    for method in ["truvar", "lse", "straddle"] {
        let reply = project.json(&format!("suggest t.csv --threshold 135 --method {method}"));
        assert_eq!(reply["above"], Value::from_iter((1..=12).chain(36..=41)));
        assert!(rows(&reply).iter().all(|row| [12, 13, 35].contains(row)), "{method}: {reply}");
    }
    project.run("suggest t.csv --threshold 135 --method ei").exits(2).says("`ei` does not support level sets");
}

#[test]
fn failed_pending_and_replicate_rows() {
    let cells = ["1,5", "1,7", "9,2", "5,NA", "6,failed", "7,NaN", "8,pending", "5,", "8,", "2,", "3,", "4,"];
    let project = sheet("x,y", 12, |row| cells[row].into());
    for method in ["ei", "truvar"] {
        let output = project
            .ok(&format!("suggest t.csv --minimize --batch 20 --method {method} --json"))
            .says("Stopped at 3 picks of 20: no other candidate");
        let mut picks = rows(&output.json());
        picks.sort_unstable();
        assert_eq!((picks, &output.json()["best"]["row"]), (vec![10, 11, 12], &3.into()));
    }
    project.edit("t.csv", "1,7", "1,-inf");
    project.run("suggest t.csv --minimize").exits(2).says("t.csv, line 3: column `y` holds `-inf`");
}

#[test]
fn degenerate_sheets_get_picks_and_a_note() {
    let identical =
        sheet(
            "x,z,y",
            25,
            |i| if i < 20 { format!("{},7,{}", 1.0 + 1e-13 * i as f64, i % 2) } else { format!("{i},7,") },
        );
    for option in METHODS
        .map(|method| format!("--method {method}"))
        .into_iter()
        .chain(["rf", "de", "bnn"].map(|name| format!("--surrogate {name}")))
    {
        let reply =
            identical.ok(&format!("suggest t.csv --maximize --json {option}")).says("`z`: constant at 7").json();
        assert!(reply["suggestions"][0]["sd"].as_f64().unwrap() > 0.0, "{option}");
    }
    let flat = sheet("x,y", 40, |i| if i < 35 { format!("{i},3") } else { format!("{i},") });
    flat.ok("suggest t.csv --maximize").says("No two measurements differ");
    flat.run("compare t.csv --maximize").exits(2).says("`y` is constant");
}

#[test]
fn labels_come_back_unchanged_and_stay_text() {
    let labels = ["0.8", "1.0", "sqrt"];
    let project = sheet("features,<i>,y", 18, |i| {
        format!(
            "{},{},{}",
            labels[i % 3],
            ["<b>", "50%_a&b", "=1+1"][i / 3 % 3],
            if i < 6 { i.to_string() } else { String::new() }
        )
    });
    let reply = project
        .ok("suggest t.csv --maximize --batch 9 --out picks.csv --plot p.svg --json")
        .says("since words recur among its numbers")
        .json();
    assert!(
        reply["suggestions"]
            .as_array()
            .unwrap()
            .iter()
            .all(|pick| labels.contains(&pick["values"]["features"].as_str().unwrap()))
    );
    let (picks, plot) = (project.read("picks.csv"), project.read("p.svg"));
    assert!(
        picks.contains(",1.0,'=1+1,") && !plot.contains("<b>") && !plot.contains("<i>") && plot.contains("&#60;b&#62;")
    );
    project.run("suggest t.csv --maximize --out t.csv").exits(2).says("is the sheet itself");
}

#[test]
fn costs_noise_and_fidelity_steer_the_picks() {
    let measured = |i: usize| if i < 3 { ["1", "3", "2"][i] } else { "" };
    let costly = sheet("x,price,y", 5, |i| format!("{},{},{}", [0, 2, 4, 3, 3][i], [1, 1, 1, 10, 1][i], measured(i)));
    for method in ["ei", "truvar", "mes"] {
        assert_eq!(rows(&costly.json(&format!("suggest t.csv --maximize --cost price --method {method}"))), [5]);
    }
    costly.ok("suggest t.csv --maximize --cost price --method ucb").says("`ucb` does not support costs");
    costly.edit("t.csv", "3,10,", "3,0,");
    costly.run("suggest t.csv --maximize --cost price").exits(2).says("line 5: column `price` holds `0`");

    let noisy =
        sheet("x,sd,y", 5, |i| format!("{},{},{}", [0, 2, 4, 3, 3][i], [0.1, 0.1, 0.1, 5.0, 0.1][i], measured(i)));
    assert_eq!(rows(&noisy.json("suggest t.csv --maximize --noise sd --method truvar")), [5]);
    noisy.run("suggest t.csv --maximize --noise sd").exits(2).says("`ei` does not support a choice of noise level");

    let result = |i: usize| {
        if (i / 2).is_multiple_of(4) {
            format!("{}", (i as f64 / 5.0).sin() + 0.01 * (i % 2) as f64)
        } else {
            String::new()
        }
    };
    let graded = sheet("x,size,price,y", 40, |i| format!("{},{},{},{}", i / 2, 1 + i % 2, [1, 1000][i % 2], result(i)));
    assert_eq!(
        graded.json("suggest t.csv --maximize --fidelity size --cost price")["suggestions"][0]["values"]["size"],
        1
    );
}

#[test]
fn ranges_make_candidates_and_an_empty_sheet_gets_a_spread_start() {
    let project = sheet("rate,depth,kind,y", 0, |_| String::new());
    project.run("suggest t.csv --minimize").exits(2).says("--range");
    let reply = project
        .json("suggest t.csv --minimize --range rate=1e-4:1:log --range depth=1:9:int --levels kind=a,b --batch 8");
    let values =
        |name: &'static str| reply["suggestions"].as_array().unwrap().iter().map(move |pick| &pick["values"][name]);
    let small = values("rate").filter(|rate| rate.as_f64().unwrap() < 0.01).count();
    assert!((3..=5).contains(&small) && values("kind").filter(|kind| *kind == "a").count() == 4, "{reply}");
    assert!(values("depth").all(|depth| (1..=9).contains(&depth.as_u64().unwrap())));

    let project = sheet("x,y", 3, |x| format!("{x},{}", x * x));
    assert_eq!(
        project.json("suggest t.csv --minimize --levels x=0,1,2,3 --batch 4")["suggestions"].as_array().unwrap().len(),
        1
    );
}

#[test]
fn a_batch_spreads_out() {
    let project =
        sheet(
            "x,y",
            1001,
            |i| if i % 250 == 0 { format!("{i},{}", (i as f64 / 160.0).sin()) } else { format!("{i},") },
        );
    for method in ["ei", "ucb", "truvar"] {
        let mut picks = rows(&project.json(&format!("suggest t.csv --maximize --batch 4 --method {method}")));
        picks.sort_unstable();
        assert!(picks.windows(2).all(|pair| pair[1] - pair[0] > 10), "{method}: {picks:?}");
    }
}

#[test]
fn compare_tries_each_surrogate_that_is_meant_for_users() {
    let project = sheet("x,y", 40, |i| format!("{i},{}", (i as f64 - 6.3).powi(2)));
    let reply = project.json("compare t.csv --minimize --acquisition ei --iterations 1 --seeds 2");
    let mut methods =
        Vec::from_iter(reply["ranking"].as_array().unwrap().iter().map(|it| it["method"].as_str().unwrap()));
    methods.sort();
    assert_eq!(methods, ["bnn + ei", "bnn-small + ei", "de + ei", "ert + ei", "gp + ei", "random", "rf + ei"]);
}

#[test]
fn compare_ranks_against_random_search_and_keeps_its_work() {
    let project = sheet("x,<b>${x},y", 300, |i| {
        format!("{},{},{}", i % 20, i / 20, ((i % 20) as f64 - 6.3).powi(2) + ((i / 20) as f64 - 9.6).powi(2))
    });
    let command = "compare t.csv --minimize --surrogate gp,rf --acquisition ei --iterations 15 --seeds";
    let reply = project.json(&format!("{command} 12"));
    let ranking = reply["ranking"].as_array().unwrap();
    assert_eq!(
        [&ranking[0]["method"], &ranking[0]["against_baseline"], &ranking[2]["method"], &ranking[2]["standing"]],
        ["gp + ei", "better", "random", "behind"]
    );
    let page = project.read(reply["report"].as_str().unwrap());
    assert!(page.matches("role='img'").count() == 3 && page.contains("&lt;b&gt;${x}") && !page.contains("<b>"));
    assert_eq!(project.json(&format!("{command} 12"))["ran"], 0);
    project.ok("-C t-compare audit --recompute 2");
    project
        .ok(&format!("{command} 2"))
        .says("2 seeds can't tell it apart from")
        .says("The report is t-compare/reports");
    project.ok("compare t.csv --threshold 40 --seeds 3 --iterations 8 --acquisition truvar --out edge").says("truvar");
    project.run("compare t.csv --minimize --out .").exits(2).says("is not calibo's");
    sheet("x,y", 29, |i| format!("{i},{i}")).run("compare t.csv --minimize").exits(2).says("too few");
    sheet("x,y", 30, |i| format!("{i},{i}")).ok("compare t.csv --minimize --seeds 2");
}

fn golden(name: &str) -> (Project, Value) {
    let project = Project::holding(&files(&repository("tests/golden"), &[name, "ols_input.csv"]));
    project.write("predictions.csv", std::fs::read(repository("examples/predictions.csv")).unwrap());
    let expected = serde_json::from_str(&project.read(name)).unwrap();
    (project, expected)
}

#[test]
fn assess_scores_predictions_as_uncertainty_toolbox_does() {
    let (project, expected) = golden("predictions.json");
    let reply = project.json("assess predictions.csv");
    for (name, value) in expected.as_object().unwrap() {
        assert!((reply[name].as_f64().unwrap() - value.as_f64().unwrap()).abs() < 1e-9, "{name}");
    }
    // n times a perfect model's error tends to the Cramér–von Mises statistic, whose 95% point is 0.461. Of the 20
    // levels, 19 count.
    assert!(
        reply["miscalibrated"] == true
            && (400.0 * reply["perfect_mse_95"].as_f64().unwrap() - 0.461 * 0.95).abs() < 0.025
    );
    let rows = records(&project.read("predictions.csv"));
    let mended = sheet("y,mu,sigma", 400, |i| {
        format!(
            "{},{},{}",
            rows[i]["truth"],
            rows[i]["mean"].parse::<f64>().unwrap() + 0.1,
            1.5 * rows[i]["sd"].parse::<f64>().unwrap()
        )
    });
    mended.ok("assess t.csv").says("show no miscalibration");
    mended.run("assess t.csv --sd y").exits(2).says("must hold SDs above zero");
}

#[test]
fn robust_and_clustered_least_squares_match_statsmodels() {
    let (project, expected) = golden("robust.json");
    project.edit("ols_input.csv", "total_regret", "Total regret (a+b)");
    let regress = |options: &str| {
        let formula = "`total regret (a+b)` ~ log(calibration_mse) + surrogate";
        Output::of(
            project
                .command(BINARY)
                .args(["regress", "ols_input.csv", "--formula", formula])
                .args(options.split(' '))
                .spawn()
                .unwrap(),
        )
        .exits(0)
    };
    for (kind, option) in [("robust", "--robust"), ("clustered", "--cluster problem")] {
        let reply = regress(&format!("{option} --json")).json();
        for (column, values) in expected[kind].as_object().unwrap() {
            for (term, value) in values.as_array().unwrap().iter().enumerate() {
                assert!(
                    (reply["terms"][term][column].as_f64().unwrap() / value.as_f64().unwrap() - 1.0).abs() < 1e-7,
                    "{kind} {column} {term}"
                );
            }
        }
    }
    regress("--format markdown").says("| log(calibration\\_mse) |");
    regress("--format latex --robust").says("\\begin{tabular}{lrrrrrr}").says("Robust (HC3)");
}

/// Each `sh` block of the tutorial, in a folder that holds only its example.
#[test]
fn the_tutorials_commands_run() {
    let project = Project::holding(&files(&repository(""), &["examples/reactions.csv", "examples/predictions.csv"]));
    let page = std::fs::read_to_string(repository("docs/your-data.md")).unwrap();
    let blocks: Vec<&str> = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(blocks.len() >= 4);
    for block in blocks {
        Output::of(
            project
                .command("sh")
                .args(["-ec", &format!("calibo() {{ \"$0\" \"$@\"; }}\n{block}"), BINARY])
                .spawn()
                .unwrap(),
        )
        .exits(0);
    }
}

#[test]
fn a_range_is_a_limit_and_no_measurement_is_lost() {
    let cells = ["water,10,1 May,12", "THF,20,2 May,15", "DMF,40,2 May,40", "DMF,50,,"];
    let project = sheet("solvent,T,date,y", 4, |row| cells[row].into());
    project.ok("suggest t.csv --maximize").says("`date`: left out, since no candidate").says("Best so far: y = 40");
    project.run("suggest t.csv --maximize --range T=10:30").exits(2).says("no listed candidate lies within");
    let reply = project.json(
        "suggest t.csv --maximize --range T=10:30 --levels solvent=water,THF --ignore date --batch 5 --out picks.csv",
    );
    for pick in reply["suggestions"].as_array().unwrap() {
        assert!(pick["values"]["T"].as_f64().unwrap() <= 30.0 && pick["values"]["solvent"].is_string());
    }
    project.ok("suggest t.csv --maximize --out picks.csv");
    project.write("picks.csv", "T,y\n25,33\n");
    project.run("suggest t.csv --maximize --out picks.csv").exits(2).says("has been edited since calibo wrote it");
    project.run("suggest t.csv --maximize --levels T=0,5,1,5").exits(2).says("decimal point");
}
