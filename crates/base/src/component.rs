//! Parts that a study selects by name, such as surrogates and acquisitions.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::{Error, Result, settings};

/// The settings of a selectable part.
pub trait Component: Serialize + DeserializeOwned + 'static {
    /// Its name in the TOML and on the command line.
    const NAME: &'static str;
    /// Always `module_path!()`. A task that selects the component fingerprints the code reachable from this module.
    const MODULE: &'static str;
    /// For a component in another crate, the text of each source file that decides what it does, by `include_str!`.
    /// The cache key of a task that selects the component covers these files and all of calibo's code.
    const SOURCES: &'static [&'static str] = &[];

    /// Refuses settings that make no sense.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// A choice of a component as a table of its `name` and its settings. `"ideas.py:margin"`, or a table with a `function`
/// and no `name`, chooses the component `python`.
pub fn spelt_out(choice: &Value) -> Map<String, Value> {
    let key = if choice.as_str().is_some_and(|text| text.contains(".py:")) { "function" } else { "name" };
    let mut table = choice.as_object().cloned().unwrap_or_else(|| Map::from_iter([(key.to_owned(), choice.clone())]));
    if table.contains_key("function") {
        table.entry("name").or_insert("python".into());
    }
    table
}

/// The components that implement the trait `T`.
pub struct Registry<T: ?Sized> {
    what: &'static str,
    entries: Vec<Entry<T>>,
}

struct Entry<T: ?Sized> {
    name: &'static str,
    build: Build<T>,
    /// The JSON Schema of its settings, where one is known.
    schema: Option<Describe>,
}

type Build<T> = Box<dyn Fn(&Value, &Registry<T>) -> Result<Selected<T>> + Send + Sync>;
#[doc(hidden)]
pub type Describe = fn(&mut SchemaGenerator) -> Schema;

/// Where a component's code starts: its module, and its sources if it is in another crate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct CodeRoot {
    pub name: &'static str,
    pub module: &'static str,
    pub sources: &'static [&'static str],
}

/// A component with its settings.
pub struct Selected<T: ?Sized> {
    /// The component, ready to use.
    pub component: Box<T>,
    /// All its settings, in canonical form.
    pub settings: Value,
    /// Where its code starts, and where the code of each component that it selected starts.
    #[doc(hidden)]
    pub code: Vec<CodeRoot>,
    /// The error for a file or tool that this machine lacks. The task can then be planned, but not keyed or run.
    pub missing: Option<Error>,
}

impl<T: ?Sized> Selected<T> {
    /// Wraps a component that selects no other component.
    pub fn new(settings: Value, component: Box<T>) -> Self {
        Self { component, settings, code: Vec::new(), missing: None }
    }

    /// Adds the code of the components that it selects.
    #[doc(hidden)]
    pub fn reaching(self, code: Vec<CodeRoot>) -> Self {
        Self { code, ..self }
    }

    /// Notes what this machine lacks for it.
    pub fn lacking(self, missing: Option<Error>) -> Self {
        Self { missing, ..self }
    }

    /// The same selection, with its component wrapped.
    pub fn map<U: ?Sized>(self, wrap: impl FnOnce(Box<T>) -> Box<U>) -> Selected<U> {
        Selected { component: wrap(self.component), settings: self.settings, code: self.code, missing: self.missing }
    }

    /// The component, unless this machine lacks a file or a tool that it needs.
    pub fn ready(self) -> Result<Box<T>> {
        self.missing.map_or(Ok(self.component), Err)
    }
}

impl<T: ?Sized + 'static> Registry<T> {
    /// An empty registry. Messages call each of its components a `what`.
    pub fn of(what: &'static str) -> Self {
        Self { what, entries: Vec::new() }
    }

    /// Adds a component: `registry.with(|gp: Gp| Box::new(gp))`. It replaces any of the same name.
    pub fn with<C: Component>(self, boxed: fn(C) -> Box<T>) -> Self {
        self.with_build::<C>(move |component, _| Ok(Selected::new(settings::canonical(&component)?, boxed(component))))
    }

    /// Adds a component whose settings select further components, which `build` looks up here or elsewhere.
    pub fn with_build<C: Component>(
        mut self,
        build: impl Fn(C, &Self) -> Result<Selected<T>> + Send + Sync + 'static,
    ) -> Self {
        let build = move |value: &Value, registry: &Self| {
            let component: C = settings::parse(value)?;
            component.check()?;
            let mut selected = build(component, registry)?;
            selected.code.insert(0, CodeRoot { name: C::NAME, module: C::MODULE, sources: C::SOURCES });
            Ok(selected)
        };
        self.entries.retain(|entry| entry.name != C::NAME);
        self.entries.push(Entry { name: C::NAME, build: Box::new(build), schema: None });
        self
    }

    /// Like `with`, but also records the JSON Schema of the component's settings, for editors.
    #[doc(hidden)]
    pub fn described<C: Component + JsonSchema>(self, boxed: fn(C) -> Box<T>) -> Self {
        self.with(boxed).describing::<C>()
    }

    #[doc(hidden)]
    pub fn describing<C: Component + JsonSchema>(mut self) -> Self {
        let entry = self.entries.iter_mut().find(|entry| entry.name == C::NAME);
        entry.into_iter().for_each(|entry| entry.schema = Some(C::json_schema));
        self
    }

    /// Adds all of `other`'s components.
    pub fn join(mut self, other: Self) -> Self {
        self.entries.retain(|entry| other.names().all(|name| name != entry.name));
        self.entries.extend(other.entries);
        self
    }

    /// The components' names.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.entries.iter().map(|entry| entry.name)
    }

    #[doc(hidden)]
    pub fn schemas(&self) -> impl Iterator<Item = (&'static str, Option<Describe>)> {
        self.entries.iter().map(|entry| (entry.name, entry.schema))
    }

    #[doc(hidden)]
    pub fn builder(&self, name: &str) -> Result<impl Fn(&Value) -> Result<Selected<T>> + use<'_, T>> {
        let entry = self.entries.iter().find(|entry| entry.name == name);
        let entry = entry.ok_or_else(|| Error::unknown(self.what, name, self.names()))?;
        Ok(move |settings: &Value| (entry.build)(settings, self))
    }

    /// Builds what `choice` selects: a name, or a table of `name` and settings. The settings that
    /// come back hold the name too.
    pub fn select(&self, choice: &Value) -> Result<Selected<T>> {
        let mut given = spelt_out(choice);
        let name = given.remove("name").unwrap_or_default();
        let Some(name) = name.as_str() else {
            return Err(Error::input(format!("the {} must be a name, or a table with a `name`", self.what)));
        };
        let mut selected = self.builder(name).map_err(|error| error.under("name"))?(&Value::Object(given))?;
        selected.settings["name"] = name.into();
        Ok(selected)
    }
}
