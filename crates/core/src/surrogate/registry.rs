//! The list of surrogates.

use calibo_base::component::Registry;

use super::{
    Bnn, BnnSmall, DeepEnsemble, ExtraTrees, Gp, RandomForest, Surrogate,
    gp::shared_kernel::GpSharingKernel,
    recalibration::{as_published::RecalibratedAsPublished, as_written::Recalibrated},
    scaled::Scaled,
    sound::Sound,
};

/// The built-in surrogates. `sound`, `scaled` and the two recalibrations wrap the one that their `surrogate` selects.
pub fn surrogates() -> Registry<dyn Surrogate> {
    Registry::<dyn Surrogate>::of("surrogate")
        .with(|model: Gp| Box::new(model))
        .with(|model: DeepEnsemble| Box::new(model))
        .with(|model: RandomForest| Box::new(model))
        .with(|model: BnnSmall| Box::new(model))
        .with(|model: Bnn| Box::new(model))
        .with(|model: ExtraTrees| Box::new(model))
        .with(|model: GpSharingKernel| Box::new(model))
        .with_build(Sound::select)
        .with_build(Scaled::select)
        .with_build(Recalibrated::select)
        .with_build(RecalibratedAsPublished::select)
}
