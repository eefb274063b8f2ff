//! Adam (Kingma and Ba 2015), with β = (0.9, 0.999), ε = 10⁻⁸ and no weight decay.

use super::simd::{Aligned, aligned};

const BETA_1: f64 = 0.9;
const BETA_2: f64 = 0.999;
const EPSILON: f32 = 1e-8;

/// The moments of each parameter's gradient.
#[derive(Clone)]
pub struct Adam {
    learning_rate: f64,
    first_moments: Aligned<f32>,
    second_moments: Aligned<f32>,
    /// β₁ᵗ and β₂ᵗ.
    decays: (f64, f64),
}

impl Adam {
    /// Starts with no history, for `len` parameters.
    pub fn new(learning_rate: f64, len: usize) -> Self {
        Self { learning_rate, first_moments: aligned(0.0, len), second_moments: aligned(0.0, len), decays: (1.0, 1.0) }
    }

    /// Moves the parameters one step against the gradient.
    #[inline(always)]
    pub fn step(&mut self, parameters: &mut [f32], gradient: &[f32]) {
        self.step_with(parameters, gradient, f32::sqrt);
    }

    /// Like `step`, with another way to take square roots.
    #[inline(always)]
    pub fn step_with(&mut self, parameters: &mut [f32], gradient: &[f32], sqrt: impl Fn(f32) -> f32) {
        self.decays = (self.decays.0 * BETA_1, self.decays.1 * BETA_2);
        let rate = (self.learning_rate / (1.0 - self.decays.0)) as f32;
        let correction = (1.0 - self.decays.1).sqrt().recip() as f32;
        let moments = self.first_moments.iter_mut().zip(self.second_moments.iter_mut());
        for ((parameter, &slope), (m, v)) in parameters.iter_mut().zip(gradient).zip(moments) {
            // The moments of a dead unit decay towards denormals, which are slow on many processors.
            // So a tiny m becomes zero and v has a floor. Both limits are far too small, next to ε, to affect a weight.
            *m = m.mul_add(BETA_1 as f32, slope * (1.0 - BETA_1) as f32);
            *m = if m.abs() < 1e-25 { 0.0 } else { *m };
            *v = v.mul_add(BETA_2 as f32, (slope * (1.0 - BETA_2) as f32).mul_add(slope, 1e-35));
            *parameter = (*m / sqrt(*v).mul_add(correction, EPSILON)).mul_add(-rate, *parameter);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Adam;

    #[test]
    fn moments_never_become_denormal() {
        let mut adam = Adam::new(0.1, 3);
        let mut parameters = [0.0; 3];
        adam.step(&mut parameters, &[1.0, 1e-20, 0.0]);
        assert!((parameters[0] + 0.1).abs() < 1e-6 && parameters[2] == 0.0);
        for _ in 0..5000 {
            adam.step(&mut parameters, &[0.0; 3]);
            assert!(!adam.first_moments.iter().chain(adam.second_moments.iter()).any(|moment| moment.is_subnormal()));
        }
    }
}
