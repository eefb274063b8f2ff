//! The two parts, in the study that `init` writes.

use std::{fs, process::Command};

use serde_json::Value;

#[test]
fn added_parts_run_alone_and_have_their_own_code_in_their_keys() {
    let folder = tempfile::tempdir().unwrap();
    let calibo = |arguments: &str| -> Value {
        let mut command = Command::new(env!("CARGO_BIN_EXE_my-calibo"));
        let output = command
            .current_dir(&folder)
            .env_remove("CALIBO_CACHE")
            .args(arguments.split(' '))
            .arg("--json")
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    };
    calibo("init .");
    assert_eq!(calibo("repro all")["stages"]["runs"]["ran"], 24);

    let path = folder.path().join("pipeline.toml");
    let study = fs::read_to_string(&path)
        .unwrap()
        .replace("\"rf\"]", "\"rf\", \"near\"]")
        .replace("[vars.models]", "[vars.models]\nnear.settings.name = 'neighbours'");
    let stage = "[stages.winner]\nop = 'winner'\ninputs.table.stage = 'means'\nparams.column = 'total_regret'\npublish.'table.csv' = 'results/winner.csv'";
    fs::write(&path, study + stage).unwrap();
    let runs = &calibo("repro all")["stages"]["runs"];
    assert_eq!([&runs["ran"], &runs["cached"]], [12, 24]);
    let read = |name: &str| fs::read_to_string(folder.path().join("results/default").join(name)).unwrap();
    assert!(read("means.csv").contains("Leon,near,ei") && read("winner.csv").lines().count() == 2);

    let code = |task: &str| calibo(&format!("show {task}"))["lineage"][0]["code"].clone();
    assert!(code("runs[surrogate=near]")["module my_calibo::neighbours"].is_string());
    assert!(code("runs[surrogate=gp]")["module my_calibo::neighbours"].is_null());
    assert!(code("winner")["module my_calibo::winner"].is_string());
}
