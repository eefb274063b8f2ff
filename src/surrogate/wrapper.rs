//! What surrogates that wrap another have in common.

use serde::Serialize;
use serde_json::Value;

use super::Surrogate;
use crate::{
    component::{Registry, Selected},
    error::Result,
    settings::canonical,
};

/// Selects the surrogate that `inner` names, and wraps it. `settings` are the wrapper's own.
pub(super) fn wrap<W: Surrogate + 'static>(
    settings: &impl Serialize,
    inner: &Value,
    registry: &Registry<dyn Surrogate>,
    wrapper: impl FnOnce(Box<dyn Surrogate>) -> W,
) -> Result<Selected<dyn Surrogate>> {
    let (inner, mut settings) =
        (registry.select(inner).map_err(|error| error.under("surrogate"))?, canonical(settings)?);
    settings["surrogate"] = inner.settings;
    let missing = inner.missing.map(|error| error.under("surrogate"));
    Ok(Selected { component: Box::new(wrapper(inner.component)), settings, code: inner.code, missing })
}
