//! Downloads, tiny grids of each kind, and grids of one's own.

use std::{io::Write, thread, time::Duration};

use flate2::{Compression, write::GzEncoder};
use ndarray::Array2;
use ndarray_npy::WriteNpyExt;
use serde_json::{Value, json};

use crate::{
    server::{Server, banded_images, response},
    support::{Project, records, repository},
};

const BYTES: &[u8] = b"the bytes of a data set";

fn packed() -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(BYTES).unwrap();
    encoder.finish().unwrap()
}

fn fetching(server: &Server) -> Project {
    Project::toy(&format!("{}publish.file = 'results/file'", server.stage(BYTES)))
}

#[test]
fn a_download_survives_a_cut_an_overload_and_a_redirect() {
    let server = Server::new(|number, path| match (number, path) {
        (0, _) => response("200 OK", &packed()).split_last().unwrap().1.to_vec(),
        (1, _) => response("503 Busy", b""),
        (_, "/moved") => response("200 OK", &packed()),
        _ => response("302 Found\r\nLocation: /moved", b""),
    });
    let project = fetching(&server);
    project.ok("repro");
    assert_eq!((project.read("results/default/file").as_bytes(), server.requests()), (BYTES, 4));
}

#[test]
fn a_failed_download_says_which_file_to_put_where_and_leaves_nothing() {
    let stall = |_: usize, _: &str| (thread::sleep(Duration::from_secs(20)), Vec::new()).1;
    for (server, options, words, requests) in [
        (Server::new(|_, _| response("404 Not Found", b"")), "", "404", 1),
        (Server::new(|_, _| response("200 OK", b"other bytes")), "", "has the MD5 sum", 1),
        (Server::new(|_, _| response("200 OK", BYTES)[..65].to_vec()), "", "(attempt 3)", 3),
        (Server::new(stall), " --set stages.fetched.params.timeout_seconds=0.3", "timeout", 3),
    ] {
        let project = fetching(&server);
        project.run(&format!("repro{options}")).exits(1).says(words).says("save it as downloads/file.gz");
        assert!(project.packs().is_empty() && !project.path("downloads").exists());
        project.write("downloads/file.gz", b"wrong");
        project.run("repro").exits(1).says("downloads/file.gz has the MD5 sum");
        project.write("downloads/file.gz", packed());
        project.ok("repro");
        assert_eq!((project.read("results/default/file").as_bytes(), server.requests()), (BYTES, requests));
    }
}

/// The study's own stages, on made-up data that every architecture can learn.
#[test]
#[ignore = "it needs the trainers optimised; .ci/extended runs it"]
fn each_neural_grid_trains_and_pins_by_either_recipe() {
    let [plain, authors] = ["reduced", "large"].map(tiny_grids);
    for (grid, parameter, value) in [
        (0, "image_examples.split", "\"validation-first\""),
        (0, "image_grid.dropout_twice", "true"),
        (0, "image_grid.axes.first_batch_at_first_width", "true"),
        (1, "image_grid.normalisation.fixed.sd", "0.3081"),
        (1, "image_grid.dropout_in_validation", "true"),
        (2, "news_examples.vocabulary", "\"all\""),
        (2, "news_grid.keep_order", "true"),
    ] {
        assert!(plain[grid][parameter].is_null() && authors[grid][parameter] == value, "{parameter}");
    }
}

#[test]
fn unoptimised_trainers_refuse_and_name_the_build_that_trains() {
    let (project, options) = tiny_study("reduced");
    let pins = project.files(&["data/grids"]);
    for grid in ["mnist_cnn", "news"] {
        project.run(&format!("repro {grid} {options}")).exits(1).says("`cargo run --profile training -- …`");
    }
    assert!(project.files(&["data/grids"]) == pins);
}

/// The study with made-up data, and the options of a repin on it.
fn tiny_study(size: &str) -> (Project, String) {
    let project = Project::study();
    let [images, labels] = banded_images(200);
    let article = |row: usize| {
        format!(
            "\"{}\",\"Title {row}\",\"about {}, mostly\"\n",
            row % 4 + 1,
            ["war", "sport", "money", "science"][row % 4]
        )
    };
    let news = (0..200).map(article).collect::<String>().into_bytes();
    let mut arguments = format!("--repin --set grid_size={size} --set grid_sizes.{size}.trainings=2");
    for (variable, file, bytes) in [
        ("image_sources.mnist.train-images-idx3-ubyte", "mnist/train-images-idx3-ubyte", images),
        ("image_sources.mnist.train-labels-idx1-ubyte", "mnist/train-labels-idx1-ubyte", labels),
        ("news_downloads.test.md5", "ag-news/test.csv", news),
    ] {
        arguments += &format!(" --set {variable}='{:x}'", md5::compute(&bytes));
        project.write(&format!("data/downloads/{file}"), bytes);
    }
    arguments += &format!(" --set grid_sizes.{size}.news_file=test");
    for kind in ["ffnn", "cnn", "news"] {
        arguments += &format!(" --set grid_sizes.{size}.{kind}={{training=160,validation=40}}");
    }
    arguments += " --set image_axes.hidden={from=31,to=61,count=2} --set image_axes.batch_size={from=8,to=9,count=2} --set image_axes.dropout.to=0.2";
    arguments += " --set authors_cnn_axes.batch_size={from=7,to=7,count=1}";
    arguments +=
        " --set image_axes.learning_rate={from=-6,to=-6,count=1} --set news_axes.learning_rate={from=5,to=5,count=1}";
    (project, arguments)
}

/// The parameters in each pin's record.
fn tiny_grids(size: &str) -> [Value; 3] {
    let (project, options) = tiny_study(size);
    assert!(
        project
            .ran(&format!("repro mnist mnist_cnn news {options}"))
            .contains("image_trainings:4 mnist:1 mnist_cnn:1 news:1")
    );
    ["mnist", "mnist_cnn", "news"].map(|grid| {
        let text = project.read(&format!("data/grids/{grid}.csv"));
        assert!(text.starts_with("epochs,dropout,learning_rate,batch_size,hidden,accuracy\n"));
        let rows = records(&text);
        assert!(
            rows.len() == 20 && [9, 19].iter().all(|&last| rows[last]["accuracy"].parse::<f64>().unwrap() > 0.9),
            "{text}"
        );
        let record: Value = serde_json::from_str(&project.read(&format!("data/grids/{grid}.csv.pin.json"))).unwrap();
        record["parameters"].clone()
    })
}

#[test]
fn the_pinned_neural_grids_cover_every_level_equally() {
    for grid in ["mnist", "fashionmnist", "mnist_cnn", "fashionmnist_cnn", "news"] {
        let rows = records(&std::fs::read_to_string(repository(&format!("data/grids/{grid}.csv"))).unwrap());
        for (axis, levels) in
            [("epochs", 10), ("dropout", 10), ("learning_rate", 10), ("batch_size", 8), ("hidden", 10)]
        {
            let mut counts = std::collections::BTreeMap::<&str, usize>::new();
            rows.iter().for_each(|row| *counts.entry(&row[axis]).or_default() += 1);
            assert_eq!(counts.len(), levels, "{grid} {axis}");
            // The authors' FFNNs have this batch size at one width only, and the other sizes don't divide the rest evenly.
            let is_cut = axis == "batch_size" && rows.iter().all(|row| row[axis] != "8" || row["hidden"] == "1");
            counts.retain(|&level, _| !(is_cut && level == "8"));
            let spread = counts.values().max().unwrap() - counts.values().min().unwrap();
            assert!(spread <= if is_cut { 20 } else { 0 }, "{grid} {axis}: {counts:?}");
        }
    }
}

/// A file in the authors' format, of made-up accuracies that peak at the fifth learning rate.
fn authors_file(hidden: usize, rows: usize, is_logged: bool) -> String {
    let rate = |row: usize| (row % 10) as f64 + if is_logged { -11.0 } else { 0.1 };
    let setting = |row: usize| [hidden as f64, rate(row), 40.0, (row / 100 + 1) as f64, (row / 10 % 10) as f64 / 16.0];
    let accuracy = |row: usize| 90.0 - 8.0 * (row % 10).abs_diff(4) as f64 + (row * hidden % 97) as f64 / 16.0;
    let results = json!({
        "hyperparams": Vec::from_iter((0..rows).map(setting)),
        "valid_losses": vec![None::<f64>; rows],
        "accuracies": Vec::from_iter((0..rows).map(accuracy)),
    });
    format!("{:#}", json!({ "init_settings": { "random_seed": 0 }, "MNIST_results": results })).replace("null", "NaN")
}

#[test]
fn the_authors_own_grids_give_tables_5_and_6() {
    let project = Project::study();
    let options = "--set grid_source=authors --set authors_repository=clone --tag theirs";
    project.run(&format!("repro table5 {options}")).exits(2).says("clone/results/MNIST").says("jfold/unibo");
    for folder in ["MNIST", "FashionMNIST", "MNIST_CNN", "FashionMNIST_CNN", "NewsClass"] {
        for (hidden, rows) in [(31, 1000), (50, 8), (61, 1000)] {
            let path = format!("clone/results/{folder}/timestamp=05_Oct_2022(18_06)_hiddensize={hidden}.json");
            project.write(&path, authors_file(hidden, rows, folder != "NewsClass"));
        }
    }
    project.ok(&format!("repro table5 table6 grid_table {options}"));
    assert!(project.read("reports/theirs/tables/table6.md").contains("read from their repository"));
    assert_eq!(records(&project.read("results/theirs/table5.csv")).len(), 16);
    assert_eq!(records(&project.read("results/theirs/grids/statistics.csv"))[0]["best"], "96");

    let publish = "[stages.authors_grids.publish]\n'table.csv' = 'results/${grid}.csv'";
    project.write("stages/publish.toml", publish);
    project.ok(&format!("repro authors_grids {options}"));
    for (grid, rate) in [("mnist", (-8.0f64).exp()), ("news", 3.1)] {
        let rows = records(&project.read(&format!("results/theirs/{grid}.csv")));
        let cells = ["epochs", "dropout", "learning_rate", "batch_size", "hidden", "accuracy"]
            .map(|column| rows[1123][column].parse::<f64>().unwrap());
        let expected = [2.0, 0.125, rate, 40.0, 61.0, 0.82 + 34.0 / 1600.0];
        assert!(rows.len() == 2000 && cells.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "{cells:?}");
    }

    project.write("clone/results/MNIST/more.json", authors_file(91, 1000, true));
    assert_eq!(project.ran(&format!("repro authors_grids {options}")), "authors_grids:1");
    for (text, words) in [
        (&authors_file(91, 1000, true)[..900], "at line"),
        ("{}", "MNIST_results"),
        (r#"{"MNIST_results": {"hyperparams": [], "accuracies": [1]}}"#, "0 `hyperparams` but 1 `accuracies`"),
    ] {
        project.write("clone/results/MNIST/more.json", text);
        project.run(&format!("repro table5 {options}")).exits(1).says("MNIST/more.json").says(words);
    }
}

#[test]
fn table_5_is_on_mnist_and_is_judged_as_a_mean_of_five_seeds() {
    let project = Project::study();
    project.ok("repro table5 table5_beside --set seeds.tuning=20 --set beta_surrogates=[\"gp\"] --tag many");
    assert!(project.read("reports/many/tables/table5.md").contains("From 80 runs on 1 problem with 20 seeds: mnist."));
    let rows = records(&project.read("results/many/beside/table5_beside.csv"));
    let error = |row: usize, side: &str| rows[row][&format!("total_regret_{side}_error")].parse::<f64>().unwrap();
    assert!((0..4).all(|row| (error(row, "paper") / error(row, "ours") - 2.0).abs() < 1e-12));
}

#[test]
fn deeper_trees_read_digits_better() {
    let project = Project::study();
    project.ok("repro tree_digits --repin --set stages.tree_digits_rows.matrix.depth=[2,10] --set stages.tree_digits_rows.params.leaf_sizes=[1]");
    let rows = records(&project.read("data/grids/tree_digits.csv"));
    assert_eq!((rows.len(), &*rows[0]["criterion"], &*rows[15]["criterion"]), (16, "entropy", "gini"));
    for row in rows.iter().filter(|row| row["split_size"] == "2") {
        // Four leaves can name only four of the ten digits.
        assert!(
            if row["depth"] == "2" { 0.2..0.45 } else { 0.75..0.95 }.contains(&row["accuracy"].parse::<f64>().unwrap()),
            "{row:?}"
        );
    }
}

#[test]
fn a_grid_of_ones_own_gives_the_same_split_as_csv_parquet_or_npy() {
    let project = Project::study();
    let grid = Array2::from_shape_fn((50, 3), |(row, column)| ((row * 7 + column * 3) % 11) as f32 / 4.0 + 1.0);
    let (mut doubles, mut singles) = (Vec::new(), Vec::new());
    grid.mapv(f64::from).write_npy(&mut doubles).unwrap();
    grid.write_npy(&mut singles).unwrap();
    project.write("cut.npy", &doubles[..140]);
    project.write("doubles.npy", doubles);
    project.write("singles.npy", singles);
    project.write(
        "own.csv",
        grid.outer_iter()
            .fold("a,b,accuracy\n".to_owned(), |text, row| format!("{text}{},{},{}\n", row[0], row[1], row[2])),
    );
    project.write("stages/own.toml", "[stages.own]\nop = 'concat'\ninputs.tables.file = 'own.csv'\nparams.format = 'parquet'\npublish.'table.parquet' = 'results/own.parquet'");
    project.ok("repro own");
    let pointed = |file: &str| format!("--set grids.svm_wine.table={{file='{file}'}} --set tuning_problems=svm_wine");
    let digests = ["own.csv", "results/smoke/own.parquet", "doubles.npy", "singles.npy"].map(|file| {
        assert_eq!(project.ran(&format!("repro tuning_splits {}", pointed(file))), "tuning_splits:1");
        project.json(&format!("show tuning_splits {}", pointed(file)))["digest"].to_string()
    });
    assert!(digests[0].len() > 60 && digests.iter().all(|digest| *digest == digests[0]));
    project.run(&format!("repro tuning_splits {}", pointed("cut.npy"))).exits(1).says("cannot read cut.npy");
}

#[test]
fn more_trainings_than_a_grid_has_combinations_are_refused_before_any_runs() {
    Project::study().run("status news --set grid_sizes.large.trainings=8001").exits(2).says("`index`").says("7999");
}
