//! Formulas mean what they mean in statsmodels, which computed `tests/golden/formulas.json`.

use serde_json::Value;

use crate::support::{BINARY, Output, Project, repository};

fn golden() -> (Project, Value) {
    let golden: Value =
        serde_json::from_slice(&std::fs::read(repository("tests/golden/formulas.json")).unwrap()).unwrap();
    let project = Project::toy("");
    project.write("t.csv", golden["table"].as_str().unwrap());
    (project, golden)
}

fn regress(project: &Project, formula: &str) -> Output {
    let arguments = ["regress", "t.csv", "--categorical=dose", "--json", "--formula", formula];
    Output::of(project.command(BINARY).args(arguments).spawn().unwrap())
}

#[test]
fn powers_intercepts_baselines_and_mixtures_match_statsmodels() {
    let (project, golden) = golden();
    for (formula, expected) in golden["fits"].as_object().unwrap() {
        let fit = regress(&project, formula).exits(0).json();
        let terms = fit["terms"].as_array().unwrap();
        let ours =
            Vec::from_iter(terms.iter().flat_map(|term| [&term["coef"], &term["std_err"]]).chain([&fit["r_squared"]]));
        assert_eq!(ours.len(), expected.as_array().unwrap().len(), "{formula}");
        for (ours, theirs) in ours.into_iter().zip(expected.as_array().unwrap()) {
            assert!(
                (ours.as_f64().unwrap() / theirs.as_f64().unwrap() - 1.0).abs() < 1e-8,
                "{formula}: {ours}, {theirs}"
            );
        }
    }
    assert_eq!(regress(&project, "y ~ x + I(x^2)").json(), regress(&project, "y ~ x + I(x**2)").json());
}

#[test]
fn what_looks_like_a_square_but_is_none_in_statsmodels_is_refused() {
    let (project, _) = golden();
    for term in ["x*x", "x:x", "x^2", "x ** 2"] {
        regress(&project, &format!("y ~ x + {term}")).exits(2).says("I(x**2)");
    }
    regress(&project, "y ~ I(log(a)**0.5)").exits(2).says("line 2: `log(a)` has no finite power 0.5");
}
