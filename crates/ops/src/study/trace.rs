//! A run's trace: `records.bin` with a row per record, and `setting.bin` with a row per calibration level. If the run
//! kept predictions, `test_predictions.csv` has a row for each kept step and test point.

use calibo_base::{
    Error, Result,
    table::{Table, Values},
};
use calibo_core::{
    calibration::{Levels, Score},
    problem::Split,
    search::{Record, Trace},
};
use calibo_engine::operation::{Artifact, Input};
use calibo_table::binary;

pub const RECORDS: &str = "records.bin";
const PREDICTIONS: &str = "test_predictions.csv";

pub fn write(trace: &Trace, split: &Split) -> Result<Artifact> {
    let levels = trace.levels.probabilities();
    let numbers = |value: fn(&Record) -> f64| Values::Numbers(trace.records.iter().map(value).collect());
    let counts = |value: &dyn Fn(&Record) -> usize| {
        Values::Integers(trace.records.iter().map(|record| value(record) as i64).collect())
    };
    let scores = [
        ("pick", counts(&|record| record.pick.map_or(0, |row| row + 1))),
        ("regret", numbers(|record| record.regret)),
        ("sharpness", numbers(|record| record.score.sharpness)),
        ("log_density", numbers(|record| record.score.log_density)),
        ("rmse", numbers(|record| record.score.rmse)),
        ("crps", numbers(|record| record.score.crps)),
        ("median_log_density", numbers(|record| record.score.median_log_density)),
        ("picked_mean", numbers(|record| record.expected.map_or(f64::NAN, |(mean, _)| mean))),
        ("picked_sd", numbers(|record| record.expected.map_or(f64::NAN, |(_, sd)| sd))),
    ];
    let below = (0..levels.len()).map(|level| (below_name(level), counts(&|record| record.score.below[level])));
    let records = Table::new(scores.map(|(name, values)| (name.to_owned(), values)).into_iter().chain(below))?;
    let constant = |count: usize| Values::Integers(vec![count as i64; levels.len()]);
    let setting = [
        ("level", Values::Numbers(levels.to_vec())),
        ("test_points", constant(trace.records.first().map_or(0, |record| record.score.points))),
        ("dim", constant(split.test.x().dim())),
    ];
    let artifact = Artifact::default()
        .with(RECORDS, binary::encode(&records)?)
        .with("setting.bin", binary::encode(&Table::new(setting)?)?);
    let kept = predictions(trace, split.test.y())?;
    Ok(if kept.rows() == 0 { artifact } else { artifact.with(PREDICTIONS, calibo_table::csv::write(&kept)?) })
}

fn predictions(trace: &Trace, truth: &[f64]) -> Result<Table> {
    let mut table = Table::default();
    for (step, record) in (first_step(trace)..).zip(&trace.records) {
        if let Some(prediction) = &record.prediction {
            table.append(&Table::new([
                ("step", Values::Integers(vec![step as i64; truth.len()])),
                ("y", Values::Numbers(truth.to_vec())),
                ("mean", Values::Numbers(prediction.mean.clone())),
                ("sd", Values::Numbers(prediction.sd.clone())),
            ])?);
        }
    }
    Ok(table)
}

/// The step of the first record: 0 if the fit before the first pick was recorded, and otherwise 1.
pub fn first_step(trace: &Trace) -> usize {
    usize::from(trace.records.first().is_some_and(|record| record.pick.is_some()))
}

/// The trace without its predictions, and how many inputs its problem has.
pub fn read(input: &dyn Input) -> Result<(Trace, usize)> {
    let table = binary::decode(&input.read(RECORDS)?)?;
    let setting = binary::decode(&input.read("setting.bin")?)?;
    let levels = Levels::new(setting.numbers("level")?)?;
    let (points, dim) = (setting.numbers("test_points")?[0] as usize, setting.numbers("dim")?[0] as usize);
    let progress = table.matrix(&["pick", "regret"])?;
    let counts = table.matrix(&(0..setting.rows()).map(below_name).collect::<Vec<_>>())?;
    // An optimiser's scores are empty, and the traces of calibo 0.1.0 lack the last four of these columns.
    let [scores @ .., means, sds] =
        ["sharpness", "log_density", "rmse", "crps", "median_log_density", "picked_mean", "picked_sd"]
            .map(|name| table.column(name).map_or_else(|_| vec![f64::NAN; table.rows()], Values::numbers));
    let record = |index: usize| {
        let row = progress.row(index);
        let below = counts.row(index).iter().map(|&count| count as usize).collect();
        let score = Score::from_parts(points, below, scores.each_ref().map(|column| column[index]));
        let mut record = Record::new((row[0] as usize).checked_sub(1), row[1], score);
        record.expected = (!means[index].is_nan()).then_some((means[index], sds[index]));
        record
    };
    Ok((Trace::new(levels, (0..table.rows()).map(record).collect()), dim))
}

/// y, μ and σ on the test set, for each step whose predictions were kept.
pub fn read_predictions(input: &dyn Input) -> Result<Vec<[Vec<f64>; 3]>> {
    if !input.names().contains(&PREDICTIONS) {
        return Err(Error::input(format!(
            "{} kept no predictions, so an added metric has nothing to score",
            input.label()
        ))
        .hint("list the steps to score in `keep_predictions`, such as [\"${steps}\"] for the last"));
    }
    let bytes = input.read(PREDICTIONS)?;
    let rows = csv::Reader::from_reader(&*bytes).into_deserialize::<[f64; 4]>().collect::<csv::Result<Vec<_>>>();
    let rows =
        rows.map_err(|cause| Error::failure(format!("cannot read the predictions of {}: {cause}", input.label())))?;
    Ok(rows
        .chunk_by(|a, b| a[0] == b[0])
        .map(|step| [1, 2, 3].map(|column| step.iter().map(|row| row[column]).collect()))
        .collect())
}

fn below_name(level: usize) -> String {
    format!("below_{}", level + 1)
}
