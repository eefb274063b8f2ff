//! Means, spreads and even spacing.

/// The mean, which for no values is NaN.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (count, sum) = values.into_iter().fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}

/// The mean and the population SD.
pub fn mean_and_sd(values: impl IntoIterator<Item = f64> + Clone) -> (f64, f64) {
    let centre = mean(values.clone());
    (centre, mean(values.into_iter().map(|value| (value - centre) * (value - centre))).sqrt())
}

/// The least value, which for no values is ∞.
pub fn min(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::INFINITY, f64::min)
}

/// The largest value, which for no values is −∞.
pub fn max(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::NEG_INFINITY, f64::max)
}

/// The mean and its standard error. The error of a single value is NaN.
pub fn mean_and_error(values: &[f64]) -> (f64, f64) {
    let (centre, sd) = mean_and_sd(values.iter().copied());
    (centre, sd / ((values.len() as f64) - 1.0).sqrt())
}

/// Quantiles by linear interpolation, as in NumPy. `values` must not be empty.
pub fn quantiles<const N: usize>(mut values: Vec<f64>, shares: [f64; N]) -> [f64; N] {
    values.sort_by(f64::total_cmp);
    shares.map(|share| {
        let place = share * (values.len() - 1) as f64;
        let (below, above) = (values[place as usize], values[place.ceil() as usize]);
        if below == above { below } else { below + place.fract() * (above - below) }
    })
}

/// `count` evenly spaced values, both ends included.
pub fn linspace(from: f64, to: f64, count: usize) -> Vec<f64> {
    let step = (to - from) / (count.max(2) - 1) as f64;
    (0..count).map(|i| if i > 0 && i + 1 == count { to } else { from + step * i as f64 }).collect()
}

/// The least-squares slope of ln y on ln x.
pub fn log_slope(x: &[f64], y: &[f64]) -> f64 {
    let centre = mean(x.iter().map(|&x| libm::log(x)));
    let moment =
        |values: &[f64]| mean(x.iter().zip(values).map(|(&x, &value)| (libm::log(x) - centre) * libm::log(value)));
    moment(y) / moment(x)
}
