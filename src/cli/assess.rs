//! `calibo assess`

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::{data::Fitting, output::Reply};
use crate::{
    calibration::{Curve, Levels, Score},
    error::Result,
    problem::Split,
    surrogate::FitSeeds,
};

#[derive(Args)]
pub struct Assess {
    /// The table to fit
    train: PathBuf,
    /// The table to score on
    test: PathBuf,
    #[command(flatten)]
    fitting: Fitting,
}

impl Assess {
    pub fn reply(&self) -> Result<Reply> {
        let (surrogate, levels) = (self.fitting.surrogate()?, Levels::default());
        let Split { pool: train, test } = self.fitting.split(&self.train, &self.test)?;
        let prediction = surrogate.fit(&train, FitSeeds::new(self.fitting.seed(), 0))?.predict(test.x())?;
        let score = Score::new(test.y(), &prediction.mean, &prediction.sd, &levels)?;
        let curve = Curve::new(&score, &levels);
        let named = [
            ("calibration_mse", curve.mse()),
            ("mean_absolute_gap", curve.mean_absolute_gap()),
            ("miscalibration_area", curve.miscalibration_area()),
            ("sharpness", score.sharpness),
            ("log_density", score.log_density),
            ("rmse", score.rmse),
        ];
        let mut reply = Reply::new(self.fitting.scores(&named), Value::from_iter(named))?;
        reply.json["curve"] =
            curve.points().iter().map(|(p, observed)| json!({ "p": p, "observed": observed })).collect();
        Ok(reply)
    }
}
