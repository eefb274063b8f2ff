//! A matrix, expanded to the coordinates of its tasks.

use std::{path::Path, sync::Arc};

use calibo_base::Result;

use super::{
    node::{Node, Value},
    sheet::{self, Sheets},
};
use crate::{
    coordinates::{Coordinates, Scalar},
    system::tree::{self, Tree},
};

const MAX_AXES: usize = 32;

/// The coordinates of a resolved matrix, as they were written and in that order. It is counted before it is expanded.
pub fn expand(matrix: &Node, most_tasks: usize) -> Result<Vec<Coordinates>> {
    matrix.table()?;
    if axes(matrix, true)? > MAX_AXES {
        return Err(matrix.refuse(format!("a matrix may have at most {MAX_AXES} axes")));
    }
    let size = size(matrix, true)?;
    if size > most_tasks as f64 {
        let cause = format!("this matrix has {size:.0} tasks, but the plan has room for only {most_tasks} more");
        return Err(matrix.refuse(cause).hint("shorten an axis, or let one task do a batch of the work"));
    }
    let mut all = if size == 0.0 { Vec::new() } else { product(matrix)? };
    for Coordinates(pairs) in &mut all {
        pairs.sort();
        if let Some(pair) = pairs.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(matrix.refuse(format!("the matrix sets the axis `{}` twice", pair[0].0)));
        }
    }
    if let Some(odd) = all.iter().find(|other| !other.axes().eq(all[0].axes())) {
        return Err(matrix
            .refuse(format!("the tasks [{}] and [{odd}] have different axes", all[0]))
            .hint("give every entry the same keys"));
    }
    Ok(all)
}

/// `{ count = N }` stands for 0, 1, … N − 1.
fn count(axis: &Node) -> Result<Option<i64>> {
    let Some(count) = axis.get("count") else { return Ok(None) };
    axis.table_of(&["count"])?;
    match count.scalar()?.normalised() {
        Scalar::Integer(count) if count >= 0 => Ok(Some(count)),
        _ => Err(count.refuse("`count` must be a whole number, and not negative")),
    }
}

/// Replaces each `{ glob = "raw/*.csv" }` by the list of what its wildcards match in the project's folder, and each
/// `{ rows = "samples.tsv" }` by the rows of that sheet.
pub fn with_files(matrix: &Node, root: &Path, sheets: &mut Sheets) -> Result<Node> {
    let axis = |(name, values): (&String, &Node)| Ok((name.clone(), files_in_axis(values, root, sheets)?));
    Ok(matrix.holding(Value::Table(Arc::new(matrix.table()?.iter().map(axis).collect::<Result<_>>()?))))
}

fn files_in_axis(axis: &Node, root: &Path, sheets: &mut Sheets) -> Result<Node> {
    if let Some(path) = sheet::path(axis) {
        return sheets.rows(path);
    }
    let values: Vec<Node> = match (&axis.value, axis.get("glob").and_then(|glob| glob.text().ok())) {
        (Value::Table(entries), Some(glob)) if entries.len() == 1 && glob.contains(['*', '?', '[']) => {
            let paths = Tree::project(root).matching(glob).map_err(|error| error.at(&axis.place))?;
            if paths.is_empty() {
                return Err(axis
                    .refuse(format!("no file matches `{glob}`"))
                    .hint("paths start from the folder of pipeline.toml"));
            }
            let value = |path: &String| Value::Scalar(Scalar::Text(tree::varying_part(glob, path).into()));
            paths.iter().map(|path| axis.holding(value(path))).collect()
        }
        (Value::Table(_), _) => return with_files(axis, root, sheets),
        (Value::List(items), _) => items.iter().map(|item| files_in_axis(item, root, sheets)).collect::<Result<_>>()?,
        (Value::Scalar(_), _) => return Ok(axis.clone()),
    };
    Ok(axis.holding(Value::List(Arc::new(values))))
}

/// The most axes that a task of the matrix can have.
fn axes(node: &Node, is_matrix: bool) -> Result<usize> {
    match &node.value {
        Value::List(items) => items.iter().try_fold(0, |most, item| Ok(axes(item, false)?.max(most))),
        Value::Table(entries) if is_matrix || count(node)?.is_none() => {
            entries.values().map(|axis| axes(axis, false)).sum()
        }
        _ => Ok(1),
    }
}

fn size(node: &Node, is_matrix: bool) -> Result<f64> {
    match (&node.value, if is_matrix { None } else { count(node)? }) {
        (_, Some(count)) => Ok(count as f64),
        (Value::Scalar(_), _) => Ok(1.0),
        (Value::List(items), _) => items.iter().map(|item| size(item, false)).sum(),
        (Value::Table(axes), _) => axes
            .values()
            .map(|axis| Ok(size(axis, false)?.min(1e18)))
            .try_fold(1.0, |product: f64, size: Result<f64>| Ok((product * size?).min(1e18))),
    }
}

fn product(matrix: &Node) -> Result<Vec<Coordinates>> {
    let mut all = vec![Coordinates::default()];
    for (name, axis) in matrix.table()? {
        let choices = choices(&name.as_str().into(), axis)?;
        all = all
            .iter()
            .flat_map(|first| choices.iter().map(|second| Coordinates([&first.0[..], &second.0[..]].concat())))
            .collect();
    }
    Ok(all)
}

/// A table among an axis's values is a matrix of its own, whose axes vary together.
fn choices(name: &Arc<str>, axis: &Node) -> Result<Vec<Coordinates>> {
    let single = |value: Scalar| Coordinates(vec![(name.clone(), value)]);
    Ok(match (&axis.value, count(axis)?) {
        (_, Some(count)) => (0..count).map(|index| single(Scalar::Integer(index))).collect(),
        (Value::Scalar(value), _) => vec![single(value.clone())],
        (Value::List(items), _) => {
            items.iter().map(|item| choices(name, item)).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect()
        }
        (Value::Table(_), _) if size(axis, true)? == 0.0 => Vec::new(),
        (Value::Table(_), _) => product(axis)?,
    })
}

#[cfg(test)]
mod tests {
    use super::{Node, expand};

    #[test]
    fn tables_in_an_axis_vary_together() {
        let matrix =
            Node::parse("t.toml", "case = [{ f = 'b', dim = [2.0, 10] }, { f = 'a', dim = 2 }]\nseed = { count = 2 }")
                .unwrap();
        let names: Vec<String> = expand(&matrix, 6).unwrap().iter().map(ToString::to_string).collect();
        let expected =
            ["dim=2,f=b", "dim=10,f=b", "dim=2,f=a"].map(|case| [0, 1].map(|seed| format!("{case},seed={seed}")));
        assert_eq!(names, expected.concat());
        assert!(expand(&matrix, 5).is_err());
    }
}
