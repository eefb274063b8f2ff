//! A run's trace: `records.bin` with a row per record, and `setting.bin` with a row per calibration level.

use calibo_base::{
    Result,
    table::{Table, Values},
};
use calibo_core::{
    calibration::{Levels, Score},
    problem::Split,
    search::{Record, Trace},
};
use calibo_engine::operation::{Artifact, Input};
use calibo_table::binary;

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
    ];
    let below = (0..levels.len()).map(|level| (below_name(level), counts(&|record| record.score.below[level])));
    let records = Table::new(scores.map(|(name, values)| (name.to_owned(), values)).into_iter().chain(below))?;
    let constant = |count: usize| Values::Integers(vec![count as i64; levels.len()]);
    let setting = [
        ("level", Values::Numbers(levels.to_vec())),
        ("test_points", constant(split.test.count())),
        ("dim", constant(split.test.x().dim())),
    ];
    Ok(Artifact::default()
        .with("records.bin", binary::encode(&records)?)
        .with("setting.bin", binary::encode(&Table::new(setting)?)?))
}

/// The trace, and how many inputs its problem has.
pub fn read(input: &dyn Input) -> Result<(Trace, usize)> {
    let table = binary::decode(&input.read("records.bin")?)?;
    let setting = binary::decode(&input.read("setting.bin")?)?;
    let levels = Levels::new(setting.numbers("level")?)?;
    let (points, dim) = (setting.numbers("test_points")?[0] as usize, setting.numbers("dim")?[0] as usize);
    let scores = table.matrix(&["pick", "regret", "sharpness", "log_density", "rmse"])?;
    let counts = table.matrix(&(0..setting.rows()).map(below_name).collect::<Vec<_>>())?;
    let record = |(row, counts): (ndarray::ArrayView1<f64>, ndarray::ArrayView1<f64>)| {
        let below = counts.iter().map(|&count| count as usize).collect();
        let score = Score::from_parts(points, below, [row[2], row[3], row[4]]);
        Record::new((row[0] as usize).checked_sub(1), row[1], score)
    };
    Ok((Trace::new(levels, scores.outer_iter().zip(counts.outer_iter()).map(record).collect()), dim))
}

fn below_name(level: usize) -> String {
    format!("below_{}", level + 1)
}
