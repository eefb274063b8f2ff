//! A matrix, expanded to the coordinates of its tasks.

use std::sync::Arc;

use calibo_base::Result;

use super::node::{Node, Value};
use crate::coordinates::{Coordinates, Scalar};

const MAX_AXES: usize = 32;

/// The distinct coordinates of a resolved matrix, in order. It is counted before it is expanded.
pub fn expand(matrix: &Node, most_tasks: usize) -> Result<Vec<Coordinates>> {
    matrix.table()?;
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
    all.sort();
    all.dedup();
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
        if all.iter().any(|coordinates| coordinates.0.len() > MAX_AXES) {
            return Err(matrix.refuse(format!("a matrix may have at most {MAX_AXES} axes")));
        }
    }
    Ok(all)
}

/// A table among an axis's values is a matrix of its own, whose axes vary together.
fn choices(name: &Arc<str>, axis: &Node) -> Result<Vec<Coordinates>> {
    let single = |value: Scalar| Coordinates(vec![(name.clone(), value)]);
    Ok(match (&axis.value, count(axis)?) {
        (_, Some(count)) => (0..count).map(|index| single(Scalar::Integer(index))).collect(),
        (Value::Scalar(value), _) => vec![single(value.normalised())],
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
            ["dim=2,f=a", "dim=2,f=b", "dim=10,f=b"].map(|case| [0, 1].map(|seed| format!("{case},seed={seed}")));
        assert_eq!(names, expected.concat());
        assert!(expand(&matrix, 5).is_err());
    }
}
