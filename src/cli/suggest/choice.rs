//! Which rows to measure next.

use ndarray::{ArrayView1, Axis};
use rand::seq::SliceRandom;
use serde_json::json;

use super::sheet::Experiments;
use crate::{
    acquisition::{
        Outlook,
        planning::{Abilities, Rule},
    },
    cli::{inputs::State, models, output::note, project::Project},
    error::{Error, Result},
    numeric::{Points, Seed, summary::min},
    problem::{Action, Domain, Goal, Observations, Scale, Twist},
    search::{Campaign, best_available, fitted_prior},
    settings,
    surrogate::{FitSeeds, Gp, Posterior, gp::GpPosterior, sound_settings},
};

/// The time of a fit grows with the cube of the measurements.
const MOST_MEASUREMENTS: usize = 1000;
/// That of a rule which relates all rows to each other grows with their square.
const MOST_RELATED_ROWS: usize = 50_000;
/// Any surrogate can serve these. The other methods need the GP.
const ACQUISITIONS: [&str; 3] = ["ei", "ucb", "ts"];
const PER_COST: [&str; 5] = ["es", "mrs", "mes", "two-step", "glasses"];

pub struct Chooser<'a> {
    pub project: &'a Project,
    pub experiments: &'a Experiments,
    pub goal: Goal,
    pub method: &'a str,
    pub surrogate: &'a str,
    pub is_sound: bool,
    pub seed: Seed,
}

/// A fitted model of the objective times `sign`, standardised by `scale`.
pub struct Model {
    posterior: Box<dyn Posterior>,
    scale: Scale,
    sign: f64,
}

impl Model {
    /// The mean and the SD of a measurement at each point, in the objective's units.
    pub fn predict(&self, points: &Points) -> Result<Vec<(f64, f64)>> {
        let prediction = self.posterior.predict(points)?;
        Ok(prediction
            .mean
            .iter()
            .zip(prediction.sd)
            .map(|(&mean, sd)| (self.sign * self.scale.undo(mean), self.scale.sd * sd))
            .collect())
    }
}

impl Chooser<'_> {
    /// The model is absent while the measurements are too few to learn from.
    pub fn choose(&self, batch: usize) -> Result<(Vec<usize>, Option<Model>)> {
        let (domain, measured) = (self.domain()?, self.measured());
        let rule = if ACQUISITIONS.contains(&self.method) { None } else { Some(self.rule()?) };
        let plain = || {
            Abilities::new(
                ACQUISITIONS.into_iter().find(|name| *name == self.method).unwrap_or_default(),
                &[Twist::Optimum],
                self.method == "ei",
            )
        };
        let (abilities, twists) = (rule.as_ref().map_or_else(plain, |rule| rule.abilities()), domain.twists(self.goal));
        abilities.check(&twists)?;
        if self.experiments.costs.is_some() && !abilities.has(Twist::Costs) {
            note(&format!("`{}` does not support costs, so it ignores them.", self.method));
        }
        if measured.iter().all(|(_, value)| *value == measured[0].1) {
            note("No two measurements differ yet, so the picks fill the space.");
            return Ok((self.space_filling(batch), None));
        }
        // Acquisitions minimise. The rules are told the goal.
        let sign = if rule.is_some() { 1.0 } else { -self.goal.sign() };
        let (rows, values): (Vec<usize>, Vec<f64>) = measured.iter().map(|&(row, value)| (row, sign * value)).unzip();
        let Some(rule) = rule else {
            let scale = Scale::of(&values);
            let (picks, posterior) = self.by_acquisition(domain.points(), rows, values, scale, batch)?;
            return Ok((picks, Some(Model { posterior, scale, sign })));
        };
        // Fitted as it is maximised, so that minimising f and maximising −f agree to the last bit.
        let maximised = self.observations(&rows, values.iter().map(|value| self.goal.sign() * value).collect())?;
        let mut prior = fitted_prior(&self.gp()?, &maximised)?;
        prior.mean *= self.goal.sign();
        let posterior = Box::new(GpPosterior::new(prior.clone(), &self.observations(&rows, values)?)?);
        let mut campaign = Campaign::new(&domain, self.goal, prior, &*rule, self.seed)?;
        measured.iter().try_for_each(|&(row, value)| campaign.record(row, value))?;
        self.rows(State::Pending).try_for_each(|row| campaign.begin(row))?;
        (0..self.experiments.states.len())
            .filter(|&row| !self.experiments.available[row])
            .try_for_each(|row| campaign.forbid(row))?;
        let picks = std::iter::from_fn(|| campaign.propose().transpose()).take(batch).collect::<Result<_>>()?;
        Ok((picks, Some(Model { posterior, scale: Scale { mean: 0.0, sd: 1.0 }, sign })))
    }

    fn gp(&self) -> Result<Gp> {
        if self.is_sound { settings::parse(&sound_settings("gp")) } else { Ok(Gp::default()) }
    }

    fn rows(&self, state: State) -> impl Iterator<Item = usize> {
        (0..self.experiments.states.len()).filter(move |&row| self.experiments.states[row] == state)
    }

    /// One action for each row.
    fn domain(&self) -> Result<Domain> {
        let Experiments { x, costs, noise_variances, fidelity, .. } = self.experiments;
        let or =
            |values: &Option<Vec<f64>>, row: usize, usual: f64| values.as_ref().map_or(usual, |values| values[row]);
        let domain = Domain::new(
            x.clone(),
            (0..x.nrows()).map(|row| Action::new(row, or(noise_variances, row, 0.0), or(costs, row, 1.0))).collect(),
        )?;
        fidelity.iter().try_fold(domain, |domain, &input| domain.with_fidelity(input))
    }

    fn rule(&self) -> Result<Box<dyn Rule>> {
        let rules = &self.project.parts.rules;
        if rules.names().all(|name| name != self.method) {
            return Err(Error::unknown(
                "method",
                self.method,
                ACQUISITIONS.into_iter().chain(rules.names().filter(|name| *name != "ei")),
            ));
        } else if self.surrogate != "gp" {
            return Err(Error::input(format!("`{}` needs the GP", self.method))
                .hint("with another surrogate, choose ei, ucb or ts"));
        } else if self.experiments.x.nrows() > MOST_RELATED_ROWS {
            return Err(Error::input(format!("`{}` takes at most {MOST_RELATED_ROWS} rows", self.method))
                .hint("list fewer candidates, or choose ei, ucb or ts"));
        }
        let is_per_cost = self.experiments.costs.is_some() && PER_COST.contains(&self.method);
        Ok(rules
            .select(&if is_per_cost { json!({ "name": self.method, "per_cost": true }) } else { json!(self.method) })?
            .component)
    }

    /// Of too many, the half that lies nearest the goal, and a random half.
    fn measured(&self) -> Vec<(usize, f64)> {
        let mut measured: Vec<(usize, f64)> = self.experiments.measured().collect();
        if measured.len() > MOST_MEASUREMENTS {
            note(&format!(
                "The model sees {MOST_MEASUREMENTS} of the {} measurements: half nearest the goal, and half at random.",
                measured.len()
            ));
            let distance = |value: f64| {
                self.goal.threshold().map_or(-self.goal.sign() * value, |threshold| (value - threshold).abs())
            };
            measured.sort_by(|a, b| distance(a.1).total_cmp(&distance(b.1)));
            measured[MOST_MEASUREMENTS / 2..].shuffle(&mut self.seed.child("measurements").rng());
            measured.truncate(MOST_MEASUREMENTS);
        }
        measured
    }

    fn observations(&self, rows: &[usize], values: Vec<f64>) -> Result<Observations> {
        let data = Observations::new(self.experiments.x.select(Axis(0), rows), values)?;
        self.experiments
            .noise_variances
            .iter()
            .try_fold(data, |data, all| data.with_noise_variances(rows.iter().map(|&row| all[row]).collect()))
    }

    /// A row that is pending or picked joins the data one SD worse than predicted, which turns later picks away from it.
    fn by_acquisition(
        &self,
        points: &Points,
        mut rows: Vec<usize>,
        mut values: Vec<f64>,
        scale: Scale,
        batch: usize,
    ) -> Result<(Vec<usize>, Box<dyn Posterior>)> {
        let surrogate = models::select(self.project, self.surrogate, self.is_sound)?;
        let acquisition =
            self.project.parts.acquisitions.select(&models::acquisition(self.method, self.is_sound))?.component;
        let scaled = |rows: &[usize], values: &[f64]| {
            let data = self.observations(rows, values.to_vec())?;
            scale.observe(data.x().rows().to_owned(), &data)
        };
        // The GP's kernel is chosen once, from the real measurements.
        let prior =
            (self.surrogate == "gp").then(|| self.gp()?.hyperparameters(&scaled(&rows, &values)?)).transpose()?;
        let measured = rows.len();
        let fit = |rows: &[usize], values: &[f64]| {
            let data = scaled(rows, values)?;
            let Some(mut prior) = prior.clone() else { return surrogate.fit(&data, FitSeeds::new(self.seed, 0)) };
            // A guess is taken as exact. With noise, the GP would see a gain in measuring right beside it.
            let shared = if rows.len() > measured { std::mem::replace(&mut prior.noise_variance, 1e-6) } else { 0.0 };
            let own = |row: usize| shared + data.noise_variances().map_or(0.0, |variances| variances[row]);
            let noise = (0..rows.len()).map(|row| if row < measured { own(row) } else { 0.0 }).collect();
            Ok(Box::new(GpPosterior::new(prior, &data.with_noise_variances(noise)?)?) as Box<dyn Posterior>)
        };
        let best = scale.apply(min(values.clone()));
        let (mut available, mut picks, mut rng) =
            (self.experiments.available.clone(), Vec::new(), self.seed.child("acquisition").rng());
        let (mut posterior, mut awaited): (_, Vec<usize>) =
            (fit(&rows, &values)?, self.rows(State::Pending).take(MOST_MEASUREMENTS).collect());
        while picks.len() < batch {
            if !awaited.is_empty() {
                let guess = posterior.predict(&Points::new(self.experiments.x.select(Axis(0), &awaited)))?;
                values.extend(
                    guess
                        .mean
                        .iter()
                        .zip(guess.latent_sd.unwrap_or(guess.sd))
                        .map(|(mean, sd)| scale.undo(mean.max(best) + sd)),
                );
                rows.append(&mut awaited);
                posterior = fit(&rows, &values)?;
            }
            let mut scores =
                acquisition.scores(&Outlook::new(&*posterior, surrogate.conventions(), points, best), &mut rng)?;
            if let Some(costs) = self.experiments.costs.as_ref().filter(|_| self.method == "ei") {
                scores.iter_mut().zip(costs).for_each(|(ln_gain, &cost)| *ln_gain -= libm::log(cost));
            }
            let Some(pick) = best_available(&scores, &available, &mut rng)? else { break };
            // Rows with the same inputs would be replicates, which no one asked to have in one batch.
            (0..available.len())
                .for_each(|row| available[row] &= self.experiments.x.row(row) != self.experiments.x.row(pick));
            picks.push(pick);
            awaited.push(pick);
        }
        Ok((picks, if rows.len() > measured { fit(&rows[..measured], &values[..measured])? } else { posterior }))
    }

    /// Greedy support points (Mak and Joseph 2018): each pick is near the candidates, and far from the experiments so far.
    fn space_filling(&self, batch: usize) -> Vec<usize> {
        const SAMPLE: usize = 200;
        let Experiments { x, states, available, .. } = self.experiments;
        let add_distances = |sums: &mut [f64], from: usize| {
            let distance =
                |row: ArrayView1<f64>| row.iter().zip(x.row(from)).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt();
            sums.iter_mut().zip(x.outer_iter()).for_each(|(sum, row)| *sum += distance(row));
        };
        let mut open: Vec<usize> = (0..states.len()).filter(|&row| available[row]).collect();
        open.shuffle(&mut self.seed.child("start").rng());
        let (mut to_candidates, mut to_taken, sample) =
            (vec![0.0; states.len()], vec![0.0; states.len()], open.len().min(SAMPLE));
        open[..sample].iter().for_each(|&row| add_distances(&mut to_candidates, row));
        let mut taken: Vec<usize> =
            (0..states.len()).filter(|&row| states[row] != State::Candidate).take(MOST_MEASUREMENTS).collect();
        taken.iter().for_each(|&row| add_distances(&mut to_taken, row));
        let earlier = taken.len();
        while taken.len() < earlier + batch {
            let merit = |row: usize| to_taken[row] / (taken.len() + 1) as f64 - to_candidates[row] / sample as f64;
            let Some(&pick) = open.iter().max_by(|&&a, &&b| merit(a).total_cmp(&merit(b))) else { break };
            open.retain(|&row| x.row(row) != x.row(pick));
            add_distances(&mut to_taken, pick);
            taken.push(pick);
        }
        taken.split_off(earlier)
    }
}
