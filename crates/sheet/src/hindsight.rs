//! What a sheet's experiments show when only some of them are known: the best result by round, and held-out predictions.

use calibo_base::{Result, table::filter::group_numbers};
use calibo_core::problem::Point;

use crate::{experiments::Experiments, round::Round, setup::Setup};

const FOLDS: usize = 5;
/// The most measurements that take part in the held-out predictions, which keeps their fits quick.
const MAX_PREDICTED: usize = 200;
const MAX_STEPS: usize = 100;

/// The best value of an objective that met the requirements, at each of the candidates' `times` or at some of many.
pub fn best_by_time(round: &Round, setup: &Setup, objective: usize, times: &[usize]) -> Result<Vec<(usize, f64)>> {
    let Round { experiments, optimizer, .. } = round;
    let (mut replay, goal) =
        (experiments.untold(optimizer.space().clone(), setup)?, experiments.objectives[objective].goal);
    let mut order =
        Vec::from_iter(experiments.measured(&experiments.outcomes[objective])?.into_iter().map(|(index, _)| index));
    order.sort_by_key(|&index| times[index]);
    let steps = Vec::from_iter(order.chunk_by(|&a, &b| times[a] == times[b]));
    let mut curve = Vec::new();
    for step in steps.chunks(steps.len().div_ceil(MAX_STEPS).max(1)).map(<[_]>::concat) {
        experiments.tell(&mut replay, step.iter().copied())?;
        let values = replay.best().into_iter().map(|(_, values)| values[objective]);
        let best = values.min_by(|a, b| goal.loss(*a).total_cmp(&goal.loss(*b)));
        curve.extend(step.last().map(|&index| times[index]).zip(best));
    }
    Ok(curve)
}

/// Each measurement of `outcome`, with the mean and the SD that a model predicts without it and its replicates.
pub fn held_out(Round { experiments, optimizer, .. }: &Round, setup: &Setup, outcome: &str) -> Result<Vec<[f64; 3]>> {
    let Experiments { sheet, rows, encoding, .. } = experiments;
    let all = experiments.measured(outcome)?;
    let measured = Vec::from_iter(all.iter().copied().step_by(all.len().div_ceil(MAX_PREDICTED).max(1)));
    let designs = sheet.select(&Vec::from_iter(measured.iter().map(|&(index, _)| rows[index])));
    let designs = group_numbers(&designs, &encoding.used())?;
    let mut predicted = Vec::new();
    for fold in 0..FOLDS {
        let (held, kept): (Vec<_>, Vec<_>) =
            measured.iter().zip(&designs).partition(|(_, design)| *design % FOLDS == fold);
        let mut partial = experiments.untold(optimizer.space().clone(), setup)?;
        experiments.tell(&mut partial, kept.iter().map(|((index, _), _)| *index))?;
        let Some(model) = partial.model(outcome)? else { continue };
        let prediction = model.predict_at(&Vec::from_iter(held.iter().map(|((index, _), _)| Point::at(*index))))?;
        predicted
            .extend(held.iter().zip(0..).map(|(((_, value), _), at)| [*value, prediction.mean[at], prediction.sd[at]]));
    }
    Ok(predicted)
}
