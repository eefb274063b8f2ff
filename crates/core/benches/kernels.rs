//! Fits and predictions of each surrogate, beside the processor's peak. For the networks an item is a
//! floating-point operation of a weight, so a row's items per second over `fma_peak`'s is its share of the peak.

use std::sync::Arc;

use calibo_core::{
    acquisition::planning::TruVar,
    numeric::Seed,
    problem::{Domain, Goal, Split, SyntheticProblem},
    search::{Method, Optimizer},
    surrogate::{
        FitSeeds, Surrogate,
        gp::{Hyperparameters, Kernel},
        surrogates,
    },
};
use divan::{Bencher, black_box, counter::ItemsCount};
use fearless_simd::{Level, Simd, SimdBase, SimdFloat, dispatch};
use ndarray::Array2;

const NAMES: [&str; 5] = ["gp", "de", "rf", "bnn-small", "bnn"];
/// The mean size of a run's training set, and the size of its pool.
const ROWS: usize = 60;
const POINTS: usize = 5000;

fn main() {
    divan::main();
}

fn setting(name: &str, dim: usize) -> (Box<dyn Surrogate>, Split, FitSeeds) {
    let seed = Seed::of(["bench"]);
    let split = SyntheticProblem::new("Ackley", dim).unwrap().split(ROWS, POINTS, 0.1, seed).unwrap();
    (surrogates().select(&name.into()).unwrap().component, split, FitSeeds::new(seed, 0))
}

/// A network's weights beyond the first layer and in it, its passes in a fit, and its members in a prediction.
fn network(name: &str, dim: usize) -> Option<[usize; 4]> {
    match name {
        "de" => Some([310, 30 * dim, 2000, 10]),
        "bnn-small" => Some([10, 10 * dim, 500, 100]),
        "bnn" => Some([310, 30 * dim, 500, 100]),
        _ => None,
    }
}

#[divan::bench(consts = [1, 5, 10], args = NAMES, sample_count = 30)]
fn fit<const DIM: usize>(bencher: Bencher, name: &str) {
    let (surrogate, split, seeds) = setting(name, DIM);
    // Forward, the weights' gradient, and backward through all layers but the first.
    let items =
        network(name, DIM).map_or(ROWS, |[later, first, passes, _]| 2 * (3 * later + 2 * first) * ROWS * passes);
    bencher.counter(ItemsCount::new(items)).bench_local(|| surrogate.fit(&split.pool, seeds).unwrap());
}

#[divan::bench(consts = [1, 5, 10], args = NAMES, sample_count = 30)]
fn predict<const DIM: usize>(bencher: Bencher, name: &str) {
    let (surrogate, split, seeds) = setting(name, DIM);
    let posterior = surrogate.fit(&split.pool, seeds).unwrap();
    let items = network(name, DIM).map_or(POINTS, |[later, first, _, members]| 2 * (later + first) * POINTS * members);
    bencher.counter(ItemsCount::new(items)).bench_local(|| posterior.predict(split.test.x()).unwrap());
}

const ROUNDS: usize = 1_000_000;
/// Enough independent sums to hide the latency of a multiply-add, in as many registers as there are.
const CHAINS: usize = 12;

#[inline(always)]
fn multiply_add<S: Simd>(simd: S) -> f32 {
    let (factor, term) = (S::f32s::splat(simd, black_box(0.999)), S::f32s::splat(simd, black_box(0.001)));
    let mut chains = black_box([term; CHAINS]);
    for _ in 0..ROUNDS {
        for chain in &mut chains {
            *chain = chain.mul_add_precise(factor, term);
        }
    }
    chains.iter().map(|chain| chain.reduce_sum()).sum()
}

fn lanes<S: Simd>(_: S) -> usize {
    size_of::<S::f32s>() / size_of::<f32>()
}

#[divan::bench(sample_count = 30)]
fn fma_peak(bencher: Bencher) {
    bencher
        .counter(ItemsCount::new(2 * dispatch!(Level::new(), simd => lanes(simd)) * CHAINS * ROUNDS))
        .bench_local(|| dispatch!(Level::new(), simd => multiply_add(simd)));
}

/// A step of TruVaR on 2,500 points at three noise levels, while nearly all of them are still open.
#[divan::bench(sample_count = 30, sample_size = 1)]
fn truvar_step(bencher: Bencher) {
    let points = Array2::from_shape_fn((2500, 2), |(point, input)| [point % 50, point / 50][input] as f64 / 49.0);
    let domain = Domain::with_levels(points, &[(1e-6, 15.0), (1e-3, 10.0), (0.05, 2.0)]).unwrap();
    let prior = Hyperparameters::new(Kernel::Rbf, vec![0.1]);
    let optimizer = Optimizer::new(domain.into(), Goal::Threshold(0.0), Seed::of(["bench"])).unwrap();
    let mut optimizer = optimizer.with_method(Method::Rule(Arc::new(TruVar::default()))).with_prior(prior).unwrap();
    bencher.bench_local(|| {
        let point = optimizer.ask(1).unwrap().remove(0);
        optimizer.tell(&point, 0.0).unwrap();
    });
}
