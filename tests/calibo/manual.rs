//! The parts of the manual that are made from the code or from the committed results.

use std::{collections::BTreeMap, fs};

use serde_json::Value;

use crate::support::{Project, repository};

/// Holds the page's text between two marks to `expected`. With `CALIBO_UPDATE_DOCS=1`, it writes that there instead.
fn check(page: &str, [opening, closing]: [&str; 2], expected: &str) {
    let text = fs::read_to_string(repository(page)).unwrap();
    let start = text.find(opening).unwrap() + opening.len();
    let end = start + text[start..].find(closing).unwrap();
    if std::env::var_os("CALIBO_UPDATE_DOCS").is_some() {
        fs::write(repository(page), [&text[..start], expected, &text[end..]].concat()).unwrap();
    } else {
        assert_eq!(&text[start..end], expected, "CALIBO_UPDATE_DOCS=1 mends {page}");
    }
}

#[test]
fn the_list_of_operations_is_the_schemas() {
    let schema = Project::toy("").json("schema");
    let row = |case: &Value| {
        let name = case["if"]["properties"]["op"]["const"].as_str().unwrap();
        let own = &case["then"]["properties"]["params"]["anyOf"][0];
        let params = own["$ref"].as_str().map_or(own, |path| schema.pointer(&path[1..]).unwrap());
        let words = own["description"].as_str().unwrap();
        let [what, ports, files] = Vec::from_iter(words.split("\n\n"))[..] else { panic!("{name}: {words}") };
        let listed = |text: &str, label: &str| text.strip_prefix(label).unwrap().trim_end_matches('.').to_owned();
        let is_required = |key: &String| params["required"].as_array().is_some_and(|all| all.contains(&(**key).into()));
        let keys = |wanted: bool| {
            let keys = params["properties"].as_object().into_iter().flat_map(|all| all.keys());
            Vec::from_iter(keys.filter(|key| is_required(key) == wanted).map(|key| format!("`{key}`"))).join(", ")
        };
        let keys = format!("{} [{}]", keys(true), keys(false)).replace(" []", "");
        let (ports, files) = (listed(ports, "Ports: "), listed(files, "Files: "));
        (
            name.to_owned(),
            format!("| `{name}` | {what} | {ports} | {} | {files} |", keys.trim()).replace('\n', " ") + "\n",
        )
    };
    let stage = &schema["$defs"]["Stage"];
    let rows = BTreeMap::from_iter(stage["allOf"].as_array().unwrap().iter().map(row));
    assert_eq!(rows.len(), stage["properties"]["op"]["anyOf"][0]["examples"].as_array().unwrap().len());
    check("docs/operations.md", ["| --- |\n", "\n## "], &String::from_iter(rows.into_values()));
}

#[test]
fn the_readmes_findings_are_those_of_the_committed_report() {
    let summary = fs::read_to_string(repository("reports/paper/summary.md")).unwrap();
    let findings = summary.split_once("## What reproduces, and what doesn't\n\n").unwrap().1;
    check("README.md", ["at the paper's size:\n\n", "\n<img"], findings);
}

#[test]
fn the_committed_reports_first_page_is_short() {
    let page = fs::read_to_string(repository("reports/paper/README.md")).unwrap();
    let words = page.lines().filter(|line| !line.starts_with('|')).flat_map(str::split_whitespace).count();
    assert!((500..=1500).contains(&words), "{words}");
}
