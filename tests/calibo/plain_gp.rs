//! A GP by the textbook formulas, refitted from scratch for every question. It shares no code with the library.

/// A point's inputs, a result and its noise variance.
pub type Measurement = (Vec<f64>, f64, f64);

pub struct PlainGp {
    pub lengthscale: f64,
    pub data: Vec<Measurement>,
}

pub fn pdf(z: f64) -> f64 {
    (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt()
}

pub fn cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z / 2f64.sqrt())
}

/// E[(N(mean, sd²))⁺].
pub fn positive_part(mean: f64, sd: f64) -> f64 {
    sd * pdf(mean / sd) + mean * cdf(mean / sd)
}

/// E[g(Z)] for a standard normal Z, by the midpoint rule.
pub fn expectation(g: impl Fn(f64) -> f64) -> f64 {
    (0..600).map(|i| (f64::from(i) + 0.5) * 0.02 - 6.0).map(|z| 0.02 * pdf(z) * g(z)).sum()
}

impl PlainGp {
    fn kernel(&self, a: &[f64], b: &[f64]) -> f64 {
        (-0.5 * a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / self.lengthscale.powi(2)).exp()
    }

    /// k(x, X)·K⁻¹·b, by Gauss and Jordan.
    fn weigh(&self, x: &[f64], b: impl Fn(&Measurement) -> f64) -> f64 {
        let row = |(i, own): (usize, &Measurement)| {
            let entry = |(j, other): (usize, &Measurement)| self.kernel(&own.0, &other.0) + f64::from(i == j) * own.2;
            self.data.iter().enumerate().map(entry).chain([b(own)]).collect()
        };
        let mut rows: Vec<Vec<f64>> = self.data.iter().enumerate().map(row).collect();
        for pivot in 0..rows.len() {
            let unit: Vec<f64> = rows[pivot].iter().map(|entry| entry / rows[pivot][pivot]).collect();
            for row in &mut rows {
                let factor = row[pivot];
                row.iter_mut().zip(&unit).for_each(|(entry, unit)| *entry -= factor * unit);
            }
            rows[pivot] = unit;
        }
        self.data.iter().zip(&rows).map(|(own, row)| self.kernel(x, &own.0) * row[rows.len()]).sum()
    }

    pub fn mean(&self, x: &[f64]) -> f64 {
        self.weigh(x, |measurement| measurement.1)
    }

    pub fn covariance(&self, a: &[f64], b: &[f64]) -> f64 {
        self.kernel(a, b) - self.weigh(a, |measurement| self.kernel(&measurement.0, b))
    }

    pub fn sd(&self, x: &[f64]) -> f64 {
        self.covariance(x, x).sqrt()
    }

    /// The mean and SD of f(a) − f(b).
    pub fn difference(&self, a: &[f64], b: &[f64]) -> (f64, f64) {
        let variance = self.covariance(a, a) + self.covariance(b, b) - 2.0 * self.covariance(a, b);
        (self.mean(a) - self.mean(b), variance.sqrt())
    }

    /// After a result at `x` that lies `z` of its SDs above the mean.
    pub fn after(&self, x: &[f64], noise: f64, z: f64) -> Self {
        let result = self.mean(x) + z * (self.covariance(x, x) + noise).sqrt();
        Self { data: [&self.data[..], &[(x.to_vec(), result, noise)]].concat(), ..*self }
    }
}
