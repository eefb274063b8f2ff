//! `calibo assess`

use std::path::PathBuf;

use calibo_base::{Error, Result};
use calibo_core::{
    calibration::{Allowance, Curve, Levels, Score, named_measures},
    problem::Split,
    surrogate::FitSeeds,
};
use calibo_sheet::columns::complete;
use clap::Args;
use serde_json::{Value, json};

use super::{
    data::{self, Fitting},
    output::{Reply, aligned, note, number},
    project::Project,
};

#[derive(Args)]
pub struct Assess {
    /// The table to fit. If it is the only table, it holds any model's predictions
    train: PathBuf,
    /// The table to score on
    #[arg(requires = "surrogate")]
    test: Option<PathBuf>,
    /// gp, de, rf, bnn-small, bnn, ert or FILE.py:FUNCTION
    #[arg(long, requires = "test")]
    surrogate: Option<String>,
    /// The column of the observed values, in a table of predictions [default: truth, y, y_true, observed or actual]
    #[arg(long, value_name = "COLUMN", conflicts_with = "test")]
    truth: Option<String>,
    /// The column of the predicted means [default: mean, mu, y_pred, pred or prediction]
    #[arg(long, value_name = "COLUMN", conflicts_with = "test")]
    mean: Option<String>,
    /// The column of the predicted SDs [default: sd, std, y_std or sigma]
    #[arg(long, value_name = "COLUMN", conflicts_with = "test")]
    sd: Option<String>,
    #[command(flatten)]
    fitting: Fitting,
}

impl Assess {
    pub fn reply(&self, project: &Project) -> Result<Reply> {
        let levels = Levels::default();
        let (score, unit) = match self.test.as_ref().zip(self.surrogate.as_ref()) {
            Some((test, name)) => {
                let surrogate = self.fitting.surrogate(project, name)?;
                let Split { pool: train, test, .. } = self.fitting.split(&self.train, test)?;
                let posterior = surrogate.fit(&train, FitSeeds::new(self.fitting.seed(), 0))?;
                (Score::of_model(&*posterior, &test, &levels)?, self.fitting.unit())
            }
            None => (self.of_predictions(&levels)?, ""),
        };
        let curve = Curve::new(&score, &levels);
        let allowed = Allowance::of_perfect_model(score.points, &levels).mse;
        let named = named_measures(&score, &curve);
        let is_miscalibrated = curve.mse() > allowed;
        let verdict = format!(
            "The calibration error {} {}, the 95% point of a perfect model's on {} points. {}\n",
            if is_miscalibrated { "exceeds" } else { "is within" },
            number(allowed),
            score.points,
            if is_miscalibrated { "The model is miscalibrated." } else { "These points show no miscalibration." },
        );
        let rows = curve.points().iter().map(|(p, observed)| vec![format!("{p:.3}"), format!("{observed:.3}")]);
        let rows: Vec<Vec<String>> = [vec!["p".into(), "share below".into()]].into_iter().chain(rows).collect();
        let mut reply = Reply::new(
            format!("{}\n{}{unit}\n{verdict}", aligned(&rows), data::scores(&named)),
            Value::from_iter(named),
        )?;
        reply.json["curve"] =
            curve.points().iter().map(|(p, observed)| json!({ "p": p, "observed": observed })).collect();
        (reply.json["points"], reply.json["perfect_mse_95"]) = (score.points.into(), allowed.into());
        reply.json["miscalibrated"] = is_miscalibrated.into();
        Ok(reply)
    }

    fn of_predictions(&self, levels: &Levels) -> Result<Score> {
        let table = self.fitting.reading.table(&self.train, data::amounts())?;
        let column = |option: &str, named: &Option<String>, usual: &[&str]| {
            let usual = || usual.iter().find_map(|name| table.spelling(name).ok()).map(str::to_owned);
            let hint =
                format!("name it with --{option} COLUMN; or, to fit a surrogate, give a second table and --surrogate");
            named
                .clone()
                .or_else(usual)
                .ok_or_else(|| table.blame(Error::input(format!("no column is called `{option}`")).hint(hint), None))
        };
        let names = [
            column("truth", &self.truth, &["truth", "y", "y_true", "observed", "actual"])?,
            column("mean", &self.mean, &["mean", "mu", "y_pred", "pred", "prediction"])?,
            column("sd", &self.sd, &["sd", "std", "y_std", "sigma"])?,
        ];
        let table = table.select(&complete(&table, &names, note)?);
        let sds = table.numbers(&names[2])?;
        let fault = sds.iter().position(|&sd| sd <= 0.0);
        if fault.is_some() || sds.is_empty() {
            return Err(table.blame(
                Error::input(format!("`{}` must hold SDs above zero", names[2])).hint("mend or remove the row"),
                fault,
            ));
        }
        Score::new(&table.numbers(&names[0])?, &table.numbers(&names[1])?, &sds, levels)
    }
}
