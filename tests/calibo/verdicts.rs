//! The study's own rules for its claims, on made-up runs; and the page that shows the verdicts.

use std::collections::BTreeSet;

use crate::support::{Project, records};

const SURROGATES: [&str; 5] = ["gp", "de", "rf", "bnn-small", "bnn"];

/// A run's total regret and calibration error, from its surrogate, whether it is the treated side, its unit and `lean`.
type Maker = fn(&str, bool, usize, f64) -> [f64; 2];

/// The verdicts on `claim`, with each stage that it reads replaced by a made-up table. `lean` is 1 where the claim
/// is true, −1 where it is false, and has either sign, unit by unit, where it is left open.
fn verdicts(claim: &str, units: usize, lean: fn(usize) -> f64, make: Maker) -> BTreeSet<String> {
    let project = Project::study();
    let mut rows = String::from(
        "study,problem,dim,seed,surrogate,acquisition,scale,total_regret,calibration_mse,model,size,largest_sd,perfect_mse\n",
    );
    for (unit, surrogate) in (0..units).flat_map(|unit| SURROGATES.map(|surrogate| (unit, surrogate))) {
        let sides = match claim {
            "2" => ["tuning,ei,1", "tuning,random,1"],
            "5" => ["intervention,ei,10", "intervention,ei,0.1"],
            "6" => ["recalibration,ei,1", "tuning,ei,1"],
            "6b" => ["proper-recalibration,ei,1", "tuning,ei,1"],
            _ => ["tuning,ei,1", "tuning,ucb,1"],
        };
        for (side, is_treated) in sides.into_iter().zip([true, false]) {
            let (study, rest) = side.split_once(',').unwrap();
            let [regret, error] = make(surrogate, is_treated, unit, lean(unit));
            let size = if is_treated { 100.0f64 } else { 1.0 };
            let [sd, mse] = [0.5, 1.0].map(|slope| size.powf(-slope) * if is_treated { regret } else { 1.0 });
            rows += &format!(
                "{study},PROBLEM{unit}:,{unit},{surrogate},{rest},{regret},{error},{unit},{size},{sd},{mse}\n"
            );
        }
    }
    // Synthetic problems are drawn anew, and the seeds of tuning problems.
    let tuning: String = rows
        .lines()
        .map(|line| {
            line.split_once("PROBLEM")
                .zip(line.split_once(':'))
                .map_or(line.into(), |((head, _), (_, tail))| format!("{head}p,1{tail}"))
                + "\n"
        })
        .collect();
    project.write("synthetic.csv", rows.replace(':', ",1"));
    // Claim 1 has the ensemble lead on the tuning problems, where the GP leads on the synthetic ones.
    let swapped = || tuning.replace(",gp,", ",other,").replace(",de,", ",gp,").replace(",other,", ",de,");
    project.write("tuning.csv", if claim == "1" { swapped() } else { tuning.clone() });
    let inputs = "--set stages.claim.inputs.runs={file='${sources[problems]}.csv'}";
    project.write(
        "stages/made_up.toml",
        "vars.sources = { synthetic = 'synthetic', tuning = 'tuning', simulated = 'tuning' }",
    );
    let subjects = if claim == "1" {
        "[{problems='synthetic',subject='gp'},{problems='tuning',subject='de'}]"
    } else if ["2", "3", "4"].contains(&claim) {
        "{problems=['synthetic','tuning'],subject='bnn'}"
    } else if claim.starts_with('7') {
        "{problems='simulated',subject='all'}"
    } else {
        "{problems='tuning',subject='rf'}"
    };
    project.ok(&format!(
        "repro verdicts --tag made {inputs} --set stages.claim.matrix={{claim='{claim}',case={subjects}}}"
    ));
    let verdicts = records(&project.read("results/made/verdicts.csv"));
    assert_eq!(verdicts.len(), if ["1", "2", "3", "4"].contains(&claim) { 2 } else { 1 });
    verdicts.iter().map(|row| row["verdict"].clone()).collect()
}

#[test]
fn each_rule_can_hold_fail_or_stay_undecided() {
    let treated: Maker = |_, is_treated, _, lean| [10.0 + f64::from(is_treated) * 4.0 * lean, 0.1];
    let rules: [(&str, Maker); 9] = [
        ("1", |surrogate, _, _, lean| [10.0 - f64::from(surrogate == "gp") * lean, 0.1]),
        ("2", treated),
        ("3", |surrogate, _, _, lean| [20.0 + lean * surrogate.len() as f64, surrogate.len() as f64]),
        ("4", |surrogate, is_treated, _, lean| {
            [
                surrogate.len() as f64 - lean * (f64::from(is_treated) - 0.5),
                surrogate.len() as f64 + f64::from(is_treated),
            ]
        }),
        ("5", treated),
        ("6", treated),
        ("6b", treated),
        ("7a", |_, _, _, lean| [1.25 - 0.25 * lean * (1.0 + f64::from(lean < 0.0)), 0.1]),
        ("7b", |_, _, _, lean| [1.25 - 0.25 * lean * (1.0 + f64::from(lean < 0.0)), 0.1]),
    ];
    for (claim, make) in rules {
        let outcomes = [
            (12, (|_| 1.0) as fn(usize) -> f64, "holds"),
            (12, |_| -1.0, "doesn't hold"),
            (12, |unit| [1.0, -1.0][unit % 2], "undecided"),
            (9, |_| 1.0, "undecided"),
        ];
        for (units, lean, expected) in outcomes {
            assert_eq!(
                verdicts(claim, units, lean, make),
                BTreeSet::from([expected.to_owned()]),
                "claim {claim}, {units} units"
            );
        }
    }
}

#[test]
fn only_comparisons_and_the_report_follow_the_published_numbers() {
    let graph = Project::study().json("graph");
    let mut followers = BTreeSet::new();
    for stage in graph["stages"].as_array().unwrap() {
        let names = |key: &str| stage[key].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
        if names("files").any(|file| file.contains("published"))
            || names("inputs").any(|input| followers.contains(input))
        {
            followers.insert(stage["name"].as_str().unwrap());
        }
    }
    followers.retain(|name| !name.contains("beside") && !name.starts_with("agreement"));
    assert_eq!(
        Vec::from_iter(followers),
        ["report", "reproduction", "scores", "slopes_figure", "summary", "table6_figure", "table7_figure"]
    );
}

#[test]
fn the_pages_and_their_twins_have_no_broken_link_and_no_missing_image() {
    let project = Project::finished();
    let pages = project.files(&["reports/smoke/index.html", "reports/smoke/README.md", "reports/smoke/pages"]);
    let (mut html, mut markdown) = (String::new(), String::new());
    for path in pages.keys() {
        let text = project.read(path);
        let (opening, closing, all) =
            if path.ends_with(".md") { ("](", ')', &mut markdown) } else { ("href=\"", '"', &mut html) };
        for link in text.split(opening).skip(1).filter_map(|rest| rest.split(closing).next()) {
            let (file, id) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { project.path(path) } else { project.path(path).with_file_name(file) };
            let has_id = || std::fs::read_to_string(&target).unwrap().contains(&format!("id=\"{id}\""));
            assert!(
                link.starts_with("https://") || (target.is_file() && (id.is_empty() || has_id())),
                "{path}: {link}"
            );
        }
        assert_eq!(text.matches("Profile: smoke.").count(), 1, "{path}");
        *all += &text;
    }
    assert!(pages.len() == 2 * 7 && !html.contains("src="));
    assert_eq!([html.matches("role='img'").count(), markdown.matches("\n![").count()], [13; 2]);
    let sections = Vec::from_iter(html.split("<section").skip(1).filter_map(|rest| rest.split("</section>").next()));
    assert!(sections.len() == 36 && sections.iter().all(|text| text.contains("../../") && text.contains("lineage")));
    let names_a_fit = |table: &str| project.read(&format!("reports/smoke/tables/{table}.md")).contains("R²");
    assert!(names_a_fit("table6") && !names_a_fit("table5"));
}
