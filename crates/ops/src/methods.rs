//! The surrogates, acquisitions and rules that a command or an operation can select.

use std::sync::Arc;

use calibo_base::component::Registry;
use calibo_core::{
    acquisition::{Acquisition, planning::Rule},
    surrogate::Surrogate,
};

/// Operations get these registries instead of importing the built-in ones, so a key covers only the selected code.
#[derive(Clone)]
pub struct Methods {
    pub surrogates: Arc<Registry<dyn Surrogate>>,
    pub acquisitions: Arc<Registry<dyn Acquisition>>,
    pub rules: Arc<Registry<dyn Rule>>,
}
