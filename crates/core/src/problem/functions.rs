//! The test functions and boxes of SigOpt's evalset (McCourt 2016). The boxes are not the textbook ones.

use std::{
    f64::consts::{E, PI, TAU},
    ops::RangeInclusive,
};

use libm::{cos, exp, log, pow, sin};

use super::mccourt;

#[derive(Debug)]
pub(super) struct Function {
    pub name: &'static str,
    pub dims: RangeInclusive<usize>,
    /// One pair for all inputs, or one per input.
    pub bounds: &'static [(f64, f64)],
    pub value: fn(&[f64]) -> f64,
}

pub(super) const fn function(
    name: &'static str,
    dims: RangeInclusive<usize>,
    bounds: &'static [(f64, f64)],
    value: fn(&[f64]) -> f64,
) -> Function {
    Function { name, dims, bounds, value }
}

const ANY: RangeInclusive<usize> = 1..=100;
const SEVERAL: RangeInclusive<usize> = 2..=100;
const MEGA_BOX: &[(f64, f64)] = &[(0.0001, 0.1), (1.0, 10_000.0), (40.0, 78_901.0)];

pub(super) static FUNCTIONS: [Function; 29] = [
    function("Ackley", ANY, &[(-10.0, 30.0)], |x| {
        let d = x.len() as f64;
        -20.0 * exp(-0.2 * (sum(x, square) / d).sqrt()) - exp(sum(x, |x| cos(TAU * x)) / d) + 20.0 + E
    }),
    function("BartelsConn", 2..=2, &[(-2.0, 5.0)], |x| {
        (sum(x, square) + x[0] * x[1]).abs() + sin(x[0]).abs() + cos(x[1]).abs()
    }),
    function("Brown", SEVERAL, &[(-1.0, 2.0)], |x| {
        neighbours(x, |a, b| pow(a * a, b * b + 1.0) + pow(b * b, a * a + 1.0))
    }),
    function("Cigar", SEVERAL, &[(-1.0, 1.0)], |x| square(x[0]) + 1e6 * sum(&x[1..], square)),
    function("Csendes", ANY, &[(-0.5, 1.0)], |x| sum(x, |x| pow(x, 6.0) * (2.0 + sin((x + f64::EPSILON).recip())))),
    function("Exponential", ANY, &[(-0.7, 0.2)], |x| -exp(-0.5 * sum(x, square))),
    function("Giunta", 2..=2, &[(-1.0, 1.0)], |x| {
        let term = |u: f64| sin(u) + square(sin(u)) + sin(4.0 * u) / 50.0;
        0.6 + sum(x, |x| term(16.0 * x / 15.0 - 1.0))
    }),
    function("HimmelBlau", 2..=2, &[(-2.0, 6.0)], |x| {
        square(square(x[0]) + x[1] - 11.0) + square(x[0] + square(x[1]) - 7.0)
    }),
    function("Leon", 2..=2, &[(-1.2, 1.2)], |x| 100.0 * square(x[1] - square(x[0])) + square(1.0 - x[0])),
    function("McCourt27", 3..=3, &[(0.0, 1.0)], mccourt::number_27),
    function("McCourt28", 4..=4, &[(0.0, 1.0)], mccourt::number_28),
    function("MegaDomain02", 3..=3, MEGA_BOX, |x| {
        square(x[0] - 0.08) + square(x[1] - 2345.0) + square(x[2] - 12_345.0)
    }),
    function("MegaDomain03", 3..=3, MEGA_BOX, |x| -exp(-square(mega_offset(x, [0.08, 2345.0, 12_345.0])))),
    function("MegaDomain04", 3..=3, MEGA_BOX, |x| -1.1 * exp(-mega_offset(x, [0.03, 1234.0, 65_432.0]).abs())),
    function("Plateau", ANY, &[(-2.34, 5.12)], |x| 30.0 + sum(x, |x| x.abs().floor())),
    function("Problem04", 1..=1, &[(1.9, 3.9)], |x| -(16.0 * square(x[0]) - 24.0 * x[0] + 5.0) * exp(-x[0])),
    function("Problem13", 1..=1, &[(0.001, 0.99)], |x| -pow(x[0], 0.66666) - pow(1.0 - square(x[0]), 0.33333)),
    function("Problem15", 1..=1, &[(-5.0, 5.0)], |x| (square(x[0]) - 5.0 * x[0] + 6.0) / (square(x[0]) + 1.0)),
    function("Problem18", 1..=1, &[(0.0, 6.0)], |x| {
        if x[0] <= 3.0 { square(x[0] - 2.0) } else { 2.0 * log(x[0] - 2.0) + 1.0 }
    }),
    function("Quadratic", 2..=2, &[(-10.0, 10.0)], |x| {
        -3803.84 - 138.08 * x[0] - 232.92 * x[1] + 128.08 * square(x[0]) + 203.64 * square(x[1]) + 182.25 * x[0] * x[1]
    }),
    function("Sargan", SEVERAL, &[(-2.0, 4.0)], |x| {
        let d = x.len() as f64;
        d * (sum(x, square) + 0.4 * d * neighbours(x, |a, b| a * b))
    }),
    function("Schwefel01", ANY, &[(-100.0, 20.0)], |x| pow(sum(x, square), PI.sqrt())),
    function("Schwefel06", 2..=2, &[(-50.0, 100.0)], |x| {
        (x[0] + 2.0 * x[1] - 7.0).abs().max((2.0 * x[0] + x[1] - 5.0).abs())
    }),
    function("Schwefel20", ANY, &[(-60.0, 100.0)], |x| sum(x, f64::abs)),
    function("Schwefel22", ANY, &[(-5.0, 10.0)], |x| sum(x, f64::abs) + x.iter().product::<f64>().abs()),
    function("Sphere", ANY, &[(-5.12, 2.12)], |x| sum(x, square)),
    function("Step", ANY, &[(-5.0, 5.0)], |x| sum(x, |x| square(x.floor() + 0.5))),
    function("SumPowers", ANY, &[(-1.0, 0.5)], |x| {
        (1..=x.len()).map(|j| sum(x, |x| pow(x.abs(), j as f64 + 1.0))).sum()
    }),
    function("Ursem04", 2..=2, &[(-2.0, 1.5)], |x| -0.75 * cos(0.5 * PI * x[0]) * (2.0 - sum(x, square).sqrt())),
];

pub(super) fn square(x: f64) -> f64 {
    x * x
}

pub(super) fn sum(x: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    x.iter().copied().map(term).sum()
}

pub(super) fn neighbours(x: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    x.windows(2).map(|pair| term(pair[0], pair[1])).sum()
}

fn mega_offset(x: &[f64], centre: [f64; 3]) -> f64 {
    (x[0] - centre[0]) / 0.05 + (x[1] - centre[1]) / 6000.0 + (x[2] - centre[2]) / 34_567.0
}
