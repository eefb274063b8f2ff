//! The list of acquisitions.

use calibo_base::component::Registry;

use super::{
    Acquisition, ExpectedImprovement, RandomSearch, Thompson, UpperConfidenceBound, ei_without_logs::EiWithoutLogs,
    planning::Straddle, thompson_cholesky::CholeskyThompson,
};

/// The built-in acquisitions.
pub fn acquisitions() -> Registry<dyn Acquisition> {
    Registry::<dyn Acquisition>::of("acquisition")
        .with(|rule: ExpectedImprovement| Box::new(rule))
        .with(|rule: UpperConfidenceBound| Box::new(rule))
        .with(|rule: Thompson| Box::new(rule))
        .with(|rule: RandomSearch| Box::new(rule))
        .with(|rule: Straddle| Box::new(rule))
        .with(|rule: EiWithoutLogs| Box::new(rule))
        .with(|rule: CholeskyThompson| Box::new(rule))
}
