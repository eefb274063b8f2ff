//! Downloads, tiny grids of each kind, and grids of one's own.

use std::{io::Write, thread, time::Duration};

use flate2::{Compression, write::GzEncoder};
use ndarray::Array2;
use ndarray_npy::WriteNpyExt;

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
fn each_neural_grid_trains_and_pins() {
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
    let mut arguments = String::from("repro mnist mnist_cnn news --repin --set grid_sizes.reduced.trainings=2");
    for (variable, file, bytes) in [
        ("image_sources.mnist.train-images-idx3-ubyte", "mnist/train-images-idx3-ubyte", images),
        ("image_sources.mnist.train-labels-idx1-ubyte", "mnist/train-labels-idx1-ubyte", labels),
        ("news_source.test", "ag-news/test.csv", news),
    ] {
        arguments += &format!(" --set {variable}='{:x}'", md5::compute(&bytes));
        project.write(&format!("data/downloads/{file}"), bytes);
    }
    for kind in ["ffnn", "cnn", "news"] {
        arguments += &format!(" --set grid_sizes.reduced.{kind}={{training=160,validation=40}}");
    }
    arguments += " --set image_axes.hidden={from=31,to=61,count=2} --set image_axes.batch_size={from=8,to=8,count=1} --set image_axes.dropout.to=0.2";
    arguments +=
        " --set image_axes.learning_rate={from=-6,to=-6,count=1} --set news_axes.learning_rate={from=5,to=5,count=1}";
    assert!(project.ran(&arguments).contains("image_trainings:4 mnist:1 mnist_cnn:1 news:1"));
    for grid in ["mnist", "mnist_cnn", "news"] {
        let text = project.read(&format!("data/grids/{grid}.csv"));
        assert!(text.starts_with("epochs,dropout,learning_rate,batch_size,hidden,accuracy\n"));
        let rows = records(&text);
        assert!(
            rows.len() == 20 && [9, 19].iter().all(|&last| rows[last]["accuracy"].parse::<f64>().unwrap() > 0.9),
            "{text}"
        );
    }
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
            assert_eq!(Vec::from_iter(counts.into_values()), vec![10_000 / levels; levels], "{grid} {axis}");
        }
    }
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
