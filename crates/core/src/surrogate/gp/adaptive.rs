//! The hyperparameters of the optimiser's own GP, for standardised results. Its priors suit both noisy experiments and
//! functions without any noise, and the search is in logarithms, since the noise may lie anywhere over ten decades.

use super::{Hyperparameters, Kernel, likelihood::Likelihood};
use crate::{
    numeric::{
        lbfgsb::{self, Effort},
        summary::mean,
    },
    problem::Observations,
};

/// The SDs of the priors: of the mean, and of the logarithms of the noise variance and the outputscale.
const SDS: [f64; 3] = [3.0, 1.5, 1.5];
/// The SD of what the logarithms of all lengthscales share, and of what each has for itself.
const LENGTHSCALE_SDS: [f64; 2] = [0.5, 0.6];
/// The most that it costs to lower the logarithm of the noise by 1, so a function without any soon reaches the floor.
const NOISE_TAIL: f64 = 0.3;
/// The noise's prior is wider above its middle. Otherwise a few noisy results pass for a wiggly function without noise.
const MORE_NOISE_SD: f64 = 2.0;
const EFFORT: Effort = Effort { steps: 25, slope: 0.02, gain: 5e-4 };

/// What is expected before any result: a lengthscale of 0.6 of a range, and noise of 7% of the results' SD.
pub(crate) fn typical(dim: usize) -> Hyperparameters {
    Hyperparameters { noise_variance: 0.005, ..Hyperparameters::new(Kernel::Matern52, vec![2.1; dim]) }
}

/// The most probable hyperparameters, under priors that centre on `typical`, as a search from `start` finds them.
pub(crate) fn most_probable(
    data: &Observations,
    typical: &Hyperparameters,
    start: &Hyperparameters,
) -> Hyperparameters {
    let (likelihood, centre) = (Likelihood::new(data, typical.lengthscales.len()), free(typical));
    let scale = (data.count() as f64).sqrt().recip();
    let objective = |free: &[f64]| {
        let hyper = constrained(free, start.kernel);
        let loss = likelihood.evaluate(&hyper).map(|(loss, slopes)| {
            let (penalty, mut gradient) = penalty(&Vec::from_iter(free.iter().zip(&centre).map(|(x, mid)| x - mid)));
            let first =
                [slopes.mean, slopes.noise_variance * hyper.noise_variance, slopes.outputscale * hyper.outputscale];
            let rest = slopes.lengthscales.iter().zip(&hyper.lengthscales).map(|(slope, length)| slope * length);
            gradient
                .iter_mut()
                .zip(first.into_iter().chain(rest))
                .for_each(|(sum, slope)| *sum = (*sum + slope) * scale);
            ((loss + penalty) * scale, gradient)
        });
        // Where the arithmetic breaks down, a huge but finite loss makes the line search step back.
        let is_usable = |(loss, gradient): &(f64, Vec<f64>)| (loss + gradient.iter().sum::<f64>()).is_finite();
        loss.filter(is_usable).unwrap_or_else(|| (1e10, vec![0.0; free.len()]))
    };
    let bound = |first: [f64; 3], reach: f64| first.into_iter().chain(centre[3..].iter().map(|x| x + reach)).collect();
    let bounds: [Vec<f64>; 2] = [bound([-50.0, -26.0, -7.0], -6.0), bound([50.0, 1.0, 7.0], 6.0)];
    let first = Vec::from_iter(free(start).iter().enumerate().map(|(i, x)| x.clamp(bounds[0][i], bounds[1][i])));
    lbfgsb::minimize_within(objective, first, bounds, EFFORT).map_or(start.clone(), |it| constrained(&it, start.kernel))
}

/// The mean, and the logarithms of the noise variance, the outputscale and the lengthscales.
fn free(hyper: &Hyperparameters) -> Vec<f64> {
    let scales = [&hyper.noise_variance, &hyper.outputscale].into_iter().chain(&hyper.lengthscales);
    [hyper.mean].into_iter().chain(scales.map(|&scale| libm::log(scale))).collect()
}

fn constrained(free: &[f64], kernel: Kernel) -> Hyperparameters {
    Hyperparameters {
        kernel,
        mean: free[0],
        noise_variance: libm::exp(free[1]),
        outputscale: libm::exp(free[2]),
        lengthscales: free[3..].iter().map(|&x| libm::exp(x)).collect(),
    }
}

/// The negative log prior of these departures from what is typical, and its gradient.
fn penalty(departures: &[f64]) -> (f64, Vec<f64>) {
    let normal = |x: f64, sd: f64| (0.5 * (x / sd) * (x / sd), x / (sd * sd));
    let (noise, bend) = (departures[1], -NOISE_TAIL * SDS[1] * SDS[1]);
    let (at_bend, slope) = normal(noise.max(bend), if noise > 0.0 { MORE_NOISE_SD } else { SDS[1] });
    let noise = (at_bend + slope * (noise - bend).min(0.0), slope);
    let (shared, count) = (mean(departures[3..].iter().copied()), (departures.len() - 3) as f64);
    let [shared_sd, own_sd] = LENGTHSCALE_SDS;
    let (together, slope) = normal(shared, (shared_sd * shared_sd + own_sd * own_sd / count).sqrt());
    let own = departures[3..].iter().map(|x| normal(x - shared, own_sd));
    let terms = [normal(departures[0], SDS[0]), noise, normal(departures[2], SDS[2])].into_iter();
    let (losses, gradient): (Vec<f64>, _) = terms.chain(own.map(|(loss, own)| (loss, own + slope / count))).unzip();
    (together + losses.iter().sum::<f64>(), gradient)
}

#[cfg(test)]
mod tests {
    use super::penalty;

    #[test]
    fn the_priors_gradient_matches_finite_differences() {
        for point in [[0.3, -4.0, 1.0, 0.5, -1.0, 2.0], [-1.0, 2.0, -0.5, 0.1, 0.2, -0.7]] {
            for (i, slope) in penalty(&point).1.into_iter().enumerate() {
                let at = |step: f64| penalty(&Vec::from_iter((0..6).map(|j| point[j] + f64::from(i == j) * step))).0;
                assert!((slope - (at(1e-6) - at(-1e-6)) / 2e-6).abs() < 1e-6, "{i}");
            }
        }
    }
}
