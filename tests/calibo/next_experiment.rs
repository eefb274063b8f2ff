//! `suggest` over ranges, with failures, requirements, targets and several objectives, and what it says of its model.

use std::collections::BTreeSet;

use calibo::numeric::Seed;
use rand::RngExt;
use serde_json::Value;

use crate::{
    own_table::{rows, sheet},
    support::{BINARY, Output, Project, records},
};

/// Numbers from 0 to 1 that depend only on the row and the input.
fn uniform(row: usize, input: usize) -> f64 {
    (1000.0 * Seed::of([row, input]).rng().random::<f64>()).round() / 1000.0
}

fn column(reply: &Value, name: &str) -> Vec<f64> {
    reply["suggestions"].as_array().unwrap().iter().map(|pick| pick["values"][name].as_f64().unwrap()).collect()
}

/// Runs `suggest t.csv --json` with arguments that may hold spaces.
fn suggest(project: &Project, arguments: &[&str]) -> Output {
    Output::of(project.command(BINARY).args(["suggest", "t.csv", "--json"]).args(arguments).spawn().unwrap())
}

/// Asks for one pick in each round, and adds it to the sheet with the cells that `measure` gives. Returns the picks.
fn campaign(
    project: &Project,
    options: &[&str],
    inputs: &[&str],
    rounds: usize,
    measure: impl Fn(&[f64]) -> String,
) -> Vec<Vec<f64>> {
    let round = |_| {
        let reply = suggest(project, &[options, &["--batch", "1"]].concat()).exits(0).json();
        let x: Vec<f64> = inputs.iter().map(|name| column(&reply, name)[0]).collect();
        let cells: String = x.iter().map(|x| format!("{x},")).collect();
        project.write("t.csv", project.read("t.csv") + &cells + &measure(&x) + "\n");
        x
    };
    (0..rounds).map(round).collect()
}

#[test]
fn rows_outside_a_range_teach_the_model_but_are_not_the_best_to_beat() {
    let project = sheet("temperature,time,y", 20, |row| {
        let (temperature, time) = (20.0 + 80.0 * uniform(row, 0), 1.0 + 9.0 * uniform(row, 1));
        format!("{temperature},{time},{}", 100.0 - ((temperature - 85.0) / 10.0).powi(2) - (time - 5.0).powi(2))
    });
    let reply = project.json("suggest t.csv --maximize --range temperature=20:40 --range time=1:10");
    assert!(column(&reply, "temperature")[0] > 38.0 && (column(&reply, "time")[0] - 5.0).abs() < 1.0, "{reply}");
    assert!(reply["best_predicted"]["values"]["temperature"] == 40, "{reply}");
}

#[test]
fn picks_leave_a_region_that_keeps_failing() {
    let project = sheet("x,y", 4, |row| format!("{0},{0}", 0.1 + 0.1 * row as f64));
    let measure = |x: &[f64]| if x[0] > 0.7 { "failed".into() } else { x[0].to_string() };
    let picks = campaign(&project, &["--maximize", "--range", "x=0:1"], &["x"], 15, measure).concat();
    let late = &picks[8..];
    assert!(
        late.iter().filter(|&&x| x > 0.7).count() <= 2 && picks.iter().any(|x| (0.66..=0.7).contains(x)),
        "{picks:?}"
    );
}

#[test]
fn the_search_of_ranges_reaches_a_corner_of_six_inputs() {
    let inputs = ["a", "b", "c", "d", "e", "f"];
    let project = sheet("a,b,c,d,e,f,y", 0, |_| String::new());
    let options: Vec<String> =
        inputs.iter().map(|name| format!("--range={name}=0:1")).chain(["--maximize".into()]).collect();
    let options: Vec<&str> = options.iter().map(String::as_str).collect();
    let picks = campaign(&project, &options, &inputs, 15, |x| (x.iter().sum::<f64>() / 6.0).to_string());
    assert!(picks.contains(&vec![1.0; 6]), "{picks:?}");
}

#[test]
fn steps_whole_numbers_and_levels_mix_in_one_search() {
    let project = sheet("x,n,size,y", 0, |_| String::new());
    let options = ["--minimize", "--range=x=0.1:9:0.1", "--range=n=1:400:int", "--levels=size=2,4,8"];
    let loss = |x: &[f64]| (x[0] - 3.3).powi(2) + ((x[1] - 250.0) / 50.0).powi(2) + (x[2] - 4.0).abs();
    let picks = campaign(&project, &options, &["x", "n", "size"], 25, |x| loss(x).to_string());
    assert!(picks.iter().all(|x| x[0] == (10.0 * x[0]).round() / 10.0 && x[1].fract() == 0.0), "{picks:?}");
    assert!(picks.iter().any(|x| loss(x) < 0.1), "{picks:?}");
}

#[test]
fn a_first_batch_varies_every_input() {
    let project = sheet("ligand,T,conc,y", 0, |_| String::new());
    let reply = project.json(
        "suggest t.csv --maximize --levels ligand=a,b,c,d,e,f,g,h --levels T=90,105,120 --levels conc=0.057,0.1,0.153",
    );
    let distinct = |name: &str| {
        BTreeSet::from_iter(
            reply["suggestions"].as_array().unwrap().iter().map(|pick| pick["values"][name].to_string()),
        )
        .len()
    };
    assert_eq!(["ligand", "T", "conc"].map(distinct), [8, 3, 3]);
}

#[test]
fn a_level_may_have_a_comma() {
    let cells = ["\"1,4-dioxane\",3", "water,1", "\"1,2-DCE\",2"];
    let project = sheet("solvent,y", 3, |row| cells[row].into());
    let reply =
        project.json(r#"suggest t.csv --maximize --batch 9 --levels solvent=1,4-dioxane,water,1,2-DCE,"2,6-lutidine""#);
    assert_eq!(reply["suggestions"].as_array().unwrap().len(), 1);
    assert_eq!(reply["suggestions"][0]["values"]["solvent"], "2,6-lutidine");
    project.ok("suggest --help").says("\"1,4-dioxane\"");
}

#[test]
fn no_method_repeats_a_setting_within_a_batch() {
    let project = sheet("a,b,y", 64, |row| {
        let (a, b) = (row % 4, row / 4 % 4);
        let y = 9.0 - (a as f64 - 1.2).powi(2) - (b as f64 - 1.9).powi(2) + 0.2 * uniform(row, 0);
        format!("{a},{b},{}", if row < 32 && row % 3 == 0 { y.to_string() } else { String::new() })
    });
    for method in ["ei", "ucb", "ts", "truvar", "var", "es", "mrs", "mes", "two-step", "glasses"] {
        let picks = rows(&project.json(&format!("suggest t.csv --maximize --batch 3 --method {method}")));
        assert_eq!(BTreeSet::from_iter(picks.iter().map(|row| row % 16)).len(), 3, "{method}");
    }
}

#[test]
fn a_threshold_far_above_the_first_measurements_does_not_end_the_search() {
    let project = sheet("x,y", 60, |x| if x < 5 { format!("{x},{}", uniform(x, 0)) } else { format!("{x},") });
    for (option, method) in [("", "straddle"), (" --method truvar", "truvar"), (" --method lse", "lse")] {
        let reply = project
            .ok(&format!("suggest t.csv --threshold 50 --batch 3 --json{option}"))
            .says("the classes are a guess")
            .json();
        assert_eq!((rows(&reply).len(), &reply["method"]), (3, &method.into()));
    }
}

#[test]
fn a_counter_of_rows_is_no_input_in_any_order_and_a_code_keeps_its_zeros() {
    let project = sheet("entry,batch,x,y", 20, |row| {
        format!("{},007,{},{}", row * 7 % 20, row % 10, if row < 6 { row.to_string() } else { String::new() })
    });
    project.ok("suggest t.csv --maximize --out next.csv").says("`entry`: left out, since it only numbers the rows");
    assert_eq!(records(&project.read("next.csv"))[0]["batch"], "007");
}

#[test]
fn a_lucky_replicate_is_not_the_best_design() {
    let project = sheet("x,y", 37, |row| match row {
        0..3 => format!("2,{}", [23.0, 51.5, 20.1][row]),
        36 => "12,".into(),
        _ => format!("{},{}", row / 3 + 2, 40.0 - (row as f64 / 3.0 - 8.0).powi(2) / 3.0 + 6.0 * uniform(row, 0)),
    });
    let reply = project.json("suggest t.csv --maximize");
    assert!(
        reply["best"]["row"] == 2 && (8.0..=11.0).contains(&reply["best_by_mean"]["values"]["x"].as_f64().unwrap()),
        "{reply}"
    );
    project
        .ok("compare t.csv --maximize --seeds 2 --surrogate gp --acquisition ei")
        .says("The 36 rows hold 12 designs");
    let means: ndarray::Array2<f64> = ndarray_npy::read_npy(project.path("t-compare/data/table.npy")).unwrap();
    assert!(means.nrows() == 12 && (means[[0, 1]] - 94.6 / 3.0).abs() < 1e-12);
}

#[test]
fn ranges_levels_and_limits_filter_listed_candidates() {
    let project = sheet("a,b,y", 11, |row| {
        format!("{row},{},{}", 10 - row, if row % 5 == 0 { row.to_string() } else { String::new() })
    });
    for (option, expected) in
        [("--range=a=2:4", vec![3, 4, 5]), ("--levels=b=1,2,20", vec![9, 10]), ("--require=a-b>=6", vec![9, 10])]
    {
        let picks = rows(&project.json(&format!("suggest t.csv --maximize --batch 9 {option}")));
        assert_eq!(Vec::from_iter(BTreeSet::from_iter(picks)), expected, "{option}");
    }
    project
        .run("suggest t.csv --maximize --require a>=1 --require a+b=7")
        .exits(2)
        .says("no listed candidate meets `a+b=7`\n");
}

#[test]
fn logarithms_partial_noise_na_and_a_missing_header_all_work() {
    let growth = sheet("x,sd,y", 12, |x| {
        if x % 3 == 0 { format!("{x},0.0{},{}", x + 1, 4f64.powi(x as i32)) } else { format!("{x},,NA") }
    });
    let reply =
        growth.ok("suggest t.csv --target 1024 --log y --noise sd --json").says("NAs are taken as candidates").json();
    assert_eq!(rows(&reply), [6]);
    growth.edit("t.csv", "0.01,1\n", "0.01,0\n");
    growth
        .run("suggest t.csv --maximize --log y --ignore sd")
        .exits(2)
        .says("line 2: `y` is 0, which has no logarithm");
    growth.ok("suggest t.csv --maximize --log sd --ignore sd").says("--log does not change the model");
    let bare = sheet("1,5", 3, |row| ["2,7", "3,", "4,1"][row].into());
    bare.run("suggest t.csv --maximize").exits(2).says("--header-line 0");
    assert_eq!(rows(&bare.json("suggest t.csv --maximize --header-line 0")), [3]);
}

#[test]
fn a_requirement_on_a_result_holds_the_search_at_its_edge() {
    let project = sheet("x,purity,yield", 0, |_| String::new());
    let options = ["--maximize", "--range=x=0:1", "--require", "purity >= 95"];
    let picks =
        campaign(&project, &options, &["x"], 12, |x| format!("{},{}", 100.0 - 20.0 * x[0] * x[0], x[0])).concat();
    let best = &suggest(&project, &options).exits(0).json()["best"];
    assert!((0.48..=0.5).contains(&best["objective"].as_f64().unwrap()), "{picks:?}");
    suggest(&project, &[&options[..], &["--require", "purity < 90"]].concat())
        .exits(2)
        .says("no range of `purity` meets `purity >= 95` and `purity < 90` together");
    suggest(&project, &[&options[..], &["--require", "purty > 1"]].concat()).exits(2).says("did you mean `purity`?");
}

#[test]
fn a_mixture_sums_to_its_total_and_impossible_limits_are_named() {
    let project = sheet("a (%),b,c,y", 0, |_| String::new());
    let options = [
        "--minimize",
        "--range=a (%)=0:100",
        "--range=b=0:100",
        "--range=c=0:50",
        "--require=a (%) + b + c = 100",
        "--require=b >= 2 * c",
    ];
    let loss = |x: &[f64]| (x[0] - 40.0).hypot(x[1] - 45.0).powi(2);
    let picks = campaign(&project, &options, &["a (%)", "b", "c"], 18, |x| loss(x).to_string());
    assert!(
        picks.iter().all(|x| (x.iter().sum::<f64>() - 100.0).abs() < 1e-9 && x[1] >= 2.0 * x[2] - 1e-9),
        "{picks:?}"
    );
    assert!(picks.iter().any(|x| loss(x) < 4.0), "{picks:?}");
    suggest(&project, &[&options[..], &["--require=b + c >= 120"]].concat())
        .exits(2)
        .says("no setting of the inputs meets `a (%) + b + c = 100` and `b + c >= 120` together");
}

#[test]
fn a_target_is_hit() {
    let project = sheet("x,y", 0, |_| String::new());
    let picks =
        campaign(&project, &["--target", "2", "--range=x=0:3"], &["x"], 9, |x| (x[0] * x[0]).to_string()).concat();
    assert!(picks.iter().any(|x| (x - 2f64.sqrt()).abs() < 0.011), "{picks:?}");
    project.run("suggest t.csv --target 2 --range x=0:3 --method ucb").exits(2).says("`ucb` does not support a target");
}

#[test]
fn several_objectives_give_their_pareto_front() {
    let cells = ["0,10,5", "1,30,4", "2,50,6", "4,40,9", "6,90,20", "3,,", "5,,", "7,failed,"];
    let project = sheet("x,yield,cost", 8, |row| cells[row].into());
    let reply =
        project.json("suggest t.csv --objective yield:max --objective cost:min --batch 2 --plot p.svg --out next.csv");
    assert_eq!(reply["pareto"], Value::from([5, 3, 2]));
    assert!(
        project.read("p.svg").contains("Pareto front")
            && project.read("next.csv").contains("calibo_predicted_mean_cost")
    );
    project.run("suggest t.csv --objective yield:max --objective cost").exits(2).says("say what is sought");

    // The front is the edge b = 0.
    let open = sheet("a,b,f,g", 0, |_| String::new());
    let options = ["--objective=f:min", "--objective=g:min", "--range=a=0:1", "--range=b=0:1"];
    let picks =
        campaign(&open, &options, &["a", "b"], 14, |x| format!("{},{}", x[0] + x[1], (1.0 - x[0]).powi(2) + x[1]));
    let fifths = picks.iter().filter(|x| x[1] < 0.02).map(|x| (4.99 * x[0]) as u8);
    assert!(BTreeSet::from_iter(fifths).len() >= 4, "{picks:?}");
}

#[test]
fn it_says_which_inputs_matter_and_warns_of_a_model_that_knows_nothing() {
    let with = |y: fn(usize) -> f64| {
        sheet("a,b,c,y", 45, |row| {
            format!(
                "{},{},{},{}",
                uniform(row, 0),
                uniform(row, 1),
                uniform(row, 2),
                if row < 40 { y(row).to_string() } else { String::new() }
            )
        })
    };
    // The variances of the two terms are as 4 to 1.
    let plane = with(|row| uniform(row, 0) + 2.0 * uniform(row, 2));
    let output = plane.ok("suggest t.csv --maximize --predictions all.csv --json");
    let model = &output.json()["models"]["y"];
    let shares: Vec<_> = model["importance"]
        .as_array()
        .unwrap()
        .iter()
        .map(|own| (own["input"].as_str().unwrap(), own["share"].as_f64().unwrap()))
        .collect();
    assert!(
        shares[0].0 == "c" && (shares[0].1 - 0.8).abs() < 0.1 && shares[2].0 == "b" && shares[2].1 < 0.01,
        "{shares:?}"
    );
    assert!(model["validation"]["r_squared"].as_f64() > Some(0.99) && !output.stderr.contains("Warning"));
    let predicted = records(&plane.read("all.csv"));
    let error = |row: usize| {
        predicted[row]["calibo_predicted_mean"].parse::<f64>().unwrap() - uniform(row, 0) - 2.0 * uniform(row, 2)
    };
    assert!(predicted.len() == 45 && (0..45).all(|row| error(row).abs() < 0.05));
    with(|row| uniform(row, 3)).ok("suggest t.csv --maximize").says("no better than the mean");
}

#[test]
fn the_picks_can_be_filled_in_and_given_back() {
    let project = sheet("x,y,note", 9, |x| if x % 4 == 0 { format!("{x},{},old", x * x) } else { format!("{x},,") });
    project.ok("suggest t.csv --minimize --objective y --batch 3 --out picks.csv");
    let picks = project.read("picks.csv");
    assert!(picks.starts_with("calibo_row,calibo_line,x,y,note,calibo_predicted_mean,calibo_predicted_sd\n"));
    project.write("picks.csv", picks.replacen(",,,", ",1,,", 1).replacen(",,,", ",2,,", 1));
    let again = project.json("suggest picks.csv --minimize --objective y");
    assert_eq!((&again["best"]["objective"], again["columns"].as_array().unwrap().len()), (&1.0.into(), 1));

    project.ok("suggest t.csv --minimize --objective y --batch 3 --out next.csv --whole");
    let next = records(&project.read("next.csv"));
    assert!(
        next.len() == 9 && next[4]["note"] == "old" && next.iter().filter(|row| row["y"] == "pending").count() == 3
    );
}

#[test]
fn of_thousands_of_measurements_the_one_that_tells_most_is_fitted() {
    // Only the single row at 777 tells of the spike.
    let project = sheet("x,kind,y", 1502, |row| match row {
        777 => "0.5,rare,4".into(),
        1501 => "0.5,rare,".into(),
        _ => format!("{},usual,{}", uniform(row, 0), (9.0 * uniform(row, 0)).sin()),
    });
    let output = project.ok("suggest t.csv --minimize --json");
    assert!(
        (output.json()["suggestions"][0]["mean"].as_f64().unwrap() - 4.0).abs() < 0.1
            && output.stderr.contains("model sees 1000 of the 1501")
    );
}

#[test]
fn random_picks_are_drawn_anew_in_every_round() {
    for goal in ["--maximize", "--threshold 50"] {
        let project = sheet("x,y", 200, |x| if x < 2 { format!("{x},{x}") } else { format!("{x},") });
        let round = |_| {
            let row = rows(&project.json(&format!("suggest t.csv {goal} --method random")))[0];
            project.edit("t.csv", &format!("\n{},\n", row - 1), &format!("\n{0},{0}\n", row - 1));
            row
        };
        let picks: Vec<_> = (0..8).map(round).collect();
        assert!(BTreeSet::from_iter(picks.iter().map(|row| row / 20)).len() >= 4, "{goal}: {picks:?}");
    }
}

#[test]
fn a_methods_name_means_the_same_to_the_command_and_to_a_study() {
    let project = sheet("x,y", 30, |x| format!("{x},{}", if x % 7 == 0 { x.to_string() } else { String::new() }));
    project.write("f.csv", (0..30).fold("x,y\n".to_owned(), |text, x| text + &format!("{x},{x}\n")));
    project.write(
        "pipeline.toml",
        r#"
vars.method = "straddle"
[stages.run]
op = "campaign"
inputs.table.file = "f.csv"
params = { surrogate = "rf", rule = "${method}", seed = 0, start = 4, steps = 6, problem = "${problem}" }
[vars.problem]
inputs = ["x"]
objective = "y"
goal.threshold = 10
levels = [{ noise_variance = 0, cost = 1 }]
model.known = { kernel = "rbf", lengthscale = 1 }
"#,
    );
    let doors = |method: &str| {
        [
            format!("suggest t.csv --threshold 10 --surrogate rf --method {method}"),
            format!("repro --set method={method}"),
        ]
    };
    for command in ["straddle", "random"].into_iter().flat_map(doors) {
        project.ok(&command);
    }
    for (method, words) in [
        ("lse", "`lse` needs the GP"),
        ("ei", "`ei` does not support level sets"),
        ("stradle", "unknown method `stradle`"),
        ("ubc", "unknown method `ubc`"),
        ("nope", "choose from: FILE.py:FUNCTION, ei,"),
    ] {
        for command in doors(method) {
            assert_ne!(project.run(&command).says(words).status, Some(0));
        }
    }
}
