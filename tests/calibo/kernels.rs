//! The vector kernels against their portable twins, bit for bit, through whole runs.

use calibo::{
    acquisition::acquisitions,
    numeric::{Seed, with_portable_kernels},
    problem::SyntheticProblem,
    search::{PoolSearch, Start},
    surrogate::surrogates,
};
use calibo_core::numeric::Vectors;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_surrogate_gives_the_same_trace(dim in 1..13usize, start in 1..40usize, test in 1..150usize, width in 1..14usize, rule in 0..3usize) {
        let seed = Seed::of([dim, start, test]);
        let split = SyntheticProblem::new("Ackley", dim).unwrap().split(start + test + 2, test, 0.1, seed).unwrap();
        let acquisition = acquisitions().select(&json!(["ei", "ucb", "ts"][rule])).unwrap().component;
        let mut search = PoolSearch::default();
        (search.start, search.steps) = (Start::Random(start), 2);
        for choice in [
            json!("gp"),
            json!({ "name": "gp", "kernel": "matern52", "lengthscales": "per-input" }),
            json!({ "name": "de", "members": 2, "epochs": 5, "hidden": [30, width] }),
            json!("rf"),
            json!({ "name": "bnn-small", "epochs": 5, "draws": 3, "hidden": [width] }),
            json!({ "name": "bnn", "epochs": 5, "draws": 3 }),
        ] {
            let surrogate = surrogates().select(&choice).unwrap().component;
            let run = || search.run(&split, &*surrogate, &*acquisition, seed).unwrap();
            let widest = run();
            prop_assert_eq!(&widest, &Vectors::Avx2.run(run), "{}", choice);
            prop_assert_eq!(&widest, &with_portable_kernels(run), "{}", choice);
        }
    }
}
