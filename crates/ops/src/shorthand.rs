//! The short way to name a Python function where a component is selected.

use serde_json::{Value, json};

/// Reads `"ideas.py:margin"`, or a table with a `function` and no `name`, as a choice of the component `python`.
pub fn spelt_out(choice: &Value) -> Value {
    let mut choice = if choice.as_str().is_some_and(|text| text.contains(".py:")) {
        json!({ "function": choice })
    } else {
        choice.clone()
    };
    if choice.get("function").is_some() && choice.get("name").is_none() {
        choice["name"] = "python".into();
    }
    choice
}
