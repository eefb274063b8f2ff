//! TOML values that remember where they were written.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use calibo_base::{Error, Place, Result};
use toml::de::{DeTable, DeValue};

use crate::coordinates::Scalar;

pub type Entries = BTreeMap<String, Node>;

#[derive(Debug, Clone)]
pub struct Node {
    pub value: Value,
    pub place: Place,
}

#[derive(Debug, Clone)]
pub enum Value {
    Scalar(Scalar),
    List(Arc<Vec<Node>>),
    Table(Arc<Entries>),
}

impl Node {
    /// Reads a TOML document. The parser refuses nesting deeper than 80 levels.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let whole = Place { file: file.into(), text: text.into(), bytes: 0..0 };
        let table = DeTable::parse(&whole.text).map_err(|cause| {
            Error::input(format!("this is not valid TOML: {}", cause.message()))
                .at(&within(&whole, cause.span().unwrap_or(0..0)))
        })?;
        Self::convert(&DeValue::Table(table.into_inner()), whole.clone(), 0)
    }

    fn convert(value: &DeValue, place: Place, depth: usize) -> Result<Self> {
        let refuse = |cause: &str| Error::input(cause).at(&place);
        let value = match value {
            _ if depth > 80 => return Err(refuse("values are nested more than 80 deep")),
            DeValue::String(text) => Value::Scalar(Scalar::Text(text.as_ref().into())),
            DeValue::Boolean(flag) => Value::Scalar(Scalar::Flag(*flag)),
            DeValue::Integer(digits) => {
                let whole = i64::from_str_radix(digits.as_str(), digits.radix());
                Value::Scalar(Scalar::Integer(whole.map_err(|_| refuse("the number is too large"))?))
            }
            DeValue::Float(digits) => {
                let number = digits.as_str().parse().ok().filter(|number: &f64| number.is_finite());
                Value::Scalar(Scalar::Number(number.ok_or_else(|| refuse("the number must be finite"))?))
            }
            DeValue::Datetime(_) => return Err(refuse("dates are not supported").hint("put it in quotes")),
            DeValue::Array(items) => {
                let items =
                    items.iter().map(|item| Self::convert(item.get_ref(), within(&place, item.span()), depth + 1));
                Value::List(Arc::new(items.collect::<Result<_>>()?))
            }
            DeValue::Table(table) => {
                let mut entries = Entries::new();
                for (key, item) in table {
                    let bytes = key.span().start.min(item.span().start)..key.span().end.max(item.span().end);
                    entries.insert(
                        key.get_ref().to_string(),
                        Self::convert(item.get_ref(), within(&place, bytes), depth + 1)?,
                    );
                }
                Value::Table(Arc::new(entries))
            }
        };
        Ok(Self { value, place })
    }

    /// Makes a node that holds `value` and has this node's place in the file.
    pub fn holding(&self, value: Value) -> Self {
        Self { value, place: self.place.clone() }
    }

    pub fn refuse(&self, cause: impl Into<String>) -> Error {
        Error::input(cause).at(&self.place)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        match &self.value {
            Value::Table(entries) => entries.get(key),
            Value::List(items) => items.get(key.parse::<usize>().ok()?),
            Value::Scalar(_) => None,
        }
    }

    pub fn table(&self) -> Result<&Entries> {
        if let Value::Table(entries) = &self.value { Ok(entries) } else { Err(self.refuse("this must be a table")) }
    }

    /// Its entries, if it is a table with no key outside `known`.
    pub fn table_of(&self, known: &[impl AsRef<str>]) -> Result<&Entries> {
        match self.table()?.iter().find(|(key, _)| known.iter().all(|name| name.as_ref() != key.as_str())) {
            Some((key, node)) => Err(Error::unknown("key", key, known).at(&node.place)),
            None => self.table(),
        }
    }

    /// The entries of the table `key`, which may be absent.
    pub fn entries(&self, key: &str) -> Result<impl Iterator<Item = (&String, &Self)>> {
        Ok(self.get(key).map(Self::table).transpose()?.into_iter().flatten())
    }

    /// The items of a list. Any other node counts as a list of one.
    pub fn items(&self) -> &[Self] {
        if let Value::List(items) = &self.value { items } else { std::slice::from_ref(self) }
    }

    /// Like `items`, but a list among them stands for its own items.
    pub fn leaves(&self) -> Vec<&Self> {
        if let Value::List(items) = &self.value { items.iter().flat_map(Self::leaves).collect() } else { vec![self] }
    }

    pub fn scalar(&self) -> Result<&Scalar> {
        if let Value::Scalar(scalar) = &self.value {
            Ok(scalar)
        } else {
            Err(self.refuse("this must be a text, a number or a boolean"))
        }
    }

    pub fn text(&self) -> Result<&str> {
        if let Value::Scalar(Scalar::Text(text)) = &self.value {
            Ok(text)
        } else {
            Err(self.refuse("this must be a text in quotes"))
        }
    }

    pub fn json(&self) -> serde_json::Value {
        match &self.value {
            Value::Scalar(Scalar::Flag(flag)) => (*flag).into(),
            Value::Scalar(Scalar::Integer(whole)) => (*whole).into(),
            Value::Scalar(Scalar::Number(number)) => (*number).into(),
            Value::Scalar(Scalar::Text(text)) => (**text).into(),
            Value::List(items) => items.iter().map(Self::json).collect(),
            Value::Table(entries) => entries.iter().map(|(key, node)| (key.clone(), node.json())).collect(),
        }
    }

    /// Points an error about the settings in this node at the key that it blames.
    pub fn locate(&self, error: Error) -> Error {
        let node = error.key().iter().fold(self, |node, key| node.get(key).unwrap_or(node));
        error.at(&node.place)
    }

    /// Merges `other` in, table by table. `clash` decides what becomes of a value that both have.
    pub fn merge(&mut self, other: &Self, clash: fn(&Self, &Self) -> Result<Self>) -> Result<()> {
        let (Value::Table(ours), Value::Table(theirs)) = (&mut self.value, &other.value) else {
            *self = clash(self, other)?;
            return Ok(());
        };
        for (key, node) in theirs.iter() {
            match Arc::make_mut(ours).get_mut(key) {
                Some(existing) => existing.merge(node, clash)?,
                None => drop(Arc::make_mut(ours).insert(key.clone(), node.clone())),
            }
        }
        Ok(())
    }
}

fn within(file: &Place, bytes: Range<usize>) -> Place {
    Place { bytes, ..file.clone() }
}
