//! What surrogates that wrap another have in common.

use calibo_base::{
    Result,
    component::{Registry, Selected},
    settings::canonical,
};
use serde::Serialize;
use serde_json::Value;

use super::Surrogate;

/// Selects the surrogate that `inner` names, and wraps it. `settings` are the wrapper's own.
pub(super) fn wrap<W: Surrogate + 'static>(
    settings: &impl Serialize,
    inner: &Value,
    registry: &Registry<dyn Surrogate>,
    wrapper: impl FnOnce(Box<dyn Surrogate>) -> W,
) -> Result<Selected<dyn Surrogate>> {
    let inner = registry.select(inner).map_err(|error| error.under("surrogate"))?;
    let mut settings = canonical(settings)?;
    settings["surrogate"] = inner.settings;
    let missing = inner.missing.map(|error| error.under("surrogate"));
    Ok(Selected::<dyn Surrogate>::new(settings, Box::new(wrapper(inner.component)))
        .reaching(inner.code)
        .lacking(missing))
}
