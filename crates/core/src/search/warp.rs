//! Increasing transforms of a loss, which keep a few very bad results from flattening the model of the good ones.

use crate::numeric::summary::{max, min, quantiles};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Warp {
    Identity,
    /// Box and Cox's (1964) transform of 1 + (loss − `best`) / `unit`, with the power 0, or −1 if it `is_bounded`. Below
    /// the best loss it goes on as a straight line.
    BoxCox {
        best: f64,
        worst: f64,
        unit: f64,
        is_bounded: bool,
    },
}

impl Warp {
    /// Those that are worth trying on these losses, the plainest first.
    pub fn candidates(losses: &[f64]) -> Vec<Self> {
        let (best, worst) = (min(losses.iter().copied()), max(losses.iter().copied()));
        let gaps = Vec::from_iter(losses.iter().map(|loss| loss - best).filter(|&gap| gap > 0.0));
        if gaps.len() < 3 {
            return vec![Self::Identity];
        }
        let [unit] = quantiles(gaps, [0.5]);
        let warps = [false, true].map(|is_bounded| Self::BoxCox { best, worst, unit, is_bounded });
        [Self::Identity].into_iter().chain(warps.into_iter().filter(|_| ((worst - best) / unit).is_finite())).collect()
    }

    /// The same transform, for a model that has seen no loss above `worst`.
    pub fn up_to(self, worst: f64) -> Self {
        let Self::BoxCox { best, unit, is_bounded, .. } = self else { return self };
        Self::BoxCox { best, worst, unit, is_bounded }
    }

    pub fn apply(self, loss: f64) -> f64 {
        let Self::BoxCox { best, unit, is_bounded, .. } = self else { return loss };
        unit * match (loss - best) / unit {
            x if x < 0.0 => x,
            x if is_bounded => 1.0 - (1.0 + x).recip(),
            x => libm::log1p(x),
        }
    }

    /// A tail is as heavy as the results have shown and no more, so beyond the worst of them the inverse is straight.
    pub fn undo(self, warped: f64) -> f64 {
        let Self::BoxCox { best, worst, unit, is_bounded } = self else { return warped };
        let top = self.apply(worst);
        if warped >= top {
            return worst + (warped - top);
        }
        let unwarped = match warped / unit {
            x if x < 0.0 => x,
            x if is_bounded => x / (1.0 - x),
            x => libm::expm1(x),
        };
        worst.min(best + unit * unwarped)
    }

    /// The logarithm of the derivative of `apply`.
    pub fn ln_slope(self, loss: f64) -> f64 {
        let Self::BoxCox { best, unit, is_bounded, .. } = self else { return 0.0 };
        -libm::log1p(((loss - best) / unit).max(0.0)) * if is_bounded { 2.0 } else { 1.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::Warp;

    #[test]
    fn each_warp_has_its_inverse_and_its_slope() {
        for warp in Warp::candidates(&[0.5, 0.7, 1.0, 4.0, 90.0]) {
            for loss in [-2.0, 0.6, 3.0, 80.0] {
                assert!((warp.undo(warp.apply(loss)) - loss).abs() < 1e-9, "{warp:?} {loss}");
                let slope = (warp.apply(loss + 1e-5) - warp.apply(loss - 1e-5)) / 2e-5;
                assert!((slope.ln() - warp.ln_slope(loss)).abs() < 1e-5, "{warp:?} {loss}");
            }
        }
    }
}
