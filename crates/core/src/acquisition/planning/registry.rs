//! The list of rules.

use calibo_base::component::Registry;

use super::{
    EntropySearch, Glasses, GpUcb, Improvement, LargestVariance, Lse, MaxValueEntropy, MinimumRegret, RandomAction,
    Rule, Straddle, TruVar, TwoStep,
};

/// The built-in rules.
pub fn rules() -> Registry<dyn Rule> {
    Registry::<dyn Rule>::of("rule")
        .with(|rule: TruVar| Box::new(rule))
        .with(|rule: Lse| Box::new(rule))
        .with(|rule: Straddle| Box::new(rule))
        .with(|rule: LargestVariance| Box::new(rule))
        .with(|rule: GpUcb| Box::new(rule))
        .with(|rule: Improvement| Box::new(rule))
        .with(|rule: EntropySearch| Box::new(rule))
        .with(|rule: MinimumRegret| Box::new(rule))
        .with(|rule: MaxValueEntropy| Box::new(rule))
        .with(|rule: TwoStep| Box::new(rule))
        .with(|rule: Glasses| Box::new(rule))
        .with(|rule: RandomAction| Box::new(rule))
}
