//! Substitution of `${name}`, `${table.key}`, `${table[name]}`, `${table.(a, b)}` for the list of those entries,
//! `${table.*}` for the list of a table's keys, and `${table.?}` for whether it has any.

use std::{collections::BTreeSet, sync::Arc};

use calibo_base::{Error, Result};

use super::node::{Entries, Node, Value};
use crate::coordinates::{Coordinates, Scalar};

/// A table with this key inherits the entries that it lacks from the table that is the key's value.
pub(super) const REST: &str = "...";
const MAX_DEPTH: usize = 100;
/// The most values that one substitution may visit, counting 16 bytes of text as one. It stops runaway growth.
const MAX_WORK: usize = 1_000_000;

/// Replaces the references in `node`. A coordinate hides a variable of the same name, also inside
/// the variables that `node` refers to.
pub fn resolve(node: &Node, vars: &Node, coordinates: &Coordinates) -> Result<Node> {
    resolve_naming(node, vars, coordinates, None, &mut Vec::new())
}

/// Like `resolve`, and adds each axis that `node` refers to to `named`. If `node` gives a table, the entry `kept` is
/// left as it was written.
pub fn resolve_naming(
    node: &Node,
    vars: &Node,
    coordinates: &Coordinates,
    kept: Option<&str>,
    named: &mut Vec<Arc<str>>,
) -> Result<Node> {
    Scope { vars, coordinates, named, work: 0, is_in_program: false }.resolve(node, kept, 0)
}

/// Whether a table holds the settings of a user's program or Python function.
pub fn is_program(entries: &Entries) -> bool {
    entries.contains_key("args") || (entries.contains_key("function") && entries.contains_key("settings"))
}

struct Scope<'a> {
    vars: &'a Node,
    coordinates: &'a Coordinates,
    named: &'a mut Vec<Arc<str>>,
    work: usize,
    /// To calibo `1.0` and `1` are the same value. A user's program gets each as it was written.
    is_in_program: bool,
}

impl Scope<'_> {
    fn spend(&mut self, work: usize, node: &Node, depth: usize) -> Result<()> {
        self.work += work;
        if depth > MAX_DEPTH {
            return Err(node.refuse(format!("a variable refers to itself, or values nest more than {MAX_DEPTH} deep")));
        }
        if self.work > MAX_WORK {
            return Err(node.refuse(format!("substitution gives more than {MAX_WORK} values")));
        }
        Ok(())
    }

    fn resolve(&mut self, node: &Node, kept: Option<&str>, depth: usize) -> Result<Node> {
        self.spend(1, node, depth)?;
        Ok(node.holding(match &node.value {
            Value::Scalar(Scalar::Text(text)) => match whole_reference(text) {
                Some(reference) => {
                    return self
                        .look_up(reference, node, depth + 1)
                        .and_then(|found| self.resolve(&found, kept, depth + 1));
                }
                None => Value::Scalar(Scalar::Text(self.interpolate(text, node, depth)?)),
            },
            Value::Scalar(_) => node.value.clone(),
            Value::List(items) => Value::List(Arc::new(
                items.iter().map(|item| self.resolve(item, None, depth + 1)).collect::<Result<_>>()?,
            )),
            Value::Table(entries) => {
                let entries = entries.iter().map(|(key, item)| match kept == Some(key) {
                    true => Ok((key.clone(), item.clone())),
                    false => Ok((key.clone(), self.resolve(item, kept.filter(|_| key == REST), depth + 1)?)),
                });
                let mut entries: Entries = entries.collect::<Result<_>>()?;
                if let Some(rest) = entries.remove(REST) {
                    entries = rest.table()?.clone().into_iter().chain(entries).collect();
                }
                if is_program(&entries) && !self.is_in_program {
                    self.is_in_program = true;
                    let as_written = self.resolve(node, kept, depth);
                    self.is_in_program = false;
                    return as_written;
                }
                Value::Table(Arc::new(entries))
            }
        }))
    }

    fn interpolate(&mut self, text: &Arc<str>, node: &Node, depth: usize) -> Result<Arc<str>> {
        self.spend(text.len() / 16, node, depth)?;
        if !text.contains("${") {
            return Ok(text.clone());
        }
        let mut written = String::new();
        let mut rest = &**text;
        while let Some((before, after)) = rest.split_once("${") {
            written += before;
            if before.ends_with('$') {
                written.push('{');
                rest = after;
                continue;
            }
            let unclosed = || {
                node.refuse("a `${` is never closed")
                    .hint("close it with `}`, or write `$${` for the characters themselves")
            };
            let (reference, after) = after.split_once('}').ok_or_else(unclosed)?;
            written += &match self.word(reference, node, depth + 1)? {
                Scalar::Number(number) if self.is_in_program && number.fract() == 0.0 => format!("{number:.1}"),
                word => word.to_string(),
            };
            rest = after;
        }
        Ok((written + rest).into())
    }

    fn word(&mut self, reference: &str, node: &Node, depth: usize) -> Result<Scalar> {
        let found = self.look_up(reference, node, depth)?;
        match self.resolve(&found, None, depth + 1)?.value {
            Value::Scalar(scalar) => Ok(scalar),
            _ => Err(node.refuse(format!("`{reference}` is a list or a table, where a single value is needed"))),
        }
    }

    /// The keys of a table, with those that it inherits. Its values are not resolved.
    fn keys(&mut self, node: &Node, depth: usize) -> Result<BTreeSet<String>> {
        if let Some(onward) = node.text().ok().and_then(whole_reference) {
            return self.look_up(onward, node, depth + 1).and_then(|found| self.keys(&found, depth + 1));
        }
        let mut keys = node.get(REST).map(|rest| self.keys(rest, depth + 1)).transpose()?.unwrap_or_default();
        keys.extend(node.table()?.keys().filter(|key| *key != REST).cloned());
        Ok(keys)
    }

    /// Follows `reference` without resolving what it finds, or that value's siblings.
    fn look_up(&mut self, reference: &str, node: &Node, depth: usize) -> Result<Node> {
        self.spend(1, node, depth)?;
        let malformed = || {
            node.refuse(format!("cannot read the reference `{reference}`"))
                .hint("write ${name}, ${table.key} or ${table[name]}")
        };
        let cut = |text: &str| text.find(['.', '[']).unwrap_or(text.len());
        let (name, mut rest) = reference.trim().split_at(cut(reference.trim()));
        let mut found = match (self.coordinates.0.iter().find(|(axis, _)| **axis == *name), self.vars.get(name)) {
            (Some((axis, value)), _) => {
                self.named.extend((!self.named.contains(axis)).then(|| axis.clone()));
                let value = if self.is_in_program { value } else { &value.normalised() };
                node.holding(Value::Scalar(literal(value)))
            }
            (None, Some(variable)) => variable.clone(),
            (None, None) => {
                let known = self.vars.table()?.keys().map(String::as_str).chain(self.coordinates.axes());
                return Err(Error::unknown("variable", name, known).at(&node.place));
            }
        };
        while !rest.is_empty() {
            if let Some(keys) = rest.strip_prefix(".(") {
                let keys = keys.strip_suffix(')').ok_or_else(malformed)?.split(',');
                let entries = keys.map(|key| self.entry(found.clone(), key.trim(), reference, node, depth));
                return Ok(node.holding(Value::List(Arc::new(entries.collect::<Result<_>>()?))));
            }
            let key;
            (key, rest) = match rest.strip_prefix('.') {
                Some(after) => (after[..cut(after)].to_owned(), &after[cut(after)..]),
                None => {
                    let (inner, after) =
                        rest.strip_prefix('[').and_then(|after| after.split_once(']')).ok_or_else(malformed)?;
                    (self.word(inner, node, depth + 1)?.to_string(), after)
                }
            };
            if key == "*" && found.get("*").is_none() {
                let table = self.keys(&found, depth + 1)?;
                let name = |key: String| node.holding(Value::Scalar(literal(&Scalar::Text(key.into()))));
                found = node.holding(Value::List(Arc::new(table.into_iter().map(name).collect())));
                continue;
            }
            if key == "?" && found.get("?").is_none() {
                found = node.holding(Value::Scalar(Scalar::Flag(!self.keys(&found, depth + 1)?.is_empty())));
                continue;
            }
            found = self.entry(found, &key, reference, node, depth)?;
        }
        Ok(found)
    }

    /// An entry of `table`, which may itself be a reference, or inherit that entry.
    fn entry(&mut self, mut table: Node, key: &str, reference: &str, node: &Node, mut depth: usize) -> Result<Node> {
        loop {
            depth += 1;
            table = match (table.text().ok().and_then(whole_reference), table.get(REST)) {
                (Some(onward), _) => self.look_up(onward, &table, depth)?,
                (None, Some(rest)) if table.get(key).is_none() => rest.clone(),
                _ => break,
            };
        }
        let missing = || Error::unknown("entry", key, table.table().into_iter().flat_map(|entries| entries.keys()));
        table.get(key).cloned().ok_or_else(|| missing().context(format_args!("in `{reference}`")).at(&node.place))
    }
}

/// Escapes `value` so that substitution leaves it unchanged.
pub fn literal(value: &Scalar) -> Scalar {
    match value {
        Scalar::Text(text) if text.contains("${") => Scalar::Text(text.replace("${", "$${").into()),
        _ => value.clone(),
    }
}

/// The reference, if `text` is one `${…}` and nothing else. Such a text takes the type of what it refers to.
fn whole_reference(text: &str) -> Option<&str> {
    text.strip_prefix("${")?.strip_suffix('}').filter(|inner| !inner.contains('}'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Coordinates, Node, Scalar, resolve};

    fn value(toml: &str) -> Result<serde_json::Value, String> {
        let vars = Node::parse("t.toml", toml).unwrap();
        let coordinates = Coordinates(vec![("model".into(), Scalar::Text("rf".into()))]);
        resolve(vars.get("x").unwrap(), &vars, &coordinates).map(|node| node.json()).map_err(|error| error.to_string())
    }

    #[test]
    fn references_keep_their_type_and_see_coordinates() {
        let vars = "model = 'gp'\nsizes = { gp = 1, rf = [2, 3.5] }\nalias = '${sizes}'\n";
        assert_eq!(value(&format!("{vars}x = '${{alias[model]}}'")).unwrap(), json!([2, 3.5]));
        assert_eq!(value(&format!("{vars}x = 'a ${{sizes.gp}}${{model}} $${{b}}'")).unwrap(), json!("a 1rf ${b}"));
    }

    #[test]
    fn a_table_takes_the_rest_of_its_entries_from_another() {
        let vars = "base = { a = 1, b = 2 }\nown = { '...' = '${base}', b = 3 }\n";
        assert_eq!(
            value(&format!("{vars}x = ['${{own}}', '${{own.a}}', '${{own.b}}']")).unwrap(),
            json!([{ "a": 1, "b": 3 }, 1, 3])
        );
        assert_eq!(value(&format!("{vars}x = '${{own.*}}'")).unwrap(), json!(["a", "b"]));
        assert_eq!(value(&format!("{vars}no = {{}}\nx = ['${{own.?}}', '${{no.?}}']")).unwrap(), json!([true, false]));
        assert!(value("y = { '...' = '${y}' }\nx = '${y.*}'").unwrap_err().contains("refers to itself"));
        assert!(value("y = { '...' = '${y}' }\nx = '${y.a}'").unwrap_err().contains("refers to itself"));
    }

    #[test]
    fn several_entries_make_a_list_in_the_order_asked_for() {
        let vars = "base = { a = 1, b = '${model}' }\nown = { '...' = '${base}', c = 3 }\n";
        assert_eq!(value(&format!("{vars}x = '${{own.(c, b,a)}}'")).unwrap(), json!([3, "rf", 1]));
        assert_eq!(value(&format!("{vars}x = '${{own.(a)}}'")).unwrap(), json!([1]));
        assert!(value(&format!("{vars}x = '${{own.(a, d)}}'")).unwrap_err().contains("`d`"));
        assert!(value(&format!("{vars}x = '${{own.(a, c}}'")).unwrap_err().contains("cannot read"));
    }

    #[test]
    fn cycles_and_explosions_are_refused() {
        assert!(value("x = '${y.a}'\ny = '${x}'").unwrap_err().contains("refers to itself"));
        let doubling: String = (0..40).map(|i| format!("v{i} = ['${{v{0}}}', '${{v{0}}}']\n", i + 1)).collect();
        assert!(value(&format!("{doubling}v40 = 1\nx = '${{v0}}'")).unwrap_err().contains("more than 1000000"));
    }
}
