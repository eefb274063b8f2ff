//! Standard test functions that the paper does not use, on their usual boxes (Surjanovic and Bingham 2013).

use std::f64::consts::PI;

use libm::{cos, exp, sin};

use super::functions::{Function, function, neighbours, square, sum};

pub(super) static FUNCTIONS: [Function; 5] = [
    function("Branin", 2..=2, &[(-5.0, 10.0), (0.0, 15.0)], |x| {
        square(x[1] - 5.1 * square(x[0] / (2.0 * PI)) + 5.0 * x[0] / PI - 6.0) + (10.0 - 1.25 / PI) * cos(x[0]) + 10.0
    }),
    function("Hartmann3", 3..=3, &[(0.0, 1.0)], |x| hartmann(x, &HARTMANN_3)),
    function("Hartmann6", 6..=6, &[(0.0, 1.0)], |x| hartmann(x, &HARTMANN_6)),
    function("Levy", 1..=100, &[(-10.0, 10.0)], |x| {
        let w: Vec<f64> = x.iter().map(|x| 1.0 + (x - 1.0) / 4.0).collect();
        let last = w[w.len() - 1];
        let inner = sum(&w[..w.len() - 1], |w| square(w - 1.0) * (1.0 + 10.0 * square(sin(PI * w + 1.0))));
        square(sin(PI * w[0])) + inner + square(last - 1.0) * (1.0 + square(sin(2.0 * PI * last)))
    }),
    function("Rosenbrock", 2..=100, &[(-5.0, 10.0)], |x| {
        neighbours(x, |a, b| 100.0 * square(b - a * a) + square(a - 1.0))
    }),
];

/// Four wells, each with its steepness and its centre along every input. Centres are in ten-thousandths.
type Wells<const DIM: usize> = [[[f64; DIM]; 2]; 4];

const HARTMANN_3: Wells<3> = [
    [[3.0, 10.0, 30.0], [3689.0, 1170.0, 2673.0]],
    [[0.1, 10.0, 35.0], [4699.0, 4387.0, 7470.0]],
    [[3.0, 10.0, 30.0], [1091.0, 8732.0, 5547.0]],
    [[0.1, 10.0, 35.0], [381.0, 5743.0, 8828.0]],
];

const HARTMANN_6: Wells<6> = [
    [[10.0, 3.0, 17.0, 3.5, 1.7, 8.0], [1312.0, 1696.0, 5569.0, 124.0, 8283.0, 5886.0]],
    [[0.05, 10.0, 17.0, 0.1, 8.0, 14.0], [2329.0, 4135.0, 8307.0, 3736.0, 1004.0, 9991.0]],
    [[3.0, 3.5, 1.7, 10.0, 17.0, 8.0], [2348.0, 1451.0, 3522.0, 2883.0, 3047.0, 6650.0]],
    [[17.0, 8.0, 0.05, 10.0, 0.1, 14.0], [4047.0, 8828.0, 8732.0, 5743.0, 1091.0, 381.0]],
];

fn hartmann<const DIM: usize>(x: &[f64], wells: &Wells<DIM>) -> f64 {
    let well = |([steepness, centre], depth): (&[[f64; DIM]; 2], f64)| {
        depth * exp(-(0..DIM).map(|input| steepness[input] * square(x[input] - 1e-4 * centre[input])).sum::<f64>())
    };
    -wells.iter().zip([1.0, 1.2, 3.0, 3.2]).map(well).sum::<f64>()
}
