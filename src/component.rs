//! Parts that a study selects by name, such as surrogates and acquisitions.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::{
    error::{Error, Result},
    settings,
};

/// The settings of a selectable part.
pub trait Component: Serialize + DeserializeOwned + 'static {
    /// Its name in the TOML and on the command line.
    const NAME: &'static str;
    /// Always `module_path!()`. The code fingerprint of a task that selects it starts there.
    const MODULE: &'static str;

    /// Refuses settings that make no sense.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// The components that implement the trait `T`.
pub struct Registry<T: ?Sized> {
    what: &'static str,
    entries: Vec<(&'static str, Build<T>)>,
}

type Build<T> = Box<dyn Fn(&Value) -> Result<Selected<T>> + Send + Sync>;

/// A component with its settings.
#[non_exhaustive]
pub struct Selected<T: ?Sized> {
    /// The component, ready to use.
    pub component: Box<T>,
    /// All its settings, in canonical form.
    pub settings: Value,
    /// Where its code starts, and that of the components that it selected in turn.
    pub modules: Vec<&'static str>,
}

impl<T: ?Sized + 'static> Registry<T> {
    pub(crate) fn of(what: &'static str) -> Self {
        Self { what, entries: Vec::new() }
    }

    /// Adds a component: `registry.with(|gp: Gp| Box::new(gp))`.
    pub fn with<C: Component>(self, boxed: fn(C) -> Box<T>) -> Self {
        self.with_build::<C>(move |component| {
            Ok(Selected {
                settings: settings::canonical(&component)?,
                component: boxed(component),
                modules: Vec::new(),
            })
        })
    }

    /// Adds a component whose settings select further components, which `build` looks up.
    pub(crate) fn with_build<C: Component>(
        mut self,
        build: impl Fn(C) -> Result<Selected<T>> + Send + Sync + 'static,
    ) -> Self {
        let build = move |value: &Value| {
            let component: C = settings::parse(value)?;
            component.check()?;
            let mut selected = build(component)?;
            selected.modules.insert(0, C::MODULE);
            Ok(selected)
        };
        self.entries.push((C::NAME, Box::new(build)));
        self
    }

    /// The components' names.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.entries.iter().map(|(name, _)| *name)
    }

    pub(crate) fn builder(&self, name: &str) -> Result<&Build<T>> {
        let entry = self.entries.iter().find(|(other, _)| *other == name);
        entry.map(|(_, build)| build).ok_or_else(|| Error::unknown(self.what, name, self.names()))
    }

    /// Builds what `choice` selects: a name, or a table of `name` and settings. The settings that
    /// come back hold the name too.
    pub fn select(&self, choice: &Value) -> Result<Selected<T>> {
        let mut given = choice.as_object().cloned().unwrap_or_else(Map::new);
        let name = given.remove("name").unwrap_or_else(|| choice.clone());
        let Some(name) = name.as_str() else {
            return Err(Error::input(format!("the {} must be a name, or a table with a `name`", self.what)));
        };
        let mut selected = self.builder(name).map_err(|error| error.under("name"))?(&Value::Object(given))?;
        selected.settings["name"] = name.into();
        Ok(selected)
    }
}
